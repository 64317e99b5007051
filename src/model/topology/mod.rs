//! Renders a ClusterClass for one Cluster, into the objects that the topology controller would write.

mod budget;
mod difference;
pub mod fields;
mod go_template;
mod objects;
mod patches;
mod revert;
mod schema;
mod settings;
mod state;
pub mod unknown;
mod variables;
mod workers;

use std::cell::RefCell;
use std::time::Instant;

pub use difference::after_apply;
pub use objects::Component;
pub use patches::{BrokenPatch, Fault};
pub use revert::Revert;
pub use schema::{Schema, Violation};
pub use state::{Part, State};
pub use workers::Workers;

use crate::model::object::Object;
use budget::Budget;
use go_template::Templates;

/// The result of a rendering step. An error says why the class cannot be rendered.
pub type Rendered<T> = Result<T, String>;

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

    /// `None` if the Cluster has no such part. What cannot be rendered is [`unknown`] in the result.
    ///
    /// Cluster API gives the objects random names, and these have stable ones. With the `stored` control plane or pool,
    /// patches see the real names.
    pub fn render(&self, state: &State<'_>, part: Part<'_>, stored: Option<&Object>) -> Option<Component> {
        objects::render(state, part, stored, &self.templates, &self.budget, &drop)
    }

    /// Like [`render`](Self::render), together with the patches that fail.
    pub fn try_render(&self, state: &State<'_>, part: Part<'_>) -> (Option<Component>, Vec<BrokenPatch>) {
        let broken = RefCell::new(Vec::new());
        let note = |patch| broken.borrow_mut().push(patch);
        (objects::render(state, part, None, &self.templates, &self.budget, &note), broken.take())
    }
}
