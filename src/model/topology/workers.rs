//! The pools of a Cluster's topology.

use crate::model::kinds;
use crate::model::object::autoscaler::Autoscaler;
use crate::model::object::{Json, Map, NULL, Object, Path, path};

/// One of the two lists under `workers`.
pub struct Workers {
    pub in_cluster: &'static Path,
    pub in_class: &'static Path,
    /// The key under `builtin`.
    pub builtin: &'static str,
    /// The key in a patch's `matchResources`.
    selector: &'static str,
    pub are_machine_pools: bool,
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
            are_machine_pools: false,
        },
        Self {
            in_cluster: path!(spec.topology.workers.machinePools),
            in_class: path!(spec.workers.machinePools),
            builtin: "machinePool",
            selector: "machinePoolClass",
            are_machine_pools: true,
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

    /// The position and the content of the class's definition for this pool. With none, the position is past the end.
    pub fn definition<'c>(&self, class: &'c Object) -> (usize, &'c Json) {
        let mut definitions = class.field(self.list.in_class).items().iter().enumerate();
        definitions
            .find(|(_, definition)| definition.get("class") == self.entry.get("class"))
            .unwrap_or((usize::MAX, &NULL))
    }

    /// The annotations that the pool gets: its worker class's, and over those the entry's own.
    pub fn annotations(&self, class: Option<&Object>) -> Json {
        let definition = class.map_or(&NULL, |class| self.definition(class).1);
        // v1beta1 has a worker class's metadata under `template`.
        let layers = [definition.get("template"), definition, self.entry];
        Json::Map(Map::new(layers.map(|layer| layer.field(path!(metadata.annotations)).entries()).concat()))
    }

    pub fn autoscaler(&self, class: Option<&Object>) -> Autoscaler {
        let made = if self.list.are_machine_pools { &kinds::MACHINE_POOL } else { &kinds::MACHINE_DEPLOYMENT };
        Autoscaler::read(&self.annotations(class), made.autoscaling)
    }

    /// A name in a selector can have a `*` at either end.
    pub(super) fn is_selected_in(&self, resources: &Json) -> bool {
        let class = self.entry.get("class").text();
        resources.get(self.list.selector).get("names").items().iter().map(Json::text).any(|name| {
            name == class
                || name.strip_prefix('*').is_some_and(|end| class.ends_with(end))
                || name.strip_suffix('*').is_some_and(|start| class.starts_with(start))
        })
    }
}
