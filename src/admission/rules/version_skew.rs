use jiff::{SignedDuration, Timestamp};

use super::{Hook, Rule, RuleContext, webhook};
use crate::model::facts::{Facts, LookupError, LookupResult, Query};
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::version::{self, minors_ahead};
use crate::model::object::{Json, Kind, Object, Path, Sides, path};
use crate::model::topology::fields::VERSION as TOPOLOGY_VERSION;

pub static RULE: Rule = Rule {
    id: "version-skew",
    summary: "Warns of Kubernetes versions that do not fit together.",
    doc: "\
This rule only warns, since tools apply a cluster's objects in any order. It warns in these cases:

- A pool's minor version is ahead of its control plane's, or more than three behind it.
- A kubeadm pool's version is set to a different minor version from its control plane's, so it cannot add machines.
- A KubeadmControlPlane or a topology skips a minor version, or goes down one. A topology may skip versions if its class has
  `kubernetesVersions` or an upgrade plan extension, since Cluster API then takes each step by itself.

`check` looks at the state after all the files are applied, and `doctor` reports the cases that exist in a cluster. Pools
follow their control plane in an upgrade, so `doctor` reports one that is up to three versions behind only when the control
plane's newest Machine is a day old. If a lookup fails, there is no warning.",
    hooks: &[
        Hook::create(POOLS).through(webhook::for_writes),
        Hook::update(POOLS).through(webhook::for_writes),
        Hook::update(&[kinds::CLUSTER.kind, kinds::KUBEADM_CONTROL_PLANE.kind, kinds::AWS_MANAGED_CONTROL_PLANE.kind])
            .through(webhook::for_writes),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_POOL.kind,
    ],
    change: Some(judge),
    left_to_validate: true,
    only_warns: true,
    ..Rule::BASE
};

pub const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));
const VERSION: &Path = path!(spec.version);
const POOL_VERSION: &Path = path!(spec.template.spec.version);
/// Kubernetes supports a kubelet that is this many minor versions older than the API server.
const MOST_BEHIND: i64 = 3;
/// How long the pools may take to follow an upgraded control plane.
const UPGRADE_TIME: SignedDuration = SignedDuration::from_hours(24);

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let (old, new) = (context.change.stored(), context.change.object());
    let report: Report<'_> = &mut |finding| report(finding.with_severity(Severity::Warning));
    let is_set = |field| old.is_none_or(|old| version::differs(old.field(field), new.field(field)));
    let result = match (new.role(), old) {
        (Role::Pool, _) if is_set(POOL_VERSION) => judge_pool(context, new, report),
        (Role::Cluster, Some(old)) => judge_topology(context, Sides { old, new }, report),
        (Role::ControlPlane, Some(old)) if is_set(VERSION) => {
            // EKS's steps are locks of `immutable-field`.
            if new.record().eks_name.is_none() {
                judge_step(VERSION, Sides { old, new }, report);
            }
            judge_pools_of(context, new, report)
        }
        _ => Ok(()),
    };
    result.or_else(|error| if error == LookupError::Pending { Err(error) } else { Ok(()) })
}

fn judge_topology(context: &RuleContext<'_>, Sides { old, new }: Sides<&Object>, report: Report<'_>) -> LookupResult {
    let chains_upgrades = |class: &Object| {
        let plans = [path!(spec.kubernetesVersions), path!(spec.upgrade.external.generateUpgradePlanExtension)];
        plans.iter().any(|plan| !class.field(plan).is_blank())
    };
    let skips = minors_ahead(new.field(TOPOLOGY_VERSION), old.field(TOPOLOGY_VERSION)).is_some_and(|steps| steps > 1);
    if !(skips && context.facts.class_of(new)?.is_some_and(chains_upgrades)) {
        judge_step(TOPOLOGY_VERSION, Sides { old, new }, report);
    }
    Ok(())
}

fn judge_step(field: &Path, Sides { old, new }: Sides<&Object>, report: Report<'_>) {
    let (was, now) = (old.field(field), new.field(field));
    let (problem, reason, fix) = match minors_ahead(now, was) {
        Some(..0) => ("goes down a minor version", "Kubernetes and etcd do not support a downgrade", "Set it back."),
        Some(2..) => (
            "skips a minor version",
            "Kubernetes supports only one step at a time",
            "Go through each minor version in turn.",
        ),
        _ => return,
    };
    report(Finding::at(field, format!("{problem}, from {was} to {now}")).because(reason).fix(fix));
}

/// How a pool's version breaks Kubernetes' skew policy, if it does.
fn skew(pool: &Json, plane: &Json) -> Option<&'static str> {
    match minors_ahead(pool, plane)? {
        1.. => Some("ahead of"),
        behind => (behind < -MOST_BEHIND).then_some("more than three minor versions behind"),
    }
}

fn control_plane_of<'a>(facts: &'a Facts, pool: &Object) -> LookupResult<Option<&'a Object>> {
    let cluster = if pool.field(POOL_VERSION).is_blank() { None } else { facts.live_cluster_of(pool)? };
    let query = cluster.and_then(Object::control_plane_ref).map(|plane| Query::target(&plane, pool.namespace()));
    Ok(facts.all_of(query)?.pop())
}

/// Whether a stored pool is behind its control plane only as pools are during an upgrade.
pub fn awaits_its_upgrade(facts: &Facts, pool: &Object, now: Timestamp) -> LookupResult<bool> {
    let (Some(plane), Some(cluster)) = (control_plane_of(facts, pool)?, facts.live_cluster_of(pool)?) else {
        return Ok(false);
    };
    if !minors_ahead(plane.field(VERSION), pool.field(POOL_VERSION)).is_some_and(|by| (1..=MOST_BEHIND).contains(&by)) {
        return Ok(false);
    }
    let members = facts.all_of([Query::control_plane_machines(cluster)])?;
    let has_long_been_upgraded = |machine: &&Object| {
        !version::differs(machine.field(VERSION), plane.field(VERSION))
            && machine.created_at().is_some_and(|created| now.duration_since(created) > UPGRADE_TIME)
    };
    Ok(members.is_empty() || !members.iter().all(has_long_been_upgraded))
}

fn judge_pool(context: &RuleContext<'_>, pool: &Object, report: Report<'_>) -> LookupResult {
    let Some(plane) = control_plane_of(context.facts, pool)? else { return Ok(()) };
    let ours = pool.field(POOL_VERSION);
    let theirs = plane.field(VERSION);
    let is_kubeadm = pool.field(path!(spec.template.spec.bootstrap.configRef.kind)).text().starts_with("KubeadmConfig");
    let (relation, reason) = match skew(ours, theirs) {
        Some(relation) => (relation, "Kubernetes does not support such nodes"),
        None if is_kubeadm && minors_ahead(ours, theirs).is_some_and(|ahead| ahead != 0) => {
            ("a different minor version from", "kubeadm cannot join such machines, so the pool cannot add any")
        }
        None => return Ok(()),
    };
    report(
        Finding::at(
            POOL_VERSION,
            format!("is {ours}, which is {relation} the version of {}, {theirs}", plane.reference()),
        )
        .because(reason)
        .fix("Upgrade the control plane first, and then the pool to the same minor version."),
    );
    Ok(())
}

fn judge_pools_of(context: &RuleContext<'_>, plane: &Object, report: Report<'_>) -> LookupResult {
    let Some(cluster) = context.facts.cluster_naming(plane)? else { return Ok(()) };
    let ours = plane.field(VERSION);
    for pool in context.facts.all_of(POOLS.iter().map(|kind| Query::members(kind, cluster)))? {
        let theirs = pool.field(POOL_VERSION);
        if let Some(relation) = skew(theirs, ours).filter(|_| !pool.is_terminating()) {
            report(
                Finding::at(
                    VERSION,
                    format!("is {ours}, and {} has {theirs}, which is {relation} it", pool.reference()),
                )
                .because("Kubernetes does not support such nodes")
                .fix("A pool must have its control plane's minor version, or one of the three before it."),
            );
        }
    }
    Ok(())
}
