//! Which leaves differ between two values, as the Go controllers would see them.

use super::json::{Json, NULL};
use super::marks;
use super::path::{Path, Step};

/// Go pointers whose zero value means something else than their absence.
const MEANINGFUL_WHEN_BLANK: &[&str] = &[
    "cni",
    "enableResourceNameDnsAAAARecord",
    "enableResourceNameDnsARecord",
    "encrypted",
    "ignition",
    "ipv6",
    "publicIP",
    "spotMarketOptions",
    "sshKeyName",
    "uncompressedUserData",
];

/// Go maps, in which an entry with an empty value is still an entry.
const STRING_MAPS: &[&str] = &[
    "additionalTags",
    "annotations",
    "extraArgs",
    "kubeletExtraArgs",
    "labels",
    "matchLabels",
    "requiredClaims",
    "securityGroupOverrides",
    "settings",
    "tags",
];

/// Annotations that tools rewrite by themselves; the first two hold whole objects.
const BOOKKEEPING: &[&str] = &[marks::CONVERSION_DATA, marks::LAST_APPLIED, marks::OVERRIDE, marks::OVERRIDE_REASON];

/// Calls `changed` with the path, the old and the new value of each changed leaf under `path`.
pub fn changed_leaves(path: &Path, old: &Json, new: &Json, changed: &mut dyn FnMut(&Path, &Json, &Json)) {
    walk(&mut path.clone(), old.field(path), new.field(path), changed);
}

/// Whether any leaf under `path` has changed.
pub fn differs(path: &Path, old: &Json, new: &Json) -> bool {
    walk(&mut path.clone(), old.field(path), new.field(path), &mut |_, _, _| {})
}

/// Whether Go code could tell the value at `path` from an absent one.
pub fn is_set(path: &Path, root: &Json) -> bool {
    let value = root.field(path);
    if value.is_blank() {
        return !value.is_null() && is_one_of(path.steps().last(), MEANINGFUL_WHEN_BLANK);
    }
    walk(&mut path.clone(), value, &NULL, &mut |_, _, _| {})
}

fn walk(path: &mut Path, old: &Json, new: &Json, changed: &mut dyn FnMut(&Path, &Json, &Json)) -> bool {
    if old == new || is_one_of(path.steps().last(), BOOKKEEPING) {
        return false;
    }
    let mut below = false;
    let differs_here = match (old, new) {
        (Json::Map(_) | Json::Null, Json::Map(_) | Json::Null) => {
            let added = new.entries().iter().filter(|(key, _)| old.entry(key).is_none());
            for (key, _) in old.entries().iter().chain(added) {
                below |= path
                    .within(Step::Key(key.to_string().into()), |path| walk(path, old.get(key), new.get(key), changed));
            }
            false
        }
        (Json::List(_) | Json::Null, Json::List(_) | Json::Null) => {
            for index in 0..old.items().len().max(new.items().len()) {
                let [old, new] = [old, new].map(|list| list.items().get(index).unwrap_or(&NULL));
                below |= path.within(Step::Index(index), |path| walk(path, old, new, changed));
            }
            false
        }
        _ => !(old.is_blank() && new.is_blank()),
    };
    if !below && (differs_here || (old.is_null() != new.is_null() && presence_counts(path))) {
        changed(path, old, new);
        return true;
    }
    below
}

/// Whether a blank value at the path differs from an absent one.
pub fn presence_counts(path: &Path) -> bool {
    let mut upward = path.steps().iter().rev();
    let (last, parent) = (upward.next(), upward.next());
    matches!(last, Some(Step::Index(_) | Step::Keyed { .. }))
        || is_one_of(last, MEANINGFUL_WHEN_BLANK)
        || is_one_of(parent, STRING_MAPS)
}

fn is_one_of(step: Option<&Step>, keys: &[&str]) -> bool {
    matches!(step, Some(Step::Key(key)) if keys.contains(&&**key))
}
