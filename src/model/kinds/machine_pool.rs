use super::record::lock::{self, Lock, LockTable, Unless, When, kind_group_and_name};
use super::record::{Record, Role};
use crate::model::finding::Severity::Overridable;
use crate::model::object::autoscaler::Autoscaling;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, Reference, path};

pub static MACHINE_POOL: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachinePool", "machinepools"),
    role: Role::Pool,
    references: &[path!(spec.template.spec.infrastructureRef), path!(spec.template.spec.bootstrap.configRef)],
    locks: &[LockTable::new(lock::SPEC, &[GROUP_LOCK])],
    autoscaling: Autoscaling::BySizesOrExternally,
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
