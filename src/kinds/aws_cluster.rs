use super::record::lock::{self, ALWAYS, Lock, LockTable, ONCE_SET, PROVISIONED, REMOVAL, When, presence};
use super::record::{DefaultValue, Finalizer, Guarded, IdentityRef, Kept, Record, Role};
use super::shared::network::{self, NETWORK};
use super::shared::{endpoint, garbage_collection, load_balancer};
use crate::internal::finding::Weight::{Firm, Liftable};
use crate::internal::object::kind::INFRASTRUCTURE_GROUP;
use crate::internal::object::{Kind, Path, marks, path};

pub static AWS_CLUSTER: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSCluster", "awsclusters"),
    role: Role::Infrastructure,
    identity: Some(IdentityRef::Defaulted(path!(spec.identityRef))),
    network: Some(NETWORK),
    endpoint: Some(endpoint::BLOCK),
    finalizer: Some(Finalizer { name: "awscluster.infrastructure.cluster.x-k8s.io", guards: Guarded::Vpc }),
    is_aws_infrastructure: true,
    can_be_externally_managed: true,
    is_guarded: true,
    defaults: DEFAULTS,
    locks: &[
        LockTable::new(lock::SPEC, SPEC_LOCKS),
        load_balancer::LOCKS,
        LockTable::new(lock::METADATA, METADATA_LOCKS),
    ],
    kept: &[network::KEPT_VPC, network::KEPT_IPV6_GATEWAY, Kept { fields: endpoint::FIELDS, when: |_, _| true }],
    cidr_fields: CIDR_FIELDS,
    value_checks: &[garbage_collection::check_annotations, load_balancer::check_names_differ],
    ..Record::BASE
};

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(identityRef), network::DEFAULT_IDENTITY),
    DefaultValue::new(path!(spec), path!(controlPlaneLoadBalancer.scheme), r#""internet-facing""#),
    DefaultValue::since_v1beta2(path!(spec), path!(controlPlaneLoadBalancer.loadBalancerType), r#""classic""#),
    DefaultValue::since_v1beta2(load_balancer::SECONDARY, path!(scheme), r#""internet-facing""#),
    DefaultValue::since_v1beta2(load_balancer::SECONDARY, path!(loadBalancerType), r#""classic""#),
    DefaultValue::since_v1beta2(path!(spec), path!(bastion.allowedCIDRBlocks), r#"["0.0.0.0/0", "::/0"]"#),
    DefaultValue::new(path!(spec), path!(network.cni), network::DEFAULT_CNI),
    DefaultValue::new(NETWORK.vpc, path!(availabilityZoneSelection), r#""Ordered""#),
    DefaultValue::new(NETWORK.vpc, path!(availabilityZoneUsageLimit), "3"),
    DefaultValue::since_v1beta2(NETWORK.vpc, path!(subnetSchema), r#""PreferPrivate""#),
];

const SPEC_LOCKS: &[Lock] = &[
    Lock::new(path!(region), ALWAYS, Firm, "the cluster's network and machines live in that region")
        .way_out("Set it back; another region needs a new cluster."),
    Lock::new(path!(network.vpc.id), ONCE_SET, Firm, "the cluster's subnets and machines live in that VPC")
        .way_out("Set it back; another VPC needs a new cluster."),
    // To recover from a lost load balancer, CAPA's book has these edited while its webhooks are off.
    Lock { has_unoffered_override: true, ..endpoint::lock(path!(controlPlaneEndpoint.host), ONCE_SET, Firm) },
    Lock { has_unoffered_override: true, ..endpoint::lock(path!(controlPlaneEndpoint.port), ONCE_SET, Firm) },
    Lock::new(
        path!(secondaryControlPlaneLoadBalancer),
        REMOVAL,
        Firm,
        "CAPA would leave the load balancer running in AWS",
    )
    .compared_by(presence)
    .way_out("Put the block back."),
    Lock::new(
        path!(network.vpc.cidrBlock),
        When {
            doc: "once set, and `vpc.id` is",
            holds: |edit| !edit.was.is_null() && NETWORK.vpc_id_of(edit.stored).is_some(),
        },
        Liftable,
        "AWS cannot change a VPC's first range, and CAPA would silently write the old one back",
    )
    .way_out("Set it back; for more addresses, add a range to spec.network.vpc.secondaryCidrBlocks."),
    Lock::new(
        path!(identityRef),
        When { doc: "once `vpc.id` is set", holds: |edit| NETWORK.vpc_id_of(edit.stored).is_some() },
        Liftable,
        "from another AWS account CAPA cannot see the VPC, and a deletion would leak it",
    )
    .compared_by(network::identity_kind_and_name)
    .way_out("State the old identity; left out, it arrives as the default identity, perhaps of another account."),
    Lock::new(
        path!(s3Bucket.name),
        When { doc: "once set and provisioned", holds: |edit| !edit.was.is_null() && edit.stored.is_provisioned() },
        Liftable,
        "CAPA deletes only the bucket that is named here, so the old one would stay in AWS",
    )
    .way_out("Set it back."),
];

const MANAGED_BY: &Path = path!(annotations[marks::MANAGED_BY]);

const METADATA_LOCKS: &[Lock] = &[
    Lock::new(MANAGED_BY, REMOVAL, Firm, "CAPA would take over infrastructure that another controller made")
        .compared_by(presence)
        .way_out("Put the annotation back."),
    Lock::new(
        MANAGED_BY,
        When { doc: "cannot be added once provisioned", ..PROVISIONED },
        Liftable,
        "CAPA would abandon what it made in AWS, and the annotation can never be removed",
    )
    .compared_by(presence)
    .way_out("Take the annotation out; to stop CAPA for a while, pause the Cluster."),
];

const CIDR_FIELDS: &[&Path] = &[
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
    path!(spec.controlPlaneLoadBalancer.ingressRules[].cidrBlocks[]),
    path!(spec.controlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]),
    path!(spec.secondaryControlPlaneLoadBalancer.ingressRules[].cidrBlocks[]),
    path!(spec.secondaryControlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]),
];
