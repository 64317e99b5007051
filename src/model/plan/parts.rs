//! The effects on an infrastructure cluster, a control plane or a pool that is written directly.

use super::compare::{self, Subject};
use super::effect::{self, Effect, Target};
use super::hold::{self, Holds};
use super::planner::{Edit, Planner};
use super::{stored, waiting};
use crate::model::facts::LookupResult;
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Object, Reference, Sides, marks, path};

pub fn effects<'a>(planner: &Planner<'a>, edit: Edit<'a>) -> LookupResult<Vec<Effect>> {
    let Some(object) = edit.latest() else { return Ok(Vec::new()) };
    if object.role() == Role::PoolInfrastructure {
        let pool = pool_for(object);
        return effects(planner, Sides::unchanged(Some(&pool)));
    }
    // A new part of a running cluster only fills a gap in the files, unless it is a pool.
    if edit.old.is_none() && object.role() != Role::Pool {
        return Ok(Vec::new());
    }
    let (target, components) = (target_of(object), stored::components(planner, edit)?);
    let has_group = components
        .borrowed()
        .latest()
        .is_some_and(|one| one.machines.as_ref().is_some_and(|named| named.record().group.is_some()));
    let holders = if has_group { holders_of(planner, object)? } else { None };
    let subject = Subject { target: &target, components: components.borrowed(), holders };
    let mut effects = compare::effects(subject, planner.now);
    let own_and_named =
        subject.components.both().into_iter().flat_map(|sides| sides.old.slots().into_iter().zip(sides.new.slots()));
    let mut pauses: Vec<_> =
        own_and_named.filter_map(|(old, new)| hold::pausing(Sides { old, new }.both()?, &target)).collect();
    for effects in [&mut effects, &mut pauses] {
        effects.retain(planner.is_wanted);
    }

    let mut holds = Holds::default();
    holds.add_own(subject.components);
    let may_be_lifted = planner.is_thorough || planner.edit_at(&object.key()).is_none() || holds.lifted().is_some();
    if effects.is_empty() && pauses.is_empty() && !may_be_lifted {
        return Ok(Vec::new());
    }
    let Some(owner) = planner.owner_of(object)? else { return Ok(Vec::new()) };
    let is_lifted_itself = holds.lifted().is_some();
    owner.cluster.into_iter().for_each(|clusters| holds.add_cluster(clusters));
    if let (Some(lifted), Some(objects)) = (holds.lifted(), edit.both())
        && (is_lifted_itself || target != Target::Cluster)
    {
        let work = waiting::of_stored(planner, &owner.id.name, objects, &target)?;
        effects = waiting::released(planner, lifted, &target, work, effects);
    }
    Ok(owner.id.place(effect::merged(holds.apply(effects).into_iter().chain(pauses).collect())))
}

pub(super) fn target_of(object: &Object) -> Target {
    match object.role() {
        Role::ControlPlane => Target::ControlPlane,
        Role::Pool => Target::Pool(object.pool_name().to_owned()),
        _ => Target::Cluster,
    }
}

/// Stands in for the MachinePool of a group, where that is not in the files. Its count is not known.
fn pool_for(group: &Object) -> Object {
    let Reference { kind, name } = group.reference();
    let reference = [("apiGroup", &*kind.group), ("kind", &kind.name), ("name", &name)];
    let mut json: Json = [("metadata", group.json.get("metadata").clone())].into_iter().collect();
    json.set_field(path!(metadata.annotations[marks::REPLICAS_MANAGED_BY]), "unknown".into());
    json.set_field(
        path!(spec.template.spec.infrastructureRef),
        reference.into_iter().map(|(key, value)| (key, value.into())).collect(),
    );
    Object::with_kind(kinds::MACHINE_POOL.kind.clone(), json)
}

/// The AWSCluster or EKS control plane of the pool's Cluster.
fn holders_of<'a>(planner: &Planner<'a>, pool: &Object) -> LookupResult<Option<Sides<&'a Object>>> {
    let clusters = planner.owner_of(pool)?.and_then(|owner| owner.cluster);
    let holder =
        clusters.and_then(|clusters| clusters.new.references().filter(|part| part.record().network.is_some()).last());
    Ok(holder.map(|holder| planner.find(&holder.in_namespace(pool.namespace()))).transpose()?.and_then(Sides::both))
}
