use super::{Case, Rule, helm};
use crate::internal::change::{Action, Operation};
use crate::internal::facts::{Asked, Facts, Query};
use crate::internal::finding::{Finding, Report, Weight};
use crate::internal::kinds::{self, Role, kinds_where};
use crate::internal::object::{Kind, Object, Path, marks};
use crate::internal::rule_id;
use crate::internal::text::FEW;

pub static RULE: Rule = Rule {
    id: rule_id::DELETE_ORDER,
    summary: "Keeps a cluster's teardown in order: workers, control plane, infrastructure.",
    doc: "\
An AWSCluster or AWSManagedCluster cannot be deleted while a Cluster that refers to it is live, or still has a
control plane or Machines. A KubeadmControlPlane or AWSManagedControlPlane cannot be deleted while such a Cluster
is live, or still has MachineDeployments or MachinePools. Delete the Cluster, and Cluster API deletes the rest.

This rule also binds the garbage collector and the namespace controller, which retry until their turn comes.
Helm deletes an AWSCluster before its Cluster, so creating a Helm-owned AWSCluster without
`helm.sh/resource-policy: keep` draws a warning.",
    hooks: &[
        (Operation::Delete, KINDS),
        (Operation::Create, kinds_where!(|kind| kind.is_guarded && matches!(kind.role, Role::Infrastructure))),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::MACHINE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_POOL.kind,
    ],
    change: Some(judge),
    binds_externally_managed: true,
    ..Rule::BASE
};

const KINDS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Infrastructure | Role::ControlPlane));
const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    match case.change.action {
        Action::Create(new) if helm::would_delete(new) => {
            let text = format!(
                "is not \"keep\", so `helm uninstall` will be refused at this {}.{}",
                new.kind,
                helm::advice(new)
            );
            report(Finding::at(Path::annotation(marks::HELM_RESOURCE_POLICY), text).with_weight(Weight::Advice));
        }
        Action::Delete(part, _) => {
            if let Some(reason) = first_reason_to_stay(case.facts, part)? {
                report(Finding::on_object(reason + helm::advice(part)));
            }
        }
        _ => {}
    }
    Ok(())
}

fn first_reason_to_stay(facts: &Facts, part: &Object) -> Asked<Option<String>> {
    if let Some(cluster) = facts.likely_cluster(part)?
        && let Some(reason) = reason_to_stay(facts, part, cluster)?
    {
        return Ok(Some(reason));
    }
    facts
        .clusters_naming(part)?
        .into_iter()
        .find_map(|cluster| reason_to_stay(facts, part, cluster).transpose())
        .transpose()
}

fn reason_to_stay(facts: &Facts, part: &Object, cluster: &Object) -> Asked<Option<String>> {
    let is_control_plane = part.role() == Role::ControlPlane;
    let harm = match is_control_plane {
        true => "workers cannot be drained without their control plane",
        false => "machines cannot be removed without it, so the teardown would hang",
    };
    if !cluster.is_terminating() {
        return Ok(Some(format!(
            "cannot be deleted while {cluster} uses it: {harm}. Delete the Cluster, and Cluster API deletes the rest in order: `{}`.",
            cluster.kubectl("delete")
        )));
    }
    let members = |kind| Query::members(kind, cluster).metadata().first(FEW);
    let earlier = if is_control_plane {
        facts.all_of(POOLS.iter().map(|kind| members(kind)))?
    } else {
        let control_plane =
            cluster.control_plane_ref().map(|reference| Query::target(&reference, cluster.namespace()).metadata());
        facts.all_of(control_plane.into_iter().chain([members(kinds::MACHINE.kind)]))?
    };
    let names: Vec<_> = earlier.iter().take(FEW).map(|object| object.reference().to_string()).collect();
    Ok((!names.is_empty()).then(|| {
        format!(
            "cannot be deleted yet: {cluster} is terminating and still has {}, and {harm}. Nothing more needs doing: \
             Cluster API deletes it in its turn. To wait for that: `{} --for=delete --timeout=1h`.",
            names.join(", "),
            cluster.kubectl("wait")
        )
    }))
}
