use super::record::Converted::{self, Added};
use super::record::lock::{self, Lock, LockTable, ONCE_SET, PROVISIONED, REMOVAL, SET_AND_PROVISIONED, When, presence};
use super::record::reaction::Reaction::Update;
use super::record::reaction::{Reactions, spec};
use super::record::{DefaultValue, Finalizer, Guarded, IdentityRef, Kept, Record, Role};
use super::shared::network::{self, NETWORK};
use super::shared::{endpoint, garbage_collection, load_balancer, machine_spec, nat_zones};
use crate::model::finding::Severity::{Firm, FirmWithOverride, Overridable, Warning};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, Path, marks, path};

pub static AWS_CLUSTER: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSCluster", "awsclusters"),
    role: Role::Infrastructure,
    identity: Some(IdentityRef::Defaulted(path!(spec.identityRef))),
    network: Some(NETWORK),
    endpoint: Some(endpoint::BLOCK),
    finalizer: Some(Finalizer {
        name: "awscluster.infrastructure.cluster.x-k8s.io",
        guards: Guarded::Vpc("load balancers, NAT gateways and machines"),
    }),
    is_aws_infrastructure: true,
    can_be_externally_managed: true,
    is_guarded: true,
    has_keys_checked: true,
    defaults: &[network::DEFAULTS, DEFAULTS],
    template_defaults: &[
        network::TEMPLATE_DEFAULTS,
        &[DefaultValue::new(path!(spec), path!(controlPlaneLoadBalancer.crossZoneLoadBalancing), "false")],
    ],
    conversion: &[network::CONVERSION, CONVERSION],
    locks: &[
        LockTable::new(lock::SPEC, SPEC_LOCKS),
        load_balancer::LOCKS,
        LockTable::new(lock::METADATA, METADATA_LOCKS),
    ],
    kept: &[
        network::KEPT_VPC,
        KEPT_IPV6,
        network::KEPT_IPV6_GATEWAY,
        Kept { fields: endpoint::FIELDS, when: |_, _| true },
    ],
    cidr_fields: &[network::CIDR_FIELDS, CIDR_FIELDS],
    value_checks: &[
        garbage_collection::check_annotations,
        load_balancer::check_names_differ,
        machine_spec::check_inherited_tags,
    ],
    new_layout_checks: &[nat_zones::check],
    reactions: &[
        network::REACTIONS,
        endpoint::REACTIONS,
        load_balancer::REACTIONS,
        load_balancer::SECONDARY_REACTIONS,
        REACTIONS,
    ],
    ..Record::BASE
};

const REACTIONS: Reactions = &[(Update, spec![s3Bucket]), (Update, &[path!(metadata.annotations[marks::MANAGED_BY])])];

/// Without the block, CAPA treats the cluster as one that has no IPv6.
const KEPT_IPV6: Kept = Kept {
    fields: &[path!(spec.network.vpc.ipv6.cidrBlock), path!(spec.network.vpc.ipv6.poolId)],
    when: |stored, _| !stored.field(path!(spec.network.vpc.ipv6.cidrBlock)).is_blank() && NETWORK.has_held_vpc(stored),
};

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(controlPlaneLoadBalancer.scheme), r#""internet-facing""#),
    DefaultValue::since_v1beta2(path!(spec), path!(controlPlaneLoadBalancer.loadBalancerType), r#""classic""#),
    DefaultValue::since_v1beta2(load_balancer::SECONDARY, path!(scheme), r#""internet-facing""#),
    DefaultValue::since_v1beta2(load_balancer::SECONDARY, path!(loadBalancerType), r#""classic""#),
    DefaultValue::since_v1beta2(
        path!(spec.controlPlaneLoadBalancer.additionalListeners[]),
        path!(protocol),
        r#""TCP""#,
    ),
    DefaultValue::since_v1beta2(
        path!(spec.secondaryControlPlaneLoadBalancer.additionalListeners[]),
        path!(protocol),
        r#""TCP""#,
    ),
];

const CONVERSION: &[Converted] = &[
    Added(path!(spec.controlPlaneLoadBalancer.additionalListeners)),
    Added(path!(spec.controlPlaneLoadBalancer.disableHostsRewrite)),
    Added(path!(spec.controlPlaneLoadBalancer.healthCheck)),
    Added(path!(spec.controlPlaneLoadBalancer.ingressRules)),
    Added(path!(spec.controlPlaneLoadBalancer.loadBalancerType)),
    Added(path!(spec.controlPlaneLoadBalancer.preserveClientIP)),
    Added(path!(spec.controlPlaneLoadBalancer.targetGroupIPType)),
    Added(path!(spec.partition)),
    Added(path!(spec.s3Bucket.bestEffortDeleteObjects)),
    Added(path!(spec.s3Bucket.presignedURLDuration)),
    Added(path!(spec.secondaryControlPlaneLoadBalancer)),
];

const SPEC_LOCKS: &[Lock] = &[
    network::REGION_LOCK,
    network::vpc_id_lock(ONCE_SET, Firm),
    // To recover from a lost load balancer, CAPA's book has these edited while its webhooks are off.
    endpoint::lock(path!(controlPlaneEndpoint.host), ONCE_SET, FirmWithOverride),
    endpoint::lock(path!(controlPlaneEndpoint.port), ONCE_SET, FirmWithOverride),
    Lock::new(
        path!(secondaryControlPlaneLoadBalancer),
        REMOVAL,
        Firm,
        "CAPA would leave the load balancer running in AWS",
    )
    .compared_by(presence)
    .fix("Put the block back."),
    network::vpc_range_lock("once it and `vpc.id` are set"),
    network::IDENTITY_LOCK,
    network::SECURITY_GROUPS_LOCK,
    Lock::new(
        path!(network.vpc.ipv6),
        When {
            doc: "when it is added once provisioned",
            holds: |edit| edit.was.is_null() && edit.stored.is_provisioned(),
        },
        Warning,
        "CAPA never adds IPv6 to an existing VPC, and it removes this block unless the VPC already has IPv6",
    )
    .compared_by(presence)
    .described_by(|_, _| "is added to a running cluster".to_owned())
    .fix("To use IPv6, create a new cluster."),
    Lock::new(
        path!(s3Bucket.name),
        SET_AND_PROVISIONED,
        Overridable,
        "CAPA deletes only the bucket that is named here, so the old one would stay in AWS",
    )
    .fix("Set it back."),
];

const MANAGED_BY: &Path = path!(annotations[marks::MANAGED_BY]);

const METADATA_LOCKS: &[Lock] = &[
    Lock::new(MANAGED_BY, REMOVAL, Firm, "CAPA would take over infrastructure that another controller created")
        .compared_by(presence)
        .fix("Put the annotation back."),
    Lock::new(
        MANAGED_BY,
        When { doc: "cannot be added once provisioned", ..PROVISIONED },
        Overridable,
        "CAPA would abandon the resources that it created in AWS, and the annotation can never be removed",
    )
    .compared_by(presence)
    .fix("Remove the annotation. To stop CAPA for a while, pause the Cluster."),
];

const CIDR_FIELDS: &[&Path] = &[
    path!(spec.controlPlaneLoadBalancer.ingressRules[].cidrBlocks[]),
    path!(spec.controlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]),
    path!(spec.secondaryControlPlaneLoadBalancer.ingressRules[].cidrBlocks[]),
    path!(spec.secondaryControlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]),
];
