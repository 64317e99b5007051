//! CAPA's `spec.network`, with the region and the identity that it is reached by.

use std::borrow::Cow;

use crate::internal::kinds::record::{Kept, Network};
use crate::internal::object::{Json, Reference, path};

pub const NETWORK: &Network =
    &Network { region: path!(spec.region), vpc: path!(spec.network.vpc), subnets: path!(spec.network.subnets) };

pub const KEPT_VPC: Kept = Kept {
    fields: &[
        path!(spec.network.vpc.id),
        path!(spec.network.vpc.cidrBlock),
        path!(spec.network.vpc.tags),
        path!(spec.network.vpc.internetGatewayId),
        path!(spec.network.vpc.carrierGatewayId),
    ],
    when: |stored, _| NETWORK.vpc_id_of(stored).is_some(),
};

/// An `ipv6` block turns IPv6 on, so it is never made for the sake of its gateway.
pub const KEPT_IPV6_GATEWAY: Kept = Kept {
    fields: &[path!(spec.network.vpc.ipv6.egressOnlyInternetGatewayId)],
    when: |stored, requested| {
        NETWORK.vpc_id_of(stored).is_some() && requested.field(path!(spec.network.vpc.ipv6)).is_map()
    },
};

pub const DEFAULT_IDENTITY: &str = r#"{"kind": "AWSClusterControllerIdentity", "name": "default"}"#;
pub const DEFAULT_CNI: &str = r#"{"cniIngressRules": [
    {"description": "bgp (calico)", "protocol": "tcp", "fromPort": 179, "toPort": 179},
    {"description": "IP-in-IP (calico)", "protocol": "4", "fromPort": -1, "toPort": 65535}]}"#;

pub fn identity_kind_and_name(identity_ref: &Json) -> Cow<'_, Json> {
    let Reference { kind, name } = Reference::identity(identity_ref);
    Cow::Owned(format!("{}/{name}", kind.name).as_str().into())
}
