//! An object of the input, and where it is written.

use std::sync::Arc;

use super::document::{Document, Location};
use crate::model::object::{Json, Object, Path, path};

pub struct Manifest {
    pub object: Object,
    pub document: Arc<Document>,
    /// Where the object is in a `List`.
    pub root: Path,
    pub rendered: Option<Rendered>,
}

/// For an object that kustomize has rendered. The document is then the one that it started from.
pub struct Rendered {
    pub folder: String,
    /// The object as that document has it.
    pub written: Json,
}

impl Manifest {
    /// Where a field is written. With no field, the object's name.
    pub fn location(&self, field: Option<&Path>) -> Location {
        let field = field.unwrap_or(path!(metadata.name));
        let written = self.rendered.as_ref().map_or(&self.object.json, |rendered| &rendered.written);
        let location = self.document.location_of_field(&self.root.join(&field.with_positions(written)));
        // If a patch has changed the field, the line would show another value than the finding is about.
        Location {
            excerpt: location.excerpt.filter(|_| !field.differs_between(written, &self.object.json)),
            ..location
        }
    }
}
