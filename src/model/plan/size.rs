//! How many machines a whole cluster has.

use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::kinds::{Role, kinds_where};
use crate::model::object::{Json, Kind, Object, path};
use crate::model::topology::Workers;
use crate::model::topology::fields::CONTROL_PLANE;

const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

/// What its control plane and pools state, or its topology if that states more.
pub fn machines_of(facts: &Facts, cluster: &Object) -> LookupResult<i64> {
    let sum = |specs: Vec<&Json>| {
        specs.iter().filter_map(|spec| spec.get("replicas").as_integer()).fold(0, i64::saturating_add)
    };
    let plane = cluster.control_plane_ref().filter(|plane| plane.kind.is_cluster_api());
    let plane = plane.map(|plane| Query::target(&plane, cluster.namespace()));
    let parts = facts.all_of(POOLS.iter().map(|kind| Query::members(kind, cluster)).chain(plane))?;
    let entries = Workers::BOTH.iter().flat_map(|list| list.pools_of(cluster)).map(|pool| pool.entry);
    let stated = sum(entries.chain([cluster.field(CONTROL_PLANE)]).collect());
    Ok(stated.max(sum(parts.iter().map(|part| part.field(path!(spec))).collect())))
}
