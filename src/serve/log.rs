//! The log: JSON lines on standard error, which never hold an object's values.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::log_queue::{self, Flush, LogQueue};
use crate::internal::change::Change;
use crate::internal::engine::{Outcome, Verdict};
use crate::internal::finding::Finding;
use crate::internal::text;

pub fn init(level: LevelFilter) -> std::io::Result<Flush> {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(|| LogQueue);
    // Only this crate's: the client library logs response bodies.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry().with(own).with(lines).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(cause = %panic, "panicked")));
    log_queue::start()
}

/// One line for each outcome of a review but a mere warning: who, what, and by which rules.
pub fn verdict(uid: &str, change: &Change<'_>, verdict: &Verdict) {
    use Outcome::{NotEnforced, Overridden, Refused, Repaired, Unchecked};
    for outcome in
        [Refused, Unchecked, Repaired, Overridden, NotEnforced].into_iter().filter(|outcome| verdict.has(*outcome))
    {
        let rules: Vec<_> = verdict.with(outcome).map(|group| group.rule).collect();
        let fields = verdict.with(outcome).flat_map(|group| &group.findings).map(Finding::place);
        tracing::info!(
            message = outcome.name(),
            user = text::one_line(change.user),
            operation = change.operation().name(),
            object = change.object().to_string(),
            rules = rules.join(","),
            fields = fields.filter(|field| !field.is_empty()).collect::<Vec<_>>().join(","),
            dry_run = change.dry_run,
            uid = text::one_line(uid),
        );
    }
}

pub fn probe(uid: &str, change: &Change<'_>) {
    tracing::info!(user = text::one_line(change.user), uid = text::one_line(uid), "probed");
}
