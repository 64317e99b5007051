//! Which Clusters, control planes and pools an edit reaches.

use super::edits::{Sides, changes_cluster_tags, content_of};
use crate::model::facts::{Facts, LookupResult, Query, Select, try_all};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::kind::BOOTSTRAP_GROUP;
use crate::model::object::{Kind, Object, diff};

const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

/// It can name a subject twice, or one that turns out to be unaffected.
pub fn subjects_of<'a>(facts: &'a Facts, sides: Sides<'a>) -> LookupResult<Vec<&'a Object>> {
    let Some(object) = sides.into_iter().flatten().last() else { return Ok(Vec::new()) };
    let mut subjects = Vec::new();
    if matches!(object.role(), Role::Cluster | Role::ControlPlane | Role::Pool) {
        subjects.push(object);
    }
    if let [Some(old), Some(new)] = sides {
        subjects.extend(users_of(facts, [old, new])?);
    }
    if changes_cluster_tags(sides) {
        subjects.extend(machine_pools_of(facts, object)?);
    }
    Ok(subjects)
}

/// The MachinePools of the cluster that `part` belongs to. If it names its owner, that saves a lookup.
fn machine_pools_of<'a>(facts: &'a Facts, part: &Object) -> LookupResult<Vec<&'a Object>> {
    let cluster = match part.owner(kinds::CLUSTER.kind) {
        Some(owner) => Some(owner.name),
        None => facts.cluster_naming(part)?.map(|cluster| cluster.name().to_owned()),
    };
    facts.all_of(cluster.map(|name| Query::new(kinds::MACHINE_POOL.kind, part.namespace(), Select::InCluster(name))))
}

fn users_of<'a>(facts: &'a Facts, [old, new]: [&Object; 2]) -> LookupResult<Vec<&'a Object>> {
    let naming = |kinds: &[&Kind]| facts.all_of(kinds.iter().map(|kind| Query::naming(kind, new)));
    let is_edited = || diff::differs(content_of(old).1, content_of(new).1);
    if let Some(refresh) = new.record().refresh {
        let mut keys = refresh.keys.iter().chain(&["additionalTags"]);
        let is_refreshed = keys.any(|key| diff::differs(content_of(old).1.get(key), content_of(new).1.get(key)));
        return if is_refreshed { naming(&[kinds::MACHINE_POOL.kind]) } else { Ok(Vec::new()) };
    }
    if new.role() == Role::ClusterClass && is_edited() {
        clusters_of(facts, new)
    } else if new.kind.is_template() && is_edited() {
        let (pools, classes) = (naming(POOLS), naming(&[kinds::CLUSTER_CLASS.kind]));
        let clusters = try_all(classes?.into_iter().map(|class| clusters_of(facts, class)))?;
        Ok(pools?.into_iter().chain(clusters.into_iter().flatten()).collect())
    } else if new.kind.group == BOOTSTRAP_GROUP && is_edited() {
        naming(&[kinds::MACHINE_POOL.kind])
    } else {
        Ok(Vec::new())
    }
}

fn clusters_of<'a>(facts: &'a Facts, class: &Object) -> LookupResult<Vec<&'a Object>> {
    let mut clusters = facts.all_of([Query::new(kinds::CLUSTER.kind, "", Select::Naming(class.reference()))])?;
    clusters.retain(|cluster| cluster.class_name() == Some((class.namespace(), class.name())));
    Ok(clusters)
}
