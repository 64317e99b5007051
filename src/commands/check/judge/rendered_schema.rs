//! Validates what the topology controller would write against the CRDs.

use super::effects::Places;
use crate::commands::check::diagnostic::Diagnostic;
use crate::commands::check::read::{Crds, Invalid};
use crate::model::plan::{Cause, Write};
use crate::util::group::grouped;

/// One diagnostic for each edit and field, however many Clusters it reaches.
pub fn violations(crds: &Crds, writes: &[Write], places: &Places<'_>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for write in writes {
        for violation in crds.validate(&write.object).into_iter().filter(Invalid::is_certain) {
            if !write.stored.as_ref().is_some_and(|stored| crds.validate(stored).contains(&violation)) {
                let mends = write.alternatives.iter().find(|(_, without)| !crds.validate(without).contains(&violation));
                found.push((write, mends.map(|(cause, _)| cause).or(write.causes.first()), violation));
            }
        }
    }
    let alike = grouped(found, |(write, cause, Invalid { field, .. })| {
        (write.object.kind.clone(), cause.map(|cause| (cause.object.clone(), cause.field.clone())), field.clone())
    });
    let diagnostic = |alike: &Vec<(&Write, Option<&Cause>, Invalid)>| {
        let (write, cause, Invalid { level, field, message: problem }) = alike.first()?;
        let more = if alike.len() > 1 { format!(" and {} more", alike.len() - 1) } else { String::new() };
        let message = format!(
            "the class renders {}{more}, in which {field} {problem} Cluster API would stop upgrading and scaling that cluster.",
            write.object
        );
        let place = cause.and_then(|cause| Some((places.get(&cause.object)?, cause.field.as_ref())));
        Some(
            place
                .into_iter()
                .fold(Diagnostic::new(*level, message), |diagnostic, (manifest, field)| diagnostic.on(manifest, field)),
        )
    };
    alike.iter().filter_map(diagnostic).collect()
}
