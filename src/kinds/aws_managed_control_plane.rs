use super::record::{IdentityRef, Record, Role};
use super::shared::endpoint;
use super::shared::network::NETWORK;
use crate::internal::object::kind::CONTROL_PLANE_GROUP;
use crate::internal::object::{Kind, path};

pub static AWS_MANAGED_CONTROL_PLANE: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "AWSManagedControlPlane", "awsmanagedcontrolplanes"),
    role: Role::ControlPlane,
    identity: Some(IdentityRef::Defaulted(path!(spec.identityRef))),
    network: Some(NETWORK),
    endpoint: Some(endpoint::BLOCK),
    is_aws_infrastructure: true,
    ..Record::BASE
};
