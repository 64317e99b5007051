use super::{Case, Rule, helm};
use crate::change::{Action, Operation};
use crate::facts::{Asked, Facts, Query};
use crate::finding::{Finding, Report, Weight};
use crate::object::{FieldPath, Kind, Object, kind, marks};
use crate::text::FEW;

pub static RULE: Rule = Rule {
    id: "delete-order",
    summary: "Keeps a cluster's teardown in order: workers, control plane, infrastructure.",
    doc: "\
An AWSCluster or AWSManagedCluster cannot be deleted while a Cluster that refers to it is live, or still has a
control plane or Machines. A KubeadmControlPlane or AWSManagedControlPlane cannot be deleted while such a Cluster
is live, or still has MachineDeployments or MachinePools. Delete the Cluster, and Cluster API deletes the rest.

This rule also binds the garbage collector and the namespace controller, which retry until their turn comes.
Helm deletes an AWSCluster before its Cluster, so creating a Helm-owned AWSCluster without
`helm.sh/resource-policy: keep` draws a warning.",
    hooks: &[(Operation::Delete, KINDS), (Operation::Create, &[&kind::AWS_CLUSTER])],
    reads: &[
        &kind::CLUSTER,
        &kind::KUBEADM_CONTROL_PLANE,
        &kind::AWS_MANAGED_CONTROL_PLANE,
        &kind::MACHINE,
        &kind::MACHINE_DEPLOYMENT,
        &kind::MACHINE_POOL,
    ],
    change: Some(judge),
    binds_externally_managed: true,
    ..Rule::BASE
};

const KINDS: &[&Kind] =
    &[&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CLUSTER, &kind::KUBEADM_CONTROL_PLANE, &kind::AWS_MANAGED_CONTROL_PLANE];

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    match case.change.action {
        Action::Create(new) if helm::would_delete(new) => {
            let text = format!(
                "is not \"keep\", so `helm uninstall` will be refused at this AWSCluster.{}",
                helm::advice(new)
            );
            report(Finding::at(FieldPath::annotation(marks::HELM_RESOURCE_POLICY), text).weighing(Weight::Advice));
        }
        Action::Delete(part, _) => {
            if let Some(objection) = first_objection(case.facts, part)? {
                report(Finding::on_object(objection + helm::advice(part)));
            }
        }
        _ => {}
    }
    Ok(())
}

fn first_objection(facts: &Facts, part: &Object) -> Asked<Option<String>> {
    if let Some(cluster) = facts.likely_cluster(part)?
        && let Some(objection) = objection(facts, part, cluster)?
    {
        return Ok(Some(objection));
    }
    facts.clusters_naming(part)?.into_iter().find_map(|cluster| objection(facts, part, cluster).transpose()).transpose()
}

fn objection(facts: &Facts, part: &Object, cluster: &Object) -> Asked<Option<String>> {
    let is_control_plane = part.kind.is_any(&[&kind::KUBEADM_CONTROL_PLANE, &kind::AWS_MANAGED_CONTROL_PLANE]);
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
        facts.all_of([members(&kind::MACHINE_DEPLOYMENT), members(&kind::MACHINE_POOL)])?
    } else {
        let control_plane =
            cluster.control_plane_ref().map(|reference| Query::target(&reference, cluster.namespace()).metadata());
        facts.all_of(control_plane.into_iter().chain([members(&kind::MACHINE)]))?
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
