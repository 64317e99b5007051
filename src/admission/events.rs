//! What an admitted request does to the guard's own safeguards. The log keeps these whatever the rules' levels are.

use jiff::Timestamp;

use super::engine::{Outcome, Verdict};
use super::rules;
use crate::model::change::Change;
use crate::model::overrides;
use crate::model::plan::Action;
use crate::model::policy::Policy;

#[derive(Default)]
pub struct Events {
    pub removes_protection: bool,
    /// The overrides that the request sets, or gives another time or reason.
    pub overrides_set: Vec<Override>,
    /// Those that allow the request.
    pub overrides_used: Vec<Override>,
    pub override_reason: Option<String>,
    /// The keys of the guard's policy that the request weakens.
    pub weakened_keys: Vec<&'static str>,
}

pub struct Override {
    pub rule: &'static str,
    /// `None` if it has expired, or its time is not valid.
    pub expiry: Option<Timestamp>,
}

/// The expiries as one field of a log line, in the order of the rules.
pub fn expiries(overrides: &[Override]) -> String {
    let times = overrides.iter().map(|one| one.expiry.map(|time| time.to_string()).unwrap_or_default());
    times.collect::<Vec<_>>().join(",")
}

impl Events {
    pub fn of(change: &Change<'_>, policy: &Policy, verdict: &Verdict) -> Self {
        let set =
            change.requested().map(|new| overrides::newly_set(change.stored(), new, change.time)).unwrap_or_default();
        let if_set = |rule| Some(Override { rule, expiry: set.iter().find(|entry| entry.id == rule)?.end() });
        let used = |rule| {
            let in_force = policy.overrides.in_force(change.object(), change.time, |id| id == rule);
            Override { rule, expiry: in_force.first().map(|(_, expiry)| *expiry) }
        };
        Self {
            removes_protection: verdict.effects.iter().any(|effect| effect.action == Action::Unprotect),
            overrides_set: rules::ids().filter_map(if_set).collect(),
            overrides_used: verdict.with(Outcome::Overridden).map(|group| used(group.rule)).collect(),
            override_reason: overrides::reason(change.object()),
            weakened_keys: rules::policy_change::weakenings(change, policy).iter().map(|part| part.key).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.removes_protection && self.overrides_set.is_empty() && self.weakened_keys.is_empty()
    }
}
