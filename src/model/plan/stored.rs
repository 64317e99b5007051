//! Looks up the stored objects that a control plane or a pool consists of.

use super::planner::{Edit, Planner};
use crate::model::facts::{Fields, LookupResult, Query};
use crate::model::kinds::Role;
use crate::model::object::{Object, Reference, Sides, path};
use crate::model::topology::Component;

/// The conditions show whether work is waiting.
pub const FIELDS: Fields = Fields::Conditions;

pub fn query(part: &Reference, cluster: &Object) -> Query {
    Query::target(part, cluster.namespace()).with(FIELDS)
}

/// The object with what it names, as far as the change can depend on that.
pub fn components(planner: &Planner<'_>, edit: Edit<'_>) -> LookupResult<Sides<Option<Component>>> {
    let Some(objects) = edit.both() else { return Ok(edit.map(|object| object.cloned().map(Component::alone))) };
    let without_count = |object: &Object| {
        let mut spec = object.json.get("spec").clone();
        spec.remove("replicas");
        spec
    };
    let is_only_scaled = || objects.field(path!(spec.replicas)).differ() && !objects.map(without_count).differ();
    let needs_group = objects.new.role() == Role::Pool
        && !objects.new.record().uses_templates
        && (planner.is_thorough || !is_only_scaled());
    let named = |reference: fn(&Object) -> Option<Reference>, is_needed: bool| {
        let keys = objects.map(|object| Some(reference(object)?.in_namespace(object.namespace())));
        if !is_needed && !keys.differ() {
            return Ok(keys.new.and_then(|key| planner.edit_at(&key)).unwrap_or_default());
        }
        let found =
            keys.as_ref().map(|key| key.as_ref().map_or(Ok(Edit::default()), |key| planner.find(key))).transpose()?;
        LookupResult::Ok(Sides { old: found.old.old, new: found.new.new })
    };
    let (machines, bootstrap) = (named(Object::machines_ref, needs_group), named(Object::bootstrap_ref, false));
    let with_defaults = |named: Option<&Object>| {
        let mut copy = named?.clone();
        copy.apply_defaults();
        Some(copy)
    };
    let named = machines?.map(with_defaults).zip(bootstrap?.map(with_defaults));
    Ok(objects.zip(named).map(|(object, (machines, bootstrap))| {
        Some(Component { machines, bootstrap, ..Component::alone(object.clone()) })
    }))
}
