//! One request to the webhook. `check` judges a whole change instead.

use std::collections::HashSet;

use super::findings::{of_closed_gates, of_limits};
use super::held::Held;
use super::on_call;
use crate::admission::rules::{RuleContext, holds_clusters};
use crate::model::facts::{Fields, LookupError, LookupResult, try_all};
use crate::model::finding::Report;
use crate::model::kinds::{self, Role};
use crate::model::object::{Object, Sides};
use crate::model::plan::{self, Action, Edit, Edits, Effect, Interest};
use crate::model::policy::Gate;

/// How many of a refusal's Clusters are read live, at most.
const CONFIRMED: usize = 32;

pub fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let RuleContext { change, policy, .. } = *context;
    let (object, edit) = (change.object(), Sides { old: change.stored(), new: change.requested() });
    // These can reach Clusters in any namespace.
    let is_shared = matches!(object.role(), Role::ClusterClass | Role::Template | Role::Namespace | Role::Crd);
    let may_cover = |gate: &&Gate| match object.role() {
        Role::Cluster => edit.each().flatten().any(|cluster| gate.covers(cluster)),
        _ => is_shared || gate.has_namespace(object.namespace()),
    };
    let is_judged = |gate: &&Gate| edit.old.is_some() || gate.holds_back(Action::Create);
    let gates: Vec<_> = policy.gates.iter().filter(may_cover).filter(is_judged).collect();
    if gates.is_empty() || change.is_simulated || on_call::is_whole_edit(edit) {
        return Ok(());
    }
    let may_refuse = |gate: &&Gate| {
        let most_clusters = gate.max_clusters.filter(|most| is_shared || *most == 0);
        gate.closure(change.time).is_some() || most_clusters.is_some() || gate.max_machines.is_some()
    };
    match judge_effects(context, edit, &gates, report) {
        Err(LookupError::Failed(_)) if !gates.iter().any(may_refuse) => Ok(()),
        result => result,
    }
}

fn judge_effects<'a>(context: &RuleContext<'a>, edit: Edit<'a>, gates: &[&Gate], report: Report<'_>) -> LookupResult {
    let RuleContext { change, policy, facts } = *context;
    let request = edits_of(context, edit)?;
    let wants = |effect: &Effect| {
        // A template's removal is unknown, and counts as a replacement too.
        let as_removal = (edit.new.is_none() && effect.action == Action::Unknown).then_some(Action::Replace);
        let mut actions = [Some(effect.action), effect.waiting, as_removal].into_iter().flatten();
        actions.any(|action| gates.iter().any(|gate| gate.holds_back(action) || gate.holds_back(Action::Defer)))
    };
    let is_edited_cluster = change.object().role() == Role::Cluster;
    let wants_subject = |subject: &Object| {
        subject.role() != Role::Cluster || is_edited_cluster || gates.iter().any(|gate| gate.covers(subject))
    };
    // A patch can read a Cluster's labels, and only stored pools have the counts that an autoscaler sets.
    let is_thorough = is_edited_cluster || gates.iter().any(|gate| gate.max_machines.is_some());
    let interest = Interest { wants: &wants, wants_subject: &wants_subject, is_thorough };
    let effects = plan::effects_of_request(&request, change.time, policy, facts, interest)?;

    let edits = Edits::from_iter(request);
    let held =
        effects.iter().filter(|effect| effect.cluster.is_found).map(|effect| Held::of(effect, &edits, policy, facts));
    let held = try_all(held)?;
    let (held, object): (Vec<_>, _) = (held.iter().flatten().collect(), change.object());
    let mut findings = of_closed_gates(policy, object, &held, change.time);
    findings.extend(of_limits(policy, &held, |_| Some(object)).into_iter().map(|(_, finding)| finding));
    if !findings.is_empty() {
        let named: HashSet<_> =
            findings.iter().flat_map(|finding| finding.affected_clusters.iter().take(CONFIRMED)).collect();
        facts.confirm_where(|cluster| named.contains(&cluster.full_name()))?;
    }
    findings.into_iter().for_each(report);
    Ok(())
}

/// The delete of a Namespace or a CRD is one of each Cluster in it.
fn edits_of<'a>(context: &RuleContext<'a>, edit: Edit<'a>) -> LookupResult<Vec<Edit<'a>>> {
    let Some(holder) = edit.old.filter(|old| matches!(old.role(), Role::Namespace | Role::Crd)) else {
        return Ok(vec![edit]);
    };
    let query = holds_clusters::contents(holder, context.policy).filter(|query| query.kind == *kinds::CLUSTER.kind);
    let clusters = context.facts.all_of(query.map(|query| query.with(Fields::Spec).cached()))?;
    Ok(clusters.into_iter().map(|cluster| Sides { old: Some(cluster), new: None }).collect())
}
