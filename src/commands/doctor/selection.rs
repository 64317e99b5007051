//! The clusters that the command line names or selects, and the objects that belong to them.

use std::collections::HashSet;
use std::str::FromStr;
use std::sync::Arc;

use crate::io::lookup::{Snapshot, Source};
use crate::model::facts::Query;
use crate::model::kinds::{self, Role};
use crate::model::object::{Key, Object, Reference};
use crate::model::policy::LabelSelector;
use crate::util::text;

/// `NAME`, or `NAMESPACE/NAME`.
#[derive(Clone, Debug)]
pub struct ClusterName {
    namespace: Option<String>,
    pub name: String,
}

impl FromStr for ClusterName {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let (namespace, name) =
            written.split_once('/').map_or((None, written), |(namespace, name)| (Some(namespace), name));
        if !namespace.into_iter().chain([name]).all(text::is_name) {
            return Err("expected NAME or NAMESPACE/NAME");
        }
        Ok(Self { namespace: namespace.map(str::to_owned), name: name.to_owned() })
    }
}

impl ClusterName {
    pub fn matches(&self, namespace: &str, name: &str) -> bool {
        self.name == name && self.namespace.as_deref().is_none_or(|wanted| wanted == namespace)
    }
}

/// With no names and no selector, it holds every object.
#[derive(Default)]
pub struct Selection {
    pub names: Vec<ClusterName>,
    has_selector: bool,
    /// The Clusters, their Namespaces, and all that they or their pools refer to, directly or not.
    reached: HashSet<Key>,
}

impl Selection {
    /// A lookup that fails is passed over, since the checks report it.
    pub async fn new(
        names: Vec<ClusterName>,
        selector: Option<&LabelSelector>,
        snapshot: &Snapshot<'_>,
        namespace: &str,
    ) -> Self {
        let mut selection = Self { names, has_selector: selector.is_some(), reached: HashSet::new() };
        if selection.is_everything() {
            return selection;
        }
        let find = async |query: Query| snapshot.look_up(&query).await.unwrap_or_default().objects;
        let mut open: Vec<Arc<Object>> = find(Query::all(kinds::CLUSTER.kind, namespace)).await;
        open.retain(|cluster| {
            selector.map_or_else(
                || selection.has_name(cluster.namespace(), cluster.name()),
                |selector| selector.matches(cluster),
            )
        });
        while let Some(object) = open.pop() {
            if !selection.reached.insert(object.key()) {
                continue;
            }
            let mut queries: Vec<_> =
                object.references().map(|named| Query::target(&named, object.namespace())).collect();
            if object.role() == Role::Cluster {
                selection.reached.insert(Reference::new(kinds::NAMESPACE.kind, object.namespace()).in_namespace(""));
                queries.extend(
                    object
                        .class_name()
                        .map(|(namespace, name)| Query::named(kinds::CLUSTER_CLASS.kind, namespace, name)),
                );
                queries.extend(
                    [&kinds::MACHINE_DEPLOYMENT, &kinds::MACHINE_POOL].map(|pool| Query::members(pool.kind, &object)),
                );
            }
            for query in queries {
                open.extend(find(query).await);
            }
        }
        selection
    }

    fn has_name(&self, namespace: &str, name: &str) -> bool {
        self.names.iter().any(|wanted| wanted.matches(namespace, name))
            || self.reached.contains(&Reference::new(kinds::CLUSTER.kind, name).in_namespace(namespace))
    }

    fn is_everything(&self) -> bool {
        self.names.is_empty() && !self.has_selector
    }

    /// Cluster API's CRDs belong to every cluster.
    pub fn holds(&self, object: &Object) -> bool {
        self.is_everything()
            || self.reached.contains(&object.key())
            || match object.role() {
                Role::Cluster => false,
                Role::Crd => object.name().ends_with(".cluster.x-k8s.io"),
                _ => object.cluster_name().is_some_and(|name| self.has_name(object.namespace(), &name)),
            }
    }
}
