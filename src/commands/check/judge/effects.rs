//! Works out what the admitted edits will do.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::checker::{Checker, Edit};
use crate::admission::engine::{Line, Outcome};
use crate::admission::rules::change_notice;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::commands::check::plan::Plan;
use crate::commands::terminal::{LOOKUP_TIMEOUT, Subject};
use crate::model::facts::{Facts, LookupError};
use crate::model::kinds;
use crate::model::object::{Key, Object};
use crate::model::plan::{self, Action, Edits, Effect, Planner, Target};
use crate::model::policy::{self, Policy};
use crate::model::topology::Renderer;

const MAYBE_KEPT: &str =
    "it is removed with a keep mark, and the files do not show that the mark is for the tool that manages it";

/// `manifests` are searched for each cause's place, and a later one wins. `policy` is the user's own, with
/// `change-notice` at its level. `namespace` is that of all Clusters that the files are about, or empty.
pub async fn plan(checker: &mut Checker<'_>, policy: &Policy, manifests: [&[Manifest]; 2], namespace: &str) -> Plan {
    let mut judged = std::mem::take(&mut checker.edits);
    undo_refused(&mut judged, &checker.diagnostics);
    let places: HashMap<_, _> = match judged.is_empty() {
        true => HashMap::new(),
        false => manifests.into_iter().flatten().map(|manifest| (manifest.object.key(), manifest)).collect(),
    };
    let mut effects = effects_of(checker, &judged, &places).await;
    for effect in effects.iter_mut().filter(|effect| effect.action == Action::Destroy) {
        if effect.causes.iter().any(|cause| checker.maybe_kept.contains(&cause.object)) {
            (effect.action, effect.note) = (Action::Unknown, Some(MAYBE_KEPT.to_owned()));
        }
    }

    for effect in effects.iter().filter(|effect| effect.target == Target::Cluster) {
        let manifest = effect.causes.first().and_then(|cause| places.get(&cause.object));
        let is_loss =
            matches!(effect.action, Action::Destroy | Action::Unprotect) || effect.note.as_deref() == Some(MAYBE_KEPT);
        if let Some(manifest) = manifest.filter(|_| is_loss)
            && policy.for_object(&manifest.object).level(change_notice::RULE.id) != policy::Level::Off
        {
            let finding = change_notice::finding(&manifest.object, std::slice::from_ref(effect));
            checker
                .diagnostics
                .push(Diagnostic::of_line(Line::new(change_notice::RULE.id, Outcome::Warned, finding), manifest));
        }
    }
    let clusters = if effects.is_empty() {
        Vec::new()
    } else {
        checker.snapshot.all(kinds::CLUSTER.kind, namespace).await.unwrap_or_default()
    };
    Plan::new(effects, &clusters, &places)
}

/// A change that is refused has no effects.
fn undo_refused(edits: &mut [Edit], diagnostics: &[Diagnostic]) {
    let refusals = diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Refused);
    let refused: HashSet<_> = refusals.filter_map(|diagnostic| diagnostic.object.as_ref()).collect();
    for edit in edits.iter_mut().filter(|_| !refused.is_empty()) {
        if edit.new.as_deref().is_some_and(|new| refused.contains(&Subject::from(new))) {
            edit.new = edit.old.clone();
        }
    }
}

async fn effects_of(checker: &mut Checker<'_>, judged: &[Edit], places: &HashMap<Key, &Manifest>) -> Vec<Effect> {
    fn sides(edit: &Edit) -> [Option<&Object>; 2] {
        [&edit.old, &edit.new].map(Option::as_deref)
    }
    let mut edits = Edits::default();
    judged.iter().for_each(|edit| edits.add(edit.key.clone(), sides(edit)));

    let (mut effects, mut seen) = (Vec::new(), HashSet::new());
    let is_undone = |edit: &&Edit| edit.old.as_ref().map(Arc::as_ptr) == edit.new.as_ref().map(Arc::as_ptr);
    for edit in judged.iter().filter(|edit| edit.key.1.kind.is_cluster_api() && !is_undone(edit)) {
        let renderer = Renderer::new(Instant::now() + LOOKUP_TIMEOUT);
        let of_edit = async {
            let owned = |facts: &Facts| Ok(plan::subjects_of(facts, sides(edit))?.into_iter().cloned().collect());
            let subjects: Vec<Object> = checker.resolve(owned).await?;
            for subject in subjects.iter().filter(|subject| seen.insert(subject.key())) {
                let of_subject = |facts: &Facts| {
                    let planner = Planner {
                        edits: &edits,
                        facts,
                        policy: checker.policy,
                        renderer: &renderer,
                        follows_metadata: true,
                    };
                    plan::effects_on(&planner, subject, |_| true)
                };
                effects.extend(checker.resolve(of_subject).await?);
            }
            Ok(())
        };
        if let (Err(LookupError::Failed(cause)), Some(manifest)) = (of_edit.await, places.get(&edit.key)) {
            checker
                .diagnostics
                .push(Diagnostic::error(format!("could not work out the effects: {cause}")).on(manifest, None));
        }
    }
    effects
}
