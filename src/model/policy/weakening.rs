//! What one policy no longer enforces or protects that another did.

use std::collections::BTreeSet;

use super::{Mode, Policy};
use crate::model::object::Sides;

/// A part of a policy that has become weaker.
pub struct Weakening {
    /// The policy's key.
    pub key: &'static str,
    /// What follows, as a clause.
    pub effect: &'static str,
}

impl Policy {
    /// `protection` is the id of the rule that enforces `protect`.
    pub fn weakenings_since(&self, old: &Self, protection: &str) -> Vec<Weakening> {
        let only_warns = |Sides { old, new }: Sides<&Self>| (old.mode, new.mode) == (Mode::Deny, Mode::Warn);
        let protects_less =
            |Sides { old, new }: Sides<&Self>| new.level_at_deny(protection) < old.level_at_deny(protection);
        let whole = Sides { old, new: self };
        // A pattern matches itself and every wider pattern, so it can stand for its namespaces.
        let patterns = old.scopes.iter().chain(self.scopes.iter()).flat_map(|scope| &scope.namespaces.0);
        let has_weaker_scope = patterns.collect::<BTreeSet<_>>().into_iter().any(|pattern| {
            let scoped = whole.map(|policy| policy.in_namespace(pattern));
            let scoped = scoped.as_ref().map(|policy| &**policy);
            (only_warns(scoped) && !only_warns(whole)) || (protects_less(scoped) && !protects_less(whole))
        });
        let (before, after) = (&old.protect, &self.protect);
        let selects_less = before.selector().is_some_and(|old| !after.selector().is_some_and(|new| new.includes(old)));
        [
            (only_warns(whole), "mode", "the guard only warns of what it refused"),
            (protects_less(whole), "rules", "protected Clusters can be deleted"),
            (has_weaker_scope, "scopes", "the guard only warns or protects less in some namespaces"),
            (selects_less, "protect.selector", "some Clusters that it matched may lose their protection"),
            (lacks_any(gates(old), gates(self)), "gates", "a gate no longer holds changes back"),
            (
                old.overrides.require_reason && !self.overrides.require_reason,
                "overrides",
                "an override needs no reason",
            ),
            (lacks_any(before.marks(), after.marks()), "protect.marks", "a mark no longer protects a Cluster"),
            (lacks_any(before.crds(), after.crds()), "protect.crds", "a CRD can be deleted with its objects"),
        ]
        .into_iter()
        .filter_map(|(is_weaker, key, effect)| is_weaker.then_some(Weakening { key, effect }))
        .collect()
    }
}

fn gates(policy: &Policy) -> impl Iterator<Item = &str> {
    policy.gates.iter().map(|gate| &*gate.name)
}

fn lacks_any<'a>(before: impl Iterator<Item = &'a str>, after: impl Iterator<Item = &'a str>) -> bool {
    !before.collect::<BTreeSet<_>>().is_subset(&after.collect())
}
