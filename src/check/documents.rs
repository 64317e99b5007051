//! Splits a file into its documents, and finds a field's place in one.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use crate::object::{Json, Step};
use crate::yaml::{self, RepeatedKeys, YamlError};

/// kubectl reads one document at a time too, so anchors and mistakes stay inside theirs.
pub struct Document {
    pub file: String,
    pub text: String,
    pub first_line: usize,
    /// Parsed only for a document that has a finding.
    places: OnceLock<Option<Spanned<Places>>>,
}

pub fn split(file: &str, text: &str) -> Vec<Document> {
    let mut line = 1;
    let document = |range: Range<usize>| {
        let text = text.get(range).unwrap_or_default();
        let first_line = line;
        line += text.bytes().filter(|byte| *byte == b'\n').count();
        // Joining files with `cat` leaves their byte order marks inside.
        let text = text.replace("\n\u{feff}", "\n").trim_start_matches('\u{feff}').to_owned();
        Document { file: file.to_owned(), text, first_line, places: OnceLock::new() }
    };
    let ends = json_ends(text).unwrap_or_else(|| yaml_ends(text));
    let starts = std::iter::once(0).chain(ends.iter().copied());
    starts.zip(&ends).map(|(start, end)| start..*end).map(document).collect()
}

/// JSON objects can follow each other with no separator.
fn json_ends(text: &str) -> Option<Vec<usize>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut ends = Vec::new();
    while let Some(value) = values.next() {
        value.ok()?;
        ends.push(values.byte_offset());
    }
    Some(ends)
}

fn yaml_ends(text: &str) -> Vec<usize> {
    let (mut ends, mut offset, mut after_directive) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches('\u{feff}').strip_prefix("---");
        let is_marker = rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        let is_directive = line.starts_with("%YAML") || line.starts_with("%TAG");
        if (is_marker || is_directive) && !after_directive {
            ends.push(offset);
        }
        after_directive = is_directive || (after_directive && !is_marker);
        offset += line.len();
    }
    ends.push(offset);
    ends
}

impl Document {
    pub fn parse(&self) -> Result<Json, YamlError> {
        // JSON is nearly YAML, but for escapes such as surrogate pairs.
        serde_json::from_str(&self.text).or_else(|_| yaml::parse(&self.text, RepeatedKeys::LastWins))
    }

    /// The bytes of the value at a path; or of the deepest key on the way that is there, if the value
    /// is missing or is a block.
    pub fn locate(&self, path: &[Step]) -> Range<usize> {
        let Some(mut node) = self.places.get_or_init(|| yaml::parse(&self.text, RepeatedKeys::LastWins).ok()).as_ref()
        else {
            return 0..0;
        };
        let mut place = node.referenced;
        for step in path {
            let child = match (&node.value, step) {
                (Places::Map(entries), Step::Key(wanted)) => {
                    entries.iter().rfind(|(key, _)| key.value == *wanted).map(|(key, value)| (key.referenced, value))
                }
                (Places::List(items), Step::Index(index)) => items.get(*index).map(|item| (item.referenced, item)),
                _ => None,
            };
            let Some((key, value)) = child else { break };
            let is_written = matches!(value.value, Places::Scalar) && !value.referenced.span().is_empty();
            (place, node) = (if is_written { value.referenced } else { key }, value);
        }
        let start = place.span().byte_offset().unwrap_or_default() as usize;
        start..start + place.span().byte_len().unwrap_or_default() as usize
    }

    /// The byte at a line and column of this document.
    pub fn offset_of(&self, error: &YamlError) -> usize {
        let mut lines = self.text.split_inclusive('\n');
        let before: usize = lines.by_ref().take(error.line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().chars();
        before + line.take(error.column.saturating_sub(1)).map(char::len_utf8).sum::<usize>()
    }
}

enum Places {
    Scalar,
    List(Vec<Spanned<Places>>),
    Map(Vec<(Spanned<String>, Spanned<Places>)>),
}

impl<'de> Deserialize<'de> for Places {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::Scalar)
    }
}

macro_rules! scalars {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Places {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| input.next_element().transpose()).collect::<Result<_, _>>().map(Self::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| input.next_entry().transpose()).collect::<Result<_, _>>().map(Self::Map)
    }
}
