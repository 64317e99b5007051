use super::record::{Record, Role};
use super::shared::endpoint;
use crate::model::object::Kind;
use crate::model::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_MANAGED_CLUSTER: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSManagedCluster", "awsmanagedclusters"),
    role: Role::Infrastructure,
    endpoint: Some(endpoint::BLOCK),
    is_aws_infrastructure: true,
    reactions: &[endpoint::REACTIONS],
    ..Record::BASE
};
