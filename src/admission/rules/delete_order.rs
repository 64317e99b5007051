use super::delivery::{self, Owner};
use super::webhook::{self, Condition, Webhook};
use super::{Hook, Rule, RuleContext};
use crate::admission::exemption::Exemption;
use crate::model::change::{Action, Operation};
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object, Path, marks};
use crate::util::text::{self, FEW};

pub static RULE: Rule = Rule {
    id: "delete-order",
    summary: "Keeps the deletion of a cluster in order: workers, then control plane, then infrastructure.",
    doc: "\
Delete the Cluster, and Cluster API deletes its parts in the right order. This rule refuses to delete a part too early:

- An AWSCluster, AWSManagedCluster or ROSACluster can be deleted once its Cluster is terminating and has no control plane
  or Machines left.
- A control plane of any kind in `controlplane.cluster.x-k8s.io` can be deleted once its Cluster is terminating and has no
  MachineDeployments or MachinePools left. A ROSAControlPlane does not wait for its pools, since ROSA never deletes the last one.
- Deleting an AWSMachine terminates its instance without a drain. While neither its Machine nor its Cluster is terminating,
  that is refused for the control plane, and causes a warning for a worker. Delete the Machine instead.

The guard may not be allowed to read a control plane, such as Rancher's RKEControlPlane. It then goes by the Machines
alone. If none are left, it allows the delete with a warning that names the API group.

Except for AWSMachines, the rule also applies to the garbage collector and the namespace controller. They retry until
their turn comes.

If Argo CD, Flux or Helm would delete the object, the refusal shows the annotation that stops the tool from doing so. Helm
deletes CAPA's objects before the Cluster, so the rule warns when a release creates one without `helm.sh/resource-policy: keep`.",
    hooks: &[
        Hook::delete(KINDS).through(webhook::failing_open_for_other_providers),
        Hook::delete(&[kinds::families::OTHER_CONTROL_PLANES.kind]).through(webhook::failing_open_for_other_providers),
        Hook::create(kinds_where!(|kind| kind.is_aws_infrastructure))
            .through(|kind| if kind.is_guarded { &webhook::WRITES } else { &HELM_CREATES }),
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
    // By the time that the namespace controller deletes, the namespace is lost and only the order can be saved.
    binds_exempt: |exemption, operation, kind| {
        matches!(exemption, Exemption::GarbageCollector | Exemption::NamespaceController)
            && operation == Operation::Delete
            && kind.role != Role::MachineInfrastructure
    },
    binds_externally_managed: true,
    ..Rule::BASE
};

static HELM_CREATES: Webhook = Webhook::fail_closed("helm-creates.capi-guard.dev", &[HELM_OWNED]);
const HELM_OWNED: Condition = Condition("helm-owned", || {
    let (release, policy) = (marks::HELM_RELEASE, marks::HELM_RESOURCE_POLICY);
    format!(
        "object.metadata.?annotations[?'{release}'].hasValue() \
         && object.metadata.?annotations[?'{policy}'].orValue('') != 'keep'"
    )
});

const KINDS: &[&Kind] =
    kinds_where!(|kind| matches!(kind.role, Role::Infrastructure | Role::ControlPlane | Role::MachineInfrastructure));
const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    match context.change.action {
        Action::Create(new) => warn_unless_helm_keeps(new, report),
        Action::Delete { old: instance, .. } if instance.role() == Role::MachineInfrastructure => {
            judge_instance(context, instance, report)?
        }
        Action::Delete { old: part, .. } => {
            if let Some(mut finding) = judge_delete(context.facts, part)? {
                if finding.severity != Severity::Warning {
                    finding = finding.fixes(delivery::keep_fixes(part, Owner::all_of(part, context.change.user)));
                }
                report(finding);
            }
        }
        Action::Update { .. } => {}
    }
    Ok(())
}

fn judge_instance(context: &RuleContext<'_>, instance: &Object, report: Report<'_>) -> LookupResult {
    let Some(owner) = instance.owner(kinds::MACHINE.kind) else {
        return Ok(());
    };
    let machine = context.facts.get(Query::target(&owner, instance.namespace()))?;
    let Some(machine) = machine.filter(|machine| !machine.is_terminating()) else { return Ok(()) };
    if context.facts.live_cluster_of(machine)?.is_some() {
        let (harm, severity) = match machine.is_control_plane_machine() {
            true => ("its etcd member and the Machine would be left behind", Severity::Overridable),
            false => ("the Machine is left behind as failed", Severity::Warning),
        };
        report(
            Finding::on_object(Problem::cannot_be(format!("deleted while {machine} uses it")))
                .because(format!("the instance is terminated without a drain, and {harm}"))
                .fix_by("Delete the Machine instead:", machine.kubectl("delete"))
                .with_severity(severity),
        );
    }
    Ok(())
}

pub fn warn_unless_helm_keeps(new: &Object, report: Report<'_>) {
    let policy = new.annotation(marks::HELM_RESOURCE_POLICY).unwrap_or_default();
    if let Some(release) = Owner::release(new).filter(|_| !policy.trim().eq_ignore_ascii_case("keep")) {
        report(
            Finding::at(Path::annotation(marks::HELM_RESOURCE_POLICY), "is not \"keep\"")
                .reason(", so ", format!("`helm uninstall` will fail when it tries to delete this {}", new.kind))
                .fixes(delivery::keep_fixes(new, [release]))
                .with_severity(Severity::Warning),
        );
    }
}

/// The first refusal by a Cluster that refers to the part, or else a warning.
fn judge_delete(facts: &Facts, part: &Object) -> LookupResult<Option<Finding>> {
    let refuses = |finding: &Finding| finding.severity != Severity::Warning;
    if let Some(cluster) = facts.likely_cluster(part)?
        && let Some(refusal) = judge_for_cluster(facts, part, cluster)?.filter(refuses)
    {
        return Ok(Some(refusal));
    }
    let mut warning = None;
    for cluster in facts.clusters_naming(part)? {
        match judge_for_cluster(facts, part, cluster)? {
            Some(finding) if refuses(&finding) => return Ok(Some(finding)),
            other => warning = warning.or(other),
        }
    }
    Ok(warning)
}

fn judge_for_cluster(facts: &Facts, part: &Object, cluster: &Object) -> LookupResult<Option<Finding>> {
    let is_control_plane = part.role() == Role::ControlPlane;
    let harm = match is_control_plane {
        true => "workers cannot be drained without their control plane",
        false => "CAPA cannot delete the machines without it, so the cluster's deletion would hang",
    };
    if !cluster.is_terminating() {
        let finding = Finding::on_object(Problem::cannot_be(format!("deleted while {cluster} uses it"))).because(harm);
        let lead = "Delete the Cluster instead. Cluster API then deletes the rest in the right order:";
        let edit = "Keep this object for as long as its Cluster is in the manifests. When the Cluster is deleted, Cluster API \
                    deletes the rest in the right order.";
        return Ok(Some(finding.fix_by(lead, cluster.kubectl("delete")).or_in_manifests(edit)));
    }
    let members = |kind| Query::members(kind, cluster).names(FEW);
    let mut unreadable = None;
    let earlier = if part.record().takes_its_pools_along {
        Vec::new()
    } else if is_control_plane {
        facts.all_of(POOLS.iter().map(|kind| members(kind)))?
    } else {
        let mut control_plane =
            cluster.control_plane_ref().map(|reference| Query::target(&reference, cluster.namespace()).metadata());
        // A control plane that the guard may not read is left out. Refusing for a 403 would hang the teardown for ever.
        unreadable = control_plane.take_if(|query| facts.is_forbidden(query));
        facts.all_of(control_plane.into_iter().chain([members(kinds::MACHINE.kind)]))?
    };
    if earlier.is_empty() {
        return Ok(unreadable.map(|Query { kind, .. }| {
            Finding::on_object(format!("is deleted, although the {kind} of {cluster} may still exist"))
                .because(format!("the guard may not read the API group {}", text::name(&kind.group)))
                .details(["No Machine is left."])
                .with_severity(Severity::Warning)
        }));
    }
    let names: Vec<_> = earlier.iter().take(FEW).map(|object| object.reference().to_string()).collect();
    let finding = Finding::on_object(Problem::cannot_be("deleted before its turn"))
        .because(format!("{cluster} is terminating but still has {}, and {harm}", names.join(", ")))
        .fix("You do not need to do anything, since Cluster API will delete it.")
        .fix_by("To wait for that, run:", cluster.kubectl("wait").with("--for=delete --timeout=1h"));
    Ok(Some(finding))
}
