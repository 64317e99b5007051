//! Kinds, always with their API group and never with a version.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::text;

pub const CAPI_GROUP: &str = "cluster.x-k8s.io";
const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io";
pub const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Clone, Debug)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
}

macro_rules! kinds {
    ($($constant:ident = $group:expr, $name:literal, $plural:literal;)*) => {
        $(pub static $constant: Kind =
            Kind { group: Cow::Borrowed($group), name: Cow::Borrowed($name), plural: Cow::Borrowed($plural) };)*
        static KNOWN: &[&Kind] = &[$(&$constant),*];
    };
}

kinds! {
    CLUSTER = CAPI_GROUP, "Cluster", "clusters";
    AWS_CLUSTER = INFRASTRUCTURE_GROUP, "AWSCluster", "awsclusters";
    AWS_MACHINE_TEMPLATE = INFRASTRUCTURE_GROUP, "AWSMachineTemplate", "awsmachinetemplates";
    CLUSTER_CLASS = CAPI_GROUP, "ClusterClass", "clusterclasses";
    MACHINE = CAPI_GROUP, "Machine", "machines";
    MACHINE_DEPLOYMENT = CAPI_GROUP, "MachineDeployment", "machinedeployments";
    MACHINE_POOL = CAPI_GROUP, "MachinePool", "machinepools";
    MACHINE_SET = CAPI_GROUP, "MachineSet", "machinesets";
    KUBEADM_CONTROL_PLANE = CONTROL_PLANE_GROUP, "KubeadmControlPlane", "kubeadmcontrolplanes";
    AWS_MANAGED_CONTROL_PLANE = CONTROL_PLANE_GROUP, "AWSManagedControlPlane", "awsmanagedcontrolplanes";
    AWS_MANAGED_CLUSTER = INFRASTRUCTURE_GROUP, "AWSManagedCluster", "awsmanagedclusters";
    AWS_MACHINE = INFRASTRUCTURE_GROUP, "AWSMachine", "awsmachines";
    AWS_MACHINE_POOL = INFRASTRUCTURE_GROUP, "AWSMachinePool", "awsmachinepools";
    AWS_MANAGED_MACHINE_POOL = INFRASTRUCTURE_GROUP, "AWSManagedMachinePool", "awsmanagedmachinepools";
    CONTROLLER_IDENTITY = INFRASTRUCTURE_GROUP, "AWSClusterControllerIdentity", "awsclustercontrolleridentities";
    ROLE_IDENTITY = INFRASTRUCTURE_GROUP, "AWSClusterRoleIdentity", "awsclusterroleidentities";
    STATIC_IDENTITY = INFRASTRUCTURE_GROUP, "AWSClusterStaticIdentity", "awsclusterstaticidentities";
    NAMESPACE = "", "Namespace", "namespaces";
    CRD = "apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions";
}

/// The kinds whose creates and updates are judged, and that a policy can name.
pub static GUARDED: [&Kind; 3] = [&CLUSTER, &AWS_CLUSTER, &AWS_MACHINE_TEMPLATE];
pub static IDENTITIES: [&Kind; 3] = [&CONTROLLER_IDENTITY, &ROLE_IDENTITY, &STATIC_IDENTITY];

impl Kind {
    /// An unknown kind gets the plural that Cluster API's provider contract requires of its CRD.
    pub fn new(group: &str, name: &str) -> Self {
        if let Some(known) = KNOWN.iter().find(|known| known.name == name && known.group == group) {
            return (*known).clone();
        }
        let lower = name.to_lowercase();
        let plural = match lower.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if lower.ends_with(['s', 'x']) => format!("{lower}es"),
            _ => format!("{lower}s"),
        };
        Self::with_plural(group, name, &plural)
    }

    pub fn with_plural(group: &str, name: &str, plural: &str) -> Self {
        Self { group: group.to_owned().into(), name: name.to_owned().into(), plural: plural.to_owned().into() }
    }

    pub fn of_api_version(api_version: &str, name: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), name)
    }

    /// The name that kubectl cannot mistake, such as `clusters.cluster.x-k8s.io`.
    pub fn resource(&self) -> String {
        match &*self.group {
            "" => self.plural.to_string(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// The name, if it is one of the fixed set above.
    pub fn known_name(&self) -> Option<&'static str> {
        KNOWN.iter().find(|known| **known == self).map(|known| &*known.name)
    }

    pub fn is_any(&self, kinds: &[&Kind]) -> bool {
        kinds.contains(&self)
    }

    /// Whether the kind is in Cluster API's group or one of its subgroups.
    pub fn is_cluster_api(&self) -> bool {
        self.group.strip_suffix(CAPI_GROUP).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// Only knows the kinds above.
    pub fn is_cluster_scoped(&self) -> bool {
        self.is_any(&IDENTITIES) || self.is_any(&[&NAMESPACE, &CRD])
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.group == other.group
    }
}

impl Eq for Kind {}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&text::name(&self.name))
    }
}
