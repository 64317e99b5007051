//! What the log and the metrics keep of a review. It holds none of the review's objects.

use super::review::Review;
use crate::admission::engine::{Outcome, Verdict};
use crate::admission::events::Events;
use crate::model::change::Operation;
use crate::model::facts::Facts;

pub struct Summary {
    pub uid: String,
    pub user: String,
    pub operation: Operation,
    pub dry_run: bool,
    pub is_probe: bool,
    /// The kind's name, if the guard knows the kind.
    pub kind: Option<&'static str>,
    /// The object's kind and name. Empty if there is nothing to log.
    pub object: String,
    /// What became of the request, unless it was admitted unchanged.
    pub outcome: Option<Outcome>,
    pub verdict: Verdict,
    pub events: Events,
    /// The cause of each lookup that failed.
    pub failed_lookups: Vec<String>,
}

impl Summary {
    pub fn new(review: Review, mut verdict: Verdict, events: Events, facts: &Facts) -> Self {
        let repaired = verdict.repaired.take().map(|_| Outcome::Repaired);
        // The guard logs at its start that it has no cluster, and repeats that only where a finding results.
        let skips_failures = facts.has_no_cluster() && verdict.groups.is_empty();
        Self {
            is_probe: review.is_probe(),
            kind: review.kind().known_name(),
            object: if verdict.groups.is_empty() && events.is_empty() {
                String::new()
            } else {
                review.object().to_string()
            },
            uid: review.uid,
            user: review.user,
            operation: review.operation,
            dry_run: review.dry_run,
            outcome: verdict.blocking().or(repaired),
            verdict,
            events,
            failed_lookups: if skips_failures { Vec::new() } else { facts.failures().map(str::to_owned).collect() },
        }
    }
}
