//! The fields in which two objects differ. The order of a list counts, and `[]` or `false` is not the same as absent.

use std::collections::HashMap;

use jiff::SignedDuration;

use crate::model::object::{Json, NULL, Object, Path, Sides, Step, diff, version};
use crate::model::topology::unknown;

/// The items of a list are paired by the first of these that tells them all apart.
const ITEM_KEYS: [&str; 4] = ["name", "path", "id", "class"];

#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub field: &'a Path,
    pub values: Sides<&'a Json>,
    /// Why the rendered values are not known.
    pub doubt: Option<&'a str>,
}

type Visit<'v> = &'v mut dyn FnMut(Leaf<'_>);

pub fn for_each(objects: Sides<&Object>, below: &Path, visit: Visit<'_>) {
    walk(&mut below.clone(), objects.field(below), visit);
}

/// Returns whether it found a difference.
fn walk(path: &mut Path, values: Sides<&Json>, visit: Visit<'_>) -> bool {
    if !values.differ() {
        return false;
    }
    let doubt = unknown::doubt(values);
    if doubt.is_some() {
        visit(Leaf { field: path, values, doubt });
    }
    let (is_found_below, differs_here) = match (values.old, values.new) {
        (Json::Map(_) | Json::Null, Json::Map(_) | Json::Null) => {
            // Of an unknown value, only the entries that later patches have added are known.
            let is_known = |key: &&str| {
                *key != unknown::KEY && (doubt.is_none() || values.each().all(|map| map.entry(key).is_some()))
            };
            let of_key =
                |key: &str| path.within(Step::Key(key.to_owned().into()), |path| walk(path, values.get(key), visit));
            let is_found = values.keys().filter(is_known).map(of_key).fold(false, |any, one| any | one);
            (is_found, values.map(Json::is_null).differ() && diff::presence_counts(path))
        }
        (Json::List(_) | Json::Null, Json::List(_) | Json::Null) => {
            (walk_list(path, values.map(Json::items), visit), values.map(Json::is_null).differ())
        }
        (Json::Map(_), Json::List(_)) | (Json::List(_), Json::Map(_))
            if doubt.is_none() && path.last_key().ends_with("xtraArgs") =>
        {
            (walk(path, values.map(flags_as_list).as_ref(), visit), false)
        }
        _ => (false, !mean_the_same(path, values)),
    };
    if differs_here && !is_found_below && doubt.is_none() {
        visit(Leaf { field: path, values, doubt });
    }
    differs_here || is_found_below || doubt.is_some()
}

fn walk_list(path: &mut Path, lists: Sides<&[Json]>, visit: Visit<'_>) -> bool {
    let Some((key, by_name)) =
        ITEM_KEYS.iter().find_map(|key| Some((*key, lists.map(|list| indexed(list, key)).both()?)))
    else {
        return walk_by_position(path, lists, visit);
    };
    let names = lists.map(|list| list.iter().map(|item| item.get(key).text()));
    let added = names.new.clone().filter(|name| !by_name.old.contains_key(name));
    let mut is_found = false;
    for name in names.old.clone().chain(added) {
        let items = by_name.as_ref().map(|items| items.get(name).copied().unwrap_or(&NULL));
        if items.differ() {
            is_found |= path.within(Step::Keyed { key: key.to_owned(), value: name.to_owned() }, |path| {
                match items.get("value") {
                    // The path has the name of a flag or a variable already.
                    values
                        if values.differ() && items.each().all(|item| item.is_null() || item.entries().len() == 2) =>
                    {
                        path.within(Step::key("value"), |path| walk(path, values, visit))
                    }
                    _ => walk(path, items, visit),
                }
            });
        }
    }
    let is_on_both_sides = |name: &&str| by_name.as_ref().each().all(|items| items.contains_key(name));
    let orders = names.map(|names| Json::List(names.filter(is_on_both_sides).map(Json::from).collect()));
    if orders.differ() {
        visit(Leaf { field: path, values: orders.as_ref(), doubt: None });
    }
    is_found || orders.differ()
}

fn indexed<'j>(list: &'j [Json], key: &str) -> Option<HashMap<&'j str, &'j Json>> {
    let by_name: HashMap<_, _> =
        list.iter().map(|item| Some((item.get(key).as_text()?, item))).collect::<Option<_>>()?;
    (by_name.len() == list.len()).then_some(by_name)
}

/// Leaves out the lists' common end, so that an inserted item is one change.
fn walk_by_position(path: &mut Path, lists: Sides<&[Json]>, visit: Visit<'_>) -> bool {
    let start = lists.old.iter().zip(lists.new).take_while(|(old, new)| old == new).count();
    let rest = lists.map(|list| list.get(start..).unwrap_or_default());
    let common_end = rest.old.iter().rev().zip(rest.new.iter().rev()).take_while(|(old, new)| old == new).count();
    let rest = rest.map(|list| list.get(..list.len() - common_end).unwrap_or_default());
    let of_index = |index| {
        path.within(Step::Index(start + index), |path| {
            walk(path, rest.map(|list| list.get(index).unwrap_or(&NULL)), visit)
        })
    };
    (0..rest.old.len().max(rest.new.len())).map(of_index).fold(false, |any, one| any | one)
}

/// Cluster API converts v1beta1's map of flags in the order of their names.
fn flags_as_list(flags: &Json) -> Json {
    let as_item = |(name, value): &(_, Json)| {
        [("name", Json::Text(Clone::clone(name))), ("value", value.clone())].into_iter().collect()
    };
    if flags.is_map() { Json::List(flags.entries().iter().map(as_item).collect()) } else { flags.clone() }
}

fn mean_the_same(path: &Path, values: Sides<&Json>) -> bool {
    const DURATIONS: [&str; 5] = ["CoolDown", "Duration", "Period", "Timeout", "Warmup"];
    let key = path.last_key();
    if values.each().all(|value| value.is_null() || value.as_text() == Some("")) {
        return key != "value" && !diff::presence_counts(path);
    }
    let Some(texts) = values.map(Json::as_text).both() else { return false };
    // Go writes 5m as 5m0s.
    let durations = || texts.map(|text| text.parse::<SignedDuration>().ok()).both();
    (key == "version" && !version::differs(values.old, values.new))
        || (DURATIONS.iter().any(|end| key.ends_with(end)) && durations().is_some_and(|times| !times.differ()))
}
