//! The work that one rendering may do. Upstream has no limits, but here users' templates run inside a review.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::Rendered;
use crate::model::object::Json;

/// The budget of one rendering, and again of each of its Go templates, in bytes of the values that are created or passed to a function.
const WORK: usize = 16 << 20;
pub const DEPTH: usize = 64;
/// What each value costs, in addition to the length of its text.
pub const VALUE_BYTES: usize = 32;
/// The size of the smallest map of `serde_json`, whose values `json-patch` works on.
const MAP_BYTES: usize = 640;

/// All clones of a budget spend from the same amount.
#[derive(Clone)]
pub struct Budget {
    left: Arc<AtomicUsize>,
    has_given_up: Arc<AtomicBool>,
    deadline: Instant,
}

impl Budget {
    pub fn new(deadline: Instant) -> Self {
        Self { left: Arc::new(WORK.into()), has_given_up: Arc::default(), deadline }
    }

    pub fn refill(&self) {
        self.left.store(WORK, Relaxed);
        self.has_given_up.store(false, Relaxed);
    }

    /// Marks an error as the guard's own, which Cluster API would not get. The template engine passes on only its text.
    pub fn give_up(&self, cause: String) -> String {
        self.has_given_up.store(true, Relaxed);
        cause
    }

    pub fn has_given_up(&self) -> bool {
        self.has_given_up.load(Relaxed)
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub fn check_time(&self) -> Rendered<()> {
        if self.is_out_of_time() { Err("rendering ran out of time".to_owned()) } else { Ok(()) }
    }

    pub fn spend(&self, bytes: usize) -> Rendered<()> {
        let spent = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes));
        spent.map(drop).map_err(|_| self.give_up(format!("it handles over {} MiB of values", WORK >> 20)))
    }

    /// Pays for a copy of the value, before it is made.
    pub fn spend_on(&self, value: &Json) -> Rendered<()> {
        self.spend_below(value, 0)
    }

    fn spend_below(&self, value: &Json, depth: usize) -> Rendered<()> {
        check_depth(depth)?;
        self.spend(value.text().len() + if value.is_map() { MAP_BYTES } else { VALUE_BYTES })?;
        for (key, value) in value.entries() {
            self.spend(key.len() + VALUE_BYTES)?;
            self.spend_below(value, depth + 1)?;
        }
        value.items().iter().try_for_each(|item| self.spend_below(item, depth + 1))
    }
}

pub fn check_depth(depth: usize) -> Rendered<()> {
    if depth > DEPTH { Err(format!("a value is nested over {DEPTH} levels deep")) } else { Ok(()) }
}
