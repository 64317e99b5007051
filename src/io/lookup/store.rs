//! A value for each object, indexed so that a query costs no more than its matches.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use crate::model::facts::{Query, Select};
use crate::model::object::{Kind, Object};

/// Selections and namespaces are kept as keyed hashes, which take a tenth of the memory.
pub struct Store<T> {
    hasher: RandomState,
    /// By a number that an object keeps when it is replaced, and that shows the order of arrival.
    entries: HashMap<u64, Entry<T>>,
    next_number: u64,
    /// The selection, the namespace and the number, for each selection that matches an object.
    matches: BTreeSet<(u64, u64, u64)>,
}

struct Entry<T> {
    value: T,
    selections: Box<[u64]>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), entries: HashMap::new(), next_number: 0, matches: BTreeSet::new() }
    }
}

impl<T> Store<T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Returns whether other selections match the object than before.
    pub fn put(&mut self, object: &Object, value: T) -> bool {
        self.next_number += 1;
        let (number, before) = self.take_out(object).unwrap_or((self.next_number, Box::default()));
        let namespace = self.hasher.hash_one(object.namespace());
        let selections: Box<[_]> = Select::all_for(object).map(|select| self.hash(&object.kind, &select)).collect();
        let is_moved = selections != before;
        self.matches.extend(selections.iter().map(|selection| (*selection, namespace, number)));
        self.entries.insert(number, Entry { value, selections });
        is_moved
    }

    pub fn remove(&mut self, object: &Object) {
        self.take_out(object);
    }

    /// The values of all that match, in the order of arrival.
    pub fn find(&self, query: &Query) -> Vec<&T> {
        let namespace = (!query.namespace.is_empty()).then(|| self.hasher.hash_one(query.namespace.as_str()));
        let mut numbers: Vec<_> = self.numbers(self.hash(&query.kind, &query.select), namespace).collect();
        numbers.sort_unstable();
        numbers.iter().filter_map(|number| Some(&self.entries.get(number)?.value)).collect()
    }

    /// Removes the entry of this name, and returns its number and its selections.
    fn take_out(&mut self, object: &Object) -> Option<(u64, Box<[u64]>)> {
        let namespace = self.hasher.hash_one(object.namespace());
        let by_name = self.hash(&object.kind, &Select::Named(object.name().to_owned()));
        let number = self.numbers(by_name, Some(namespace)).next()?;
        let selections = self.entries.remove(&number)?.selections;
        for selection in &selections {
            self.matches.remove(&(*selection, namespace, number));
        }
        Some((number, selections))
    }

    fn numbers(&self, selection: u64, namespace: Option<u64>) -> impl Iterator<Item = u64> {
        let (first, last) = (namespace.unwrap_or(0), namespace.unwrap_or(u64::MAX));
        self.matches.range((selection, first, 0)..=(selection, last, u64::MAX)).map(|(.., number)| *number)
    }

    fn hash(&self, kind: &Kind, select: &Select) -> u64 {
        self.hasher.hash_one((kind, select))
    }
}
