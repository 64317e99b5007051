use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Hook, Rule, RuleContext, webhook};
use crate::model::change::Action as Request;
use crate::model::facts::{LookupError, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, families, kinds_where};
use crate::model::object::{Json, Object};
use crate::model::plan::{self, Action, Edits, Effect, Planner, Target};
use crate::model::topology::Renderer;
use crate::util::text::{FEW, counted, first_few};

pub static RULE: Rule = Rule {
    id: "change-notice",
    summary: "Warns when an allowed update replaces machines, destroys something or removes protection.",
    doc: "\
An update gets one warning if it replaces machines, reaches only future machines, destroys a pool or an add-on, removes
a Cluster's protection, or scales a protected cluster's pool to zero. The warning names the edited field or variable,
and counts the machines. For a ClusterClass it counts the Clusters, and names a few.

This rule never refuses. It says nothing about what it cannot look up or render. In `check` it warns only of a destroyed
cluster and of lost protection, and the plan shows the rest. `docs/plan.md` explains what is predicted.",
    hooks: &[
        Hook::update(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::ClusterClass | Role::Pool)
            || kind.refresh.is_some()
            || kind.network.is_some()))
        .through(webhook::for_writes),
        Hook::update(&[
            kinds::KUBEADM_CONTROL_PLANE.kind,
            families::BOOTSTRAP_TEMPLATES.kind,
            families::BOOTSTRAP_CONFIGS.kind,
        ])
        .through(webhook::for_writes),
    ],
    reads: &[kinds::CLUSTER.kind, kinds::CLUSTER_CLASS.kind, kinds::MACHINE_DEPLOYMENT.kind, kinds::MACHINE_POOL.kind],
    change: Some(judge),
    left_to_validate: true,
    needs_admission: true,
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let Request::Update { old, new } = context.change.action else { return Ok(()) };
    let mut effects = match effects_of(context, [old, new]) {
        Err(LookupError::Failed(_)) => return Ok(()),
        result => result?,
    };
    effects.retain(|effect| effect.cluster.is_found && (effect.action != Action::Scale || effect.cluster.protected));
    effects.sort_by(|a, b| (a.action, &a.cluster).cmp(&(b.action, &b.cluster)));
    if !effects.is_empty() {
        report(finding(new, &effects));
    }
    Ok(())
}

fn is_wanted(effect: &Effect) -> bool {
    match effect.action {
        Action::Destroy | Action::Unprotect | Action::Replace | Action::Defer => true,
        Action::Scale => matches!(&effect.from_and_to, Some([_, to]) if *to == Json::Number(0.into())),
        Action::Unknown | Action::Upgrade | Action::Create => false,
    }
}

fn effects_of(context: &RuleContext<'_>, [old, new]: [&Object; 2]) -> LookupResult<Vec<Effect>> {
    let RuleContext { facts, policy, .. } = *context;
    let sides = [Some(old), Some(new)];
    let mut subjects = plan::subjects_of(facts, sides)?;
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let mut seen = HashSet::new();
    subjects.retain(|subject| seen.insert(subject.key()));
    if new.role() == Role::ClusterClass {
        // Asks for every template at once, and renders the fleet only in the last pass over the rules.
        let templates =
            old.references().chain(new.references()).map(|template| Query::target(&template, new.namespace()));
        let _ = facts.all_of(templates);
        if facts.has_open() {
            return Err(LookupError::Pending);
        }
    }

    let (mut edits, renderer) = (Edits::default(), Renderer::new(facts.deadline()));
    edits.add(new.key(), sides);
    let planner = Planner { edits: &edits, facts, policy, renderer: &renderer, follows_metadata: false };
    let results: Vec<_> = subjects.into_iter().map(|subject| plan::effects_on(&planner, subject, is_wanted)).collect();
    if results.contains(&Err(LookupError::Pending)) {
        return Err(LookupError::Pending);
    }
    // A count of the Clusters that happened to be rendered in time would mislead.
    Ok(if renderer.is_out_of_time() { Vec::new() } else { results.into_iter().flatten().flatten().collect() })
}

/// The warning for the effects of one object's update, of which there must be some.
pub fn finding(edited: &Object, effects: &[Effect]) -> Finding {
    let own_causes =
        effects.iter().flat_map(|effect| &effect.causes).filter(|cause| cause.object.1.kind == edited.kind);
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
    effects.iter().for_each(|effect| by_action.entry(effect.action).or_default().push(effect));
    let clauses: Vec<_> = by_action.iter().map(|(action, effects)| clause(*action, effects)).collect();
    let notes: BTreeSet<_> = effects.iter().filter_map(|effect| effect.note.as_deref()).collect();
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

fn clause(action: Action, effects: &[&Effect]) -> String {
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
        Action::Defer => {
            format!("reaches only future machines of {targets}, and does not replace {machines} running now")
        }
        Action::Scale => format!("scales {targets} of a protected cluster to zero, which removes {machines}"),
        Action::Unknown => format!("may destroy {targets}"),
        _ if known > 0 => format!("destroys {targets}, with {machines}"),
        _ => format!("destroys {targets}"),
    }
}
