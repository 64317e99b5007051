use super::record::{Record, Role};
use super::shared::template;
use crate::model::object::Kind;
use crate::model::object::kind::INFRASTRUCTURE_GROUP;

pub static AWS_CLUSTER_TEMPLATE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterTemplate", "awsclustertemplates"),
    role: Role::Template,
    has_unlisted_controllers: true,
    reactions: &[template::REACTIONS],
    ..Record::BASE
};
