//! What a change will do to running clusters. The webhook, `check` and the log all get their effects from here.
//!
//! A change is a set of [`Edits`]. Each edit reaches some Clusters, control planes, pools or other parts: its subjects. A
//! subject's effects follow from comparing it, and what it names, before and after all the edits. For a Cluster with a
//! class, the rendered objects are compared in just the same way.

mod class;
mod cluster;
mod compare;
mod effect;
mod hold;
mod launch;
mod leaves;
mod other_parts;
mod parts;
mod planner;
mod rendering;
mod secrets;
mod stored;
mod subjects;
mod waiting;
mod writes;

use std::collections::HashSet;

pub use cluster::unprotection;
pub use effect::{Action, Cause, ClusterId, Effect, FieldChange, Hidden, Target};
pub use planner::{Edit, Edits, Planner};
pub use subjects::subjects_of;
pub use writes::{Write, writes_for};

use crate::model::change::Change;
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::kinds::Role;
use crate::model::object::{Object, Sides};
use crate::model::policy::Policy;
use crate::model::topology::Renderer;

pub fn effects_on<'a>(planner: &Planner<'a>, subject: &'a Object) -> LookupResult<Vec<Effect>> {
    let edit = planner.edit_of(subject);
    if edit.old.is_some_and(Object::is_terminating) {
        return Ok(Vec::new());
    }
    match subject.role() {
        Role::Cluster => cluster::effects(planner, edit),
        Role::Infrastructure | Role::ControlPlane | Role::Pool | Role::PoolInfrastructure => {
            parts::effects(planner, edit)
        }
        _ => other_parts::effects(planner, edit),
    }
}

/// The effects of one request. Those that `is_wanted` drops cost no lookup.
pub fn effects_of_update(
    objects: Sides<&Object>,
    change: &Change<'_>,
    policy: &Policy,
    facts: &Facts,
    is_wanted: &dyn Fn(&Effect) -> bool,
) -> LookupResult<Vec<Effect>> {
    let mut subjects = subjects_of(facts, objects.map(Some))?;
    let mut seen = HashSet::new();
    subjects.retain(|subject| seen.insert(subject.key()));
    if objects.new.role() == Role::ClusterClass && !subjects.is_empty() {
        // Asks for every template at once, and renders the fleet only in the last pass over the rules.
        let templates = objects.each().flat_map(Object::references);
        let _ = facts.all_of(templates.map(|template| Query::target(&template, objects.new.namespace())));
        if facts.has_open() {
            return Err(LookupError::Pending);
        }
    }
    let (edits, renderer) = (Edits::from_iter([objects.map(Some)]), Renderer::new(facts.deadline()));
    let planner =
        Planner { edits: &edits, facts, policy, renderer: &renderer, now: change.time, is_wanted, is_thorough: false };
    let effects = try_all(subjects.into_iter().map(|subject| effects_on(&planner, subject)))?;
    // A count of the Clusters that happened to be rendered in time would mislead.
    Ok(if renderer.is_out_of_time() { Vec::new() } else { effects.into_iter().flatten().collect() })
}
