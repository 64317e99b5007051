//! A JSON value whose accessors never fail: what is absent or ill-typed reads as blank.
//!
//! `serde_json::Value` allocates for every key and takes over 600 bytes for the smallest map. This
//! one keeps short strings inline and a map in one sorted slice, which copies share until one is edited.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Serialize, Serializer};
use serde_json::Number;

use crate::util::text;

pub type Entry = (CompactString, Json);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(CompactString),
    List(Arc<[Json]>),
    Map(Map),
}

/// Entries in the order of their keys, each key once.
#[derive(Clone, Debug, Default, Eq, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "the same equality, with a shortcut")]
pub struct Map(Arc<[Entry]>);

/// Compares the pointers first, which `Arc` does not do for slices. A copy shares most of its maps with the original.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

const SMALL_MAP: usize = 16;

pub static NULL: Json = Json::Null;

impl Map {
    /// If two entries have the same key, the last one wins, as in Go.
    pub fn new(mut entries: Vec<Entry>) -> Self {
        Self::split_off(&mut entries, 0)
    }

    /// Makes a map of the entries from `start` on. They are sorted in place, since a copy can take 20 MiB.
    pub(super) fn split_off(stack: &mut Vec<Entry>, start: usize) -> Self {
        let entries = stack.get_mut(start..).unwrap_or_default();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            let mut previous = None;
            let is_repeat = |entry: &mut Entry| previous.replace(entry.0.clone()).is_some_and(|key| key == entry.0);
            stack.extract_if(start.., is_repeat).for_each(drop);
        }
        Self(stack.drain(start..).collect())
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|entry| entry.0.as_str().cmp(key))
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Vec<Entry>)) {
        let mut entries = self.0.to_vec();
        edit(&mut entries);
        self.0 = entries.into();
    }
}

impl Json {
    /// The value under `key`, where an explicit `null` differs from no entry.
    pub fn entry(&self, key: &str) -> Option<&Json> {
        let Self::Map(map) = self else { return None };
        // Most keys differ in length, so in a small map this compares hardly any bytes.
        let entry = match map.0.len() {
            ..=SMALL_MAP => map.0.iter().find(|entry| entry.0.len() == key.len() && entry.0 == key),
            _ => map.0.get(map.position(key).ok()?),
        };
        entry.map(|entry| &entry.1)
    }

    pub fn get(&self, key: &str) -> &Json {
        self.entry(key).unwrap_or(&NULL)
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        self.as_text().unwrap_or_default()
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Number(number) => number.as_i64(),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Json] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match self {
            Self::Map(map) => &map.0,
            _ => &[],
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Whether Go would read this as a zero value.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(value) => !value,
            Self::Number(number) => number.as_f64() == Some(0.0),
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.0.is_empty(),
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        let Self::Map(map) = self else { return None };
        let index = map.position(key).ok()?;
        Arc::make_mut(&mut map.0).get_mut(index).map(|entry| &mut entry.1)
    }

    pub fn items_mut(&mut self) -> &mut [Json] {
        match self {
            Self::List(items) => Arc::make_mut(items),
            _ => &mut [],
        }
    }

    /// The entry under `key`, which is created if it is missing. `null` first becomes a map; other values give `None`.
    pub fn entry_or_null(&mut self, key: &str) -> Option<&mut Json> {
        if self.is_null() {
            *self = Self::Map(Map::default());
        }
        if let Self::Map(map) = self
            && let Err(index) = map.position(key)
        {
            map.edit(|entries| entries.insert(index, (key.into(), Self::Null)));
        }
        self.get_mut(key)
    }

    pub fn remove(&mut self, key: &str) {
        if let Self::Map(map) = self {
            map.edit(|entries| entries.retain(|entry| entry.0 != key));
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    /// About how much heap memory the value takes, if none of it is shared.
    pub fn heap_bytes(&self) -> usize {
        const BLOCK: usize = 32;
        let of_text = |text: &CompactString| if text.is_heap_allocated() { BLOCK + text.len() } else { 0 };
        match self {
            Self::Text(text) => of_text(text),
            Self::List(items) => items.iter().fold(BLOCK, |sum, item| sum + size_of::<Self>() + item.heap_bytes()),
            Self::Map(Map(entries)) => entries
                .iter()
                .fold(BLOCK, |sum, (key, value)| sum + size_of::<Entry>() + of_text(key) + value.heap_bytes()),
            _ => 0,
        }
    }

    pub fn to_value(&self) -> serde_json::Value {
        // Cannot fail: every key is a string.
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// A map. Of two entries with one key, the last wins.
impl<K: Into<CompactString>> FromIterator<(K, Json)> for Json {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Self {
        Self::Map(Map::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Map(map) => serializer.collect_map(map.0.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// The value as a message shows it: short, escaped, and never with a map's contents.
impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("unset"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(value) => out.write_str(&text::quoted(value)),
            Self::Map(map) => out.write_str(if map.0.is_empty() { "{}" } else { "{...}" }),
            Self::List(items) => {
                let shown = items.iter().map(|item| match item {
                    Self::List(_) => "[...]".to_owned(),
                    _ => item.to_string(),
                });
                write!(out, "[{}]", text::first_few(shown, items.len()))
            }
        }
    }
}
