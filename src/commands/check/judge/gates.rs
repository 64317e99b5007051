//! Puts the plan of the whole change before the policy's gates.

use std::collections::BTreeSet;

use super::checker::Checker;
use super::effects::Places;
use crate::admission::engine;
use crate::admission::rules::RuleContext;
use crate::admission::rules::change_gate::{self, Held, RULE};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::plan::Plan;
use crate::model::change::Action;
use crate::model::facts::LookupError;
use crate::model::finding::Finding;
use crate::model::object::{Object, Sides};
use crate::model::plan::{self, Edit, Edits, Effect};
use crate::model::policy::Gate;
use crate::util::group::grouped;
use crate::util::text::first_few;

pub async fn judge(checker: &mut Checker<'_>, plan: &Plan, places: &Places<'_>) {
    if RULE.is_in_use(checker.policy) {
        let diagnostics = diagnostics(checker, plan, places).await;
        checker
            .diagnostics
            .extend(diagnostics.into_iter().chain(of_unseen_clusters(checker, plan)).collect::<Vec<_>>());
    }
}

async fn diagnostics(checker: &Checker<'_>, plan: &Plan, places: &Places<'_>) -> Vec<Diagnostic> {
    let edits: Edits<'_> = checker.edits.iter().map(|edit| edit.as_ref().map(Option::as_deref)).collect();
    let (mut held, mut diagnostics) = (Vec::new(), Vec::new());
    for effect in plan.all().filter(|effect| !effect.cluster.gates.is_empty()) {
        match checker.resolve(|facts| Held::of(effect, &edits, checker.policy, facts)).await {
            Ok(one) => held.extend(one),
            Err(LookupError::Failed(cause)) => {
                diagnostics.push(Diagnostic::error(format!("could not check the gates: {cause}")))
            }
            Err(LookupError::Pending) => {}
        }
    }
    for (object, findings) in findings(checker, &edits, &held) {
        let Some(action) = edits.get(&object.key()).and_then(action_of) else { continue };
        let change = checker.change(action);
        let weigh = |facts: &_| engine::weigh(RuleContext { change, policy: checker.policy, facts }, &RULE, &findings);
        let verdict = checker.resolve(weigh).await;
        // A Cluster that goes with its Namespace may be in no file.
        let manifest = places.get(&object.key());
        diagnostics.extend(checker.lines(&verdict, action).into_iter().map(|line| match manifest {
            Some(manifest) => Diagnostic::of_line(line, manifest),
            None => Diagnostic { object: Some(object.into()), ..Diagnostic::of_unplaced(line) },
        }));
    }
    diagnostics
}

fn action_of(edit: Edit<'_>) -> Option<Action<'_>> {
    Some(match edit {
        Sides { old: Some(old), new: Some(new) } => Action::Update { old, new },
        Sides { old: Some(old), new: None } => Action::delete(old),
        Sides { old: None, new } => Action::Create(new?),
    })
}

/// The findings on each object whose request the webhook would refuse.
fn findings<'a>(checker: &Checker<'_>, edits: &Edits<'a>, held: &[Held]) -> Vec<(&'a Object, Vec<Finding>)> {
    let (policy, now) = (checker.policy, checker.time);
    // A new template is part of a rotation, but only the edit of its user rolls anything.
    let senders = |effect: &Effect| {
        let edited = effect.causes.iter().filter_map(|cause| edits.get(&cause.object));
        let edited = edited.filter(|edit| edit.old.is_some() || effect.action == plan::Action::Create);
        let by_object = grouped(edited.filter_map(Sides::latest), |object| object.key());
        by_object.iter().filter_map(|same| same.first().copied()).collect::<Vec<&'a Object>>()
    };
    let pairs = held.iter().flat_map(|one| senders(&one.effect).into_iter().map(move |object| (object, one)));
    let mut found = Vec::new();
    for of_object in grouped(pairs, |(object, _)| object.key()) {
        let Some((object, _)) = of_object.first().copied() else { continue };
        let held: Vec<_> = of_object.iter().map(|(_, one)| *one).collect();
        found.extend(
            change_gate::of_closed_gates(policy, object, &held, now).into_iter().map(|finding| (object, finding)),
        );
    }

    // What an override or a scope lets through does not count against the others.
    let is_let_through = |object: &&Object| {
        policy.overrides.has(object, RULE.id, now) || policy.for_object(object).level(RULE.id) < policy.level(RULE.id)
    };
    let (free, bound): (Vec<_>, Vec<_>) = held.iter().partition(|one| senders(&one.effect).iter().all(is_let_through));
    let first_sender = |effects: &[&Effect]| {
        let all = || effects.iter().flat_map(|effect| senders(effect));
        all().find(|object| !is_let_through(object)).or_else(|| all().next())
    };
    found.extend([bound, free].iter().flat_map(|held| change_gate::of_limits(policy, held, first_sender)));
    let by_object = grouped(found, |(object, _)| object.key()).into_iter();
    by_object.filter_map(|all| Some((all.first()?.0, all.into_iter().map(|(_, finding)| finding).collect()))).collect()
}

/// A gate's selector needs the Cluster's labels.
fn of_unseen_clusters(checker: &Checker<'_>, plan: &Plan) -> Option<Diagnostic> {
    let may_cover = |effect: &&Effect| {
        let could = |gate: &Gate| {
            gate.selector.is_some() && gate.has_namespace(&effect.cluster.namespace) && gate.holds_back(effect.action)
        };
        !effect.cluster.is_found && checker.policy.gates.iter().any(could)
    };
    let names: BTreeSet<_> = plan.all().filter(may_cover).map(|effect| effect.cluster.to_string()).collect();
    let message = format!(
        "could not tell whether a gate covers {}, since its Cluster is not found. Add the Cluster to the files, or use --live.",
        first_few(names.iter().cloned(), names.len())
    );
    (!names.is_empty()).then(|| Diagnostic { rule: Some(RULE.id), ..Diagnostic::new(Level::Warning, message) })
}
