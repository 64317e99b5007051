//! An AWSCluster's two load balancers.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::model::finding::Severity::{Firm, Overridable, Warning};
use crate::model::finding::{Finding, Report};
use crate::model::kinds::record::lock::{ALWAYS, Block, Lock, LockTable, LockedEdit, PROVISIONED, When, or_default};
use crate::model::kinds::record::reaction::{Reaction, Reactions, spec};
use crate::model::object::{Json, NULL, Object, Path, path};
use crate::util::text::{FEW, quoted};

pub const PRIMARY: &Path = path!(spec.controlPlaneLoadBalancer);
pub const SECONDARY: &Path = path!(spec.secondaryControlPlaneLoadBalancer);

pub const LOCKS: LockTable = LockTable {
    // The secondary load balancer can always be added. A lock on the spec refuses its removal.
    blocks: &[Block { path: PRIMARY, is_optional: false }, Block::optional(SECONDARY)],
    title: "both load balancers'",
    locks: &[
        Lock::new(path!(scheme), ALWAYS, Firm, "AWS cannot change a load balancer's scheme").compared_by(scheme),
        Lock::new(path!(name), ALWAYS, Firm, FOUND_BY_NAME),
        Lock::new(path!(targetGroupIPType), ALWAYS, Firm, "AWS cannot change a target group's address type"),
        Lock::new(path!(healthCheckProtocol), UNLESS_CLASSIC, Firm, CHECK_IS_SET_ONCE),
        Lock::new(path!(loadBalancerType), DISABLED, Firm, DECIDES_PROVIDER).compared_by(balancer_type),
        Lock::new(path!(loadBalancerType), PROVISIONED, Overridable, NO_MIGRATION)
            .compared_by(balancer_type)
            .fix("Set the old type explicitly. If it is left out, it defaults to \"classic\". To use another type, create a new cluster."),
        set_once(path!(healthCheck)),
        set_once(path!(preserveClientIP)),
        Lock::new(
            path!(additionalListeners),
            LOSES_A_LISTENER,
            Warning,
            "CAPA never applies this change, so the listener stays open in AWS",
        )
        .described_by(|edit, _| format!("loses the listener on port {}", ports(edit, is_removed).join(" and ")))
        .fix("Delete the listener and its target group in AWS yourself."),
        Lock { when: EDITS_A_LISTENER, ..set_once(path!(additionalListeners)) }.described_by(|edit, _| {
            format!("changes the healthCheck of port {}", ports(edit, has_another_check).join(" and "))
        }),
    ],
};

const FOUND_BY_NAME: &str = "CAPA finds the load balancer by its name, which it generates if none is given";
const CHECK_IS_SET_ONCE: &str = "CAPA sets a target group's health check only when it creates the group";
const DECIDES_PROVIDER: &str = "it decides whether CAPA or another controller provides the cluster's endpoint";
const NO_MIGRATION: &str = "CAPA would no longer find the load balancer, and cannot migrate it";

const UNLESS_CLASSIC: When = When {
    doc: "unless the load balancer is classic",
    holds: |edit| balancer_type(edit.block.get("loadBalancerType")).text() != "classic",
};
const DISABLED: When = When {
    doc: "when it changes to or from `disabled`",
    holds: |edit| [edit.was.text(), edit.now.text()].contains(&"disabled"),
};

const RUNNING: When = When { doc: "once provisioned, for an NLB or an ALB", holds: has_target_groups };
const LOSES_A_LISTENER: When = When {
    doc: "when a listener is removed from a provisioned NLB or ALB",
    holds: |edit| has_target_groups(edit) && !ports(edit, is_removed).is_empty(),
};
const EDITS_A_LISTENER: When = When {
    doc: "when a listener's `healthCheck` changes on a provisioned NLB or ALB",
    holds: |edit| has_target_groups(edit) && !ports(edit, has_another_check).is_empty(),
};

const fn set_once(field: &'static Path) -> Lock {
    Lock::new(field, RUNNING, Warning, "CAPA never applies this change to an existing target group")
        .fix("Change the target group in AWS yourself.")
}

fn has_target_groups(edit: &LockedEdit<'_>) -> bool {
    edit.stored.is_provisioned() && ["nlb", "alb"].contains(&edit.block.get("loadBalancerType").text())
}

/// The first few ports whose stored and requested listeners meet the test.
fn ports(edit: &LockedEdit<'_>, test: fn(&Json, Option<&Json>) -> bool) -> Vec<String> {
    let requested: HashMap<_, _> = edit.now.items().iter().map(|listener| (listener.get("port"), listener)).collect();
    let found = edit.was.items().iter().filter(|stored| test(stored, requested.get(stored.get("port")).copied()));
    found.take(FEW).map(|listener| listener.get("port").to_string()).collect()
}

fn is_removed(_: &Json, requested: Option<&Json>) -> bool {
    requested.is_none()
}

fn has_another_check(stored: &Json, requested: Option<&Json>) -> bool {
    requested.is_some_and(|requested| requested.get("healthCheck") != stored.get("healthCheck"))
}

/// Old releases stored the default with a capital.
fn scheme(value: &Json) -> Cow<'_, Json> {
    or_default(if value.text() == "Internet-facing" { &NULL } else { value }, "internet-facing".into())
}

fn balancer_type(value: &Json) -> Cow<'_, Json> {
    or_default(value, "classic".into())
}

pub fn check_names_differ(object: &Object, report: Report<'_>) {
    let [primary, secondary] = [PRIMARY, SECONDARY].map(|block| object.field(block).get("name").text());
    if !primary.is_empty() && primary == secondary {
        report(
            Finding::at(SECONDARY.key("name"), format!("{} is also the primary load balancer's name", quoted(primary)))
                .reason(", and ", "AWS needs two different names")
                .fix("Choose another name.")
                .with_fingerprint("load balancer name", primary),
        );
    }
}

macro_rules! reactions {
    ($block:ident) => {
        &[
            (
                Reaction::Update,
                spec![
                    $block.additionalListeners,
                    $block.additionalSecurityGroups,
                    $block.crossZoneLoadBalancing,
                    $block.healthCheck,
                    $block.healthCheckProtocol,
                    $block.ingressRules,
                    $block.subnets,
                ],
            ),
            (Reaction::FOR_LATER_MACHINES, spec![$block.disableHostsRewrite]),
            (Reaction::FIXED, spec![$block.loadBalancerType, $block.name, $block.scheme, $block.targetGroupIPType]),
            (Reaction::UpdateBut("CAPA does not change a target group that exists"), spec![$block.preserveClientIP]),
        ]
    };
}

pub const REACTIONS: Reactions = reactions!(controlPlaneLoadBalancer);
pub const SECONDARY_REACTIONS: Reactions = reactions!(secondaryControlPlaneLoadBalancer);
