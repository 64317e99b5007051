use super::{Case, Rule};
use crate::change::{Action, Operation};
use crate::facts::{Asked, Query};
use crate::finding::{Finding, Report};
use crate::object::{Object, kind, marks};
use crate::text::{quoted, shell_word};

pub static RULE: Rule = Rule {
    id: "finalizer-removal",
    summary: "Refuses to force out a terminating cluster while its AWS resources remain.",
    doc: "\
A person cannot remove Cluster API's finalizer from a terminating Cluster whose infrastructure object still
exists, nor CAPA's from a terminating AWSCluster that has a `vpc.id`.

Service accounts may, and other finalizers are their owners' business.",
    hooks: &[(Operation::Update, &[&kind::CLUSTER, &kind::AWS_CLUSTER])],
    reads: &[&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CLUSTER],
    change: Some(judge),
    binds_terminating: true,
    ..Rule::BASE
};

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Update { old, new } = case.change.action else { return Ok(()) };
    let is_cluster = old.kind == kind::CLUSTER;
    let finalizer = if is_cluster { marks::CLUSTER_FINALIZER } else { marks::AWS_CLUSTER_FINALIZER };
    let removed = old.is_terminating() && old.has_finalizer(finalizer) && !new.has_finalizer(finalizer);
    if !removed || case.change.user.starts_with("system:serviceaccount:") {
        return Ok(());
    }
    let harm = if is_cluster {
        let Some(reference) = old.infrastructure_ref() else { return Ok(()) };
        let Some(infrastructure) = case.facts.get(Query::target(&reference, old.namespace()))? else { return Ok(()) };
        format!(
            "{reference} still exists and cannot be torn down without its Cluster, so {}",
            leftovers(infrastructure)
        )
    } else if old.vpc_id().is_some() {
        format!("CAPA has not finished the teardown, so {}", leftovers(old))
    } else {
        return Ok(());
    };
    let doctor = format!("capi-guard doctor -n {}", shell_word(old.namespace()));
    let text =
        format!("\"{finalizer}\" cannot be removed: {harm}. Find out what the deletion waits for with `{doctor}`.");
    report(Finding::at("metadata.finalizers", text));
    Ok(())
}

fn leftovers(infrastructure: &Object) -> String {
    let place = infrastructure.vpc_id().map(|id| format!(" in VPC {}", quoted(id))).unwrap_or_default();
    format!("load balancers, NAT gateways and machines{place} would be left running in AWS")
}
