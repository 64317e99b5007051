//! A finding whose field is text.

use std::fmt::Display;

use crate::internal::finding as real;
pub use crate::internal::finding::Weight;

#[deprecated = "use `Review::respond`"]
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A field path, or empty if the finding is about the whole object.
    pub field: String,
    pub text: String,
    pub weight: Weight,
    pub known_as: Vec<String>,
}

#[deprecated = "use `Review::respond`"]
pub type Report<'a> = &'a mut dyn FnMut(Finding);

impl Finding {
    pub fn at(field: impl Display, text: impl Into<String>) -> Self {
        Self { field: field.to_string(), text: text.into(), weight: Weight::Liftable, known_as: Vec::new() }
    }

    pub fn on_object(text: impl Into<String>) -> Self {
        Self::at("", text)
    }

    pub fn weighing(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    pub fn known_as(mut self, place: &str, value: &str) -> Self {
        self.known_as.push(format!("{place}={value}"));
        self
    }

    pub(super) fn from_real(finding: real::Finding) -> Self {
        Self { field: finding.place(), text: finding.text, weight: finding.weight, known_as: finding.fingerprints }
    }

    /// The field may be any text, so it becomes the qualifier, which is shown as it is.
    pub(super) fn to_real(&self) -> real::Finding {
        let Self { field: qualifier, text, weight, known_as: fingerprints } = self.clone();
        real::Finding { qualifier, weight, fingerprints, ..real::Finding::on_object(text) }
    }
}
