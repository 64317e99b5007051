//! A question about other objects: which ones, how much of each, and how fresh.

use crate::model::kinds;
use crate::model::object::shape::{OBJECT_WITH_CONDITIONS, OBJECT_WITH_MANAGERS, Shape};
use crate::model::object::{Key, Kind, Object, Reference, marks, path};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: Kind,
    /// Empty for all namespaces.
    pub namespace: String,
    pub select: Select,
    pub fields: Fields,
    /// The search may stop after this many matches.
    pub enough: Option<usize>,
    pub freshness: Freshness,
}

/// How far an answer may lag behind. The server finds objects through an index, which a watch updates a moment late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Freshness {
    /// The objects may be the index's copies. A rule must `confirm` those for which it refuses a request.
    Cached,
    /// Each object is read after the request arrived, but one that has only just begun to match may be missing.
    #[default]
    Live,
    /// None is missing either. That takes a list, whose cost grows with the fleet.
    Complete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    All,
    Named(String),
    /// Objects with this Cluster's name in their `cluster-name` label.
    InCluster(String),
    /// Those of them that are of the control plane.
    InControlPlane(String),
    /// Those of them that have this provider ID.
    HasInstance {
        cluster: String,
        id: String,
    },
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
    /// For a rule that names a few objects, and refuses if there is any. Only the first one is sure to be fresh.
    Name,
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
            Self::Name | Self::Metadata | Self::Spec => Shape::Object,
            Self::Conditions => OBJECT_WITH_CONDITIONS,
            Self::Managers => OBJECT_WITH_MANAGERS,
        }
    }
}

impl Select {
    /// Every selection that matches the object.
    pub fn all_for(object: &Object) -> impl Iterator<Item = Self> {
        let class = object.class_name().map(|(_, name)| Reference::new(kinds::CLUSTER_CLASS.kind, name));
        let owner = object.field(path!(spec.clusterName)).as_text();
        let owner = owner.map(|name| Reference::new(kinds::CLUSTER.kind, name));
        let as_a_member = |cluster: &str| {
            let ids = object.field(path!(spec.providerIDList)).items().iter();
            let ids = ids.chain([object.field(path!(spec.providerID))]).filter_map(|id| id.as_text());
            let instances = ids.map(|id| Self::HasInstance { cluster: cluster.to_owned(), id: id.to_owned() });
            instances
                .chain([Self::InCluster(cluster.to_owned())])
                .chain(object.is_control_plane_machine().then(|| Self::InControlPlane(cluster.to_owned())))
                .collect::<Vec<_>>()
        };
        [Self::All, Self::Named(object.name().to_owned())]
            .into_iter()
            .chain(object.label(marks::CLUSTER_NAME).map(as_a_member).unwrap_or_default())
            .chain(object.label(marks::PROVIDER).map(|_| Self::Provider))
            .chain(object.references().chain(class).chain(owner).map(Self::Naming))
            .chain(object.eks_cluster_name().map(Self::EksCluster))
            .chain(object.other_control_plane().map(|_| Self::OtherControlPlane))
    }

    pub fn matches(&self, object: &Object) -> bool {
        Self::all_for(object).any(|select| select == *self)
    }

    /// The narrowest selection that holds this one, and that the API server has a selector for.
    pub fn on_server(&self) -> Self {
        match self {
            Self::All | Self::Naming(_) | Self::EksCluster(_) | Self::OtherControlPlane => Self::All,
            Self::HasInstance { cluster, .. } => Self::InCluster(cluster.clone()),
            Self::Named(_) | Self::InCluster(_) | Self::InControlPlane(_) | Self::Provider => self.clone(),
        }
    }
}

impl Query {
    pub fn new(kind: &Kind, namespace: &str, select: Select) -> Self {
        let namespace = if kind.is_cluster_scoped() { "" } else { namespace };
        let (kind, namespace) = (kind.clone(), namespace.to_owned());
        Self { kind, namespace, select, fields: Fields::Spec, enough: None, freshness: Freshness::Live }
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

    pub fn control_plane_machines(cluster: &Object) -> Self {
        Self::new(kinds::MACHINE.kind, cluster.namespace(), Select::InControlPlane(cluster.name().to_owned()))
    }

    pub fn naming(kind: &Kind, target: &Object) -> Self {
        Self::new(kind, target.namespace(), Select::Naming(target.reference()))
    }

    /// Whether it names one object, which the API server finds without reading any other.
    pub fn is_by_name(&self) -> bool {
        matches!(self.select, Select::Named(_)) && (!self.namespace.is_empty() || self.kind.is_cluster_scoped())
    }

    pub fn cached(self) -> Self {
        Self { freshness: Freshness::Cached, ..self }
    }

    pub fn complete(self) -> Self {
        Self { freshness: Freshness::Complete, ..self }
    }

    /// The names of the first few matches.
    pub fn names(self, enough: usize) -> Self {
        self.with(Fields::Name).first(enough)
    }

    /// How much of each object must be read to see whether it matches, and to answer.
    pub fn fields_to_read(&self) -> Fields {
        let is_by_metadata = self.select.on_server() == self.select;
        self.fields.max(if is_by_metadata { Fields::Metadata } else { Fields::Spec })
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
