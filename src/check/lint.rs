//! Mistakes in the files that would make a verdict on them meaningless.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::input::Manifest;
use super::problem::Problem;
use crate::lookup::key_of;
use crate::object::{FieldPath, Json, Kind, NULL, diff, kind};
use crate::policy::Policy;
use crate::rules::CIDR_FIELDS;
use crate::rules::locks::TABLES;
use crate::text::{printable, quoted};

/// Reports the manifests that cannot be judged, and returns the others.
pub fn usable(
    manifests: Vec<Manifest>,
    namespace: Option<&str>,
    policy: &Policy,
    problems: &mut Vec<Problem>,
) -> Vec<Manifest> {
    let judged = kind::GUARDED.map(|kind| judged_fields(kind, policy));
    let mut usable: Vec<Manifest> = Vec::new();
    let mut positions = HashMap::new();
    for manifest in manifests {
        let (object, before) = (&manifest.object, problems.len());
        let mut fail = |field: &str, message: String| problems.push(Problem::error(message).on(&manifest, field));
        for (_, fields) in kind::GUARDED.iter().zip(&judged).filter(|(kind, _)| ***kind == object.kind) {
            unfilled_variables(&object.json, fields, &mut fail);
        }
        // Other kinds are only context: a Namespace or a ConfigMap may well be in several files.
        if object.kind.is_cluster_api() {
            if object.name().is_empty() {
                fail("metadata.name", "is missing or is no string, and kubectl apply needs a name".to_owned());
            } else if let Some(first) =
                positions.get(&key_of(object)).and_then(|position| usable.get::<usize>(*position))
            {
                let first = first.place("");
                fail("", format!("is given twice; the first is at {}:{}", printable(&first.file), first.line));
            }
            if let Some(wanted) =
                namespace.filter(|wanted| !object.kind.is_cluster_scoped() && *wanted != object.namespace())
            {
                fail(
                    "metadata.namespace",
                    format!("is not {}, which -n gives, so kubectl would refuse it", quoted(wanted)),
                );
            }
        }
        if problems.len() == before {
            positions.insert(key_of(object), usable.len());
            usable.push(manifest);
        }
    }
    usable
}

fn unfilled_variables(json: &Json, fields: &[FieldPath], fail: &mut impl FnMut(&str, String)) {
    static VARIABLE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| Regex::new(r"\$\{[A-Za-z_][^}]*\}"));
    let Ok(variable) = &*VARIABLE else { return };
    for field in fields {
        // Against nothing, every leaf has changed.
        diff::changed_leaves(field, &NULL, json, &mut |path, _, value| {
            if let Some(found) = variable.find(value.text()) {
                let message = format!(
                    "holds the unfilled variable {}; run clusterctl generate or envsubst first",
                    quoted(found.as_str())
                );
                fail(&path.to_string(), message);
            }
        });
    }
}

/// The parts of a kind that some rule reads, none inside another. Elsewhere `${...}` may be shell text.
fn judged_fields(kind: &Kind, policy: &Policy) -> Vec<FieldPath> {
    let dotted = |field: &str| FieldPath::of_keys(field.split("[]").next().unwrap_or_default().split('.'));
    let mut fields = vec![dotted("metadata.name"), dotted("metadata.namespace"), dotted("spec.template.spec")];
    fields.extend(CIDR_FIELDS.iter().map(|field| dotted(field)));
    for table in TABLES.iter().filter(|table| table.kind == kind) {
        // Of a topology only the presence is judged.
        for lock in table.locks.iter().filter(|lock| lock.keys != ["topology"]) {
            fields.extend(
                table.blocks.iter().map(|block| FieldPath::of_keys(block.split('.').chain(lock.keys.iter().copied()))),
            );
        }
    }
    fields.extend(policy.immutable.iter().filter(|lock| lock.kind.0 == kind).map(|lock| lock.path.0.clone()));
    fields.extend(policy.annotations.iter().map(|entry| FieldPath::annotation(entry.key())));
    fields.sort_by_cached_key(ToString::to_string);
    fields.dedup_by(|later, earlier| later.starts_with(earlier));
    fields
}
