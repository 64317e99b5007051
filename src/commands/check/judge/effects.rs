//! Works out what the admitted edits will do.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::checker::Checker;
use crate::admission::engine::{Line, Outcome};
use crate::admission::rules::change_notice;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::commands::check::plan::Plan;
use crate::commands::terminal::{LOOKUP_TIMEOUT, Subject};
use crate::model::facts::{Facts, LookupError, LookupResult};
use crate::model::kinds::{self, Role};
use crate::model::object::{Key, Object, marks};
use crate::model::plan::{self, Action, Edit, Edits, Effect, Planner, Target, Write};
use crate::model::policy::{self, Policy};
use crate::model::topology::Renderer;

const MAYBE_KEPT: &str =
    "it is removed with a keep mark, and the files do not show that the mark is for the tool that manages it";

/// Where each object is written.
pub type Places<'a> = HashMap<Key, &'a Manifest>;

/// `policy` is the user's own, with `change-notice` at its level. `namespace` is that of all Clusters that the files are
/// about, or empty.
pub async fn plan(checker: &mut Checker<'_>, policy: &Policy, places: &Places<'_>, namespace: &str) -> Plan {
    let mut effects = of_each_subject(checker, places, plan::effects_on).await;
    effects.extend(new_overrides(checker).await);
    for effect in &mut effects {
        let is_loss = matches!(effect.action, Action::Destroy | Action::Unprotect) && effect.target == Target::Cluster;
        if effect.action == Action::Destroy
            && effect.causes.iter().any(|cause| checker.maybe_kept.contains(&cause.object))
        {
            (effect.action, effect.notes) = (Action::Unknown, vec![MAYBE_KEPT.to_owned()]);
        }
        if let Some(manifest) = effect.causes.first().filter(|_| is_loss).and_then(|cause| places.get(&cause.object))
            && policy.for_object(&manifest.object).level(change_notice::RULE.id) != policy::Level::Off
        {
            let line =
                Line::new(change_notice::RULE.id, Outcome::Warned, change_notice::finding(&manifest.object, &[effect]));
            checker.diagnostics.push(Diagnostic::of_line(line, manifest));
        }
    }
    let clusters = if effects.is_empty() {
        Vec::new()
    } else {
        checker.snapshot.all(kinds::CLUSTER.kind, namespace).await.unwrap_or_default()
    };
    Plan::new(effects, &clusters)
}

async fn new_overrides(checker: &Checker<'_>) -> Vec<Effect> {
    let all: Vec<Edit<'_>> = checker.edits.iter().map(|edit| edit.as_ref().map(Option::as_deref)).collect();
    let has_one = |new: &Object| {
        new.annotation(marks::OVERRIDE).is_some() && (new.kind.is_cluster_api() || new.role() == Role::Namespace)
    };
    let (edits, renderer) = (&Edits::from_iter(all.iter().copied()), &Renderer::new(Instant::now()));
    let (mut effects, policy, now) = (Vec::new(), checker.policy, checker.time);
    for edit in all.iter().filter(|edit| edit.new.is_some_and(has_one)) {
        let of_edit = |facts: &Facts| {
            plan::overrides_in(
                &Planner { edits, facts, policy, renderer, now, is_wanted: &|_| true, is_thorough: true },
                *edit,
            )
        };
        effects.extend(checker.resolve(of_edit).await);
    }
    effects
}

/// What the topology controller would write after the edits.
pub async fn writes(checker: &mut Checker<'_>, places: &Places<'_>) -> Vec<Write> {
    of_each_subject(checker, places, plan::writes_for).await
}

/// A change that is refused has no effects.
fn undo_refused(checker: &mut Checker<'_>) {
    let refusals = checker.diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Refused);
    let refused: HashSet<_> = refusals.filter_map(|diagnostic| diagnostic.object.as_ref()).collect();
    for edit in checker.edits.iter_mut().filter(|_| !refused.is_empty()) {
        if let Some(new) = edit.new.take_if(|new| refused.contains(&Subject::from(&**new))) {
            edit.new = edit.old.clone();
            if edit.old.is_none() {
                checker.snapshot.remove(&new);
            }
        }
    }
}

async fn of_each_subject<T>(
    checker: &mut Checker<'_>,
    places: &Places<'_>,
    work_out: for<'a> fn(&Planner<'a>, &'a Object) -> LookupResult<Vec<T>>,
) -> Vec<T> {
    undo_refused(checker);
    let all: Vec<Edit<'_>> = checker.edits.iter().map(|edit| edit.as_ref().map(Option::as_deref)).collect();
    let (edits, now) = (Edits::from_iter(all.iter().copied()), checker.time);
    let (mut results, mut seen, mut errors) = (Vec::new(), HashSet::new(), Vec::new());
    let is_undone = |edit: &Edit<'_>| !edit.map(|side| side.map(std::ptr::from_ref)).differ();
    for edit in all.iter().filter(|edit| !is_undone(edit)) {
        let Some(object) = edit.latest().filter(|object| object.kind.is_cluster_api()) else { continue };
        let renderer = Renderer::new(Instant::now() + LOOKUP_TIMEOUT);
        let of_edit = async {
            let owned = |facts: &Facts| Ok(plan::subjects_of(facts, *edit)?.into_iter().cloned().collect());
            let subjects: Vec<Object> = checker.resolve(owned).await?;
            for subject in subjects.iter().filter(|subject| seen.insert(subject.key())) {
                let (edits, policy, renderer) = (&edits, checker.policy, &renderer);
                let of_subject = |facts: &Facts| {
                    work_out(
                        &Planner { edits, facts, policy, renderer, now, is_wanted: &|_| true, is_thorough: true },
                        subject,
                    )
                };
                results.extend(checker.resolve(of_subject).await?);
            }
            if renderer.is_out_of_time() {
                Err(LookupError::Failed("rendering ran out of time".to_owned()))
            } else {
                Ok(())
            }
        };
        if let Err(LookupError::Failed(cause)) = of_edit.await {
            let error = Diagnostic::error(format!("could not work out the effects: {cause}"));
            errors.push(places.get(&object.key()).into_iter().fold(error, |error, manifest| error.on(manifest, None)));
        }
    }
    let known: HashSet<_> =
        checker.diagnostics.iter().filter(|_| !errors.is_empty()).map(Diagnostic::sentence).collect();
    checker.diagnostics.extend(errors.into_iter().filter(|error| !known.contains(&error.sentence())));
    results
}
