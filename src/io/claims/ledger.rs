//! The claims that are held, as every replica reads and writes them. It holds no time, since clocks may differ.

use std::collections::BTreeSet;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

/// So many entries fit into the 256 KiB that Kubernetes allows for an object's annotations.
const MOST_ENTRIES: usize = 3000;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Ledger(Vec<Entry>);

/// The key, the object and the token.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Entry(u64, u64, u64);

/// One request's wish for some keys. The names in it are hashed, so that each entry has a small, fixed size.
#[derive(Clone)]
pub struct Wish {
    keys: Vec<u64>,
    object: u64,
    pub token: u64,
}

fn hash(text: &str) -> u64 {
    digest(&SHA256, text.as_bytes()).as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes)
}

impl Wish {
    pub fn new(keys: &BTreeSet<String>, object: &str, token: u64) -> Self {
        Self { keys: keys.iter().map(|key| hash(key)).collect(), object: hash(object), token }
    }
}

impl Ledger {
    /// Two requests for one object never conflict, since at most one of them can take effect. So a request that was
    /// refused elsewhere does not hold up its own retry.
    pub fn is_free_for(&self, wish: &Wish) -> bool {
        self.0.len() + wish.keys.len() <= MOST_ENTRIES
            && !self.0.iter().any(|Entry(key, object, _)| *object != wish.object && wish.keys.contains(key))
    }

    pub fn grant(&mut self, wish: &Wish) {
        self.0.extend(wish.keys.iter().map(|key| Entry(*key, wish.object, wish.token)));
    }

    /// Keeps the claims whose tokens pass the test.
    pub fn retain(&mut self, mut is_held: impl FnMut(u64) -> bool) {
        self.0.retain(|Entry(_, _, token)| is_held(*token));
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn wish(keys: &[&str], object: &str, token: u64) -> Wish {
        Wish::new(&keys.iter().map(ToString::to_string).collect(), object, token)
    }

    #[test]
    fn a_key_is_held_against_other_objects_until_it_is_released() {
        let (mut ledger, rival) = (Ledger::default(), wish(&["b", "c"], "two", 2));
        ledger.grant(&wish(&["a", "b"], "one", 1));
        assert!(!ledger.is_free_for(&rival));
        assert!(ledger.is_free_for(&wish(&["c"], "two", 2)) && ledger.is_free_for(&wish(&["a"], "one", 3)));
        ledger.retain(|token| token != 1);
        assert!(ledger.is_free_for(&rival));
    }

    #[test]
    fn a_full_ledger_fits_into_an_annotation_and_takes_no_more() {
        let ledger = Ledger(vec![Entry(u64::MAX, u64::MAX, u64::MAX); MOST_ENTRIES]);
        assert!(serde_json::to_string(&ledger).unwrap().len() < 250 << 10);
        assert!(!ledger.is_free_for(&wish(&["a"], "one", 1)));
    }
}
