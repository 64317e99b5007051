use super::record::{Record, Role};
use crate::internal::object::Kind;
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_MACHINE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSMachine", "awsmachines"),
    role: Role::MachineInfrastructure,
    ..Record::BASE
};
