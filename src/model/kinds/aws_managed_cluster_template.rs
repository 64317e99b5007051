use super::record::{Record, Role};
use super::shared::template;
use crate::model::object::Kind;
use crate::model::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_MANAGED_CLUSTER_TEMPLATE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSManagedClusterTemplate", "awsmanagedclustertemplates"),
    role: Role::Template,
    has_unlisted_controllers: true,
    reactions: &[template::REACTIONS],
    ..Record::BASE
};
