use super::record::reaction::Reaction::Update;
use super::record::{Record, Role};
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static MACHINE_HEALTH_CHECK: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachineHealthCheck", "machinehealthchecks"),
    role: Role::HealthCheck,
    reactions: &[&[(Update, &[path!(spec)])]],
    ..Record::BASE
};
