//! One document of a file, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_saphyr::Spanned;

use super::{secrecy, spans};
use crate::model::object::{Json, Path};
use crate::util::text::printable;
use crate::util::yaml::{self, RepeatedKeys, YamlError};

/// How much of a long line, such as minified JSON, is shown on either side of a location.
const CONTEXT_BYTES: usize = 120;
const STRIDE: usize = 1024;

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Yaml,
}

/// kubectl reads one document at a time too, so anchors and mistakes stay inside theirs.
pub struct Document {
    pub file: Arc<str>,
    first_line: usize,
    syntax: Syntax,
    text: String,
    /// Parsed only for a document that has a finding.
    spans: OnceLock<Option<Box<Spanned<spans::Node>>>>,
    /// The position of every [`STRIDE`]th byte, so that a place costs little however long the text or its line is.
    positions: OnceLock<Vec<Position>>,
    is_quotable: OnceLock<bool>,
}

/// Counted from 0, in characters.
#[derive(Clone, Copy, Default)]
struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |Self { line, column }, byte| match byte {
            b'\n' => Self { line: line + 1, column: 0 },
            // The later bytes of a character.
            0x80..0xc0 => Self { line, column },
            _ => Self { line, column: column + 1 },
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// `None` where the text may hold a secret.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub source: String,
    pub underline: Range<usize>,
}

impl Document {
    pub fn new(file: Arc<str>, first_line: usize, syntax: Syntax, text: String) -> Self {
        Self {
            file,
            first_line,
            syntax,
            text,
            spans: OnceLock::new(),
            positions: OnceLock::new(),
            is_quotable: OnceLock::new(),
        }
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

    pub fn location_of_field(&self, path: &Path) -> Location {
        let root = self.spans.get_or_init(|| yaml::parse(&self.text, RepeatedKeys::LastWins).ok());
        self.location(root.as_ref().map_or(0..0, |root| spans::locate(root, path)))
    }

    pub fn location_of_error(&self, error: &YamlError) -> Location {
        let mut lines = self.text.split_inclusive('\n');
        let before: usize = lines.by_ref().take(error.line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().chars();
        let at = before + line.take(error.column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        let at = at.min(self.text.trim_end().len());
        let location = self.location(at..at);
        // The line may be in the middle of a file's content, far from its key.
        Location { excerpt: location.excerpt.filter(|_| !secrecy::has_credentials(&self.text)), ..location }
    }

    fn position(&self, offset: usize) -> Position {
        let bytes = self.text.as_bytes();
        let next = |position: &mut Position, chunk| Some(std::mem::replace(position, position.after(chunk)));
        let positions = self.positions.get_or_init(|| bytes.chunks(STRIDE).scan(Position::default(), next).collect());
        let stride = (offset / STRIDE).min(positions.len().saturating_sub(1));
        positions.get(stride).copied().unwrap_or_default().after(bytes.get(stride * STRIDE..offset).unwrap_or_default())
    }

    fn location(&self, span: Range<usize>) -> Location {
        let text = &self.text;
        let start = text.floor_char_boundary(span.start.min(text.len()));
        let (before, after) = text.split_at(start);
        let (_, left) = before.split_at(before.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES)));
        let (right, _) = after.split_at(after.floor_char_boundary(CONTEXT_BYTES));
        let right = right.lines().next().unwrap_or_default();
        let (marked, right) = right.split_at(right.floor_char_boundary(span.len()));
        let [left, marked, right] = [left.rsplit('\n').next().unwrap_or_default(), marked, right]
            .map(|part| part.split('\t').map(printable).collect::<Vec<_>>().join("\t"));
        let position = self.position(start);
        let excerpt =
            Excerpt { underline: left.len()..left.len() + marked.len(), source: [left, marked, right].concat() };
        let is_quotable = *self.is_quotable.get_or_init(|| secrecy::is_quotable(text));
        Location {
            file: self.file.to_string(),
            line: self.first_line + position.line,
            column: 1 + position.column,
            excerpt: (is_quotable && !secrecy::has_credentials(&excerpt.source)).then_some(excerpt),
        }
    }
}
