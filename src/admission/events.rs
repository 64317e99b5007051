//! What an admitted request does to the guard's own safeguards. The log keeps these whatever the rules' levels are.

use std::collections::HashSet;

use super::rules;
use crate::model::change::Change;
use crate::model::object::marks;
use crate::model::overrides;
use crate::model::plan::{Action, Effect};
use crate::model::policy::Policy;

#[derive(Default)]
pub struct Events {
    pub removes_protection: bool,
    /// The rules for which the request sets an override, or gives one another time.
    pub overrides_set: Vec<&'static str>,
    /// The keys of the guard's policy that the request weakens.
    pub weakened_keys: Vec<&'static str>,
}

impl Events {
    pub fn of(change: &Change<'_>, policy: &Policy, effects: &[Effect]) -> Self {
        let removes_protection = effects.iter().any(|effect| effect.action == Action::Unprotect);
        let is_set = |rule: &&str| {
            let of = |object| {
                overrides::entries(object, change.time).filter(|entry| entry.id == *rule).map(|entry| entry.written)
            };
            let stored: HashSet<_> = change.stored().into_iter().flat_map(of).collect();
            change.requested().into_iter().flat_map(of).any(|entry| !stored.contains(entry))
        };
        let has_overrides = change.object().annotation(marks::OVERRIDE).is_some();
        Self {
            removes_protection,
            overrides_set: rules::ids().filter(|rule| has_overrides && is_set(rule)).collect(),
            weakened_keys: rules::policy_change::weakenings(change, policy).iter().map(|part| part.key).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.removes_protection && self.overrides_set.is_empty() && self.weakened_keys.is_empty()
    }
}
