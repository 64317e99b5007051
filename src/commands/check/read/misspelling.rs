//! Kinds and API groups that are nearly Cluster API's. No rule judges such an object, and no cluster accepts it.

use strsim::osa_distance;

use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::kinds;
use crate::model::object::kind::{BOOTSTRAP_GROUP, CAPI_GROUP, CONTROL_PLANE_GROUP, INFRASTRUCTURE_GROUP};
use crate::model::object::{Kind, path};
use crate::util::text::quoted;

/// The usual kinds that have no record of their own.
const OTHER_KINDS: [(&str, &str); 9] = [
    (CAPI_GROUP, "MachineHealthCheck"),
    (BOOTSTRAP_GROUP, "KubeadmConfig"),
    (BOOTSTRAP_GROUP, "KubeadmConfigTemplate"),
    (BOOTSTRAP_GROUP, "EKSConfig"),
    (BOOTSTRAP_GROUP, "EKSConfigTemplate"),
    (CONTROL_PLANE_GROUP, "KubeadmControlPlaneTemplate"),
    (CONTROL_PLANE_GROUP, "AWSManagedControlPlaneTemplate"),
    (INFRASTRUCTURE_GROUP, "AWSManagedMachinePoolTemplate"),
    ("addons.cluster.x-k8s.io", "ClusterResourceSet"),
];
/// MachinePool's group until Cluster API 0.4.
const FORMER_GROUP: &str = "exp.cluster.x-k8s.io";
/// How many letters of a group can be wrong.
const GROUP_TYPOS: usize = 3;

pub fn warning(manifest: &Manifest) -> Option<Diagnostic> {
    let written = &manifest.object.kind;
    if written.group == FORMER_GROUP {
        let message = format!(
            "is in {FORMER_GROUP}, a former group that Cluster API no longer serves, so the guard did not check this object. \
             A MachinePool is now in {CAPI_GROUP}."
        );
        return Some(Diagnostic::new(Level::Warning, message).on(manifest, Some(path!(apiVersion))));
    }
    let (group, name) = meant(written)?;
    let (field, problem) = if written.group == group {
        (path!(kind), format!("is not a kind of {group}"))
    } else {
        (path!(apiVersion), format!("does not name the API group of {name}"))
    };
    let meant = match (written.group == group, written.name == name) {
        (true, _) => quoted(name),
        (false, true) => quoted(group),
        (false, false) => format!("{} in {}", quoted(name), quoted(group)),
    };
    let message = format!("{problem}, so the guard did not check this object. Did you mean {meant}?");
    Some(Diagnostic::new(Level::Warning, message).on(manifest, Some(field)))
}

/// The group and the name of the kind that was probably meant, if the written one is not known.
fn meant(written: &Kind) -> Option<(&'static str, &'static str)> {
    let with_records = kinds::ALL.iter().map(|record| record.kind).filter(|kind| kind.is_cluster_api());
    let known = with_records.map(|kind| (&*kind.group, &*kind.name)).chain(OTHER_KINDS);
    if written.known_name().is_some() || OTHER_KINDS.contains(&(&written.group, &written.name)) {
        return None;
    }
    let (written_group, written_name) = (written.group.to_lowercase(), written.name.to_lowercase());
    let typos = |&(group, name): &(&str, &str)| {
        let name = name.to_lowercase();
        // Other providers' kinds differ from CAPA's in their first letters, as AROMachinePool does.
        let allowed = if name.get(..3) == written_name.get(..3) { 2 } else { 1 };
        let typos = distance_within(&written_name, &name, allowed)?;
        // Other projects have a Cluster or a Machine too, in groups of their own.
        let is_near = written.is_cluster_api()
            || (written_group.is_empty() && typos == 0)
            || distance_within(&written_group, group, GROUP_TYPOS).is_some();
        is_near.then_some(typos)
    };
    known.filter_map(|kind| Some((typos(&kind)?, kind))).min().map(|(_, kind)| kind)
}

fn distance_within(written: &str, known: &str, most: usize) -> Option<usize> {
    (written.len().abs_diff(known.len()) <= most).then(|| osa_distance(written, known)).filter(|typos| *typos <= most)
}
