//! A MachineDeployment's selector, against its name.

use super::parts::{Mismatch, Parts};
use crate::model::finding::Finding;
use crate::model::object::{Path, marks, path};

const FIELD: &Path = path!(spec.selector.matchLabels[marks::DEPLOYMENT_NAME]);

pub fn check<'a>(parts: Parts<'a>, found: &mut Vec<Mismatch<'a>>) {
    let Some(pool) = parts.pool().filter(|pool| !pool.name().is_empty()) else { return };
    if pool.field(FIELD).as_text().is_some_and(|selected| selected != pool.name()) {
        let finding = Finding::flaw(FIELD, format!("is {}, which is not this pool's name", pool.field(FIELD)))
            .because("Cluster API puts the real name on each Machine, finds none of them, and creates more without end")
            .fix("Write the pool's own name here and in spec.template.metadata.labels, or leave out both labels.");
        found.push(Mismatch::new(pool, finding));
    }
}
