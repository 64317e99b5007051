//! The work that no gate holds back.

use crate::admission::rules::scaling::SIZES;
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Object, Path, Sides, diff, marks, path};
use crate::model::plan::{Cause, Edit, Edits};
use crate::model::topology::Workers;

/// Whether the edit as a whole is on-call work, which then needs no lookup.
pub fn is_whole_edit(edit: Edit<'_>) -> bool {
    let is_of_one_machine =
        |object: &Object| object.role() == Role::Machine || object.owner(kinds::MACHINE.kind).is_some();
    let is_idle_set = |object: &Object| object.role() == Role::MachineSet && object.is_scaled_to_zero();
    let only_scales = |objects: Sides<&Object>| {
        let rest = without_scaling(objects);
        let maps = [path!(metadata.labels), path!(metadata.annotations)];
        !rest.as_ref().get("spec").differ() && maps.iter().all(|map| !diff::differs(map, &rest.old, &rest.new))
    };
    edit.old.is_some_and(|old| is_of_one_machine(old) || is_idle_set(old)) || edit.both().is_some_and(only_scales)
}

/// Whether this cause of an effect is on-call work. A class's patch can read a count, so scaling can have any effect.
pub fn is_cause(cause: &Cause, edits: &Edits<'_>) -> bool {
    let Some(edit) = edits.get(&cause.object) else { return false };
    let only_scales = |(objects, field): (Sides<&Object>, &Path)| {
        objects.field(field).differ() && !without_scaling(objects).as_ref().field(field).differ()
    };
    is_whole_edit(edit) || edit.both().zip(cause.field.as_ref()).is_some_and(only_scales)
}

/// Both objects without their counts and sizes, and without a pause that the new one has.
fn without_scaling(objects: Sides<&Object>) -> Sides<Json> {
    const PAUSE: &Path = path!(metadata.annotations[marks::PAUSED]);
    let pauses = [
        objects.new.field(path!(spec.paused)).is_true().then_some(path!(spec.paused)),
        (!objects.new.field(PAUSE).is_null()).then_some(PAUSE),
    ];
    objects.map(|object| {
        let mut json = object.json.clone();
        SIZES.iter().for_each(|key| json.remove_field(&path!(spec).key(key)));
        pauses.iter().flatten().for_each(|pause| json.remove_field(pause));
        remove_sizes(&mut json);
        remove_with_empty_parent(&mut json, path!(spec.topology.controlPlane), "replicas");
        for list in Workers::BOTH {
            for entry in json.field_mut(list.in_cluster).map(Json::items_mut).unwrap_or_default() {
                entry.remove("replicas");
                remove_sizes(entry);
            }
        }
        json
    })
}

fn remove_sizes(object: &mut Json) {
    for key in [marks::AUTOSCALER_MIN_SIZE, marks::AUTOSCALER_MAX_SIZE] {
        remove_with_empty_parent(object, path!(metadata.annotations), key);
    }
    if object.get("metadata").is_blank() {
        object.remove("metadata");
    }
}

fn remove_with_empty_parent(json: &mut Json, parent: &Path, key: &str) {
    json.remove_field(&parent.key(key));
    if json.field(parent).is_blank() {
        json.remove_field(parent);
    }
}
