//! What the topology controller copies into a control plane or a pool, from its entry or else from the class.

use super::state::Source;
use crate::model::kinds;
use crate::model::object::{Json, Path, path};

/// Each setting, and its place in the object. Both are spelt as in v1beta2.
pub type Settings = &'static [(&'static Path, &'static Path)];

pub const OF_CONTROL_PLANE: Settings = &[
    (path!(replicas), path!(spec.replicas)),
    (path!(rollout.after), path!(spec.rollout.after)),
    (path!(readinessGates), path!(spec.machineTemplate.spec.readinessGates)),
    (path!(taints), path!(spec.machineTemplate.spec.taints)),
    (path!(deletion.nodeDeletionTimeoutSeconds), path!(spec.machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds)),
    (path!(deletion.nodeDrainTimeoutSeconds), path!(spec.machineTemplate.spec.deletion.nodeDrainTimeoutSeconds)),
    (
        path!(deletion.nodeVolumeDetachTimeoutSeconds),
        path!(spec.machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds),
    ),
];

pub const OF_POOL: Settings = &[
    (path!(replicas), path!(spec.replicas)),
    // An entry's `rollout` takes the place of the class's as a whole.
    (path!(rollout), path!(spec.rollout)),
    (path!(deletion.order), path!(spec.deletion.order)),
    (path!(healthCheck.remediation.maxInFlight), path!(spec.remediation.maxInFlight)),
    (path!(failureDomains), path!(spec.failureDomains)),
    (path!(failureDomain), path!(spec.template.spec.failureDomain)),
    (path!(minReadySeconds), path!(spec.template.spec.minReadySeconds)),
    (path!(readinessGates), path!(spec.template.spec.readinessGates)),
    (path!(taints), path!(spec.template.spec.taints)),
    (path!(deletion.nodeDeletionTimeoutSeconds), path!(spec.template.spec.deletion.nodeDeletionTimeoutSeconds)),
    (path!(deletion.nodeDrainTimeoutSeconds), path!(spec.template.spec.deletion.nodeDrainTimeoutSeconds)),
    (path!(deletion.nodeVolumeDetachTimeoutSeconds), path!(spec.template.spec.deletion.nodeVolumeDetachTimeoutSeconds)),
];

/// An object that has only these settings.
pub fn of(source: Source<'_>, settings: Settings) -> Json {
    let layers = [source.entry, source.definition].map(in_v1beta2);
    let is_set = |value: &&Json| !(value.is_blank() && matches!(value, Json::Null | Json::Text(_) | Json::Map(_)));
    let mut object = Json::Null;
    for (setting, field) in settings {
        if let Some(value) = layers.iter().map(|layer| layer.field(setting)).find(is_set) {
            object.set_field(field, value.clone());
        }
    }
    object
}

/// All parts spell their settings as a Cluster's MachineDeployments do, so they convert as those.
fn in_v1beta2(settings: &Json) -> Json {
    const LIST: &Path = path!(spec.topology.workers.machineDeployments);
    if !settings.entries().iter().any(|(key, _)| key == "strategy" || key.ends_with("Timeout")) {
        return settings.clone();
    }
    let mut cluster = Json::Null;
    cluster.set_field(LIST, Json::List([settings.clone()].into()));
    kinds::CLUSTER.move_fields(&mut cluster, false);
    cluster.field(&LIST.index(0)).clone()
}

/// The checks of the part's MachineHealthCheck, if it has one, and whether they are spelt as in v1beta1.
pub fn health_check(source: Source<'_>) -> Option<(Json, bool)> {
    const SWITCHES: [&Path; 2] = [path!(healthCheck.enabled), path!(machineHealthCheck.enable)];
    if SWITCHES.iter().any(|switch| *source.entry.field(switch) == Json::Bool(false)) {
        return None;
    }
    let spellings = |layer| [(layer, "healthCheck", false), (layer, "machineHealthCheck", true)];
    let checks = |(layer, key, is_v1beta1): (&Json, _, _)| {
        let mut checks = layer.get(key).clone();
        for other in [path!(enable), path!(enabled), path!(remediation.maxInFlight)] {
            checks.remove_field(other);
        }
        checks.entries().iter().any(|(_, value)| !value.is_map() || !value.is_blank()).then_some((checks, is_v1beta1))
    };
    [source.entry, source.definition].into_iter().flat_map(spellings).find_map(checks)
}
