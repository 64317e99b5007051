use super::record::reaction::Reaction::{self, Ignore, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{DefaultValue, Record, Role};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, path};

pub static AWS_MACHINE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSMachine", "awsmachines"),
    role: Role::MachineInfrastructure,
    template_defaults: &[&[
        DefaultValue::new(path!(spec), path!(ami), "{}"),
        DefaultValue::new(path!(spec), path!(cloudInit), "{}"),
    ]],
    reactions: &[REACTIONS],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Ignore("CAPA reads it only when it starts the instance"), &[path!(spec)]),
    (Reaction::OVERWRITTEN, spec![cloudInit.secretCount, cloudInit.secretPrefix, instanceID, providerID]),
    (Update, spec![additionalSecurityGroups, additionalTags, instanceMetadataOptions]),
];
