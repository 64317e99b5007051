//! The pools of a Cluster's topology.

use crate::model::kinds;
use crate::model::object::autoscaler::Autoscaler;
use crate::model::object::{Json, Kind, NULL, Object, Path, marks, path};

/// One of the two lists under `workers`.
#[derive(PartialEq)]
pub struct Workers {
    pub in_cluster: &'static Path,
    pub in_class: &'static Path,
    /// The key under `builtin`.
    pub builtin: &'static str,
    /// The key in a patch's `matchResources`.
    pub(super) selector: &'static str,
    pub kind: &'static Kind,
    /// The label that has the name of a pool's entry.
    pub label: &'static str,
}

/// An entry of a Cluster's workers.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub list: &'static Workers,
    pub entry: &'a Json,
}

impl Workers {
    pub const BOTH: &'static [Self; 2] = &[
        Self {
            in_cluster: path!(spec.topology.workers.machineDeployments),
            in_class: path!(spec.workers.machineDeployments),
            builtin: "machineDeployment",
            selector: "machineDeploymentClass",
            kind: kinds::MACHINE_DEPLOYMENT.kind,
            label: marks::TOPOLOGY_DEPLOYMENT,
        },
        Self {
            in_cluster: path!(spec.topology.workers.machinePools),
            in_class: path!(spec.workers.machinePools),
            builtin: "machinePool",
            selector: "machinePoolClass",
            kind: kinds::MACHINE_POOL.kind,
            label: marks::TOPOLOGY_POOL,
        },
    ];

    pub fn pools_of<'a>(&'static self, cluster: &'a Object) -> impl Iterator<Item = Pool<'a>> {
        cluster.field(self.in_cluster).items().iter().map(move |entry| Pool { list: self, entry })
    }
}

impl<'a> Pool<'a> {
    pub fn name(&self) -> &'a str {
        self.entry.get("name").text()
    }

    pub fn field(&self) -> Path {
        self.list.in_cluster.named(self.name())
    }

    /// The class's definition for this pool. Null if it has none.
    pub fn definition<'c>(&self, class: &'c Object) -> &'c Json {
        let mut definitions = class.field(self.list.in_class).items().iter();
        definitions.find(|definition| definition.get("class") == self.entry.get("class")).unwrap_or(&NULL)
    }

    /// The annotations that the pool gets: its worker class's, and over those the entry's own.
    pub fn annotations(&self, class: Option<&Object>) -> Json {
        merged_metadata(self.entry, class.map_or(&NULL, |class| self.definition(class)), "annotations")
    }

    pub fn autoscaler(&self, class: Option<&Object>) -> Autoscaler {
        Autoscaler::read(&self.annotations(class), self.list.kind.record().autoscaling)
    }
}

/// The labels or annotations of a part's definition in the class, and over those its own.
pub(super) fn merged_metadata(entry: &Json, definition: &Json, key: &str) -> Json {
    // v1beta1 has a worker class's metadata under `template`.
    let layers = [definition.get("template"), definition, entry];
    layers.into_iter().flat_map(|layer| layer.get("metadata").get(key).entries()).cloned().collect()
}
