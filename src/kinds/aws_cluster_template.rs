use super::record::{Record, Role};
use crate::internal::object::Kind;
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_CLUSTER_TEMPLATE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterTemplate", "awsclustertemplates"),
    role: Role::Template,
    fails_open: true,
    ..Record::BASE
};
