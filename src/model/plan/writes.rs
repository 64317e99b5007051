//! The writes that the topology controller would make after a change, so that they can be tried as dry-runs.

use super::effect::Cause;
use super::planner::Planner;
use super::rendering::Topology;
use crate::model::facts::{LookupResult, Query, try_all};
use crate::model::kinds::Role;
use crate::model::object::{Json, Object, Path, Reference, Sides, path, version};
use crate::model::topology::fields::{TOPOLOGY, VALUES};
use crate::model::topology::{self, Component, Part, State, unknown};

pub struct Write {
    /// `None` if the controller creates the object.
    pub stored: Option<Object>,
    pub object: Object,
    /// The edits behind it. There is at least one.
    pub causes: Vec<Cause>,
    /// If there are several causes, the object as it would be without each. That shows which one a policy refuses.
    pub alternatives: Vec<(Cause, Object)>,
}

/// Empty unless the subject is a Cluster with a class. An object that cannot be rendered whole is left out.
pub fn writes_for<'a>(planner: &Planner<'a>, subject: &'a Object) -> LookupResult<Vec<Write>> {
    let edit = planner.edit_of(subject);
    let has_class = |cluster: &&Object| cluster.role() == Role::Cluster && cluster.class_name().is_some();
    let Some(new) = edit.new.filter(has_class).filter(|cluster| !cluster.is_terminating()) else {
        return Ok(Vec::new());
    };
    // For a new Cluster, each variable that it states is an edit.
    let mut bare = new.clone();
    bare.json.remove_field(VALUES);
    let old = edit.old.filter(has_class);
    let topology = Topology::new(planner, Sides { old: old.unwrap_or(&bare), new })?;
    let parts = topology.parts().filter(|part| old.is_none() || !topology.reverts_for(*part).is_empty());
    Ok(try_all(parts.map(|part| of_part(&topology, part, old.is_none())))?.into_iter().flatten().collect())
}

/// What the controller compares to decide on a write.
fn content(object: Option<&Object>) -> Option<(&Json, &Json)> {
    object.map(|object| (object.json.get("spec"), object.metadata("labels")))
}

fn of_part(topology: &Topology<'_>, part: Part<'_>, is_new: bool) -> LookupResult<Vec<Write>> {
    let (planner, cluster, stored) = (topology.planner, topology.clusters.new, topology.stored(part)?);
    let render = |state: &State<'_>| planner.renderer.render(state, part, stored);
    let (old, Some(new)) = (render(&topology.states.old).filter(|_| !is_new), render(&topology.states.new)) else {
        return Ok(Vec::new());
    };
    let named = |reference: Option<Reference>| {
        let in_place = reference.filter(|named| !named.kind.is_template());
        planner
            .facts
            .all_of(in_place.map(|named| Query::target(&named, cluster.namespace())))
            .map(|mut found| found.pop())
    };
    let health_check =
        stored.zip(new.health_check.as_ref()).map(|(owner, check)| Reference::new(&check.kind, owner.name()));
    let stored_slots = try_all([
        Ok(stored),
        named(stored.and_then(Object::machines_ref)),
        named(stored.and_then(Object::bootstrap_ref)),
        named(health_check),
    ])?;

    let contents = |component: Option<&Component>| {
        component
            .map(Component::slots)
            .unwrap_or_default()
            .map(|slot| content(slot).map(|(spec, labels)| (spec.clone(), labels.clone())))
    };
    let wanted = contents(Some(&new));
    let causes = topology.blame(part, wanted.len(), |state| {
        contents(render(state).as_ref()).iter().zip(&wanted).map(|(undone, wanted)| undone == wanted).collect()
    });
    let slots = old.as_ref().map(Component::slots).unwrap_or_default().into_iter().zip(new.slots());
    let is_whole = |new: &&Object| unknown::cause(&new.json).is_none() && !new.api_version().is_empty();
    let mut writes = Vec::new();
    for (slot, (((old, new), stored), mut causes)) in slots.zip(stored_slots).zip(causes).enumerate() {
        let Some(new) = new.filter(|_| content(old) != content(new)).filter(is_whole) else { continue };
        let written = |new: &Object| {
            old.zip(stored).map_or_else(|| new.clone(), |(old, stored)| updated(stored, Sides { old, new }))
        };
        let without = |cause: &Cause| {
            let revert = topology.reverts.iter().find(|revert| Cause::from(*revert) == *cause)?;
            let undone = render(&revert.apply(topology.states.as_ref()))?;
            Some((cause.clone(), written(undone.slots().get(slot).copied().flatten().filter(is_whole)?)))
        };
        let alternatives = causes.iter().filter(|_| causes.len() > 1).filter_map(without).collect();
        if causes.is_empty() {
            causes.push(Cause::at(cluster, TOPOLOGY));
        }
        writes.push(Write {
            stored: stored.filter(|_| old.is_some()).cloned(),
            object: written(new),
            causes,
            alternatives,
        });
    }
    Ok(writes)
}

fn updated(stored: &Object, renderings: Sides<&Object>) -> Object {
    const VERSION: &Path = path!(spec.version);
    let mut object = topology::after_apply(stored, renderings.map(|rendering| &rendering.json));
    // The controller takes a control plane through one minor version at a time.
    if version::minors_ahead(object.field(VERSION), stored.field(VERSION)).is_some_and(|steps| steps > 1) {
        object.json.set_field(VERSION, stored.field(VERSION).clone());
    }
    object
}
