use super::record::reaction::Reaction::Update;
use super::record::{Record, Role};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, path};

pub static CONTROLLER_IDENTITY: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterControllerIdentity", "awsclustercontrolleridentities"),
    is_cluster_scoped: true,
    role: Role::Identity,
    is_recreated: true,
    reactions: &[&[(Update, &[path!(spec)])]],
    ..Record::BASE
};
