use super::record::reaction::Reaction::{self, Unknown, Update, Upgrade};
use super::record::reaction::{Reactions, spec};
use super::record::{IdentityRef, Record, Role};
use super::shared::endpoint;
use crate::model::object::kind::CONTROL_PLANE_GROUP;
use crate::model::object::{Kind, path};

pub static ROSA_CONTROL_PLANE: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "ROSAControlPlane", "rosacontrolplanes"),
    role: Role::ControlPlane,
    identity: Some(IdentityRef::Defaulted(path!(spec.identityRef))),
    endpoint: Some(endpoint::BLOCK),
    has_unlisted_controllers: true,
    // ROSA will not delete its last pool, so CAPA's book has the control plane deleted right after the Cluster.
    takes_its_pools_along: true,
    reactions: &[endpoint::REACTIONS, REACTIONS],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Upgrade, spec![version]),
    (
        Update,
        spec![
            auditLogRoleARN,
            autoNode,
            channel,
            channelGroup,
            cloudWatchlogForwarder,
            credentialsSecretRef,
            externalAuthProviders,
            identityRef,
            s3LogForwarder,
            versionGate,
        ],
    ),
    (Unknown("ROSA may replace nodes for it"), spec![clusterRegistryConfig]),
    (
        Reaction::FIXED,
        spec![
            additionalTags,
            availabilityZones,
            billingAccount,
            defaultMachinePoolSpec,
            domainPrefix,
            enableExternalAuthProviders,
            endpointAccess,
            etcdEncryptionKMSARN,
            fips,
            installerRoleARN,
            network,
            oidcID,
            provisionShardID,
            region,
            rolesRef,
            rosaClusterName,
            rosaNetworkRef,
            rosaRoleConfigRef,
            subnets,
            supportRoleARN,
            workerRoleARN,
        ],
    ),
];
