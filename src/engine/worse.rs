//! Promise 2: only what the request makes worse is refused.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::finding::Report;
use crate::rules::{Case, StateCheck};

/// Reports the flaws of the requested object that the stored one does not have.
pub fn new_flaws(check: StateCheck, case: &Case<'_>, report: Report<'_>) {
    let Some(new) = case.change.requested() else { return };
    let Some(old) = case.change.stored() else { return check(case, new, report) };
    // Most objects have no flaw, and then the stored one is never looked at.
    let mut stored: Option<Flaws> = None;
    check(case, new, &mut |finding| {
        let stored = stored.get_or_insert_with(|| {
            let mut flaws = Flaws::default();
            check(case, old, &mut |flaw| flaws.add(&flaw.known_as));
            flaws
        });
        if !stored.excuse(&finding.known_as) {
            report(finding);
        }
    });
}

/// How often each flaw occurs, by a keyed hash of its name. Counting makes a second copy new.
#[derive(Default)]
struct Flaws {
    hasher: RandomState,
    counts: HashMap<u64, u32>,
}

impl Flaws {
    fn add(&mut self, names: &[String]) {
        for name in names {
            *self.counts.entry(self.hasher.hash_one(name)).or_default() += 1;
        }
    }

    fn excuse(&mut self, names: &[String]) -> bool {
        let mut excused = false;
        for name in names {
            if let Some(count @ 1..) = self.counts.get_mut(&self.hasher.hash_one(name)) {
                *count -= 1;
                excused = true;
            }
        }
        excused
    }
}
