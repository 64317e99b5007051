//! The types of the fields that the guard reads. A value of another type would read as absent, and the API server refuses it.
//!
//! Cluster API and CAPA give a key the same type nearly everywhere, in both API versions, so this goes by keys. It follows
//! only the keys that it lists. A test compares it with upstream's schemas.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::model::kinds::Role;
use crate::model::object::{Json, Object, Path, Step, path};

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Integer,
    Boolean,
    /// A map whose keys have types of their own.
    Block,
    List(&'static Type),
    TextMap,
}

/// `parent.key` and `Kind.key` take precedence over a bare key.
const KEYS: [(Type, &str); 7] = [
    (
        Type::Text,
        "after amiType amiVersion apiGroup apiVersion authenticationMode availabilityZone availabilityZoneSubnetType \
         capacityType carrierGatewayId cidrBlock class classNamespace clusterName dataSecretName eksClusterName \
         eksNodegroupName enabledIf failureDomain generateUpgradePlanExtension healthCheckProtocol host id instanceType \
         internetGatewayId ipv4CidrBlock ipv6CidrBlock key kind loadBalancerType name namespace natGatewayId op operator \
         parentZoneName partition path poolId provider providerID region resourceID roleARN roleName rolePath \
         rolePermissionsBoundary rolloutAfter routeTableId scheme secondaryCidrBlock serviceDomain sshKeyName type variable \
         version zoneType valueFrom.template ROSAControlPlane.endpointAccess",
    ),
    (
        Type::Integer,
        "apiServerPort availabilityZoneUsageLimit diskSize maxSize minSize replicas controlPlaneEndpoint.port",
    ),
    (
        Type::Boolean,
        "associateOIDCProvider bootstrapClusterCreatorAdminPermissions bootstrapSelfManagedAddons disable enabled \
         infrastructureCluster isPublic paused private public restrictPrivateSubnets matchResources.controlPlane",
    ),
    (
        Type::Block,
        "accessConfig allowedNamespaces awsLaunchTemplate bastion bootstrap classRef clusterConfiguration clusterNetwork \
         configRef controlPlane controlPlaneLoadBalancer controlPlaneRef encryptionConfig endpointAccess etcd external \
         identityRef infrastructure infrastructureRef ipamPool ipv6 kubeadmConfigSpec kubeProxy machineDeploymentClass \
         machineInfrastructure machinePoolClass machineTemplate matchResources metadata network pods ref refreshPreferences \
         remoteAccess rollout s3Bucket scaling secondaryControlPlaneLoadBalancer selector services sourceIdentityRef spec \
         template templateRef topology upgrade valueFrom variables vpc vpcCni workers awsLaunchTemplate.ami \
         machineDeployments.strategy rollout.strategy spec.controlPlaneEndpoint spec.strategy",
    ),
    (
        Type::List(&Type::Block),
        "additionalControlPlaneIngressRules additionalNodeIngressRules addons definitions ingressRules jsonPatches \
         machineDeployments machinePools matchExpressions overrides ownerReferences secondaryCidrBlocks network.subnets \
         spec.patches spec.variables topology.variables",
    ),
    (
        Type::List(&Type::Text),
        "allowedCIDRBlocks availabilityZones cidrBlocks finalizers ipv6CidrBlocks kubernetesVersions list names \
         nodePortIngressRuleCidrBlocks providerIDList publicCIDRs resources sourceSecurityGroups subnetIDs",
    ),
    (Type::TextMap, "additionalTags annotations labels matchLabels securityGroupOverrides tags"),
];

/// The types by key, and then by the key's parent. That is empty for any parent.
static TYPES: LazyLock<HashMap<&str, HashMap<&str, Type>>> = LazyLock::new(|| {
    let mut types: HashMap<_, HashMap<_, _>> = HashMap::new();
    for (wanted, key) in KEYS.iter().flat_map(|(wanted, keys)| keys.split_whitespace().map(move |key| (*wanted, key))) {
        let (parent, key) = key.split_once('.').unwrap_or(("", key));
        types.entry(key).or_default().insert(parent, wanted);
    }
    types
});

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Integer => "an integer",
            Self::Boolean => "a boolean",
            Self::Block | Self::TextMap => "a map",
            Self::List(_) => "a list",
        }
    }
}

/// Each field of the wrong type, with the type that it must have.
pub fn mistakes(object: &Object) -> Vec<(Path, Type)> {
    let made = if object.kind.is_template() { object.reference().made_kind() } else { object.kind.clone() };
    let parts: &[(&Path, Type)] = match (object.kind.is_cluster_api(), object.role()) {
        (true, _) if made.known_name().is_some() => &[(path!(metadata), Type::Block), (path!(spec), Type::Block)],
        // Cluster API's contract fixes no more than this for another provider.
        (true, Role::ControlPlane) => &[(path!(metadata), Type::Block), (path!(spec.replicas), Type::Integer)],
        (true, _) | (_, Role::Namespace) => &[(path!(metadata), Type::Block)],
        _ => &[],
    };
    let mut walk = Walk { kind: &made.name, mistakes: Vec::new() };
    for (field, wanted) in parts {
        walk.visit(&mut Path::clone(field), &field.to_string(), object.field(field), *wanted);
    }
    walk.mistakes
}

struct Walk<'a> {
    kind: &'a str,
    mistakes: Vec<(Path, Type)>,
}

impl Walk<'_> {
    /// `key` is the last key of the path.
    fn visit(&mut self, path: &mut Path, key: &str, value: &Json, wanted: Type) {
        match (wanted, value) {
            (_, Json::Null) | (Type::Text, Json::Text(_)) | (Type::Boolean, Json::Bool(_)) => {}
            (Type::Integer, _) if value.as_integer().is_some() => {}
            (Type::List(of), Json::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    path.within(Step::Index(index), |path| self.visit(path, key, item, *of));
                }
            }
            (Type::TextMap, Json::Map(_)) => {
                let wrong = value.entries().iter().filter(|(_, value)| !matches!(value, Json::Text(_) | Json::Null));
                self.mistakes.extend(wrong.map(|(key, _)| (path.key(key), Type::Text)));
            }
            (Type::Block, Json::Map(_)) => {
                for (inner, value) in value.entries() {
                    let Some((inner, by_parent)) = TYPES.get_key_value(inner.as_str()) else { continue };
                    if let Some(wanted) = [self.kind, key, ""].iter().find_map(|parent| by_parent.get(parent)) {
                        path.within(Step::key(inner), |path| self.visit(path, inner, value, *wanted));
                    }
                }
            }
            _ => self.mistakes.push((path.clone(), wanted)),
        }
    }
}
