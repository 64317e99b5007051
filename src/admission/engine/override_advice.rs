//! What a refusal says about overrides: why those that are there did not help, and which one would.

use std::collections::HashSet;

use jiff::SignedDuration;

use super::verdict::{Group, SHOWN};
use crate::admission::rules;
use crate::model::change::Change;
use crate::model::finding::{Fix, Severity};
use crate::model::object::marks;
use crate::model::overrides::{self, BadExpiry, Entry, Overrides};
use crate::util::text::{counted, quoted, shell_word, suggestion};

const OFFERED: SignedDuration = SignedDuration::from_hours(1);

/// A sentence for each entry of the object's annotation that did not help, and then the override that would.
pub fn advice(change: &Change<'_>, settings: Overrides, refusing: &[&Group]) -> Vec<Fix> {
    ignored(change, settings, refusing).into_iter().map(Fix::new).chain(offer(change, settings, refusing)).collect()
}

fn ignored(change: &Change<'_>, settings: Overrides, refusing: &[&Group]) -> Vec<String> {
    let group_of = |entry: &Entry<'_>| refusing.iter().copied().find(|group| group.rule == entry.id);
    let mut entries = overrides::entries(change.object(), change.time)
        .filter(|entry| group_of(entry).is_some() || !rules::exists(entry.id));
    let mut seen = HashSet::new();
    let shown = entries.by_ref().filter(|entry| seen.insert(entry.written)).take(SHOWN);
    let mut sentences: Vec<_> = shown.map(|entry| why_ignored(change, settings, &entry, group_of(&entry))).collect();
    let more = entries.count();
    if more > 0 {
        sentences.push(format!("The annotation has {} like these.", counted(more, "more value")));
    }
    sentences
}

/// `group` holds the refusals of the rule that the entry names, or is `None` if there is no such rule.
fn why_ignored(change: &Change<'_>, settings: Overrides, entry: &Entry<'_>, group: Option<&Group>) -> String {
    let written = quoted(entry.written);
    let Some(group) = group else {
        return format!(
            "The override {written} is ignored: it names an unknown rule{}",
            suggestion(entry.id, rules::ids())
        );
    };
    let is_overridable = group.severity != Severity::Firm && change.stored().is_some();
    let no_reason = format!("the policy requires a reason in the annotation {}", marks::OVERRIDE_REASON);
    let why = match entry.expiry {
        Ok(_) if is_overridable && settings.lack_a_reason(change.object()) => &no_reason,
        Ok(_) => return format!("This refusal cannot be overridden, so {written} has no effect."),
        Err(BadExpiry::Expired) => "it has expired",
        Err(BadExpiry::TooFarAhead(_)) => "its time is more than 24 hours ahead",
        Err(BadExpiry::NoTime) => "it does not end with a valid time, as in RULE@2030-01-31T12:00:00Z",
    };
    let hint = if is_overridable { "" } else { ", and this refusal cannot be overridden" };
    format!("The override {written} is ignored: {why}{hint}.")
}

/// An override for an hour that allows the whole request, and keeps the overrides that are in force.
fn offer(change: &Change<'_>, settings: Overrides, refusing: &[&Group]) -> Option<Fix> {
    let stored = change.stored().filter(|_| refusing.iter().all(|group| !group.severity.is_firm()))?;
    let expiry = change.time.checked_add(OFFERED).ok()?;
    let mut entries = settings.in_force(change.object(), change.time, rules::exists);
    entries.retain(|(rule, _)| refusing.iter().all(|group| group.rule != *rule));
    entries.extend(refusing.iter().map(|group| (group.rule, expiry)));
    let value = entries.iter().map(|(rule, expiry)| format!("{rule}@{expiry:.0}")).collect::<Vec<_>>().join(",");

    let (key, reason_key) = (marks::OVERRIDE, marks::OVERRIDE_REASON);
    let of_reason =
        |words: &str| if settings.require_reason { words.replace("KEY", reason_key) } else { String::new() };
    // A request that writes the annotation itself would undo the command.
    let fix = if stored.annotation(key) != change.object().annotation(key) {
        let lead = format!(
            "To override for an hour, add {}this line under the request's metadata.annotations:",
            of_reason("`KEY: REASON` and ")
        );
        Fix::entry(lead, key, &format!("\"{value}\""))
    } else {
        let assignments = shell_word(&format!("{key}={value}")) + &of_reason(" KEY='REASON'");
        Fix::command("To override for an hour, run:", stored.kubectl("annotate --overwrite").with(&assignments))
    };
    let when = if change.requested().is_some() { "" } else { ", and apply that before the delete" };
    Some(fix.or_in_manifests(format!(
        "To override for an hour, add `{key}: \"{value}\"`{} under metadata.annotations{when}.",
        of_reason(" and `KEY: REASON`")
    )))
}
