use super::record::Converted::{self, Added, Moved};
use super::record::lock::{
    self, ALWAYS, Lock, LockTable, LockedEdit, ONCE_SET, PROVISIONED, SET_AND_PROVISIONED, Unless, When, presence,
};
use super::record::reaction::Reaction::{self, Addons, ByValue, Disables, Ignore, Update, Upgrade};
use super::record::reaction::{Reactions, spec};
use super::record::{DefaultValue, EksName, Finalizer, Guarded, IdentityRef, Kept, Network, Record, Role};
use super::shared::network::{self, NETWORK};
use super::shared::{
    eks_addons, eks_lockouts, eks_ratchets, eks_zones, endpoint, garbage_collection, iam_role, machine_spec, nat_zones,
};
use crate::model::finding::Severity::{Firm, Overridable, Warning};
use crate::model::object::kind::CONTROL_PLANE_GROUP;
use crate::model::object::{Kind, Object, Path, cidr, path, version};

pub static AWS_MANAGED_CONTROL_PLANE: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "AWSManagedControlPlane", "awsmanagedcontrolplanes"),
    role: Role::ControlPlane,
    identity: Some(IdentityRef::Defaulted(path!(spec.identityRef))),
    network: Some(&Network {
        secondary_range: Some(SECONDARY_RANGE),
        is_built: |network, plane| plane.is_provisioned() || network.is_owned_vpc(plane),
        is_open_until_built: true,
        is_named_like_its_cluster: false,
        ..*NETWORK
    }),
    endpoint: Some(endpoint::BLOCK),
    eks_name: Some(EksName { field: path!(spec.eksClusterName), longest: 100, hashed_from: 100, is_regional: true }),
    finalizer: Some(Finalizer {
        name: "awsmanagedcontrolplane.controlplane.cluster.x-k8s.io",
        guards: Guarded::Vpc("the EKS cluster, its NAT gateways and security groups"),
    }),
    is_aws_infrastructure: true,
    locks: &[
        LockTable::new(lock::SPEC, LOCKS),
        eks_ratchets::SPEC,
        eks_ratchets::ENCRYPTION,
        eks_ratchets::ACCESS,
        eks_addons::LOCKS,
        LockTable::new(lock::SPEC, NEVER_APPLIED),
    ],
    is_guarded: true,
    defaults: &[network::DEFAULTS, DEFAULTS],
    template_defaults: &[network::TEMPLATE_DEFAULTS, TEMPLATE_DEFAULTS],
    conversion: &[CONVERSION],
    kept: &[
        network::KEPT_VPC,
        network::KEPT_IPV6_GATEWAY,
        Kept { fields: endpoint::FIELDS, when: |stored, _| stored.is_built() },
        Kept { fields: &[path!(spec.roleName)], when: |stored, _| stored.is_provisioned() },
    ],
    cidr_fields: &[network::CIDR_FIELDS, &[SECONDARY_RANGE, path!(spec.endpointAccess.publicCIDRs[])]],
    value_checks: &[
        garbage_collection::check_annotations,
        eks_lockouts::check_endpoint_access,
        eks_lockouts::check_key,
        machine_spec::check_inherited_tags,
    ],
    edit_checks: &[eks_lockouts::check_edit],
    new_layout_checks: &[eks_zones::check, nat_zones::check],
    reactions: &[network::REACTIONS, endpoint::REACTIONS, REACTIONS],
    ..Record::BASE
};

const SECONDARY_RANGE: &Path = path!(spec.secondaryCidrBlock);

const REACTIONS: Reactions = &[
    (
        ByValue(|versions| match versions.map(version::major_and_minor) {
            minors if minors.new.is_some() && minors.differ() => Upgrade,
            _ => Ignore("EKS changes its version only for a new minor version"),
        }),
        spec![version],
    ),
    (Addons, spec![addons]),
    (Disables("vpc-cni"), spec![disableVPCCNI, vpcCni.disable]),
    (Disables("kube-proxy"), spec![kubeProxy.disable]),
    (
        Update,
        spec![
            accessConfig.authenticationMode,
            accessEntries,
            encryptionConfig,
            endpointAccess,
            iamAuthenticatorConfig,
            kubeProxy,
            logging,
            oidcIdentityProviderConfig,
            roleAdditionalPolicies,
            secondaryCidrBlock,
            tokenMethod,
            upgradePolicy,
            vpcCni,
        ],
    ),
    (
        ByValue(|is_on| if is_on.new.is_true() { Update } else { Ignore("CAPA never removes the provider") }),
        spec![associateOIDCProvider],
    ),
    (Reaction::FIXED, spec![eksClusterName, roleName]),
    (
        Ignore("CAPA reads it only when it creates the cluster"),
        spec![
            accessConfig.bootstrapClusterCreatorAdminPermissions,
            bootstrapSelfManagedAddons,
            restrictPrivateSubnets,
            rolePath,
            rolePermissionsBoundary,
        ],
    ),
];

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(tokenMethod), r#""iam-authenticator""#),
    DefaultValue::since_v1beta2(path!(spec), path!(bootstrapSelfManagedAddons), "true"),
    DefaultValue::since_v1beta2(path!(spec.accessConfig), path!(authenticationMode), r#""config_map""#),
    DefaultValue::since_v1beta2(path!(spec.accessConfig), path!(bootstrapClusterCreatorAdminPermissions), "true"),
    DefaultValue::since_v1beta2(path!(spec.accessEntries[]), path!(type), r#""standard""#),
    DefaultValue::since_v1beta2(path!(spec.accessEntries[].accessPolicies[].accessScope), path!(type), r#""cluster""#),
    DefaultValue::since_v1beta2(path!(spec.addons[]), path!(conflictResolution), r#""overwrite""#),
];

const TEMPLATE_DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(associateOIDCProvider), "false"),
    DefaultValue::new(path!(spec), path!(endpointAccess), "{}"),
    DefaultValue::new(path!(spec), path!(kubeProxy.disable), "false"),
    DefaultValue::new(path!(spec), path!(restrictPrivateSubnets), "false"),
    DefaultValue::new(path!(spec), path!(vpcCni.disable), "false"),
];

const CONVERSION: &[Converted] = &[
    Moved(path!(spec.disableVPCCNI), path!(spec.vpcCni.disable)),
    Added(path!(spec.accessConfig)),
    Added(path!(spec.accessEntries)),
    Added(path!(spec.bootstrapSelfManagedAddons)),
    Added(path!(spec.partition)),
    Added(path!(spec.restrictPrivateSubnets)),
    Added(path!(spec.rolePath)),
    Added(path!(spec.rolePermissionsBoundary)),
    Added(path!(spec.upgradePolicy)),
];

const SET_AND_BUILT: When =
    When { doc: "once set and built", holds: |edit| !edit.was.is_null() && edit.stored.is_built() };

const LOCKS: &[Lock] = &[
    network::REGION_LOCK,
    Lock::new(
        path!(eksClusterName),
        ONCE_SET,
        Firm,
        "CAPA finds the EKS cluster by that name alone, so it would create a second one",
    ),
    Lock::new(path!(network.vpc.ipv6), ALWAYS, Firm, "EKS cannot change a cluster's address family")
        .compared_by(presence)
        .fix("Set it back. Even an empty block turns IPv6 on. To change the address family, create a new cluster."),
    network::vpc_id_lock(SET_AND_BUILT, Overridable),
    network::vpc_range_lock(SET_AND_BUILT.doc),
    Lock::new(
        path!(secondaryCidrBlock),
        When { doc: "once set and built; it can be dropped while `vpc.secondaryCidrBlocks` lists it", ..SET_AND_BUILT },
        Overridable,
        "the old range and its subnets would stay in the VPC",
    )
    .unless(Unless::Requested(is_moved_to_the_list))
    .fix("Set it back. For more addresses, add a range to spec.network.vpc.secondaryCidrBlocks."),
    network::IDENTITY_LOCK,
    network::SECURITY_GROUPS_LOCK,
    endpoint::lock(path!(controlPlaneEndpoint.host), SET_AND_PROVISIONED, Overridable),
    endpoint::lock(path!(controlPlaneEndpoint.port), SET_AND_PROVISIONED, Overridable),
    Lock::new(
        path!(roleName),
        SET_AND_PROVISIONED,
        Overridable,
        "EKS keeps the role that it was created with, and CAPA later deletes only the role that is named here",
    ),
];

const NEVER_APPLIED: &[Lock] = &[
    Lock::new(
        path!(associateOIDCProvider),
        When {
            doc: "when it is turned off once provisioned",
            holds: |edit| edit.was.is_true() && edit.stored.is_provisioned(),
        },
        Warning,
        "CAPA never applies this change, and it then leaves the IAM provider behind when the cluster is deleted",
    )
    .described_by(|_, _| "is turned off".to_owned())
    .fix("Turn it back on, or delete the provider in IAM yourself."),
    iam_role::warning(path!(rolePath), PROVISIONED),
    iam_role::warning(path!(rolePermissionsBoundary), PROVISIONED),
    Lock::new(
        path!(restrictPrivateSubnets),
        PROVISIONED,
        Warning,
        "CAPA never applies this change, since it gives EKS the subnets only when it creates the cluster",
    )
    .fix("To use other subnets, create a new cluster."),
];

fn is_moved_to_the_list(edit: &LockedEdit<'_>, requested: &Object) -> bool {
    let listed = requested.field(path!(spec.network.vpc.secondaryCidrBlocks)).items();
    edit.now.is_null() && listed.iter().any(|entry| cidr::are_equal(entry.get("ipv4CidrBlock"), edit.was))
}
