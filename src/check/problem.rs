//! One entry of the report. Its JSON form is documented in `docs/check.md`, and stable.

use std::ops::Range;

use serde::Serialize;

use super::documents::Document;
use super::input::Manifest;
use crate::engine::{Line, Outcome};
use crate::terminal::Subject;

/// How much of a long line, such as minified JSON, is shown on either side of a place.
const CONTEXT_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It could not be checked.
    Error,
    Refused,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    #[serde(skip)]
    pub source: String,
    #[serde(skip)]
    pub underline: Range<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub level: Level,
    pub rule: Option<&'static str>,
    pub object: Option<Subject>,
    pub field: Option<String>,
    pub message: String,
    pub location: Option<Place>,
}

impl Place {
    pub fn new(document: &Document, span: Range<usize>) -> Self {
        let text = &document.text;
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let (before, after) = text.split_at(start);
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.lines().next().unwrap_or_default();
        let (_, shown_left) = left.split_at(left.ceil_char_boundary(left.len().saturating_sub(CONTEXT_BYTES)));
        let (shown_right, _) = right.split_at(right.floor_char_boundary(CONTEXT_BYTES));
        Self {
            file: document.file.clone(),
            line: document.first_line + before.bytes().filter(|byte| *byte == b'\n').count(),
            column: 1 + left.chars().count(),
            source: [shown_left, shown_right].concat(),
            underline: shown_left.len()..shown_left.len() + shown_right.floor_char_boundary(span.len()),
        }
    }
}

impl Problem {
    pub fn new(level: Level, message: String) -> Self {
        Self { level, rule: None, object: None, field: None, message, location: None }
    }

    pub fn error(message: String) -> Self {
        Self::new(Level::Error, message)
    }

    pub fn at(self, place: Place) -> Self {
        Self { location: Some(place), ..self }
    }

    /// Points at a field of a manifest, or at its name if `field` is empty.
    pub fn on(self, manifest: &Manifest, field: &str) -> Self {
        let stated = Some(field.to_owned()).filter(|field| !field.is_empty());
        Self { object: Some((&manifest.object).into()), field: stated, ..self.at(manifest.place(field)) }
    }

    pub fn of_line(line: Line, manifest: &Manifest) -> Self {
        let level = match line.outcome {
            Outcome::Refused => Level::Refused,
            Outcome::Unchecked => Level::Error,
            _ => Level::Warning,
        };
        let message = line.text.trim_end_matches(" #").to_owned();
        Self { rule: Some(line.rule.id), ..Self::new(level, message).on(manifest, &line.field) }
    }
}
