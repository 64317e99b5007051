use super::record::{Record, Role};
use super::shared::endpoint;
use crate::model::object::Kind;
use crate::model::object::kind::INFRASTRUCTURE_GROUP;

pub static ROSA_CLUSTER: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "ROSACluster", "rosaclusters"),
    role: Role::Infrastructure,
    endpoint: Some(endpoint::BLOCK),
    has_unlisted_controllers: true,
    reactions: &[endpoint::REACTIONS],
    ..Record::BASE
};
