//! The add-ons that an EKS cluster's network needs.

use crate::model::finding::Severity::Overridable;
use crate::model::kinds::record::lock::{self, Lock, LockTable, LockedEdit, Unless, When};
use crate::model::object::{Json, Object, Path, path};

pub const LOCKS: LockTable = LockTable::new(
    lock::SPEC,
    &[Lock::new(
        path!(addons),
        LOSES_ONE,
        Overridable,
        "EKS would delete the add-on's workload, which the cluster's network needs",
    )
    .unless(Unless::Requested(|edit, requested| lost(edit, requested).is_empty()))
    .described_by(|edit, requested| format!("no longer lists {}", lost(edit, requested).join(" and ")))
    .fix("Put the entry back. To replace kube-proxy or vpc-cni, also set kubeProxy.disable or vpcCni.disable.")],
);

const LOSES_ONE: When = When {
    doc: "once provisioned, cannot lose `coredns`, `kube-proxy` (unless `kubeProxy.disable`) or `vpc-cni` (unless `vpcCni.disable`)",
    holds: |edit| edit.stored.is_provisioned(),
};

/// Each add-on, with the fields that say in either API version that it is being replaced.
const NEEDED: [(&str, &[&Path]); 3] = [
    ("coredns", &[]),
    ("kube-proxy", &[path!(spec.kubeProxy.disable)]),
    ("vpc-cni", &[path!(spec.vpcCni.disable), path!(spec.disableVPCCNI)]),
];

fn lost(edit: &LockedEdit<'_>, requested: &Object) -> Vec<&'static str> {
    let has = |list: &Json, name: &str| list.items().iter().any(|addon| addon.get("name").text() == name);
    let is_lost = |(name, switches): &(&str, &[&Path])| {
        has(edit.was, name) && !has(edit.now, name) && !switches.iter().any(|switch| requested.field(switch).is_true())
    };
    NEEDED.into_iter().filter(is_lost).map(|(name, _)| name).collect()
}
