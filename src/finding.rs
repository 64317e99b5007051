//! What a rule has to say about one place in an object.

use std::fmt::Display;

/// How much a finding weighs where its rule denies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// Refuses, unless the object has an override.
    Liftable,
    /// Refuses whatever the object says.
    Firm,
    /// Only ever warns.
    Advice,
    /// Tells the user of a repair.
    Repair,
    /// Records a repair that the user expects, and so is not warned of.
    QuietRepair,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A field path, or empty if the finding is about the whole object.
    pub field: String,
    /// What is wrong, why that matters, and the way out.
    pub text: String,
    pub weight: Weight,
    /// Names for a flaw in an object's state, made of its place and value but no list index. If the
    /// stored object has a flaw with one of them, the request did not cause it.
    pub known_as: Vec<String>,
}

/// Takes findings one by one, so that a huge object cannot pile them up.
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
}
