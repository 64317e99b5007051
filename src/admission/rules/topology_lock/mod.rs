mod new_holder;
mod of_class;
mod of_cluster;
mod prediction;
mod unpredicted;
mod wording;

pub use new_holder::{NewHolder, would_create};
pub use of_cluster::{may_reach_the_target, would_update};
pub use prediction::{pending_violations, target_of};
pub use unpredicted::Unpredicted;

use super::{Hook, Rule, RuleContext, webhook};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::Report;
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::Sides;

pub static RULE: Rule = Rule {
    id: "topology-lock",
    summary: "Refuses an edit of a ClusterClass or its variables that would change a field that must not change.",
    doc: "\
The guard renders the class's AWSClusterTemplate, or on EKS its AWSManagedControlPlaneTemplate, before and after the
request. It applies the difference to a copy of the stored AWSCluster or control plane. It then checks that copy with
`immutable-field` and `provisioned-subnet`, each in its own mode. An edit that brings the rendering back to the stored
values is always allowed.

The rule checks a Cluster when its `spec.topology` changes outside `workers`. It checks a ClusterClass, against every
Cluster that uses it, when its patches, its variables, or its infrastructure or control plane template change.

Only an override of this rule counts, and it goes on the object that you update. It allows every change, since a rendering
is only a prediction. The refusal does not suggest it if CAPA would refuse the change.

If a lookup fails, or the time runs out, the answer is \"could not check\". If no retry could render the class, the request is
allowed with a warning. That happens with an external patch, a missing class or template, or an error in a template. If the guard
cannot run a patch's template, only the path that it writes is not checked. `docs/clusterclass.md` lists the functions and the limits.",
    hooks: &[Hook::update(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::ClusterClass)))
        .through(webhook::for_writes)],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::AWS_CLUSTER_TEMPLATE.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROLE_IDENTITY.kind,
    ],
    change: Some(judge),
    // No other webhook could refuse first for this reason, so the lookups are made only once, in `/validate`.
    left_to_validate: true,
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let predicted = match context.change.action {
        Action::Update { old, new } if new.role() == Role::ClusterClass => {
            of_class::judge(context, Sides { old, new }, report)
        }
        Action::Update { old, new } => of_cluster::judge(context, Sides { old, new }, report),
        _ => Ok(()),
    };
    predicted.or_else(|why| why.report(context.facts, report))
}
