//! What the topology controller's server-side apply makes of a stored object when the rendering changes.

use std::collections::HashMap;

use super::unknown;
use crate::model::kinds::record::{IdentityRef, Network};
use crate::model::object::subnet::{self, Subnet};
use crate::model::object::{Json, Map, NULL, Object, Path, Sides, Step};

/// The stored object after its rendering changes. With `null` for the old one, all of the new one is applied.
pub fn after_apply(object: &Object, renderings: Sides<&Json>) -> Object {
    let Sides { old, new } = unknown::known_parts(renderings);
    let json = Apply { object }.merge(&mut Path::default(), [&object.json, &old, &new], true);
    Object { json, ..object.clone() }
}

struct Apply<'a> {
    object: &'a Object,
}

impl Apply<'_> {
    fn network(&self) -> Option<&'static Network> {
        self.object.record().network
    }

    fn merge(&self, path: &mut Path, [stored, old, new]: [&Json; 3], may_drop: bool) -> Json {
        match (old, new) {
            _ if old == new => stored.clone(),
            _ if self.network().is_some_and(|network| network.subnets == path) => self.subnets(stored, old, new),
            (_, Json::Map(_)) | (Json::Map(_), Json::Null) => {
                let may_drop = may_drop && (stored == old || !self.is_atomic(path));
                self.merge_maps(path, [stored, old, new], may_drop)
            }
            (_, Json::Null) if may_drop && stored == old && !self.is_refilled(path, stored) => Json::Null,
            (_, Json::Null) => stored.clone(),
            _ => new.clone(),
        }
    }

    fn merge_maps(&self, path: &mut Path, [stored, old, new]: [&Json; 3], may_drop: bool) -> Json {
        let mut entries = stored.entries().to_vec();
        for key in (Sides { old, new }).keys() {
            let values = [stored, old, new].map(|map| map.get(key));
            let value = path.within(Step::Key(key.to_string().into()), |path| self.merge(path, values, may_drop));
            entries.push((key.into(), value));
        }
        let merged = Json::Map(Map::new(entries));
        let entries: Vec<_> = merged.entries().iter().filter(|(_, value)| !value.is_null()).cloned().collect();
        // An empty map is a leaf of its own: `ipv6: {}` turns IPv6 on.
        let is_stated_empty = new.is_map() && new.is_blank();
        let is_left_empty = may_drop && (!stored.is_blank() || stored == old);
        match entries.is_empty() && !is_stated_empty {
            true if is_left_empty => Json::Null,
            true => stored.clone(),
            false => Json::Map(Map::new(entries)),
        }
    }

    /// Whether server-side apply treats the block as one value, so that a part of it is never dropped alone.
    fn is_atomic(&self, path: &Path) -> bool {
        let record = self.object.record();
        let identity = record.identity.map(|(IdentityRef::Defaulted(path) | IdentityRef::Optional(path))| path);
        [record.endpoint, identity].contains(&Some(path))
    }

    /// Whether CAPA writes the value again, or owns it too.
    fn is_refilled(&self, path: &Path, stored: &Json) -> bool {
        let is_generated_name = (self.object.record().eks_name)
            .is_some_and(|name| name.field == path && name.could_be_generated(stored.text(), self.object));
        is_generated_name
            || self.network().is_some_and(|network| {
                *path == network.vpc.key("cidrBlock")
                    || (*path == network.vpc.key("id") && network.is_owned_vpc(self.object))
            })
    }

    /// Merges the subnets. Server-side apply matches them by key, so the entries that CAPA added stay.
    fn subnets(&self, stored: &Json, old: &Json, new: &Json) -> Json {
        let partners = |of: &Json, among: &Json| -> HashMap<usize, usize> {
            let indexes = |(one, other): (Subnet<'_>, Option<Subnet<'_>>)| Some((one.index, other?.index));
            subnet::pair(of, among).into_iter().filter_map(indexes).collect()
        };
        let (stored_to_old, old_to_new) = (partners(stored, old), partners(old, new));
        let mut unplaced: Vec<_> = new.items().iter().map(Some).collect();
        let mut entries = Vec::new();
        for (index, entry) in stored.items().iter().enumerate() {
            let Some(before) = stored_to_old.get(&index) else {
                entries.push(entry.clone());
                continue;
            };
            if let Some(after) = old_to_new.get(before).and_then(|after| unplaced.get_mut(*after)?.take()) {
                entries.push(self.merge_subnet(entry, old.items().get(*before).unwrap_or(&NULL), after));
            }
        }
        // A subnet that is equal in both renderings has not changed, so it is not added.
        for (before, after) in old_to_new {
            if let Some(entry) = unplaced.get_mut(after).filter(|entry| **entry == old.items().get(before)) {
                *entry = None;
            }
        }
        let gained = Json::List(unplaced.into_iter().flatten().cloned().collect());
        let kept = Json::List(entries.as_slice().into());
        let gained_to_kept = partners(&gained, &kept);
        for (index, entry) in gained.items().iter().enumerate() {
            match gained_to_kept.get(&index).and_then(|position| entries.get_mut(*position)) {
                Some(stored) => *stored = self.merge_subnet(stored, &NULL, entry),
                None => entries.push(entry.clone()),
            }
        }
        if entries.is_empty() && stored.is_null() { Json::Null } else { Json::List(entries.into()) }
    }

    /// Never drops a field of a subnet, since CAPA would fill it in again.
    fn merge_subnet(&self, stored: &Json, old: &Json, new: &Json) -> Json {
        self.merge(&mut Path::default(), [stored, old, new], false)
    }
}
