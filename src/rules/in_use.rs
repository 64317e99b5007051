use super::{Case, Rule, helm};
use crate::change::{Action, Operation};
use crate::facts::{Asked, Facts, Query, together};
use crate::finding::{Finding, Report, Weight};
use crate::object::{Kind, Object, kind};
use crate::text::FEW;

pub static RULE: Rule = Rule {
    id: "in-use",
    summary: "Refuses to delete a machine template or an AWS identity that something still names.",
    doc: "\
An AWSMachineTemplate is in use while a KubeadmControlPlane, MachineDeployment or ClusterClass names it, or a
MachineSet with replicas and no MachineDeployment. Users that are terminating, or whose Cluster is, do not count.
A template that only a MachineDeployment's old MachineSet names goes with a warning, since Helm deletes it
mid-rollout and Cluster API copes.

An AWS identity is in use while an AWSCluster, an AWSManagedControlPlane or another identity names it. Terminating
users do count: CAPA needs the identity until they are gone.",
    hooks: &[(Operation::Delete, &[&kind::AWS_MACHINE_TEMPLATE]), (Operation::Delete, &kind::IDENTITIES)],
    reads: &[
        &kind::CLUSTER,
        &kind::CLUSTER_CLASS,
        &kind::KUBEADM_CONTROL_PLANE,
        &kind::MACHINE_DEPLOYMENT,
        &kind::MACHINE_SET,
        &kind::AWS_CLUSTER,
        &kind::AWS_MANAGED_CONTROL_PLANE,
        &kind::ROLE_IDENTITY,
    ],
    change: Some(judge),
    ..Rule::BASE
};

const TEMPLATE_USERS: [&Kind; 4] =
    [&kind::KUBEADM_CONTROL_PLANE, &kind::MACHINE_DEPLOYMENT, &kind::CLUSTER_CLASS, &kind::MACHINE_SET];
const IDENTITY_USERS: [&Kind; 3] = [&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CONTROL_PLANE, &kind::ROLE_IDENTITY];
/// How many users have their Clusters looked up in one round.
const BATCH: usize = 16;

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    match case.change.action {
        Action::Delete(template, _) if template.kind == kind::AWS_MACHINE_TEMPLATE => {
            judge_template(case.facts, template, report)
        }
        Action::Delete(identity, _) => judge_identity(case.facts, identity, report),
        _ => Ok(()),
    }
}

fn judge_identity(facts: &Facts, identity: &Object, report: Report<'_>) -> Asked {
    let mut users = facts.all_of(IDENTITY_USERS.map(|kind| Query::naming(kind, identity).first(FEW + 1)))?;
    users.retain(|user| user.reference() != identity.reference());
    let advice = "without it CAPA cannot reach AWS, not even to delete a cluster. Wait until its users are gone, or give them another identity first";
    refuse(identity, &users, advice, report);
    Ok(())
}

fn judge_template(facts: &Facts, template: &Object, report: Report<'_>) -> Asked {
    let named_by = facts.all_of(TEMPLATE_USERS.map(|kind| Query::naming(kind, template)))?;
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
        report(Finding::on_object(text).weighing(Weight::Advice));
    }
    Ok(())
}

/// Enough of the users to name, leaving out those of a terminating Cluster.
fn first_of_live_clusters<'a>(facts: &'a Facts, users: &[&'a Object]) -> Asked<Vec<&'a Object>> {
    let mut live = Vec::new();
    for batch in users.chunks(BATCH) {
        let leaving = together(batch.iter().map(|user| is_leaving(facts, user)))?;
        live.extend(batch.iter().zip(leaving).filter(|(_, leaving)| !leaving).map(|(user, _)| *user));
        if live.len() > FEW {
            break;
        }
    }
    Ok(live)
}

fn is_leaving(facts: &Facts, user: &Object) -> Asked<bool> {
    let clusters = match user.cluster_name() {
        Some(name) => facts.all_of([Query::named(&kind::CLUSTER, user.namespace(), &name).metadata()])?,
        None if user.kind == kind::KUBEADM_CONTROL_PLANE => facts.clusters_naming(user)?,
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
