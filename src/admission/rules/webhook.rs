//! The webhooks that several rules share. One that a single rule needs is in that rule's file.
//!
//! Requests go to separate webhooks where they exempt different users, so that an outage stops no more than it must.

use super::scaling;
use crate::admission::exemption::controllers;
use crate::model::kinds::{self, Record, Role};
use crate::model::object::kind::{BOOTSTRAP_GROUP, CONTROL_PLANE_GROUP};
use crate::model::object::marks;
use crate::model::policy::{Policy, config_map};

pub struct Webhook {
    pub name: &'static str,
    /// Whether kube-apiserver admits these requests while it cannot reach the guard.
    pub fails_open: bool,
    /// Whether it matches only the guard's own Namespace and the objects in it.
    pub in_own_namespace: bool,
    pub conditions: &'static [Condition],
    /// Further conditions for a policy that has gates.
    pub conditions_with_gates: &'static [Condition],
    /// The conditions for `/mutate`, if the webhook is registered for that too.
    pub mutating_conditions: Option<&'static [Condition]>,
    /// A further CEL expression that depends on the installation. The chart must build the same one.
    pub scope: Option<fn(&Policy, own_namespace: Option<&str>) -> String>,
}

/// An entry of `matchConditions`: its name, and its CEL expression.
pub struct Condition(pub &'static str, pub fn() -> String);

impl Webhook {
    pub const fn fail_closed(name: &'static str, conditions: &'static [Condition]) -> Self {
        Self {
            name,
            fails_open: false,
            in_own_namespace: false,
            conditions,
            conditions_with_gates: &[],
            mutating_conditions: None,
            scope: None,
        }
    }

    pub const fn fail_open(name: &'static str, conditions: &'static [Condition]) -> Self {
        Self { fails_open: true, ..Self::fail_closed(name, conditions) }
    }
}

pub static WRITES: Webhook = Webhook {
    mutating_conditions: Some(&[CHANGED, LIVE_OR_FORCED, MAY_NEED_A_REPAIR]),
    ..Webhook::fail_closed("writes.capi-guard.dev", &[CHANGED, LIVE_OR_FORCED, NOT_ONLY_SCALING])
};
/// For the updates that [`WRITES`] leaves out, so that an outage never stops a scaling or a pause.
static SCALING: Webhook = Webhook::fail_open("scaling.capi-guard.dev", &[LIVE, ONLY_SCALING]);
static CLASSES: Webhook = Webhook::fail_closed("classes.capi-guard.dev", &[LIVE, SPEC_OR_MARK_CHANGED]);
/// For pools, kubeadm control planes and bootstrap configs. It fails open, so that an outage never stops a scaling.
static POOL_WRITES: Webhook = Webhook {
    conditions_with_gates: &[ROLLS_NOTHING],
    ..Webhook::fail_open("pool-writes.capi-guard.dev", &[NEW_OR_LIVE, SPEC_OR_MARK_CHANGED, KEEPS_REPLICAS])
};
/// With gates, this takes from [`POOL_WRITES`] the updates that could roll machines. It also has the kinds that only a
/// gate judges.
pub static GATED: Webhook = Webhook::fail_closed("gated.capi-guard.dev", &[LIVE, DELETES_OR_MAY_ROLL]);
/// For the updates that [`POOL_WRITES`] leaves out. Without the guard's repair they would scale to 1.
static DROPPED_REPLICAS: Webhook = Webhook {
    mutating_conditions: Some(&[LIVE, DROPS_REPLICAS]),
    ..Webhook::fail_closed("dropped-replicas.capi-guard.dev", &[LIVE, DROPS_REPLICAS])
};
/// Only shows the log that an override is set, on a kind whose updates no rule judges.
pub static OVERRIDES: Webhook =
    Webhook::fail_open("overrides.capi-guard.dev", &[OVERRIDE_CHANGED, NOT_A_WORKER, NOT_HOOKED_ELSEWHERE]);
static CLUSTER_DELETES: Webhook = Webhook::fail_closed("cluster-deletes.capi-guard.dev", &[]);
static ORDERED_DELETES: Webhook = Webhook::fail_closed("ordered-deletes.capi-guard.dev", &[LIVE]);
static MACHINE_DELETES: Webhook =
    Webhook::fail_closed("machine-deletes.capi-guard.dev", &[LIVE, BY_NO_PROVIDER, NOT_A_WORKER]);
static ACCOUNT_MACHINE_DELETES: Webhook =
    Webhook::fail_open("account-machine-deletes.capi-guard.dev", &[LIVE, MAYBE_BY_A_PROVIDER, NOT_A_WORKER]);
static OTHER_DELETES: Webhook = Webhook::fail_closed("other-deletes.capi-guard.dev", &[LIVE]);
static PROVIDER_DELETES: Webhook = Webhook::fail_open("provider-deletes.capi-guard.dev", &[LIVE, NOT_HOOKED_ELSEWHERE]);
/// For the guard's own objects. It fails open, so that a guard which is down can be repaired or removed.
pub static INSTALLATION: Webhook =
    Webhook { in_own_namespace: true, ..Webhook::fail_open("installation.capi-guard.dev", &[OWN_OBJECT]) };

/// The webhook for a create or an update.
pub fn for_writes(kind: &Record) -> &'static Webhook {
    match kind.role {
        Role::ClusterClass => &CLASSES,
        Role::Identity => &WRITES,
        _ if kind.is_guarded => &WRITES,
        _ => &POOL_WRITES,
    }
}

/// The webhook for the updates that [`for_writes`] leaves out if the policy has gates.
pub fn for_gated_updates(kind: &Record) -> Option<&'static Webhook> {
    for_writes(kind).fails_open.then_some(&GATED)
}

/// The webhook for the updates that [`for_writes`] leaves out.
pub fn for_other_updates(kind: &Record) -> Option<&'static Webhook> {
    match kind.role {
        Role::Cluster | Role::PoolInfrastructure => Some(&SCALING),
        Role::Pool | Role::ControlPlane if !kind.is_guarded => Some(&DROPPED_REPLICAS),
        _ => None,
    }
}

/// The webhook for a delete that fails closed.
pub fn for_deletes(kind: &Record) -> &'static Webhook {
    match kind.role {
        Role::Cluster => &CLUSTER_DELETES,
        Role::Infrastructure | Role::ControlPlane => &ORDERED_DELETES,
        Role::Machine | Role::MachineInfrastructure => &MACHINE_DELETES,
        _ => &OTHER_DELETES,
    }
}

/// The webhook for the deletes by service accounts that [`for_deletes`] leaves out.
pub fn for_deletes_by_accounts(kind: &Record) -> Option<&'static Webhook> {
    matches!(kind.role, Role::Machine | Role::MachineInfrastructure).then_some(&ACCOUNT_MACHINE_DELETES)
}

/// Like [`for_deletes`], but fails open for a kind whose controllers may not be exempt, so an outage cannot stop them.
pub fn failing_open_for_other_providers(kind: &Record) -> &'static Webhook {
    if kind.has_unlisted_controllers { &PROVIDER_DELETES } else { for_deletes(kind) }
}

pub const LIVE: Condition = Condition("live", || "!has(oldObject.metadata.deletionTimestamp)".into());

pub const IS_ACCOUNT: &str = "request.userInfo.username.startsWith('system:serviceaccount:')";
pub const BY_AN_ACCOUNT: Condition = Condition("by-a-service-account", || IS_ACCOUNT.into());

const MAYBE_BY_A_PROVIDER: Condition = Condition("maybe-by-a-provider", may_be_by_a_provider);
const BY_NO_PROVIDER: Condition = Condition("by-no-provider", || format!("!({})", may_be_by_a_provider()));

/// Any service account may be another provider's. A KubeadmControlPlane's Machines have only the known providers.
fn may_be_by_a_provider() -> String {
    let (plane, names) = (kinds::KUBEADM_CONTROL_PLANE.kind, controllers::pattern_in_any_namespace());
    // A restored Machine has no owner until its control plane adopts it.
    format!(
        "{IS_ACCOUNT} && (request.userInfo.username.matches('{names}') \
         || !(has(oldObject.metadata.ownerReferences) ? oldObject.metadata.ownerReferences.exists(owner, owner.kind == '{plane}') \
         : oldObject.?spec.?bootstrap.?configRef.?kind.orValue('') == 'KubeadmConfig'))"
    )
}

const CHANGED: Condition = Condition("changed", || {
    "request.operation != 'UPDATE' || object.?spec != oldObject.?spec \
     || object.metadata.?labels != oldObject.metadata.?labels \
     || object.metadata.?annotations != oldObject.metadata.?annotations \
     || object.metadata.?finalizers != oldObject.metadata.?finalizers"
        .into()
});

const LIVE_OR_FORCED: Condition = Condition("live-or-forced", || {
    format!(
        "request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) \
         || (object.metadata.?finalizers != oldObject.metadata.?finalizers && !{IS_ACCOUNT})"
    )
});

const NEW_OR_LIVE: Condition =
    Condition("new-or-live", || "request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp)".into());

fn is_override_changed() -> String {
    let annotations = [marks::OVERRIDE, marks::OVERRIDE_REASON].map(|key| format!("metadata.?annotations[?'{key}']"));
    annotations.map(|annotation| format!("object.{annotation} != oldObject.{annotation}")).join(" || ")
}

const OVERRIDE_CHANGED: Condition = Condition("override-changed", is_override_changed);

/// The marks are an override, and a pause that ends.
const SPEC_OR_MARK_CHANGED: Condition = Condition("spec-or-mark-changed", || {
    let ends_a_pause = scaling::ends_an_annotated_pause();
    format!(
        "request.operation != 'UPDATE' || object.?spec != oldObject.?spec || {} || ({ends_a_pause})",
        is_override_changed()
    )
});

const ROLLS_NOTHING: Condition = Condition("rolls-nothing", || format!("!({})", scaling::may_roll()));
/// A control plane that is guarded has its own hook, and a family's wildcard matches it too.
const DELETES_OR_MAY_ROLL: Condition = Condition("deletes-or-may-roll", || {
    let guarded = kinds::AWS_MANAGED_CONTROL_PLANE.kind;
    format!("request.operation == 'DELETE' || (request.kind.kind != '{guarded}' && {})", scaling::may_roll())
});

const ONLY_SCALING: Condition = Condition("only-scaling", scaling::only_scales_or_pauses);
const NOT_ONLY_SCALING: Condition =
    Condition("not-only-scaling", || format!("!({})", scaling::only_scales_or_pauses()));
const MAY_NEED_A_REPAIR: Condition =
    Condition("may-need-a-repair", || format!("!({})", scaling::only_changes_a_topology_or_sizes()));
const DROPS_REPLICAS: Condition = Condition("drops-replicas", scaling::drops_replicas);
const KEEPS_REPLICAS: Condition = Condition("keeps-replicas", || format!("!({})", scaling::drops_replicas()));

const NOT_A_WORKER: Condition = Condition("not-a-worker", || {
    let (machine, label) = (kinds::MACHINE.kind, marks::CONTROL_PLANE);
    format!("request.kind.kind != '{machine}' || oldObject.metadata.?labels[?'{label}'].hasValue()")
});

const OWN_OBJECT: Condition = Condition("own-object", || {
    format!(
        "request.kind.kind != '{}' || (request.operation == 'CREATE' ? object : oldObject).metadata.?name.orValue('') == '{}'",
        kinds::CONFIG_MAP.kind,
        config_map::NAME
    )
});

/// A family's webhook matches its whole API group, which also holds kinds that are not of the family.
const NOT_HOOKED_ELSEWHERE: Condition = Condition("not-hooked-elsewhere", || {
    let with_own_record =
        kinds::ALL.iter().filter(|record| record.kind.group == CONTROL_PLANE_GROUP && !record.has_unlisted_controllers);
    let names: Vec<_> = with_own_record.map(|record| format!("'{}'", record.kind)).collect();
    format!(
        "request.kind.group == '{BOOTSTRAP_GROUP}' ? request.kind.kind.endsWith('Template') \
         : !(request.kind.kind in [{}])",
        names.join(", ")
    )
});
