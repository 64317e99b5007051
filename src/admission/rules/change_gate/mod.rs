mod findings;
mod held;
mod on_call;
mod request;

pub use findings::{of_closed_gates, of_limits};
pub use held::Held;

use super::{Hook, Rule, holds_clusters, webhook};
use crate::model::kinds::{self, Role, families, kinds_where};
use crate::model::object::Kind;

pub static RULE: Rule = Rule {
    id: "change-gate",
    summary: "Refuses to roll or destroy machines outside a gate's windows, or too many at once.",
    doc: "\
The policy's `gates` say when a cluster may be disrupted, and how many clusters and machines one change may reach. The rule
works out a request's effects as the plan does, and compares them with each gate that covers the Cluster. The built-in
policy has no gates. `docs/gates.md` describes them.

Scaling, pausing and deleting a Machine always pass. An edit that a pause holds back passes too, and the request that ends
the pause is checked instead. A `rollout.after` that lies ahead is checked for the time that it names.

If a gate is closed or its limit could be exceeded, and a lookup fails, the answer is \"could not check\".",
    hooks: &[
        Hook::update(WRITTEN).through(webhook::for_writes),
        Hook::update(WRITTEN).through(webhook::for_writes).and_through(webhook::for_gated_updates),
        Hook::update(BOOTSTRAP).through(webhook::for_writes).and_through(webhook::for_gated_updates),
        Hook::update(ONLY_GATED).through(|_| &webhook::GATED).and_through(|_| None),
        Hook::create(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool))).through(webhook::for_writes),
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool | Role::PoolInfrastructure))),
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Infrastructure | Role::ControlPlane | Role::Template)))
            .through(webhook::failing_open_for_other_providers),
        Hook::delete(&[
            families::OTHER_CONTROL_PLANES.kind,
            families::BOOTSTRAP_TEMPLATES.kind,
            families::CONTROL_PLANE_TEMPLATES.kind,
        ])
        .through(webhook::failing_open_for_other_providers),
        Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::MachineSet | Role::OtherPart))).through(|_| &webhook::GATED),
        holds_clusters::HOOK,
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_POOL.kind,
        kinds::MACHINE_SET.kind,
    ],
    change: Some(request::judge),
    is_configured: |policy| !policy.gates.is_empty(),
    left_to_validate: true,
    binds_externally_managed: true,
    ..Rule::BASE
};

/// The kinds whose updates other rules judge too.
const WRITTEN: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::ClusterClass | Role::Pool)
    || kind.is_guarded
    || kind.locked_spec.is_some()
    || kind.bootstrap_config.is_some());
const BOOTSTRAP: &[&Kind] = &[families::BOOTSTRAP_TEMPLATES.kind, families::BOOTSTRAP_CONFIGS.kind];
const ONLY_GATED: &[&Kind] = &[
    kinds::ROSA_CONTROL_PLANE.kind,
    kinds::ROSA_MACHINE_POOL.kind,
    kinds::AWS_FARGATE_PROFILE.kind,
    families::CONTROL_PLANE_TEMPLATES.kind,
    families::OTHER_CONTROL_PLANES.kind,
];
