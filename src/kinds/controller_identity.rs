use super::record::{Record, Role};
use crate::internal::object::Kind;
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;

pub static CONTROLLER_IDENTITY: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterControllerIdentity", "awsclustercontrolleridentities"),
    is_cluster_scoped: true,
    role: Role::Identity,
    is_recreated: true,
    ..Record::BASE
};
