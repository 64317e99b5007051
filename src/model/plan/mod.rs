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
mod new_override;
mod other_parts;
mod parts;
mod planner;
mod rendering;
mod secrets;
mod size;
mod stored;
mod subjects;
mod waiting;
mod writes;

use std::collections::HashSet;

use jiff::Timestamp;

pub use cluster::unprotection;
pub use effect::{Action, Cause, ClusterId, Effect, FieldChange, Hidden, Target};
pub use new_override::overrides_in;
pub use planner::{Edit, Edits, Planner};
pub use size::machines_of;
pub use subjects::subjects_of;
pub use writes::{Write, writes_for};

use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::kinds::Role;
use crate::model::object::Object;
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

/// What a caller needs to know of a request. What it does not want costs no lookup.
#[derive(Clone, Copy)]
pub struct Interest<'a> {
    pub wants: &'a dyn Fn(&Effect) -> bool,
    pub wants_subject: &'a dyn Fn(&Object) -> bool,
    /// Whether to make the lookups that seldom change the answer, as long as the request reaches few Clusters.
    pub is_thorough: bool,
}

/// The effects of the edits that one request makes.
pub fn effects_of_request<'a>(
    request: &[Edit<'a>],
    now: Timestamp,
    policy: &Policy,
    facts: &'a Facts,
    interest: Interest<'_>,
) -> LookupResult<Vec<Effect>> {
    const FEW_SUBJECTS: usize = 16;
    let mut subjects = try_all(request.iter().map(|edit| subjects_of(facts, *edit)))?.concat();
    let mut seen = HashSet::new();
    subjects.retain(|subject| (interest.wants_subject)(subject) && seen.insert(subject.key()));
    let classes = request.iter().flat_map(|edit| edit.each().flatten()).filter(|one| one.role() == Role::ClusterClass);
    let templates = classes.flat_map(|class| class.references().map(|named| Query::target(&named, class.namespace())));
    // Asks for every template at once, and renders the fleet only in the last pass over the rules.
    let lacks_templates = !subjects.is_empty() && facts.all_of(templates).err() == Some(LookupError::Pending);
    if lacks_templates || (subjects.len() > FEW_SUBJECTS && facts.has_open()) {
        return Err(LookupError::Pending);
    }
    let (edits, renderer) = (&Edits::from_iter(request.iter().copied()), &Renderer::new(facts.deadline()));
    let is_thorough = interest.is_thorough
        && subjects.len() <= FEW_SUBJECTS
        && subjects.iter().all(|subject| subject.role() == Role::Cluster);
    let planner = Planner { edits, facts, policy, renderer, now, is_wanted: interest.wants, is_thorough };
    let effects = try_all(subjects.into_iter().map(|subject| effects_on(&planner, subject)))?;
    // A count of the Clusters that happened to be rendered in time would mislead.
    if renderer.is_out_of_time() {
        Err(LookupError::Failed("rendering ran out of time".to_owned()))
    } else {
        Ok(effects.into_iter().flatten().collect())
    }
}
