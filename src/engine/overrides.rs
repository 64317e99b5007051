//! `capi-guard.dev/override: RULE@EXPIRY[,...]`.

use jiff::{SignedDuration, Timestamp};

use crate::internal::change::Change;
use crate::internal::object::marks;
use crate::internal::rule_id;
use crate::internal::text::shell_word;

/// An override that lies further ahead is ignored, so that none can be left on for good.
const LONGEST: SignedDuration = SignedDuration::from_hours(24);
const OFFERED: SignedDuration = SignedDuration::from_hours(1);

/// The overrides in force. An object that does not exist yet has none.
pub fn in_force(change: &Change<'_>) -> Vec<(&'static str, Timestamp)> {
    let annotation = change.stored().and_then(|_| change.object().annotation(marks::OVERRIDE));
    let mut found = Vec::new();
    for (id, expiry) in annotation.unwrap_or_default().split(',').filter_map(|entry| entry.split_once('@')) {
        let (Some(rule), Ok(expiry)) = (rule_id::find(id.trim()), expiry.trim().parse::<Timestamp>()) else { continue };
        let left = expiry.duration_since(change.time);
        if left.is_positive() && left <= LONGEST && found.iter().all(|(known, _)| *known != rule) {
            found.push((rule, expiry));
        }
    }
    found
}

/// The command that lifts these rules for an hour, and keeps the overrides that are in force.
pub fn command(change: &Change<'_>, lift: &[&'static str]) -> Option<String> {
    let stored = change.stored()?;
    let expiry = change.time.checked_add(OFFERED).ok()?;
    let kept = in_force(change).into_iter().filter(|(rule, _)| !lift.contains(rule));
    let entries = kept.chain(lift.iter().map(|rule| (*rule, expiry)));
    let value: Vec<_> = entries.map(|(rule, expiry)| format!("{rule}@{expiry:.0}")).collect();
    let assignment = shell_word(&format!("{}={}", marks::OVERRIDE, value.join(",")));
    Some(format!("{} {assignment}", stored.kubectl("annotate --overwrite")))
}
