//! The parts of a rendering that the guard cannot work out, such as the result of a function that it lacks.
//!
//! Such a value is a map with the cause under a reserved key. Later patches then move, replace or add to it as they
//! would the real value, and the map's other entries are those that they have added. The cause comes after a hash of all
//! that the value depends on, so two unknown values can still be known to be equal.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use json_patch::jsonptr::Pointer;
use serde_json::{Value, json};

use crate::model::object::{Json, Map, Path, Sides, Step};

/// No key of a Kubernetes object has this character.
pub const KEY: &str = "\0unknown";

pub fn value(cause: &str, inputs: impl Hash) -> Value {
    json!({KEY: format!("{:x} {cause}", BuildHasherDefault::<DefaultHasher>::default().hash_one(inputs))})
}

fn is_unknown(json: &Json) -> bool {
    json.entry(KEY).is_some()
}

fn hash_and_cause(json: &Json) -> Option<(&str, &str)> {
    json.get(KEY).text().split_once(' ')
}

/// Why the value, or the first part of it that is unknown, is not known.
pub fn cause(json: &Json) -> Option<&str> {
    let mut inside = json.entries().iter().map(|(_, value)| value).chain(json.items());
    hash_and_cause(json).map(|(_, cause)| cause).or_else(|| inside.find_map(cause))
}

/// Why the two values may differ, if one of them is unknown and they do not follow from the same inputs.
pub fn doubt(values: Sides<&Json>) -> Option<&str> {
    let marks = values.map(hash_and_cause);
    marks.latest().filter(|_| marks.map(|mark| Some(mark?.0)).differ()).map(|(_, cause)| cause)
}

/// The value at a path, which is unknown if it lies in an unknown value that no later patch has added it to.
pub fn field(root: &Json, path: &Path) -> Json {
    path.steps().iter().fold(root.clone(), |parent, step| match step {
        Step::Key(key) if parent.entry(key).is_some() => parent.get(key).clone(),
        _ if is_unknown(&parent) => Json::Map(Map::new(vec![(KEY.into(), parent.get(KEY).clone())])),
        _ => Json::Null,
    })
}

/// Makes a pointer that leads into an unknown value resolve, by filling in further unknown values.
pub fn extend_to(document: &mut Value, pointer: &Pointer) {
    pointer.tokens().try_fold(document, |parent, token| {
        let cause = parent.get(KEY).map(|mark| json!({KEY: mark}));
        match (parent, cause) {
            (Value::Object(map), Some(unknown)) => Some(map.entry(token.decoded()).or_insert(unknown)),
            (parent, _) => parent.pointer_mut(&format!("/{}", token.encoded())),
        }
    });
}

/// Marks what an operation at the pointer may or may not have changed. In a list it could shift every item.
pub fn mark(document: &mut Value, pointer: &Pointer, cause: &str, inputs: impl Hash) {
    let instead_of = |earlier: &mut Value| *earlier = value(cause, (&*earlier, inputs));
    let Some((parent, last)) = pointer.split_back() else { return instead_of(document) };
    match document.pointer_mut(parent.as_str()) {
        Some(Value::Object(map)) => instead_of(map.entry(last.decoded()).or_insert(Value::Null)),
        Some(list @ Value::Array(_)) => instead_of(list),
        _ => {}
    }
}

/// Takes back the edits inside unknown values, where nobody knows whether a default applies.
pub fn restore(original: &Json, edited: &mut Json) {
    if is_unknown(original) {
        return original.clone_into(edited);
    }
    for (key, value) in original.entries() {
        edited.get_mut(key).into_iter().for_each(|edited| restore(value, edited));
    }
    original.items().iter().zip(edited.items_mut()).for_each(|(original, edited)| restore(original, edited));
}

/// Both values without the parts that are unknown in either.
pub fn known_parts(sides: Sides<&Json>) -> Sides<Json> {
    if sides.each().all(|side| cause(side).is_none()) {
        return sides.map(Json::clone);
    }
    if sides.each().any(|side| matches!(side, Json::List(_))) {
        let lists = sides.map(without_unknown_tags);
        return if lists.as_ref().each().any(|list| cause(list).is_some()) { Sides::default() } else { lists };
    }
    let is_stated = |key: &str| key != KEY && sides.each().all(|side| !is_unknown(side) || side.entry(key).is_some());
    let mut entries = Sides::<Vec<_>>::default();
    for key in sides.keys().filter(|key| is_stated(key)) {
        let Sides { old, new } = known_parts(sides.get(key)).map(|part| (!part.is_null()).then(|| (key.into(), part)));
        entries.old.extend(old);
        entries.new.extend(new);
    }
    let is_whole = !sides.each().any(is_unknown);
    sides.zip(entries).map(|(side, entries)| match (is_whole, side) {
        (true, Json::Map(_)) => Json::Map(Map::new(entries)),
        (true, other) => other.clone(),
        (false, _) if entries.is_empty() => Json::Null,
        (false, _) => Json::Map(Map::new(entries)),
    })
}

/// An item's tags never say which item it is, so a list can be compared without them.
fn without_unknown_tags(list: &Json) -> Json {
    let mut list = list.clone();
    for item in list.items_mut().iter_mut().filter(|item| cause(item.get("tags")).is_some()) {
        item.remove("tags");
    }
    list
}
