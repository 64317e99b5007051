use super::record::reaction::Reaction::{self, Defer, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use super::shared::machine_template;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static MACHINE_SET: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachineSet", "machinesets"),
    role: Role::MachineSet,
    references: &[path!(spec.template.spec.infrastructureRef), path!(spec.template.spec.bootstrap.configRef)],
    uses_templates: true,
    reactions: &[machine_template::REACTIONS, REACTIONS],
    on_rotation: NEVER_REPLACES,
    ..Record::BASE
};

const NEVER_REPLACES: Reaction = Defer("a MachineSet never replaces its machines");

const REACTIONS: Reactions = &[
    (NEVER_REPLACES, spec![template.spec.failureDomain, template.spec.version]),
    (Update, spec![deletePolicy, deletion]),
    (Reaction::REFILLED, spec![selector]),
    (Reaction::FOR_LATER_MACHINES, spec![machineNaming, machineNamingStrategy]),
];
