use std::collections::{BTreeMap, BTreeSet};

use super::{EffectsCheck, Hook, Rule, RuleContext, webhook};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::record::reaction::SET_ONCE;
use crate::model::kinds::{self, Role, families, kinds_where};
use crate::model::object::{Json, Object};
use crate::model::plan::{Action, Effect, Target};
use crate::util::text::{FEW, counted, first_few};

pub static RULE: Rule = Rule {
    id: "change-notice",
    summary: "Warns when an allowed update replaces machines, destroys something or removes protection.",
    doc: "\
An update gets one warning if it replaces machines, reaches only future machines, destroys a pool or an add-on, removes
a Cluster's protection, or scales a protected cluster's pool to zero. It also gets one if the guard cannot predict its effect,
unless it only scales or edits a locked field. The warning names the edited field or variable, and counts the machines. It never holds a value. For a
ClusterClass it counts the Clusters, and names a few.

This rule never refuses. It says nothing if a lookup fails. In `check` it warns only of a destroyed cluster and of lost
protection, and the plan shows the rest. `docs/plan.md` explains what is predicted.",
    hooks: &[
        Hook::update(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::ClusterClass | Role::Pool)
            || kind.group.is_some()
            || kind.network.is_some()
            || kind.locked_spec.is_some()))
        .through(webhook::for_writes),
        Hook::update(&[
            kinds::KUBEADM_CONTROL_PLANE.kind,
            families::BOOTSTRAP_TEMPLATES.kind,
            families::BOOTSTRAP_CONFIGS.kind,
        ])
        .through(webhook::for_writes),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_POOL.kind,
        kinds::MACHINE_SET.kind,
    ],
    effects: Some(EffectsCheck { is_wanted, judge }),
    only_warns: true,
    ..Rule::BASE
};

fn is_wanted(effect: &Effect) -> bool {
    match effect.action {
        Action::Destroy | Action::Unprotect | Action::Replace | Action::Unknown | Action::Defer => true,
        Action::Scale => effect.to == Json::from(0),
        Action::Override | Action::Upgrade | Action::Update | Action::Create | Action::Ignore => false,
    }
}

fn judge(context: &RuleContext<'_>, effects: &[Effect], report: Report<'_>) {
    let only_scales = |effect: &Effect| {
        effect.causes.iter().all(|cause| cause.field.as_ref().is_some_and(|field| field.last_key() == "replicas"))
    };
    let is_told = |effect: &&Effect| match effect.waiting.unwrap_or(effect.action) {
        _ if !effect.cluster.is_found => false,
        Action::Scale => effect.cluster.protected,
        // Any external patch could read a count. The rule of a lock has spoken, or knows the edit to be harmless.
        Action::Unknown => !only_scales(effect) && effect.notes != [SET_ONCE],
        _ => true,
    };
    let mut effects: Vec<_> = effects.iter().filter(is_told).collect();
    effects.sort_by_key(|effect| (effect.action, &effect.cluster));
    if !effects.is_empty() {
        report(finding(context.change.object(), &effects));
    }
}

/// The warning for the effects of one object's edit, of which there must be some.
pub fn finding(edited: &Object, effects: &[&Effect]) -> Finding {
    let own_causes = effects.iter().flat_map(|effect| &effect.causes).filter(|cause| cause.object.kind == edited.kind);
    let mut fields = Vec::new();
    for field in own_causes.filter_map(|cause| cause.field.as_ref()) {
        if fields.len() <= FEW && !fields.contains(&field) {
            fields.push(field);
        }
    }
    let others: Vec<_> = fields.iter().skip(1).map(ToString::to_string).collect();
    let lead = if others.is_empty() { String::new() } else { format!("with {}, ", others.join(" and ")) };

    let clusters: BTreeSet<_> = effects.iter().map(|effect| &effect.cluster).collect();
    let mut by_action: BTreeMap<_, Vec<_>> = BTreeMap::new();
    effects
        .iter()
        .for_each(|effect| by_action.entry((effect.action, effect.waiting.is_some())).or_default().push(*effect));
    let clauses: Vec<_> =
        by_action.iter().map(|((action, is_held), effects)| clause(*action, *is_held, effects)).collect();
    let notes: BTreeSet<_> = effects.iter().flat_map(|effect| &effect.notes).map(String::as_str).collect();
    let mut finding = Finding::on_object(Problem::statement(format!("{lead}this change {}", clauses.join(", and "))))
        .with_severity(Severity::Warning);
    if !notes.is_empty() {
        finding = finding.because(notes.into_iter().take(FEW).collect::<Vec<_>>().join("; "));
    }
    if clusters.len() > 1 || edited.role() != Role::Cluster {
        finding.affected_clusters = clusters.iter().map(ToString::to_string).collect();
    }
    Finding { field: fields.first().copied().cloned(), ..finding }
}

fn clause(action: Action, is_held: bool, effects: &[&Effect]) -> String {
    let targets: BTreeSet<_> = effects.iter().map(|effect| &effect.target).collect();
    let named =
        |target: &&Target| if **target == Target::ControlPlane { format!("the {target}") } else { target.to_string() };
    let targets = match targets.iter().map(named).collect::<Vec<_>>() {
        two if two.len() == 2 => two.join(" and "),
        names => first_few(names, targets.len()),
    };
    let known = effects.iter().filter_map(|effect| effect.machines).fold(0, i64::saturating_add).max(0) as usize;
    let machines = match effects.iter().filter(|effect| effect.machines.is_none()).count() {
        0 => counted(known, "machine"),
        _ if known == 0 => "the machines".to_owned(),
        _ => format!("over {}", counted(known, "machine")),
    };
    match action {
        Action::Unprotect => "removes the Cluster's protection, so it can now be deleted".to_owned(),
        Action::Replace => format!("replaces {machines} of {targets}"),
        Action::Defer if is_held => format!("does not reach {targets} yet"),
        Action::Defer => {
            format!("reaches only future machines of {targets}, and does not replace {machines} running now")
        }
        Action::Scale => format!("scales {targets} of a protected cluster to zero, which removes {machines}"),
        Action::Unknown => format!("has an unknown effect on {targets}"),
        Action::Upgrade => format!("upgrades {targets}"),
        Action::Create => format!("creates {targets}"),
        Action::Update | Action::Ignore | Action::Override => format!("edits {targets}"),
        Action::Destroy if known > 0 => format!("destroys {targets}, with {machines}"),
        Action::Destroy => format!("destroys {targets}"),
    }
}
