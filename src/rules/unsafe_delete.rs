use super::{Case, Rule};
use crate::change::{Action, Cascade, Operation};
use crate::facts::{Asked, Query};
use crate::finding::{Finding, Report, Weight};
use crate::object::{FieldPath, Object, kind};

pub static RULE: Rule = Rule {
    id: "unsafe-delete",
    summary: "Refuses a Cluster's delete that would hang or strand its objects.",
    doc: "\
A Cluster that is paused, or whose AWSCluster is, would stay terminating. Do **not** unpause a copy that a move or a
restore left behind, since CAPA would then tear down the real cluster; `docs/deleting.md` shows how to discard one.

`--cascade=orphan` is refused, even for a Cluster that is terminating already. Foreground deletion removes workers
out of order, and draws a warning.",
    hooks: &[(Operation::Delete, &[&kind::CLUSTER])],
    reads: &[&kind::AWS_CLUSTER],
    change: Some(judge),
    binds_terminating: true,
    ..Rule::BASE
};

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Delete(cluster, cascade) = case.change.action else { return Ok(()) };
    if cascade == Cascade::Orphan {
        report(Finding::on_object(format!(
            "cannot be deleted with --cascade=orphan: its objects would lose their owner, and nothing would tear them \
             down in AWS. Delete it the usual way: `{}`.",
            cluster.kubectl("delete")
        )));
    }
    if cluster.is_terminating() {
        return Ok(());
    }
    if cascade == Cascade::Foreground {
        let text = "is deleted in the foreground, so the garbage collector removes its workers out of order. Prefer \
                    --cascade=background; in Argo CD, PrunePropagationPolicy=background and the finalizer \
                    resources-finalizer.argocd.argoproj.io/background.";
        report(Finding::on_object(text).weighing(Weight::Advice));
    }
    refuse_pause(cluster, "it", report);
    if let Some(reference) = cluster.infrastructure_ref().filter(|reference| reference.kind == kind::AWS_CLUSTER)
        && let Some(aws_cluster) = case.facts.get(Query::target(&reference, cluster.namespace()).metadata())?
    {
        refuse_pause(aws_cluster, &format!("its {reference}"), report);
    }
    Ok(())
}

fn refuse_pause(object: &Object, subject: &str, report: Report<'_>) {
    for (field, unpause) in object.pauses() {
        let field = if object.kind == kind::CLUSTER { field } else { FieldPath::default() };
        report(Finding::at(
            field,
            format!(
                "the Cluster cannot be deleted while {subject} is paused: the deletion would hang. If this is a copy left by \
                 a move or a restore, do not unpause it, or CAPA tears down the real cluster; see \"Discard a paused copy\" \
                 in docs/deleting.md. Otherwise unpause it first: `{unpause}`."
            ),
        ));
    }
}
