//! Renders a ClusterClass's template for one Cluster as Cluster API does, and predicts the write that follows.

mod budget;
mod difference;
pub mod fields;
mod go_template;
mod patches;
pub mod unknown;
mod variables;
mod workers;

use std::time::Instant;

pub use difference::after_apply;
pub use fields::Part;
pub use workers::{Pool, Workers};

use crate::model::object::{Json, Map, Object, path};
use budget::Budget;
use go_template::Templates;

/// The result of a rendering step. An error says why the class cannot be rendered.
pub type Rendered<T> = Result<T, String>;

/// All that one rendering depends on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub part: Part,
    pub cluster: &'a Object,
    pub class: &'a Object,
    pub template: &'a Object,
    /// The class's reference to the template.
    pub reference: &'a Json,
    /// Set for a pool's templates, which `part` then says nothing about.
    pub pool: Option<Pool<'a>>,
    /// The object that was made from the template, if there is one yet.
    pub target: Option<&'a Object>,
}

impl<'a> Inputs<'a> {
    /// For the part's own template.
    pub fn new(part: Part, cluster: &'a Object, class: &'a Object, template: &'a Object) -> Self {
        Self { part, cluster, class, template, reference: part.template_ref(class), pool: None, target: None }
    }

    /// Whether a definition of a patch selects the template.
    pub fn is_selected_by(&self, definition: &Json) -> bool {
        let selector = definition.get("selector");
        let resources = selector.get("matchResources");
        ["apiVersion", "kind"].iter().all(|key| selector.get(key) == self.reference.get(key))
            && self
                .pool
                .map_or(resources.get(self.part.selector_key()).is_true(), |pool| pool.is_selected_in(resources))
    }

    /// The variables that replace the Cluster's own for this template.
    pub fn overrides(&self) -> &'a [Json] {
        match (self.pool, self.part) {
            (Some(pool), _) => pool.entry.field(path!(variables.overrides)).items(),
            (None, Part::ControlPlane) => self.cluster.field(fields::OVERRIDES).items(),
            (None, Part::Infrastructure) => &[],
        }
    }
}

/// Keeps parsed Go templates from one rendering to the next.
pub struct Renderer {
    budget: Budget,
    templates: Templates,
}

impl Renderer {
    pub fn new(deadline: Instant) -> Self {
        Self { templates: Templates::new(deadline), budget: Budget::new(deadline) }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.budget.is_out_of_time()
    }

    /// The `spec`, labels and annotations that the topology controller would apply. Parts of them can be [`unknown`].
    pub fn render(&self, inputs: Inputs<'_>) -> Rendered<Json> {
        self.budget.refill();
        let variables = variables::of(inputs, &self.budget)?;
        let patched = patches::apply(inputs, &variables, &self.templates, &self.budget)?;
        let mut spec = without_nulls(&unknown::field(&patched, path!(spec.template.spec)));
        if inputs.part == Part::ControlPlane && inputs.pool.is_none() {
            // The controller sets these itself, after the patches.
            spec.remove("version");
            spec.remove("replicas");
        }
        drop_blank_endpoint(&mut spec);
        let mut rendering = Json::Null;
        rendering.set_field(path!(spec), spec);
        for key in ["labels", "annotations"] {
            let map = without_nulls(&unknown::field(&patched, &path!(spec.template.metadata).key(key)));
            rendering.set_field(&path!(metadata).key(key), map);
        }
        Ok(rendering)
    }
}

fn without_nulls(json: &Json) -> Json {
    match json {
        Json::Map(_) => {
            let entries = json.entries().iter().filter(|(_, value)| !value.is_null());
            Json::Map(Map::new(entries.map(|(key, value)| (key.clone(), without_nulls(value))).collect()))
        }
        Json::List(items) => Json::List(items.iter().map(without_nulls).collect()),
        scalar => scalar.clone(),
    }
}

/// Go writes a blank endpoint into every template, and the controller leaves it out.
fn drop_blank_endpoint(spec: &mut Json) {
    const ENDPOINT: &str = "controlPlaneEndpoint";
    let Some(endpoint) = spec.get_mut(ENDPOINT) else { return };
    for key in ["host", "port"] {
        if endpoint.get(key).is_blank() {
            endpoint.remove(key);
        }
    }
    if endpoint.is_blank() {
        spec.remove(ENDPOINT);
    }
}
