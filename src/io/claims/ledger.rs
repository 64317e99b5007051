//! The claims that are held, as every replica reads and writes them. It holds no time, since clocks may differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};

/// So many keys fit into the 256 KiB that Kubernetes allows for an object's annotations.
pub const MOST_KEYS: usize = 3000;

/// The entries, by a random token. Each is written and removed on its own, so two writers never undo each other.
#[derive(Clone, Default)]
pub struct Ledger(pub BTreeMap<u64, Entry>);

/// The entries to write, and with `None` those to remove.
pub type Patch = BTreeMap<u64, Option<Entry>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Held(Wish),
    /// The request has been stored. The next holder of its keys must not go by an index that lacks that write.
    Landed {
        resource: String,
        revision: u64,
    },
}

/// One request's wish for some keys. The names in it are hashed, so that each has a small, fixed size.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    object: u64,
    keys: Vec<u64>,
}

fn hash(text: &str) -> u64 {
    digest(&SHA256, text.as_bytes()).as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes)
}

impl Wish {
    pub fn new(keys: &BTreeSet<String>, object: &str) -> Self {
        Self { keys: keys.iter().map(|key| hash(key)).collect(), object: hash(object) }
    }
}

impl Ledger {
    fn held(&self) -> impl Iterator<Item = &Wish> {
        self.0.values().filter_map(|entry| if let Entry::Held(wish) = entry { Some(wish) } else { None })
    }

    /// Two requests for one object never conflict, since at most one of them can take effect. So a request that was
    /// refused elsewhere does not hold up its own retry.
    pub fn is_free_for(&self, wish: &Wish) -> bool {
        !self.held().any(|held| held.object != wish.object && held.keys.iter().any(|key| wish.keys.contains(key)))
    }

    pub fn has_room_for(&self, wish: &Wish) -> bool {
        self.held().chain([wish]).map(|wish| wish.keys.len()).sum::<usize>() <= MOST_KEYS
    }

    /// The last write of each resource that has landed.
    pub fn landed(&self) -> HashMap<String, u64> {
        let mut last = HashMap::new();
        for entry in self.0.values() {
            if let Entry::Landed { resource, revision } = entry {
                let known = last.entry(resource.clone()).or_default();
                *known = *revision.max(known);
            }
        }
        last
    }

    /// The tokens of the writes that a later one of their resource stands for.
    pub fn superseded(&self) -> Vec<u64> {
        let last = self.landed();
        let is_superseded = |entry: &Entry| matches!(entry, Entry::Landed { resource, revision } if last.get(resource) > Some(revision));
        self.0.iter().filter(|(_, entry)| is_superseded(entry)).map(|(token, _)| *token).collect()
    }

    pub fn apply(&mut self, patch: &Patch) {
        for (token, entry) in patch {
            match entry {
                Some(entry) => self.0.insert(*token, entry.clone()),
                None => self.0.remove(token),
            };
        }
    }
}

impl Entry {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some((resource, revision)) = text.split_once('@') {
            return Some(Self::Landed { resource: resource.to_owned(), revision: revision.parse().ok()? });
        }
        let mut hashes = text.split(' ').map(|hash| u64::from_str_radix(hash, 16).ok());
        Some(Self::Held(Wish { object: hashes.next()??, keys: hashes.collect::<Option<_>>()? }))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Landed { resource, revision } => write!(out, "{resource}@{revision}"),
            Self::Held(Wish { object, keys }) => {
                write!(out, "{object:x}")?;
                keys.iter().try_for_each(|key| write!(out, " {key:x}"))
            }
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn wish(keys: &[&str], object: &str) -> Wish {
        Wish::new(&keys.iter().map(ToString::to_string).collect(), object)
    }

    fn landed(resource: &str, revision: u64) -> Entry {
        Entry::Landed { resource: resource.to_owned(), revision }
    }

    #[test]
    fn a_key_is_held_against_other_objects_until_it_has_landed() {
        let (mut ledger, rival) = (Ledger::default(), wish(&["b", "c"], "two"));
        ledger.apply(&[(1, Some(Entry::Held(wish(&["a", "b"], "one"))))].into());
        assert!(!ledger.is_free_for(&rival));
        assert!(ledger.is_free_for(&wish(&["c"], "two")) && ledger.is_free_for(&wish(&["a"], "one")));
        ledger.apply(&[(1, Some(landed("machines", 7)))].into());
        assert!(ledger.is_free_for(&rival));
    }

    #[test]
    fn the_last_write_of_a_resource_stands_for_the_others() {
        let ledger = Ledger([(1, landed("a", 9)), (2, landed("a", 10)), (3, landed("b", 3))].into());
        assert_eq!(ledger.landed(), [("a".into(), 10), ("b".into(), 3)].into());
        assert_eq!(ledger.superseded(), [1]);
    }

    #[test]
    fn a_full_ledger_fits_into_the_annotations_and_takes_no_more() {
        let longest = Entry::Held(Wish { object: u64::MAX, keys: vec![u64::MAX] });
        let key = super::super::lease::annotation(u64::MAX);
        assert!((key.len() + longest.to_string().len()) * MOST_KEYS < 230 << 10);
        let ledger = Ledger((0..MOST_KEYS as u64).map(|token| (token, longest.clone())).collect());
        assert!(!ledger.has_room_for(&wish(&["a"], "one")));
    }

    #[test]
    fn an_entry_is_read_as_it_was_written() {
        for entry in [Entry::Held(wish(&["a", "b"], "one")), landed("clusters.cluster.x-k8s.io", 12)] {
            assert_eq!(Entry::parse(&entry.to_string()), Some(entry));
        }
    }
}
