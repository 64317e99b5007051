//! Keeps the promise that a request is refused only for what it makes worse.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::admission::rules::{RuleContext, StateCheck};
use crate::model::finding::Report;
use crate::model::object::{Json, Sides};

/// Reports the flaws of the requested object that the stored one does not have.
pub fn new_flaws(check: StateCheck, context: &RuleContext<'_>, report: Report<'_>) {
    let Some(new) = context.change.requested() else { return };
    let Some(old) = context.change.stored() else { return check(context, new, report) };
    if are_alike(&old.json, &new.json) {
        return;
    }
    // Most objects have no flaw, and then the stored one is never looked at.
    let mut stored: Option<Flaws> = None;
    check(context, new, &mut |finding| {
        let stored = stored.get_or_insert_with(|| {
            let mut flaws = Flaws::default();
            check(context, old, &mut |flaw| flaws.add(&flaw.fingerprints));
            flaws
        });
        if !stored.take(&finding.fingerprints) {
            report(finding);
        }
    });
}

/// Whether two objects differ at most in `metadata.generation`, which kube-apiserver sets and no flaw depends on.
fn are_alike(old: &Json, new: &Json) -> bool {
    let are_equal_except = |key: &str, maps: Sides<&Json>| {
        let Sides { old, new } = maps.map(|map| map.entries().iter().filter(|entry| entry.0 != key));
        old.eq(new)
    };
    let objects = Sides { old, new };
    are_equal_except("metadata", objects) && are_equal_except("generation", objects.get("metadata"))
}

/// How often each flaw occurs, by a keyed hash of its fingerprint. A second copy of an old flaw counts as new.
#[derive(Default)]
struct Flaws {
    hasher: RandomState,
    counts: HashMap<u64, u32>,
}

impl Flaws {
    fn add(&mut self, fingerprints: &[String]) {
        for fingerprint in fingerprints {
            *self.counts.entry(self.hasher.hash_one(fingerprint)).or_default() += 1;
        }
    }

    /// Returns whether the stored object has such a flaw, and lowers that flaw's count.
    fn take(&mut self, fingerprints: &[String]) -> bool {
        let mut found = false;
        for fingerprint in fingerprints {
            if let Some(count @ 1..) = self.counts.get_mut(&self.hasher.hash_one(fingerprint)) {
                *count -= 1;
                found = true;
            }
        }
        found
    }
}
