mod group;
mod identity;
mod template;
mod users;

use super::{Hook, Rule, RuleContext, webhook};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::Report;
use crate::model::kinds::{self, Role, families, kinds_where};

pub static RULE: Rule = Rule {
    id: "in-use",
    summary: "Refuses to delete a template, a MachinePool's group or an AWS identity that is still in use.",
    doc: "\
A machine, bootstrap, control plane or cluster template is in use while one of these objects refers to it:

- a KubeadmControlPlane, a MachineDeployment or a ClusterClass;
- a MachineSet that has replicas and no MachineDeployment;
- any other control plane that a Cluster refers to.

An object does not count if it or its Cluster is terminating. Once `clusterctl move` has marked the template for deletion,
the objects of a paused Cluster do not count either.

If only an old MachineSet of a MachineDeployment uses the template, the delete causes a warning. Helm does that during a
rollout, and Cluster API copes with it. There is no warning once that MachineSet has no replicas.

GitOps tools delete a template before they update or delete the objects that use it. The rule therefore only warns if one
tool manages the template and all those objects, and that tool sends the delete. For Flux and Helm, each of the objects
must also be a MachineDeployment that `protected` would let you delete. `docs/gitops.md` explains how the guard recognises
each tool. A refusal for a control plane's template shows the annotation that stops the tool from deleting it.

Deleting an AWSMachinePool or an AWSManagedMachinePool terminates its machines. It is in use while a MachinePool refers to it,
unless that has `replicas: 0` and is not autoscaled. As for a template, the rule only warns if one tool manages both and sends
the delete. `check` sees the whole change, so it makes no such allowance for a tool. In a protected Cluster, `protected`
and its override decide instead.

An AWS identity is in use while an AWSCluster, AWSManagedControlPlane, ROSAControlPlane, ROSANetwork, ROSARoleConfig or
another identity refers to it. Terminating objects do count, since CAPA needs the identity until they are gone.

You also cannot edit `allowedNamespaces` so that it excludes the namespace of such an object. That includes objects which
use the identity through a chain of `sourceIdentityRef`. A missing field allows no namespace, and `{}` allows all.
Otherwise the field allows those in `list` and those that match a non-empty `selector`, so `list: []` allows none. The rule
does not check edits of a Namespace's labels.",
    hooks: &[
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Template)))
            .through(webhook::failing_open_for_other_providers),
        Hook::delete(&[families::BOOTSTRAP_TEMPLATES.kind, families::CONTROL_PLANE_TEMPLATES.kind])
            .through(webhook::failing_open_for_other_providers),
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Identity | Role::PoolInfrastructure))),
        Hook::update(kinds_where!(|kind| kind.allowed_namespaces.is_some())),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_POOL.kind,
        kinds::MACHINE_SET.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROSA_CONTROL_PLANE.kind,
        kinds::ROSA_NETWORK.kind,
        kinds::ROSA_ROLE_CONFIG.kind,
        kinds::ROLE_IDENTITY.kind,
        kinds::NAMESPACE.kind,
    ],
    change: Some(judge),
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    match (context.change.action, context.change.object().role()) {
        (Action::Delete { old: template, .. }, Role::Template) => template::judge_delete(context, template, report),
        (Action::Delete { old: group, .. }, Role::PoolInfrastructure) => group::judge_delete(context, group, report),
        (Action::Delete { old: identity, .. }, Role::Identity) => {
            identity::judge_delete(context.facts, identity, report)
        }
        (Action::Update { old, new }, _) => identity::judge_update(context.facts, old, new, report),
        _ => Ok(()),
    }
}
