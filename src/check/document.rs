//! One document of a file, and places in it.

use std::ops::Range;
use std::sync::OnceLock;

use serde::Serialize;
use serde_saphyr::Spanned;

use super::spans;
use crate::internal::object::{Json, Path};
use crate::internal::yaml::{self, RepeatedKeys, YamlError};

/// How much of a long line, such as minified JSON, is shown on either side of a place.
const CONTEXT_BYTES: usize = 120;

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Yaml,
}

/// kubectl reads one document at a time too, so anchors and mistakes stay inside theirs.
pub struct Document {
    file: String,
    first_line: usize,
    syntax: Syntax,
    text: String,
    /// Parsed only for a document that has a finding.
    spans: OnceLock<Option<Spanned<spans::Node>>>,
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

impl Document {
    pub fn new(file: &str, first_line: usize, syntax: Syntax, text: String) -> Self {
        Self { file: file.to_owned(), first_line, syntax, text, spans: OnceLock::new() }
    }

    pub fn parse(&self) -> Result<Json, YamlError> {
        match self.syntax {
            Syntax::Yaml => yaml::parse(&self.text, RepeatedKeys::LastWins),
            Syntax::Json => serde_json::from_str(&self.text).map_err(|error| YamlError {
                line: error.line(),
                column: error.column(),
                message: error.to_string(),
            }),
        }
    }

    pub fn place_of_field(&self, path: &Path) -> Place {
        let root = self.spans.get_or_init(|| yaml::parse(&self.text, RepeatedKeys::LastWins).ok());
        self.place(root.as_ref().map_or(0..0, |root| spans::locate(root, path)))
    }

    pub fn place_of_error(&self, error: &YamlError) -> Place {
        let mut lines = self.text.split_inclusive('\n');
        let before: usize = lines.by_ref().take(error.line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().chars();
        let at = before + line.take(error.column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        self.place(at..at)
    }

    fn place(&self, span: Range<usize>) -> Place {
        let text = &self.text;
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let (before, after) = text.split_at(start);
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.lines().next().unwrap_or_default();
        let (_, shown_left) = left.split_at(left.ceil_char_boundary(left.len().saturating_sub(CONTEXT_BYTES)));
        let (shown_right, _) = right.split_at(right.floor_char_boundary(CONTEXT_BYTES));
        Place {
            file: self.file.clone(),
            line: self.first_line + before.bytes().filter(|byte| *byte == b'\n').count(),
            column: 1 + left.chars().count(),
            source: [shown_left, shown_right].concat(),
            underline: shown_left.len()..shown_left.len() + shown_right.floor_char_boundary(span.len()),
        }
    }
}
