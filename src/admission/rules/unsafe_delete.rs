use super::{Hook, Rule, RuleContext};
use crate::model::change::{Action, Cascade};
use crate::model::facts::{LookupError, LookupResult, Query, Select, try_all};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Object, Reference, path};

pub static RULE: Rule = Rule {
    id: "unsafe-delete",
    summary: "Refuses to delete a Cluster in a way that would hang or leave its objects behind.",
    doc: "\
A Cluster would stay terminating for ever if it, its control plane or its AWSCluster is paused. With a paused control
plane it would also lose its workers first. The rule refuses such a delete.

Do **not** unpause a copy that a move or a restore left behind, because CAPA would then delete the real cluster.
`docs/deleting.md` shows how to discard such a copy.

A management cluster that manages itself would stop halfway through its deletion, when the controllers lose their nodes. The
rule refuses to delete the Cluster that has a Machine or a MachinePool with the provider ID of the guard's own Node. The guard
learns that Node's name from `--node`, which the chart sets. `check` does not know it.

The rule refuses `--cascade=orphan`, even if the Cluster is already terminating. It warns of foreground deletion, which
removes the workers out of order. It also warns if an AWSFargateProfile refers to the Cluster, since nothing deletes the profile.",
    hooks: &[Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Cluster)))],
    reads: &[kinds::AWS_CLUSTER.kind, kinds::KUBEADM_CONTROL_PLANE.kind, kinds::AWS_FARGATE_PROFILE.kind, kinds::NODE.kind, kinds::MACHINE.kind, kinds::MACHINE_POOL.kind],
    change: Some(judge),
    binds_terminating: true,
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let Action::Delete { old: cluster, cascade, .. } = context.change.action else { return Ok(()) };
    if cascade == Cascade::Orphan {
        report(
            Finding::on_object(Problem::cannot_be("deleted with --cascade=orphan"))
                .because("its objects would lose their owner, and nothing would delete their AWS resources")
                .fix_by("Delete it without that flag:", cluster.kubectl("delete")),
        );
    }
    if cluster.is_terminating() {
        return Ok(());
    }
    if cascade == Cascade::Foreground {
        let fix = "Use --cascade=background. In Argo CD, use PrunePropagationPolicy=background and the finalizer \
                   resources-finalizer.argocd.argoproj.io/background.";
        report(
            Finding::on_object("is deleted in the foreground")
                .reason(", so ", "the garbage collector removes its workers out of order")
                .fix(fix)
                .with_severity(Severity::Warning),
        );
    }
    warn_of_fargate_profiles(context, cluster, report);
    refuse_pause(cluster, "it", report);
    let of_own_cluster = refuse_own_cluster(context, cluster, report);
    refuse_paused_parts(context, cluster, report).and(of_own_cluster)
}

/// Node names repeat across VPCs, so only the provider ID shows whose node the guard runs on.
fn refuse_own_cluster(context: &RuleContext<'_>, cluster: &Object, report: Report<'_>) -> LookupResult {
    let Some(name) = &context.policy.own_node else { return Ok(()) };
    let holders = |select: Select| {
        let kinds = [kinds::MACHINE.kind, kinds::MACHINE_POOL.kind];
        context.facts.all_of(kinds.map(|kind| Query::new(kind, cluster.namespace(), select.clone()).first(1)))
    };
    let node = match context.facts.get(Query::named(kinds::NODE.kind, "", name)) {
        // A cluster with no machines can be deleted even if the Node cannot be read.
        Err(LookupError::Failed(_)) if holders(Select::InCluster(cluster.name().to_owned()))?.is_empty() => None,
        node => node?,
    };
    let Some(id) = node.map(|node| node.field(path!(spec.providerID)).text()).filter(|id| !id.is_empty()) else {
        return Ok(());
    };
    if let Some(holder) =
        holders(Select::HasInstance { cluster: cluster.name().to_owned(), id: id.to_owned() })?.first()
    {
        report(
            Finding::on_object(Problem::cannot_be("deleted"))
                .because(format!(
                    "it is this management cluster itself, since the guard runs on a node of {}, and the deletion would stop \
                     halfway when the controllers lose their nodes",
                    holder.reference()
                ))
                .fix("Move it to another management cluster with `clusterctl move`, and delete it there."),
        );
    }
    Ok(())
}

fn refuse_paused_parts(context: &RuleContext<'_>, cluster: &Object, report: Report<'_>) -> LookupResult {
    let mut parts: Vec<_> = cluster
        .infrastructure_ref()
        .filter(hangs_while_paused)
        .into_iter()
        .chain(cluster.control_plane_ref())
        .collect();
    parts.dedup();
    let get = |part: &Reference| {
        let query = Query::target(part, cluster.namespace()).metadata();
        // Another provider's control plane can be in an API group that the guard may not read.
        if part.kind.is_cluster_api() { context.facts.get(query) } else { context.facts.get_if_readable(query) }
    };
    for part in try_all(parts.iter().map(get))?.into_iter().flatten() {
        refuse_pause(part, &format!("its {}", part.reference()), report);
    }
    Ok(())
}

/// This is only advice, so a lookup that fails is passed over.
fn warn_of_fargate_profiles(context: &RuleContext<'_>, cluster: &Object, report: Report<'_>) {
    let profiles = context.facts.all_of([Query::naming(kinds::AWS_FARGATE_PROFILE.kind, cluster)]);
    for profile in profiles.unwrap_or_default().into_iter().filter(|profile| !profile.is_terminating()) {
        report(
            Finding::on_object(format!("is deleted while {profile} refers to it"))
                .because("nothing deletes the profile, and EKS will not delete a cluster that has one")
                .fix_by("Delete the profile too:", profile.kubectl("delete"))
                .or_in_manifests("Remove the profile from the manifests too.")
                .with_severity(Severity::Warning),
        );
    }
}

fn hangs_while_paused(infrastructure: &Reference) -> bool {
    let record = infrastructure.record();
    record.role == Role::Infrastructure && record.finalizer.is_some()
}

fn refuse_pause(object: &Object, subject: &str, report: Report<'_>) {
    for (field, unpause) in object.unpause_commands() {
        let finding = Finding::on_object(Problem::denied("the Cluster", format!("deleted while {subject} is paused")))
            .because("the deletion would hang")
            .fix(
                "If this Cluster is a copy that a move or a restore left behind, do not unpause it, because CAPA would delete \
                 the real cluster. See \"Discard a paused copy\" in docs/deleting.md.",
            )
            .fix_by("Otherwise, unpause it first:", unpause)
.or_in_manifests(format!("Otherwise, first remove {field} from the manifest of {}, in a separate change.", object.reference()));
        // A finding can point only at a field of the object in the request.
        report(Finding { field: (object.role() == Role::Cluster).then(|| field.clone()), ..finding });
    }
}
