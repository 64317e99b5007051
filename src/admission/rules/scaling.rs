//! The CEL with which kube-apiserver tells an update that only scales or pauses, one that could roll machines, and
//! one that drops a count.
//!
//! An expression that fails or costs too much would stop a request while the guard is up. So each one reads only optional
//! fields, and takes an object with very many keys or pools for one that needs checking.

use serde_json::json;

use crate::model::kinds;
use crate::model::object::Sides;
use crate::model::object::marks::{
    AUTOSCALER_MAX_SIZE, AUTOSCALER_MIN_SIZE, CONVERSION_DATA, LAST_APPLIED, PAUSED, REPLICAS_MANAGED_BY,
};

/// The most keys of a map, and the most pools of a list, that are compared.
const MOST_COMPARED: usize = 100;

/// The expressions for one part of the stored object and of the requested one.
#[derive(Clone)]
struct Expressions(Sides<String>);

impl Expressions {
    fn of(old: &str, new: &str) -> Self {
        Self(Sides { old, new }.map(str::to_owned))
    }

    fn map(&self, key: &str) -> Self {
        Self(self.0.as_ref().map(|side| format!("{side}.?{key}.orValue({{}})")))
    }

    /// Whether two maps are equal outside these keys.
    fn equal_except(&self, keys: &[&str]) -> String {
        let (Sides { old, new }, keys) = (&self.0, json!(keys).to_string().replace('"', "'"));
        format!(
            "[dyn([{old}, {new}])].all(m, m[0] == m[1] || m.all(side, size(side) <= {MOST_COMPARED} \
             && side.all(k, k in {keys} || m[0][?k] == m[1][?k])))"
        )
    }

    /// Whether a part of a topology differs at most in these keys, and keeps its count if it had one.
    fn only_scaled(&self, keys: &[&str]) -> String {
        let Sides { old, new } = &self.0;
        format!("(has({new}.replicas) || !has({old}.replicas)) && {}", self.equal_except(keys))
    }

    /// Whether each list has the same pools, and those differ at most in their counts and their autoscaler's sizes.
    fn only_scaled_pools(&self) -> String {
        let (Sides { old, new }, entry) = (&self.0, Self::of("was", "now"));
        let metadata = entry.map("metadata");
        let is_scaled = [
            entry.only_scaled(&["replicas", "metadata"]),
            metadata.equal_except(&["annotations"]),
            metadata.map("annotations").equal_except(&[AUTOSCALER_MIN_SIZE, AUTOSCALER_MAX_SIZE]),
        ];
        format!(
            "['machineDeployments', 'machinePools'].all(list, \
             [dyn([{old}[?list].orValue([]), {new}[?list].orValue([])])].all(l, l[0] == l[1] \
             || (size(l[1]) <= {MOST_COMPARED} && l[0].map(pool, pool.?name.orValue('')) == l[1].map(pool, pool.?name.orValue('')) \
             && l[0].all(was, l[1].exists(now, was.?name == now.?name && (was == now || ({})))))))",
            is_scaled.join(" && ")
        )
    }
}

/// Whether an update changes only a topology's counts, a pool's sizes, or `spec.paused` to true.
pub fn only_scales_or_pauses() -> String {
    let topology = spec().map("topology");
    let workers = topology.map("workers");
    let tests = [
        topology.equal_except(&["controlPlane", "workers"]),
        topology.map("controlPlane").only_scaled(&["replicas"]),
        workers.equal_except(&["machineDeployments", "machinePools"]),
        workers.only_scaled_pools(),
    ];
    only_changes(&tests.join(" && "))
}

/// The same for `/mutate`, which repairs nothing in a topology. It could not judge one either: Cluster API has yet to put
/// back the variables' defaults that an apply leaves out.
pub fn only_changes_a_topology_or_sizes() -> String {
    only_changes("oldObject.?spec.?topology.hasValue() == object.?spec.?topology.hasValue()")
}

fn spec() -> Expressions {
    Expressions::of("oldObject", "object").map("spec")
}

fn only_changes(of_topology: &str) -> String {
    let (cluster, group, node_group) =
        (kinds::CLUSTER.kind, kinds::AWS_MACHINE_POOL.kind, kinds::AWS_MANAGED_MACHINE_POOL.kind);
    // kubectl and the conversion webhook keep copies of the spec in these.
    let annotations = Expressions::of("oldObject.metadata", "object.metadata").map("annotations");
    let annotations = annotations.equal_except(&[LAST_APPLIED, CONVERSION_DATA]);
    format!(
        "request.operation == 'UPDATE' && request.kind.kind in ['{cluster}', '{group}', '{node_group}'] \
         && object.?spec != oldObject.?spec && object.metadata.?labels == oldObject.metadata.?labels \
         && object.metadata.?finalizers == oldObject.metadata.?finalizers && {annotations} \
         && (request.kind.kind != '{cluster}' ? {} \
         : (object.?spec.?paused.orValue(false) == true || oldObject.?spec.?paused.orValue(false) == false) && {} && {of_topology})",
        spec().equal_except(&["minSize", "maxSize", "scaling"]),
        spec().equal_except(&["paused", "topology"]),
    )
}

/// The keys of a control plane's, a pool's or a group's spec that only say how many machines it has.
pub const SIZES: [&str; 5] = ["replicas", "autoscaling", "scaling", "minSize", "maxSize"];

pub fn ends_an_annotated_pause() -> String {
    let paused = format!("metadata.?annotations[?'{PAUSED}'].hasValue()");
    format!("oldObject.{paused} && !object.{paused}")
}

/// Whether an update of a control plane, a pool or a template does more than scale or pause it. A Machine's own
/// bootstrap config is left out, since no machine is replaced for it.
pub fn may_roll() -> String {
    format!(
        "request.operation == 'UPDATE' \
         && !dyn(oldObject).metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == '{}') \
         && (!({}) || ({}) || (oldObject.?spec.?paused.orValue(false) == true && object.?spec.?paused.orValue(false) != true))",
        kinds::MACHINE.kind,
        spec().equal_except(&[&SIZES[..], &["paused"]].concat()),
        ends_an_annotated_pause(),
    )
}

/// Whether an update leaves out a count that no autoscaler owns, so that Cluster API would set it to 1.
pub fn drops_replicas() -> String {
    let (plane, machine_pool) = (kinds::KUBEADM_CONTROL_PLANE.kind, kinds::MACHINE_POOL.kind);
    let annotation = |key| format!("object.metadata.?annotations[?'{key}']");
    let [least, most, manager] = [AUTOSCALER_MIN_SIZE, AUTOSCALER_MAX_SIZE, REPLICAS_MANAGED_BY].map(annotation);
    format!(
        "request.operation == 'UPDATE' && oldObject.?spec.?replicas.hasValue() && !object.?spec.?replicas.hasValue() \
         && !(request.kind.kind != '{plane}' && {least}.hasValue() && {most}.hasValue()) \
         && !(request.kind.kind == '{machine_pool}' && {manager}.orValue('false') != 'false')"
    )
}
