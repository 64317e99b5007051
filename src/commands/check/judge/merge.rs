//! What client-side `kubectl apply` sends for a custom resource, and what is stored then.

use crate::model::kinds::Role;
use crate::model::object::{Json, Map, NULL, Object, SERVER_METADATA, marks, path};

/// The manifest that was last applied to a stored object, as kubectl recorded it.
pub fn last_applied(stored: &Object) -> Json {
    stored.annotation(marks::LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// A JSON merge patch: the manifest, and `null` for what only the earlier one had.
pub fn patch(earlier: &Json, manifest: &Json) -> Json {
    let mut patch = with_removals(earlier, manifest);
    patch.remove("status");
    if let Some(metadata) = patch.get_mut("metadata") {
        SERVER_METADATA.iter().for_each(|key| metadata.remove(key));
        // kubectl always sends an annotation of its own, so it removes the others one by one.
        if metadata.get("annotations").is_null() && metadata.entry("annotations").is_some() {
            let removals = with_removals(earlier.field(path!(metadata.annotations)), &Json::Map(Map::default()));
            metadata.set_field(path!(annotations), removals);
        }
    }
    patch
}

fn with_removals(earlier: &Json, manifest: &Json) -> Json {
    if !manifest.is_map() {
        return manifest.clone();
    }
    let removed = earlier.entries().iter().map(|(key, _)| (key.clone(), Json::Null));
    let stated = manifest.entries().iter().map(|(key, value)| (key.clone(), with_removals(earlier.get(key), value)));
    Json::Map(Map::new(removed.chain(stated).collect()))
}

/// The stored object, if there is one, after a merge patch. Lists are replaced whole.
pub fn patched(stored: Option<&Object>, patch: &Json) -> Object {
    let mut object = Object::new(merged(stored.map_or(&NULL, |stored| &stored.json), patch));
    object.is_assumed_running = stored.is_some_and(|stored| stored.is_assumed_running);
    if object.role() == Role::Namespace {
        let name = object.name().into();
        object.json.set_field(path!(metadata.labels[marks::NAMESPACE_NAME]), name);
    }
    // Stored as v1beta2 and written as v1beta1, a reference must not keep its old group.
    for field in object.record().references {
        if !patch.field(field).get("apiVersion").is_blank() {
            object.json.remove_field(&field.key("apiGroup"));
        }
    }
    object
}

fn merged(stored: &Json, patch: &Json) -> Json {
    if !patch.is_map() {
        return patch.clone();
    }
    let untouched = stored.entries().iter().filter(|(key, _)| patch.entry(key).is_none()).cloned();
    let stated = patch.entries().iter().filter(|(_, value)| !value.is_null());
    let stated = stated.map(|(key, value)| (key.clone(), merged(stored.get(key), value)));
    Json::Map(Map::new(untouched.chain(stated).collect()))
}
