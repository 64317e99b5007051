//! CAPA's `spec.network`, with the bastion, the region and the identity that it is reached by.

use std::borrow::Cow;

use crate::model::finding::Severity::{self, Firm, Overridable};
use crate::model::kinds::record::Converted::{self, Added};
use crate::model::kinds::record::lock::{ALWAYS, Lock, Unless, When};
use crate::model::kinds::record::reaction::Reaction::{self, ByObject, Ignore, Update};
use crate::model::kinds::record::reaction::{Reactions, spec};
use crate::model::kinds::record::{DefaultValue, Kept, Network};
use crate::model::object::{Json, Object, Path, Reference, marks, path};

pub const NETWORK: &Network = &Network {
    region: path!(spec.region),
    vpc: path!(spec.network.vpc),
    subnets: path!(spec.network.subnets),
    secondary_range: None,
    is_built: |network, object| {
        let has_found_a_subnet =
            || object.field(network.subnets).items().iter().any(|subnet| !subnet.get("resourceID").is_blank());
        network.vpc_id_of(object).is_some()
            && (object.is_provisioned() || network.is_owned_vpc(object) || has_found_a_subnet())
    },
    is_open_until_built: false,
    is_named_like_its_cluster: true,
};

pub const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(
        path!(spec),
        path!(identityRef),
        r#"{"kind": "AWSClusterControllerIdentity", "name": "default"}"#,
    ),
    DefaultValue::since_v1beta2(path!(spec), path!(bastion.allowedCIDRBlocks), r#"["0.0.0.0/0", "::/0"]"#),
    DefaultValue::new(path!(spec), path!(network.cni), DEFAULT_CNI),
    DefaultValue::new(NETWORK.vpc, path!(availabilityZoneSelection), r#""Ordered""#),
    DefaultValue::new(NETWORK.vpc, path!(availabilityZoneUsageLimit), "3"),
    DefaultValue::since_v1beta2(NETWORK.vpc, path!(subnetSchema), r#""PreferPrivate""#),
];

pub const TEMPLATE_DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(bastion.enabled), "false"),
    DefaultValue::new(path!(spec), path!(controlPlaneEndpoint), r#"{"host": "", "port": 0}"#),
    DefaultValue::new(path!(spec), path!(network.vpc), "{}"),
];

const DEFAULT_CNI: &str = r#"{"cniIngressRules": [
    {"description": "bgp (calico)", "protocol": "tcp", "fromPort": 179, "toPort": 179},
    {"description": "IP-in-IP (calico)", "protocol": "4", "fromPort": -1, "toPort": 65535}]}"#;

/// This applies only to an AWSCluster. A control plane has the same network fields in both versions.
pub const CONVERSION: &[Converted] = &[
    Added(path!(spec.network.additionalControlPlaneIngressRules)),
    Added(path!(spec.network.additionalNodeIngressRules)),
    Added(path!(spec.network.nodePortIngressRuleCidrBlocks)),
    Added(path!(spec.network.vpc.carrierGatewayId)),
    Added(path!(spec.network.vpc.elasticIpPool)),
    Added(path!(spec.network.vpc.emptyRoutesDefaultVPCSecurityGroup)),
    Added(path!(spec.network.vpc.ipamPool)),
    Added(path!(spec.network.vpc.ipv6.ipamPool)),
    Added(path!(spec.network.vpc.privateDnsHostnameTypeOnLaunch)),
    Added(path!(spec.network.vpc.secondaryCidrBlocks)),
    Added(path!(spec.network.vpc.subnetSchema)),
];

pub const CIDR_FIELDS: &[&Path] = &[
    path!(spec.network.vpc.cidrBlock),
    path!(spec.network.vpc.ipv6.cidrBlock),
    path!(spec.network.vpc.secondaryCidrBlocks[].ipv4CidrBlock),
    path!(spec.network.subnets[].cidrBlock),
    path!(spec.network.subnets[].ipv6CidrBlock),
    path!(spec.network.nodePortIngressRuleCidrBlocks[]),
    path!(spec.network.additionalControlPlaneIngressRules[].cidrBlocks[]),
    path!(spec.network.additionalControlPlaneIngressRules[].ipv6CidrBlocks[]),
    path!(spec.network.additionalNodeIngressRules[].cidrBlocks[]),
    path!(spec.network.additionalNodeIngressRules[].ipv6CidrBlocks[]),
    path!(spec.bastion.allowedCIDRBlocks[]),
];

pub const KEPT_VPC: Kept = Kept {
    fields: &[
        path!(spec.network.vpc.id),
        path!(spec.network.vpc.cidrBlock),
        path!(spec.network.vpc.tags),
        path!(spec.network.vpc.internetGatewayId),
        path!(spec.network.vpc.carrierGatewayId),
    ],
    when: |stored, _| has_held_vpc(stored),
};

/// An `ipv6` block turns IPv6 on, so the gateway's id is put back only if the request has the block.
pub const KEPT_IPV6_GATEWAY: Kept = Kept {
    fields: &[path!(spec.network.vpc.ipv6.egressOnlyInternetGatewayId)],
    when: |stored, requested| requested.field(path!(spec.network.vpc.ipv6)).is_map() && has_held_vpc(stored),
};

fn has_held_vpc(stored: &Object) -> bool {
    stored.record().network.is_some_and(|network| network.has_held_vpc(stored))
}

pub const REGION_LOCK: Lock =
    Lock::new(path!(region), ALWAYS, Firm, "the cluster's network and machines are in that region")
        .fix("Set it back. To use another region, create a new cluster.");

pub const fn vpc_id_lock(when: When, severity: Severity) -> Lock {
    Lock::new(path!(network.vpc.id), when, severity, "the cluster's subnets and machines are in that VPC")
        .fix("Set it back. To use another VPC, create a new cluster.")
}

/// `doc` says when the kind's VPC is held.
pub const fn vpc_range_lock(doc: &'static str) -> Lock {
    let when = When { doc, holds: |edit| !edit.was.is_null() && (edit.stored.is_built() || has_held_vpc(edit.stored)) };
    let why = "AWS cannot change a VPC's primary range, and CAPA would silently write the old one back";
    Lock::new(path!(network.vpc.cidrBlock), when, Overridable, why)
        .fix("Set it back. For more addresses, add a range to spec.network.vpc.secondaryCidrBlocks.")
}

pub const IDENTITY_LOCK: Lock = {
    let why = "CAPA cannot see the VPC from another AWS account, so deleting the cluster would leave it behind";
    Lock::new(path!(identityRef), When { doc: "once built", holds: |edit| edit.stored.is_built() }, Overridable, why)
        .compared_by(identity_kind_and_name)
        .unless(Unless::SameAccount)
        .fix("Set the old identity explicitly. If it is left out, CAPA uses the default identity, which may be in another account.")
};

pub const SECURITY_GROUPS_LOCK: Lock = Lock::new(
    path!(network.securityGroupOverrides),
    When {
        doc: "cannot be added in a VPC that CAPA created",
        holds: |edit| edit.was.is_null() && has_capas_vpc(edit.stored),
    },
    Overridable,
    "CAPA accepts overrides only in a VPC that you provide, so every reconciliation would fail",
)
.fix("Remove them. To open more ports, add ingress rules.");

/// A manifest that is taken to be running has a VPC of CAPA's if it names none.
fn has_capas_vpc(stored: &Object) -> bool {
    stored.record().network.is_some_and(|network| network.is_owned_vpc(stored))
        || (stored.is_assumed_running && NETWORK.vpc_id_of(stored).is_none())
}

fn identity_kind_and_name(identity_ref: &Json) -> Cow<'_, Json> {
    let Reference { kind, name } = Reference::identity(identity_ref);
    Cow::Owned(format!("{}/{name}", kind.name).as_str().into())
}

pub const REACTIONS: Reactions = &[
    (
        Update,
        spec![
            additionalTags,
            bastion.allowedCIDRBlocks,
            bastion.disableIngressRules,
            bastion.enabled,
            identityRef,
            network.additionalControlPlaneIngressRules,
            network.additionalNodeIngressRules,
            network.cni,
            network.nodePortIngressRuleCidrBlocks,
            network.securityGroupOverrides,
            network.subnets,
            network.vpc.emptyRoutesDefaultVPCSecurityGroup,
            network.vpc.secondaryCidrBlocks,
        ],
    ),
    (
        ByObject(|holder| match holder.field(path!(spec.bastion.enabled)).each().all(Json::is_true) {
            true => Ignore("CAPA does not replace a running bastion"),
            false => Update,
        }),
        spec![bastion.ami, bastion.instanceType],
    ),
    (Reaction::FOR_LATER_MACHINES, spec![imageLookupBaseOS, imageLookupFormat, imageLookupOrg, sshKeyName]),
    (Reaction::FIXED, spec![network.vpc.cidrBlock, network.vpc.id, network.vpc.ipv6, partition, region]),
    (
        Reaction::REFILLED,
        spec![
            network.subnets[].availabilityZone,
            network.subnets[].cidrBlock,
            network.subnets[].ipv6CidrBlock,
            network.subnets[].isIpv6,
            network.subnets[].isPublic,
            network.subnets[].natGatewayId,
            network.subnets[].parentZoneName,
            network.subnets[].resourceID,
            network.subnets[].routeTableId,
            network.subnets[].tags,
            network.subnets[].zoneType,
            network.vpc.carrierGatewayId,
            network.vpc.internetGatewayId,
            network.vpc.ipv6.egressOnlyInternetGatewayId,
            network.vpc.tags,
        ],
    ),
    (
        Ignore("CAPA reads it only when it creates that part of the network"),
        spec![
            network.vpc.availabilityZoneSelection,
            network.vpc.availabilityZoneUsageLimit,
            network.vpc.elasticIpPool,
            network.vpc.ipamPool,
            network.vpc.privateDnsHostnameTypeOnLaunch,
            network.vpc.subnetSchema,
        ],
    ),
    (Update, &[path!(metadata.annotations[marks::RESOURCE_GC]), path!(metadata.annotations[marks::RESOURCE_GC_TASKS])]),
];
