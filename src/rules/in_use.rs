use super::{Case, Rule, helm};
use crate::internal::change::{Action, Operation};
use crate::internal::facts::{Asked, Facts, Query, together};
use crate::internal::finding::{Finding, Report, Weight};
use crate::internal::kinds::{self, Role, kinds_where};
use crate::internal::object::{Kind, Object};
use crate::internal::rule_id;
use crate::internal::text::FEW;

pub static RULE: Rule = Rule {
    id: rule_id::IN_USE,
    summary: "Refuses to delete a machine template or an AWS identity that something still names.",
    doc: "\
An AWSMachineTemplate is in use while a KubeadmControlPlane, MachineDeployment or ClusterClass names it, or a
MachineSet with replicas and no MachineDeployment. Users that are terminating, or whose Cluster is, do not count.
A template that only a MachineDeployment's old MachineSet names goes with a warning, since Helm deletes it
mid-rollout and Cluster API copes.

An AWS identity is in use while an AWSCluster, an AWSManagedControlPlane or another identity names it. Terminating
users do count: CAPA needs the identity until they are gone.",
    hooks: &[
        (Operation::Delete, kinds_where!(|kind| matches!(kind.role, Role::Template))),
        (Operation::Delete, kinds_where!(|kind| matches!(kind.role, Role::Identity))),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_SET.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROLE_IDENTITY.kind,
    ],
    change: Some(judge),
    ..Rule::BASE
};

/// A refusal names the first few, and a MachineSet says the least.
const TEMPLATE_USERS: &[&Kind] =
    kinds_where!(|kind| kind.uses_templates && !matches!(kind.role, Role::MachineSet), |kind| kind.uses_templates);
const IDENTITY_USERS: &[&Kind] = kinds_where!(|kind| kind.identity.is_some());
/// How many users have their Clusters looked up in one round.
const BATCH: usize = 16;

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Delete(object, _) = case.change.action else { return Ok(()) };
    match object.role() {
        Role::Template => judge_template(case.facts, object, report),
        Role::Identity => judge_identity(case.facts, object, report),
        _ => Ok(()),
    }
}

fn judge_identity(facts: &Facts, identity: &Object, report: Report<'_>) -> Asked {
    let mut users = facts.all_of(IDENTITY_USERS.iter().map(|kind| Query::naming(kind, identity).first(FEW + 1)))?;
    users.retain(|user| user.reference() != identity.reference());
    let advice = "without it CAPA cannot reach AWS, not even to delete a cluster. Wait until its users are gone, or give them another identity first";
    refuse(identity, &users, advice, report);
    Ok(())
}

fn judge_template(facts: &Facts, template: &Object, report: Report<'_>) -> Asked {
    let named_by = facts.all_of(TEMPLATE_USERS.iter().map(|kind| Query::naming(kind, template)))?;
    let (users, mut old_sets): (Vec<_>, Vec<_>) = named_by.into_iter().partition(|user| user.needs_its_templates());
    old_sets.retain(|set| set.is_deployments_set() && !set.is_terminating());

    let users = first_of_live_clusters(facts, &users)?;
    refuse(
        template,
        &users,
        "without it no machine can be added or replaced. Point its users at another template first",
        report,
    );
    if users.is_empty()
        && let Some(set) = first_of_live_clusters(facts, &old_sets)?.first()
    {
        let text =
            format!("is still named by {set}, which cannot replace a machine from now on. Let the rollout finish.");
        report(Finding::on_object(text).with_weight(Weight::Advice));
    }
    Ok(())
}

/// Enough of the users to name, leaving out those of a terminating Cluster.
fn first_of_live_clusters<'a>(facts: &'a Facts, users: &[&'a Object]) -> Asked<Vec<&'a Object>> {
    let mut live = Vec::new();
    for batch in users.chunks(BATCH) {
        let terminating = together(batch.iter().map(|user| has_terminating_cluster(facts, user)))?;
        live.extend(batch.iter().zip(terminating).filter(|(_, terminating)| !terminating).map(|(user, _)| *user));
        if live.len() > FEW {
            break;
        }
    }
    Ok(live)
}

fn has_terminating_cluster(facts: &Facts, user: &Object) -> Asked<bool> {
    let clusters = match user.cluster_name() {
        Some(name) => facts.all_of([Query::named(kinds::CLUSTER.kind, user.namespace(), &name).metadata()])?,
        None if user.role() == Role::ControlPlane => facts.clusters_naming(user)?,
        None => Vec::new(),
    };
    Ok(!clusters.is_empty() && clusters.iter().all(|cluster| cluster.is_terminating()))
}

fn refuse(object: &Object, users: &[&Object], advice: &str, report: Report<'_>) {
    let Some(first) = users.first() else { return };
    let names: Vec<_> = users.iter().take(FEW).map(ToString::to_string).collect();
    let more = if users.len() > FEW { " and others" } else { "" };
    report(Finding::on_object(format!(
        "cannot be deleted: it is in use by {}{more}, and {advice}: `{}`.{}",
        names.join(", "),
        first.kubectl("edit"),
        helm::advice(object)
    )));
}
