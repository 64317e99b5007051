use std::borrow::Cow;

use super::record::Converted::{self, Added, Moved};
use super::record::lock::{self, ALWAYS, Block, Lock, LockTable, ONCE_SET, When, or_default, presence};
use super::record::reaction::Reaction::{self, ByObject, ByValue, Ignore, Replace, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{DefaultValue, EksName, Finalizer, Group, Guarded, Kept, Record, Role};
use super::shared::{iam_role, instance_metadata, launch_template, machine_spec, node_group_values, pool_loops};
use crate::model::finding::Severity::{self, Firm, Overridable, Warning};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, Path, path};

pub static AWS_MANAGED_MACHINE_POOL: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSManagedMachinePool", "awsmanagedmachinepools"),
    role: Role::PoolInfrastructure,
    eks_name: Some(EksName { field: path!(spec.eksNodegroupName), longest: 63, hashed_from: 64, is_regional: false }),
    finalizer: Some(Finalizer {
        name: "awsmanagedmachinepools.infrastructure.cluster.x-k8s.io",
        guards: Guarded::Always("the node group and its machines"),
    }),
    locks: &[
        LockTable::new(lock::SPEC, LOCKS),
        LockTable::new(&[Block::optional(path!(spec.remoteAccess))], REMOTE_ACCESS_LOCKS),
        LockTable::new(&[Block::optional(path!(spec.awsLaunchTemplate))], &[fixed(path!(name))]),
    ],
    group: Some(Group::NodeGroup),
    reactions: &[launch_template::REACTIONS, REACTIONS],
    is_guarded: true,
    conversion: &[launch_template::CONVERSION, CONVERSION],
    defaults: &[DEFAULTS, instance_metadata::OF_LAUNCH_TEMPLATE],
    kept: &[Kept { fields: &[path!(spec.roleName)], when: |_, _| true }],
    value_checks: &[
        node_group_values::check_scaling,
        node_group_values::check_launch_template,
        machine_spec::check,
        pool_loops::check,
    ],
    machine_spec: Some(path!(spec.awsLaunchTemplate)),
    edit_checks: &[pool_loops::check_edit],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (ByValue(|release| if release.new.is_blank() { KEPT_BY_EKS } else { Replace }), spec![amiVersion]),
    (
        ByObject(|group| if group.new.field(path!(spec.scaling)).is_null() { KEPT_BY_EKS } else { Update }),
        spec![scaling],
    ),
    (Update, spec![labels, nodeRepairConfig, roleAdditionalPolicies, taints, updateConfig]),
    (Reaction::FIXED, spec![eksNodegroupName, roleName]),
    (
        Ignore("CAPA reads it only when it creates the node group"),
        spec![
            amiType,
            availabilityZones,
            availabilityZoneSubnetType,
            capacityType,
            diskSize,
            instanceType,
            remoteAccess,
            rolePath,
            rolePermissionsBoundary,
            subnetIDs,
        ],
    ),
    (Ignore("CAPA does not read it for a node group"), spec![lifecycleHooks]),
];

const KEPT_BY_EKS: Reaction = Ignore("EKS keeps what it has");

const CONVERSION: &[Converted] = &[
    Moved(path!(spec.updateConfig.maxUnavailablePrecentage), path!(spec.updateConfig.maxUnavailablePercentage)),
    Added(path!(spec.nodeRepairConfig)),
    Added(path!(spec.rolePath)),
    Added(path!(spec.rolePermissionsBoundary)),
];

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(amiType), r#""AL2_x86_64""#),
    DefaultValue::new(path!(spec), path!(capacityType), r#""onDemand""#),
    DefaultValue::new(path!(spec), path!(updateConfig), r#"{"maxUnavailable": 1}"#),
];

/// Appends the advice that every lock of a node group ends with.
macro_rules! or_replace {
    ($first:literal) => {
        concat!(
            $first,
            " To use another value, add a node group under a new name, and then delete the old MachinePool."
        )
    };
}

const LOCKS: &[Lock] = &[
    Lock {
        when: ONCE_SET,
        why: "CAPA finds the node group by that name, so it would create a second one",
        ..fixed(path!(eksNodegroupName))
    },
    Lock { when: ONCE_SET, ..fixed(path!(roleName)) },
    fixed(path!(amiType))
        .compared_by(|value| or_default(value, "AL2_x86_64".into()))
        .fix(or_replace!("Set the old type explicitly. If it is left out, it defaults to \"AL2_x86_64\".")),
    fixed(path!(capacityType))
        .compared_by(|value| or_default(value, "onDemand".into()))
        .fix(or_replace!("Set the old type explicitly. If it is left out, it defaults to \"onDemand\".")),
    fixed(path!(diskSize)),
    fixed(path!(subnetIDs)).fix(or_replace!("Set it back, in the same order.")),
    fixed(path!(availabilityZones)).fix(or_replace!("Set it back, in the same order.")),
    fixed(path!(availabilityZoneSubnetType)),
    fixed(path!(remoteAccess)).compared_by(presence),
    fixed(path!(awsLaunchTemplate)).compared_by(presence),
    instance_type_lock(
        WITH_NODES,
        Overridable,
        "CAPA sends it only when it creates the node group, so the change would have no effect",
    ),
    iam_role::warning(path!(rolePath), When { doc: "once it has CAPA's finalizer", ..CLAIMED }),
    iam_role::warning(path!(rolePermissionsBoundary), When { doc: "once it has CAPA's finalizer", ..CLAIMED }),
    // This only warns: a type that EKS refused can be corrected, and that case looks just like an empty group.
    instance_type_lock(CLAIMED, Warning, "the change has no effect if EKS has already created the node group")
        .fix("In that case, add a node group under a new name, then delete the old MachinePool."),
];

const REMOTE_ACCESS_LOCKS: &[Lock] = &[
    // An empty name means no key, and an absent one the control plane's.
    fixed(path!(sshKeyName)).compared_by(|name| Cow::Borrowed(name)),
    fixed(path!(sourceSecurityGroups)),
    fixed(path!(public)),
];

const WITH_NODES: When = When {
    doc: "while `providerIDList` has entries",
    holds: |edit| edit.stored.is_assumed_running || !edit.block.get("providerIDList").items().is_empty(),
};
const CLAIMED: When = When {
    doc: "once it has CAPA's finalizer, while `providerIDList` is empty",
    holds: |edit| edit.stored.has_own_finalizer(),
};

const fn fixed(field: &'static Path) -> Lock {
    Lock::new(field, ALWAYS, Firm, "EKS reads it only when it creates the node group").fix(or_replace!("Set it back."))
}

const fn instance_type_lock(when: When, severity: Severity, why: &'static str) -> Lock {
    Lock { when, severity, why, ..fixed(path!(instanceType)) }
        .compared_by(|value| or_default(value, "t3.medium".into()))
}
