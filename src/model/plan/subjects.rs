//! Which Clusters, control planes, pools and other parts an edit reaches.

use super::hold;
use super::launch::INHERITED;
use super::other_parts::CLUSTER_SELECTOR;
use super::planner::Edit;
use super::stored;
use crate::model::facts::{Facts, LookupResult, Query, Select, try_all};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object, Sides, path};

const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

/// It can name a subject twice, or one that turns out to be unaffected.
pub fn subjects_of<'a>(facts: &'a Facts, edit: Edit<'a>) -> LookupResult<Vec<&'a Object>> {
    let Some(object) = edit.latest() else { return Ok(Vec::new()) };
    let is_paused_or_not = |objects: Sides<&Object>| objects.map(Object::is_paused).differ();
    let is_edited = edit.both().is_none_or(|objects| objects.field(path!(spec)).differ() || is_paused_or_not(objects));
    let naming = |kinds: &[&Kind]| facts.all_of(kinds.iter().map(|kind| Query::naming(kind, object)));
    let with_itself = |others: Vec<&'a Object>| [object].into_iter().chain(others).collect();
    Ok(match object.role() {
        Role::Cluster if edit.both().is_some_and(hold::ends_a_pause) => with_itself(parts_of(facts, object)?),
        Role::Infrastructure | Role::ControlPlane if edit.both().is_some_and(changes_what_groups_inherit) => {
            with_itself(machine_pools_of(facts, object)?)
        }
        Role::Cluster | Role::Infrastructure | Role::ControlPlane | Role::Pool => vec![object],
        _ if !is_edited => Vec::new(),
        Role::ClusterClass => facts.clusters_of(object)?,
        _ if object.kind.is_template() => {
            let classes = naming(&[kinds::CLUSTER_CLASS.kind]);
            // A new template reaches a pool only through an edit of that pool.
            let users = if edit.old.is_some() {
                naming(&[POOLS, &[kinds::KUBEADM_CONTROL_PLANE.kind]].concat())
            } else {
                Ok(Vec::new())
            };
            let clusters = try_all(classes?.into_iter().map(|class| facts.clusters_of(class)))?;
            users?.into_iter().chain(clusters.into_iter().flatten()).collect()
        }
        Role::Identity => vec![object],
        role => {
            let pools = naming(&[kinds::MACHINE_POOL.kind])?;
            let is_a_part = object.cluster_name().is_some() || object.field(CLUSTER_SELECTOR).is_map();
            let stands_alone = if role == Role::PoolInfrastructure { edit.both().is_some() } else { is_a_part };
            if pools.is_empty() && stands_alone { vec![object] } else { pools }
        }
    })
}

fn changes_what_groups_inherit(holders: Sides<&Object>) -> bool {
    holders.new.record().network.is_some() && INHERITED.iter().any(|(field, _)| holders.field(field).differ())
}

/// The control plane and the pools, except those that a class renders.
fn parts_of<'a>(facts: &'a Facts, cluster: &Object) -> LookupResult<Vec<&'a Object>> {
    let plane = cluster.control_plane_ref().filter(|_| cluster.class_name().is_none());
    let pools = POOLS.iter().map(|kind| Query::members(kind, cluster).with(stored::FIELDS));
    let mut parts = facts.all_of(plane.map(|plane| stored::query(&plane, cluster)).into_iter().chain(pools))?;
    parts.retain(|part| !part.is_rendered());
    Ok(parts)
}

/// The MachinePools of the cluster that `part` belongs to. If it names its owner, that saves a lookup.
fn machine_pools_of<'a>(facts: &'a Facts, part: &Object) -> LookupResult<Vec<&'a Object>> {
    let cluster = match part.owner(kinds::CLUSTER.kind) {
        Some(owner) => Some(owner.name),
        None => facts.cluster_naming(part)?.map(|cluster| cluster.name().to_owned()),
    };
    facts.all_of(cluster.map(|name| Query::new(kinds::MACHINE_POOL.kind, part.namespace(), Select::InCluster(name))))
}
