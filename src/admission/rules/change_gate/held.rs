//! Which effects a gate has a say in.

use jiff::Timestamp;

use super::on_call;
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::kinds::record::reaction::SET_ONCE;
use crate::model::kinds::{self, Role};
use crate::model::object::path;
use crate::model::plan::{self, Action, Cause, Edits, Effect, Target};
use crate::model::policy::{Gate, Policy};

/// An effect as the gates see it.
pub struct Held {
    /// With the action that takes place, and only the causes that a gate can refuse.
    pub effect: Effect,
    /// The positions of the gates that cover its cluster, and hold back its action.
    pub gates: Vec<usize>,
    /// For a rollout that is set for a later time, that time.
    pub starts_at: Option<Timestamp>,
}

impl Held {
    /// `None` if no gate has a say.
    pub fn of(effect: &Effect, edits: &Edits<'_>, policy: &Policy, facts: &Facts) -> LookupResult<Option<Self>> {
        let is_removal = |cause: &Cause| edits.get(&cause.object).is_some_and(|edit| edit.new.is_none());
        let starts_at = effect.starts_at.filter(|_| effect.waiting == Some(Action::Replace));
        // What a hold keeps back is checked when the hold ends. But nothing asks again for a delete or a set time.
        let action = effect.waiting.filter(|_| starts_at.is_some() || effect.causes.iter().any(is_removal));
        let action = action.unwrap_or(effect.action);
        // A tool may prune a pool's template before its rotation is refused, which would leave the pool with none.
        let loses_a_template = effect.causes.iter().any(|cause| cause.object.kind.is_template() && is_removal(cause));
        let applies = |gate: &Gate| gate.holds_back(action) || (loses_a_template && gate.holds_back(Action::Replace));
        let mut gates = effect.cluster.gates.clone();
        gates.retain(|position| policy.gates.get(*position).is_some_and(applies));
        // The rule of a lock decides on a field that is set once, and no machine is replaced for it.
        if gates.is_empty() || effect.notes == [SET_ONCE] {
            return Ok(None);
        }

        let mut effect =
            Effect { action, waiting: effect.waiting.filter(|_| action == Action::Defer), ..effect.clone() };
        let passes =
            |cause: &Cause| on_call::is_cause(cause, edits) || (action == Action::Unknown && is_only_a_mark(cause));
        effect.causes.retain(|cause| !passes(cause));
        let counts_machines = policy.gates.iter().any(|gate| gate.max_machines.is_some());
        if counts_machines && (action, &effect.target) == (Action::Destroy, &Target::Cluster) {
            let query = Query::named(kinds::CLUSTER.kind, &effect.cluster.namespace, &effect.cluster.name);
            let removed = effect.causes.iter().find(|cause| cause.object.kind.record().role == Role::Cluster);
            let cluster = match removed.and_then(|cause| edits.get(&cause.object)?.old) {
                None => facts.get(query)?,
                cluster => cluster,
            };
            effect.machines = cluster.map(|cluster| plan::machines_of(facts, cluster)).transpose()?;
        }
        Ok((!effect.causes.is_empty()).then_some(Self { effect, gates, starts_at }))
    }
}

/// Any external patch could read a Cluster's labels and annotations, which many operators write all the time.
fn is_only_a_mark(cause: &Cause) -> bool {
    cause.field.as_ref().is_some_and(|field| [path!(metadata.labels), path!(metadata.annotations)].contains(&field))
}
