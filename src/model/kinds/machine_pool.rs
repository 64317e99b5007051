use super::record::lock::{self, Lock, LockTable, Unless, When, kind_group_and_name};
use super::record::reaction::LaunchInput::{Placement, Version};
use super::record::reaction::Reaction::{self, Ignore, Launch, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use super::shared::machine_template;
use crate::model::finding::Severity::Overridable;
use crate::model::object::autoscaler::Autoscaling;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, Reference, marks, path};

pub static MACHINE_POOL: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachinePool", "machinepools"),
    role: Role::Pool,
    references: &[path!(spec.template.spec.infrastructureRef), path!(spec.template.spec.bootstrap.configRef)],
    locks: &[LockTable::new(lock::SPEC, &[GROUP_LOCK])],
    autoscaling: Autoscaling::BySizesOrExternally,
    reactions: &[machine_template::REACTIONS, REACTIONS],
    conversion: &[machine_template::CONVERSION],
    ..Record::BASE
};

const GROUP_LOCK: Lock = Lock::new(
    path!(template.spec.infrastructureRef),
    When {
        doc: "once it names an AWSMachinePool or an AWSManagedMachinePool",
        holds: |edit| {
            let named = Reference::read(edit.block.field(path!(template.spec.infrastructureRef)));
            named.is_some_and(|group| group.record().role == Role::PoolInfrastructure)
        },
    },
    Overridable,
    "the old group's machines would keep running beside the new ones",
)
.compared_by(kind_group_and_name)
.unless(Unless::Dangling)
.fix("Set it back. To replace the group, add a MachinePool under a new name, then delete the old one.");

const REACTIONS: Reactions = &[
    (Launch(Version), spec![template.spec.version]),
    (Launch(Placement), spec![failureDomains]),
    (Ignore("a MachinePool goes by spec.failureDomains"), spec![template.spec.failureDomain]),
    (Reaction::OVERWRITTEN, spec![providerIDList]),
    (Update, &[path!(metadata.annotations[marks::REPLICAS_MANAGED_BY])]),
];
