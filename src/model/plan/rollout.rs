//! Collects the edits that reach one control plane or pool, and turns them into effects.

use super::effect::{Action, Cause, Effect, Target};
use crate::model::object::Json;
use crate::model::object::autoscaler::Autoscaler;

#[derive(Default)]
pub struct Rollout {
    /// How many machines there are before and after, where that is known.
    counts: [Option<i64>; 2],
    scaled_by: Option<Cause>,
    pub replacing: Vec<Cause>,
    /// Edits that only machines which are made later get.
    pub deferring: Vec<Cause>,
    /// Why nothing is replaced for now, if that is so.
    pub held_by: Option<&'static str>,
    pub unknown: Option<(String, Vec<Cause>)>,
}

impl Rollout {
    /// `if_absent` is the count before the change if none is stated and nothing autoscales.
    pub fn new(autoscalers: [Autoscaler; 2], replicas: [&Json; 2], if_absent: Option<i64>, scaled_by: Cause) -> Self {
        let ([old, new], [was, now]) = (autoscalers, replicas.map(Json::as_integer));
        let before = was.or(if_absent.filter(|_| !old.owns_the_count()));
        let after = match (now, new.range) {
            _ if new.is_external => before,
            (Some(stated), _) => Some(stated),
            (None, Some((least, most))) => before.map(|count| count.min(most).max(least)),
            // Cluster API's defaulter sets a count that is left out to 1.
            (None, None) => before.map(|_| 1),
        };
        Self { counts: [before, after], scaled_by: Some(scaled_by), ..Self::default() }
    }

    pub fn count_before(&self) -> Option<i64> {
        let [before, _] = self.counts;
        before
    }

    pub fn into_effects(self, target: &Target) -> Vec<Effect> {
        let [before, after] = self.counts;
        let effect = |action, causes| Effect::new(action, target.clone(), causes);
        let staying = before.map(|before| before.min(after.unwrap_or(before))).or(after.filter(|count| *count == 0));
        let mut effects = Vec::new();
        effects.extend(
            match (self.replacing.is_empty(), self.held_by, self.unknown) {
                _ if staying == Some(0) => None,
                (false, None, _) => Some(effect(Action::Replace, self.replacing)),
                (false, Some(why), _) => Some(effect(Action::Defer, self.replacing).because(why)),
                (true, _, Some((why, causes))) => Some(effect(Action::Unknown, causes).because(why)),
                (true, _, None) => (!self.deferring.is_empty()).then(|| effect(Action::Defer, self.deferring)),
            }
            .map(|effect| effect.of_machines(staying)),
        );
        if after.is_some() && before != after {
            let machines = before.zip(after).map(|(before, after)| after.saturating_sub(before).saturating_abs());
            let from_and_to =
                Some(self.counts.map(|count| count.map_or(Json::Null, |count| Json::Number(count.into()))));
            effects.push(Effect {
                from_and_to,
                machines,
                ..effect(Action::Scale, self.scaled_by.into_iter().collect())
            });
        }
        effects
    }
}

/// Whether a `rollout.after` is new, which replaces every machine that is older.
pub fn is_requested([old, new]: [&Json; 2]) -> bool {
    !new.is_blank() && old != new
}
