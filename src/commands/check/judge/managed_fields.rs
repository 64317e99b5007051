//! What server-side apply removes: the fields that the applier owns alone, and that its manifest no longer has.

use crate::model::object::{Json, Object};

/// Adds those removals to the manifest's merge patch, if the stored object is applied server-side.
pub fn add_removals(stored: &Object, patch: &mut Json) {
    let managers = stored.metadata("managedFields").items().iter().filter(|entry| entry.get("subresource").is_blank());
    let is_applier = |entry: &Json| entry.get("operation").text() == "Apply";
    // The manifest is that of the manager which owns most of its fields. Another may apply only a count or a label.
    let rated = managers.clone().map(|entry| (overlap(entry.get("fieldsV1"), patch), entry));
    let Some((1.., ours)) = rated.max_by_key(|(overlap, entry)| (*overlap, is_applier(entry))) else { return };
    if is_applier(ours) {
        let others: Vec<_> =
            managers.filter(|entry| !std::ptr::eq(*entry, ours)).map(|entry| entry.get("fieldsV1")).collect();
        remove(ours.get("fieldsV1"), &others, patch, true);
    }
}

/// The owned keys of a map. A list is replaced whole, so its items do not matter.
fn keys(fields: &Json) -> impl Iterator<Item = (&str, &Json)> {
    fields.entries().iter().filter_map(|(key, below)| Some((key.strip_prefix("f:")?, below)))
}

fn overlap(fields: &Json, manifest: &Json) -> usize {
    let count = |(key, below): (&str, &Json)| match manifest.get(key) {
        Json::Null => 0,
        map @ Json::Map(_) => overlap(below, map),
        _ => 1,
    };
    keys(fields).map(count).sum()
}

fn remove(ours: &Json, others: &[&Json], patch: &mut Json, is_root: bool) {
    for (key, below) in keys(ours) {
        let sharing: Vec<_> = others.iter().filter_map(|fields| fields.entry(&format!("f:{key}"))).collect();
        let is_stated = patch.entry(key).is_some();
        // The API server and the guard add annotations that nobody owns.
        if !is_stated && sharing.is_empty() && !is_root && key != "annotations" {
            patch.entry_or_null(key);
        } else if keys(below).next().is_some() && (!is_stated || patch.get(key).is_map()) {
            let mut inner = patch.get(key).clone();
            remove(below, &sharing, &mut inner, false);
            if let Some(slot) = inner.is_map().then(|| patch.entry_or_null(key)).flatten() {
                *slot = inner;
            }
        }
    }
}
