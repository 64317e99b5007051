use super::record::reaction::Reaction::Update;
use super::record::{Record, Role};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, path};

pub static STATIC_IDENTITY: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterStaticIdentity", "awsclusterstaticidentities"),
    is_cluster_scoped: true,
    role: Role::Identity,
    allowed_namespaces: Some(path!(spec.allowedNamespaces)),
    reactions: &[&[(Update, &[path!(spec)])]],
    ..Record::BASE
};
