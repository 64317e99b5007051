//! Field paths as policies and messages write them: `spec.subnets[0].tags["a.b/c"]`.

use std::fmt;
use std::str::FromStr;

use super::json::{Json, NULL};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected {expected} at {}; a path reads like spec.a[0].b[\"c.d/e\"]", place(.rest))]
pub struct PathError {
    expected: &'static str,
    rest: String,
}

fn place(rest: &str) -> String {
    if rest.is_empty() { "the end".to_owned() } else { text::quoted(rest) }
}

impl FieldPath {
    pub fn of_keys<'k>(keys: impl IntoIterator<Item = &'k str>) -> Self {
        Self(keys.into_iter().map(|key| Step::Key(key.to_owned())).collect())
    }

    pub fn annotation(key: &str) -> Self {
        Self::of_keys(["metadata", "annotations", key])
    }

    pub fn read<'a>(&self, root: &'a Json) -> &'a Json {
        self.0.iter().fold(root, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.items().get(*index).unwrap_or(&NULL),
        })
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Runs `visit` with the path one step longer.
    pub fn within<T>(&mut self, step: Step, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.0.push(step);
        let result = visit(self);
        self.0.pop();
        result
    }
}

fn is_bare(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_".contains(character)
}

impl FromStr for FieldPath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        let (first, mut rest) = bare_key(path)?;
        let mut steps = vec![first];
        while !rest.is_empty() {
            let step;
            (step, rest) = if let Some(key) = rest.strip_prefix('.') {
                bare_key(key)?
            } else if let Some(inside) = rest.strip_prefix('[') {
                bracketed(inside)?
            } else {
                return Err(expected("a dot or a bracket", rest));
            };
            steps.push(step);
        }
        Ok(Self(steps))
    }
}

fn expected(expected: &'static str, rest: &str) -> PathError {
    PathError { expected, rest: rest.to_owned() }
}

fn bare_key(text: &str) -> Result<(Step, &str), PathError> {
    match text.split_at(text.find(|character| !is_bare(character)).unwrap_or(text.len())) {
        ("", _) => Err(expected("a key", text)),
        (key, rest) => Ok((Step::Key(key.to_owned()), rest)),
    }
}

fn bracketed(text: &str) -> Result<(Step, &str), PathError> {
    for (open, close) in [('"', "\"]"), ('\'', "']")] {
        if let Some(inside) = text.strip_prefix(open) {
            return match inside.split_once(close) {
                Some((key, rest)) if !key.is_empty() => Ok((Step::Key(key.to_owned()), rest)),
                _ => Err(expected("a key, a closing quote and a bracket", inside)),
            };
        }
    }
    text.split_once(']')
        .and_then(|(index, rest)| Some((Step::Index(index.parse().ok()?), rest)))
        .ok_or_else(|| expected("an index or a quoted key", text))
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if (1..=100).contains(&key.len()) && key.chars().all(is_bare) => {
                    write!(out, "{}{key}", if position == 0 { "" } else { "." })?;
                }
                Step::Key(key) => write!(out, "[{}]", text::quoted(key))?,
                Step::Index(index) => write!(out, "[{index}]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_parses() {
        for path in ["spec", "spec.a-b[3].c", r#"metadata.labels["a.b/c"].d"#] {
            assert_eq!(path.parse::<FieldPath>().unwrap().to_string(), path);
        }
        assert_eq!("a['b.c']".parse(), Ok(FieldPath::of_keys(["a", "b.c"])));
    }

    #[test]
    fn a_bad_path_says_what_was_expected() {
        for (path, wanted) in [
            ("", "a key at the end"),
            ("a..b", "a key at \".b\""),
            ("a.b/c", "a dot or a bracket at \"/c\""),
            ("a[*]", "an index or a quoted key"),
            ("a[\"b", "a closing quote"),
        ] {
            let error = path.parse::<FieldPath>().unwrap_err().to_string();
            assert!(error.contains(wanted), "{path}: {error}");
        }
    }
}
