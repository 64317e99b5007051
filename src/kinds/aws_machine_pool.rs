use super::record::{Record, Role};
use crate::internal::object::Kind;
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_MACHINE_POOL: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSMachinePool", "awsmachinepools"),
    role: Role::PoolInfrastructure,
    ..Record::BASE
};
