use super::record::{IdentityRef, Record, Role};
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;
use crate::internal::object::{Kind, path};

pub static ROLE_IDENTITY: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterRoleIdentity", "awsclusterroleidentities"),
    is_cluster_scoped: true,
    role: Role::Identity,
    identity: Some(IdentityRef::Optional(path!(spec.sourceIdentityRef))),
    ..Record::BASE
};
