//! The objects that have left the manifests, as a delivery tool would delete them.

use std::collections::HashSet;

use crate::commands::check::manifest::Manifest;
use crate::model::kinds::Role;
use crate::model::object::{Key, Object, marks};

/// The removed objects, with users before what they use. A tool retries, so a refusal that this order avoids is moot.
pub fn removed<'a>(against: &'a [Manifest], kept: &HashSet<Key>) -> Vec<&'a Manifest> {
    let mut removed: Vec<_> = against.iter().filter(|manifest| !is_made_by_a_controller(&manifest.object)).collect();
    removed.sort_by_key(|manifest| (rank(&manifest.object), manifest.object.is_dump()));
    let mut seen = HashSet::new();
    removed.retain(|manifest| {
        let key = manifest.object.key();
        !kept.contains(&key) && seen.insert(key)
    });
    removed
}

/// Whether a controller created the object. A dump holds such objects, though they were never in a manifest.
fn is_made_by_a_controller(object: &Object) -> bool {
    let is_of_a_machine = |role| matches!(role, Role::MachineSet | Role::Machine | Role::MachineInfrastructure);
    object.is_dump()
        && object.role() != Role::Cluster
        && (object.label(marks::TOPOLOGY_OWNED).is_some()
            || (is_of_a_machine(object.role()) && object.owners().next().is_some())
            || object.owners().any(|owner| is_of_a_machine(owner.record().role)))
}

fn rank(object: &Object) -> u8 {
    match object.role() {
        Role::Cluster => 0,
        Role::Pool | Role::MachineSet | Role::Machine => 1,
        Role::ControlPlane | Role::ClusterClass => 2,
        // A role goes before the identity that it is assumed from.
        Role::Identity => 4 + u8::from(object.identity_ref().is_none()),
        Role::Namespace | Role::Crd => 6,
        _ => 3,
    }
}
