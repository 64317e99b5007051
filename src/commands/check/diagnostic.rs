//! One entry of the report. Its JSON form is documented in `docs/check.md`, and stable.

use crate::model::finding::Medium;
use serde::Serialize;

use super::document::Location;
use super::manifest::Manifest;
use crate::admission::engine::{Line, Outcome};
use crate::commands::terminal::Subject;
use crate::model::object::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The input could not be checked.
    Error,
    Refused,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diagnostic {
    pub level: Level,
    pub rule: Option<&'static str>,
    pub object: Option<Subject>,
    pub field: Option<Path>,
    pub message: String,
    pub location: Option<Location>,
    /// The file that the diagnostic is about as a whole, if it has no location.
    #[serde(skip)]
    pub file: Option<String>,
}

impl Diagnostic {
    pub fn new(level: Level, message: String) -> Self {
        Self { level, rule: None, object: None, field: None, message, location: None, file: None }
    }

    pub fn error(message: String) -> Self {
        Self::new(Level::Error, message)
    }

    pub fn at(self, location: Location) -> Self {
        Self { location: Some(location), ..self }
    }

    pub fn in_file(self, name: String) -> Self {
        Self { file: Some(name), ..self }
    }

    /// Points at a field of a manifest, or with none at its name.
    pub fn on(self, manifest: &Manifest, field: Option<&Path>) -> Self {
        Self { object: Some((&manifest.object).into()), field: field.cloned(), ..self.at(manifest.location(field)) }
    }

    /// The object, the field and the message.
    pub fn sentence(&self) -> String {
        let (object, field) =
            (self.object.as_ref().map(|object| &*object.shown), self.field.as_ref().map(Path::to_string));
        [object, field.as_deref(), Some(&self.message)].into_iter().flatten().collect::<Vec<_>>().join(": ")
    }

    pub fn of_line(line: Line, manifest: &Manifest) -> Self {
        let field = line.finding.field.clone();
        Self::of_unplaced(line).on(manifest, field.as_ref())
    }

    pub fn of_unplaced(line: Line) -> Self {
        let level = match line.outcome {
            Outcome::Refused => Level::Refused,
            Outcome::Unchecked => Level::Error,
            _ => Level::Warning,
        };
        Self { rule: Some(line.rule), ..Self::new(level, line.report_text(Medium::Manifests)) }
    }
}
