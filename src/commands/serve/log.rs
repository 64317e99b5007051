//! The log: JSON lines on standard error, which hold no value of an object except an override's expiry and reason.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use serde::{Serialize, Serializer};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::log_queue::{self, Flush};
use super::summary::Summary;
use crate::admission::engine::Outcome;
use crate::admission::events::{self, Override};
use crate::model::finding::Finding;
use crate::util::text;

const USUAL_BYTES: usize = 400;

pub fn init(level: LevelFilter) -> Flush {
    let (queue, flush) = log_queue::start();
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(queue);
    // Only this crate's events are logged, since the client library logs response bodies.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry().with(own).with(lines).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(cause = %panic, "panicked")));
    flush
}

/// A log line in the format that tracing writes, at a fraction of tracing's cost.
#[derive(Serialize)]
struct VerdictLine<'a> {
    #[serde(serialize_with = "in_microseconds")]
    timestamp: Timestamp,
    level: &'static str,
    message: &'static str,
    user: &'a str,
    operation: &'static str,
    object: &'a str,
    rules: &'a str,
    fields: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    dry_run: bool,
    uid: &'a str,
}

fn in_microseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&DateTimePrinter::new().precision(Some(6)).timestamp_to_string(time))
}

pub fn review(review: &Summary) {
    if let Some(cause) = review.failed_lookups.first() {
        tracing::warn!(cause, "a lookup failed");
    }
    if review.is_probe {
        tracing::info!(user = text::one_line(&review.user), uid = text::one_line(&review.uid), "probed");
    } else if tracing::enabled!(tracing::Level::INFO) {
        outcomes(review);
    }
}

/// One line for each outcome except a mere warning, and for each event: who did what, and which rules had something to say.
fn outcomes(review: &Summary) {
    let verdict = &review.verdict;
    use Outcome::{NotEnforced, Overridden, Refused, Repaired, Unchecked};
    let is_logged = |outcome: &Outcome| verdict.has(*outcome);
    for outcome in [Refused, Unchecked, Repaired, Overridden, NotEnforced].into_iter().filter(is_logged) {
        let fields = verdict.with(outcome).flat_map(|group| &group.findings).map(Finding::label);
        // The queue is bounded in lines, so each line must be bounded in length.
        let fields = fields.map(|field| text::one_line(&field));
        let fields: Vec<_> = fields.filter(|field| !field.is_empty()).collect();
        let rules: Vec<_> = verdict.with(outcome).map(|group| group.rule).collect();
        write(
            review,
            outcome.name(),
            &rules,
            &fields,
            if outcome == Overridden { &review.events.overrides_used } else { &[] },
        );
    }
    if review.events.removes_protection {
        write(review, "unprotected", &[], &[], &[]);
    }
    if !review.events.weakened_keys.is_empty() {
        let keys: Vec<_> = review.events.weakened_keys.iter().map(ToString::to_string).collect();
        write(review, "policy-weakened", &[], &keys, &[]);
    }
    if !review.events.overrides_set.is_empty() {
        let set = &review.events.overrides_set;
        write(review, "override-set", &set.iter().map(|one| one.rule).collect::<Vec<_>>(), &[], set);
    }
}

fn write(review: &Summary, message: &'static str, rules: &[&str], fields: &[String], overrides: &[Override]) {
    let line = VerdictLine {
        timestamp: Timestamp::now(),
        level: "INFO",
        message,
        user: &text::one_line(&review.user),
        operation: review.operation.name(),
        object: &review.object,
        rules: &rules.join(","),
        fields: &fields.join(","),
        expiry: (!overrides.is_empty()).then(|| events::expiries(overrides)),
        reason: review.events.override_reason.as_deref().filter(|_| !overrides.is_empty()),
        dry_run: review.dry_run,
        uid: &text::one_line(&review.uid),
    };
    let mut json = Vec::with_capacity(USUAL_BYTES);
    if serde_json::to_writer(&mut json, &line).is_ok() {
        json.push(b'\n');
        log_queue::push(&json);
    }
}
