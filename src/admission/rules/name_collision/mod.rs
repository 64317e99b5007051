mod account_holder;
mod compare;
mod delete;
pub mod index_keys;
mod site;
mod write;

use super::{Hook, Rule, RuleContext};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::Report;
use crate::model::kinds::{self, Role, kinds_where};

pub static RULE: Rule = Rule {
    id: "name-collision",
    summary: "Refuses to make or delete a second cluster with the same name in one AWS account and region.",
    doc: "\
CAPA finds its AWS resources by the Cluster's name, and ignores the namespace. Two Clusters with the same name in one
account and region therefore share their resources.

The rule checks a new Cluster, and the AWSCluster that it refers to, against each Cluster of that name in another
namespace. The request is refused if both have the same region and account, and allowed if either differs. In any
other case it is allowed with a warning. The account is known to be the same for one identity, and is otherwise read from
the ARNs of two role identities. If a Cluster has a ClusterClass and no AWSCluster yet, the guard renders the class. A class
that cannot be rendered causes a warning.

An update is checked in the same way if it brings two such Clusters closer together. That can be an edit of a region, an
`identityRef`, a role's ARN, or a Cluster's references or topology.

On EKS, the AWSManagedControlPlane takes the place of the AWSCluster. If either cluster is on EKS, and you provide one of
them with a VPC that the other does not use, the refusal becomes a warning. CAPA finds the EKS cluster itself by
`eksClusterName`, so a new control plane is also checked against every other one with that name. A blank name stands for
the generated one.

Deleting one of two such Clusters would delete the other's resources. The rule checks a delete if both Clusters are in
the same region, neither is terminating, and CAPA has put its finalizer on both AWSClusters or control planes. The delete
is refused if they have the same `vpc.id`, or are AWSClusters in the same account. Otherwise it causes a warning, unless
their accounts are known to differ.

Restoring a provisioned Cluster without pausing it causes a warning, since another management cluster may still run it.
The guard recognises a restore by the label `velero.io/restore-name`, or by Cluster API's finalizer on a new Cluster.
A restore is refused if it is not paused, and its original runs in this management cluster. So is unpausing such a copy, if
it has Velero's label. Unpausing any other twin causes a warning.

Requests that arrive together are checked one after another. If a lookup fails, the answer is \"could not check\". A guard
that was started without a cluster warns instead.",
    hooks: &[
        Hook::create(kinds_where!(|kind| matches!(kind.role, Role::Cluster), |kind| kind.network.is_some())),
        Hook::update(kinds_where!(|kind| matches!(kind.role, Role::Cluster) || kind.network.is_some() || kind.role_arn.is_some())),
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Cluster))),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::AWS_CLUSTER_TEMPLATE.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROLE_IDENTITY.kind,
        kinds::ROSA_CONTROL_PLANE.kind,
        kinds::ROSA_NETWORK.kind,
        kinds::ROSA_ROLE_CONFIG.kind,
    ],
    change: Some(judge),
    left_to_validate: true,
    // Two Clusters of one name are reported on the Clusters, and not on their AWSClusters too.
    audits: |object| object.role() == Role::Cluster || object.eks_cluster_name().is_some(),
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    match context.change.action {
        Action::Delete { old: cluster, .. } => delete::judge(context.facts, cluster, report),
        _ => write::judge(context, report),
    }
}
