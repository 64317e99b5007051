//! A question about other objects: which ones, and how much of each.

use crate::model::kinds;
use crate::model::object::shape::{OBJECT_WITH_CONDITIONS, OBJECT_WITH_MANAGERS, Shape};
use crate::model::object::{Key, Kind, Object, Reference, marks};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: Kind,
    /// Empty for all namespaces.
    pub namespace: String,
    pub select: Select,
    pub fields: Fields,
    /// The search may stop after this many matches.
    pub enough: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    All,
    Named(String),
    /// Objects with this Cluster's name in their `cluster-name` label.
    InCluster(String),
    /// The components that clusterctl installed for a provider.
    Provider,
    /// Objects whose spec refers to this object.
    Naming(Reference),
    /// Control planes whose cluster has this name in EKS.
    EksCluster(String),
    /// Clusters whose control plane is of a kind with no record of its own.
    OtherControlPlane,
}

/// How much of each object a query needs. Each variant includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fields {
    Metadata,
    /// Everything except `status`, which is most of an object.
    #[default]
    Spec,
    /// Also the conditions, the phase and a Machine's `status.nodeRef`.
    Conditions,
    /// Also `managedFields`.
    Managers,
}

impl Fields {
    pub const fn shape(self) -> Shape {
        match self {
            Self::Metadata | Self::Spec => Shape::Object,
            Self::Conditions => OBJECT_WITH_CONDITIONS,
            Self::Managers => OBJECT_WITH_MANAGERS,
        }
    }
}

impl Select {
    /// Every selection that matches the object.
    pub fn all_for(object: &Object) -> impl Iterator<Item = Self> {
        let class = object.class_name().map(|(_, name)| Reference::new(kinds::CLUSTER_CLASS.kind, name));
        [Self::All, Self::Named(object.name().to_owned())]
            .into_iter()
            .chain(object.label(marks::CLUSTER_NAME).map(|name| Self::InCluster(name.to_owned())))
            .chain(object.label(marks::PROVIDER).map(|_| Self::Provider))
            .chain(object.references().chain(class).map(Self::Naming))
            .chain(object.eks_cluster_name().map(Self::EksCluster))
            .chain(object.other_control_plane().map(|_| Self::OtherControlPlane))
    }

    /// Whether the API server has no selector for this, so that every object of the kind must be read.
    pub fn is_scan(&self) -> bool {
        !matches!(self, Self::Named(_) | Self::InCluster(_) | Self::Provider)
    }
}

impl Query {
    pub fn new(kind: &Kind, namespace: &str, select: Select) -> Self {
        let namespace = if kind.is_cluster_scoped() { "" } else { namespace };
        Self { kind: kind.clone(), namespace: namespace.to_owned(), select, fields: Fields::Spec, enough: None }
    }

    pub fn all(kind: &Kind, namespace: &str) -> Self {
        Self::new(kind, namespace, Select::All)
    }

    pub fn named(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self::new(kind, namespace, Select::Named(name.to_owned()))
    }

    pub fn target(reference: &Reference, namespace: &str) -> Self {
        Self::named(&reference.kind, namespace, &reference.name)
    }

    pub fn of(key: &Key) -> Self {
        Self::named(&key.kind, &key.namespace, &key.name)
    }

    pub fn members(kind: &Kind, cluster: &Object) -> Self {
        Self::new(kind, cluster.namespace(), Select::InCluster(cluster.name().to_owned()))
    }

    pub fn naming(kind: &Kind, target: &Object) -> Self {
        Self::new(kind, target.namespace(), Select::Naming(target.reference()))
    }

    pub fn metadata(self) -> Self {
        self.with(Fields::Metadata)
    }

    pub fn with(self, fields: Fields) -> Self {
        Self { fields, ..self }
    }

    pub fn first(self, enough: usize) -> Self {
        Self { enough: Some(enough), ..self }
    }
}
