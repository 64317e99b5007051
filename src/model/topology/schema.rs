//! Validates a value as kube-apiserver's strict validation does. A CRD and a class's variable have the same kind of schema.
//!
//! `jsonschema` checks the values. What is Kubernetes' own is done here first: defaults, nulls, unknown keys, the keys of
//! lists, and Go's patterns. Rules in CEL are not evaluated.

use std::collections::HashSet;
use std::time::Instant;

use jsonschema::error::{TypeKind, ValidationErrorKind as Broken};
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Value, json};

use super::budget::{Budget, DEPTH};
use super::go_template::Patterns;
use crate::model::finding::Finding;
use crate::model::object::{Json, NULL, Path, Step};
use crate::util::text::{self, counted, quoted};

/// The keywords that mean the same in JSON Schema's draft 4.
const PLAIN: [&str; 13] = [
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maximum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "minimum",
    "minItems",
    "minLength",
    "minProperties",
    "multipleOf",
    "required",
];
/// At worst each part of a value meets each part of the schema. Past this product of their sizes, only the first
/// violation is sought, and past the next one none.
const MOST_WORK_FOR_ALL: usize = 1 << 37;
const MOST_WORK: usize = 1 << 42;
const MOST_VIOLATIONS: usize = 100;

pub struct Schema {
    written: Json,
    bytes: usize,
    validator: Validator,
    patterns: Patterns,
}

pub struct Violation {
    /// It never holds the value, which may be secret.
    pub finding: Finding,
    /// Whether it is a missing field for which Go's zero value would do. A mutating webhook in Go writes those.
    pub may_be_filled_in: bool,
}

impl Schema {
    /// `written` is an `openAPIV3Schema`.
    pub fn new(written: &Json) -> Result<Self, String> {
        let options = jsonschema::options().with_draft(Draft::Draft4).should_validate_formats(true);
        let validator =
            options.build(&in_draft_4(written, 0)).map_err(|error| text::one_line(&error.masked().to_string()))?;
        Ok(Self { written: written.clone(), bytes: written.heap_bytes(), validator, patterns: Patterns::default() })
    }

    pub fn violations(&self, value: &Json, deadline: Instant) -> Vec<Violation> {
        let work = self.bytes.saturating_mul(value.heap_bytes());
        if work > MOST_WORK {
            return Vec::new();
        }
        let mut walk = Walk { schema: self, budget: Budget::new(deadline), path: Path::default(), found: Vec::new() };
        let stored = walk.as_stored(value, &self.written);
        let (mut found, instance) = (walk.found, stored.to_value());
        let errors: Vec<_> = match self.validator.validate(&instance) {
            Err(_) if work <= MOST_WORK_FOR_ALL => {
                self.validator.iter_errors(&instance).take(MOST_VIOLATIONS).collect()
            }
            first => first.err().into_iter().collect(),
        };
        let with_unknown_keys: HashSet<Path> =
            found.iter().filter_map(|found| found.finding.field.as_ref()).map(parent_of).collect();
        for error in errors {
            let field = path_to(&error, &stored);
            // A misspelt key also leaves its block empty, or without the right key.
            let is_lack = matches!(error.kind(), Broken::Required { .. } | Broken::MinProperties { .. });
            if !(is_lack && with_unknown_keys.contains(&field)) {
                let may_be_filled_in = match error.kind() {
                    Broken::Required { property } => {
                        takes_zero(self.at(&field.key(property.as_str().unwrap_or_default())))
                    }
                    _ => false,
                };
                found.push(Violation { finding: describe(&error, stored.field(&field), &field), may_be_filled_in });
            }
        }
        found
    }

    fn at(&self, field: &Path) -> &Json {
        field.steps().iter().fold(&self.written, |schema, step| match step {
            Step::Key(key) => schema.get("properties").entry(key).unwrap_or(schema.get("additionalProperties")),
            _ => schema.get("items"),
        })
    }
}

/// Whether Go's zero value fits the schema.
fn takes_zero(schema: &Json) -> bool {
    let is_limited =
        ["enum", "minimum", "minLength", "minProperties", "pattern"].iter().any(|key| !schema.get(key).is_blank());
    let mut required = schema.get("required").items().iter().map(|key| schema.get("properties").get(key.text()));
    !is_limited && schema.get("type").text() != "array" && required.all(takes_zero)
}

fn parent_of(field: &Path) -> Path {
    field.steps().split_last().map(|(_, parent)| parent.iter().cloned().collect()).unwrap_or_default()
}

fn in_draft_4(schema: &Json, depth: usize) -> Value {
    let mut result = serde_json::Map::new();
    let below = |schema: &Json| in_draft_4(schema, depth + 1);
    for (key, value) in schema.entries().iter().filter(|_| depth < DEPTH) {
        let (key, value) = match (key.as_str(), value.text()) {
            ("enum" | "required", _) if value.is_blank() => continue,
            (key, _) if PLAIN.contains(&key) => (key, value.to_value()),
            ("type", name) if schema.get("nullable").is_true() => ("type", json!([name, "null"])),
            ("type", name) if !name.is_empty() => ("type", name.into()),
            ("x-kubernetes-int-or-string", _) if value.is_true() => ("type", json!(["integer", "string"])),
            // kube-apiserver does not hold a number to its format, such as int32.
            ("format", "date-time") => ("format", "date-time".into()),
            ("properties", _) => {
                ("properties", value.entries().iter().map(|(key, value)| (key.to_string(), below(value))).collect())
            }
            (key @ ("items" | "additionalProperties"), _) if value.is_map() => (key, below(value)),
            // Patterns are not checked inside these, so more than one choice may seem to fit.
            ("anyOf" | "oneOf", _) if !value.is_blank() && !schema.get("x-kubernetes-int-or-string").is_true() => {
                ("anyOf", value.items().iter().map(below).collect())
            }
            _ => continue,
        };
        result.insert(key.to_owned(), value);
    }
    result.into()
}

struct Walk<'a> {
    schema: &'a Schema,
    budget: Budget,
    path: Path,
    found: Vec<Violation>,
}

impl Walk<'_> {
    /// The value with its defaults, and without nulls and unknown keys.
    fn as_stored(&mut self, value: &Json, schema: &Json) -> Json {
        match value {
            _ if self.path.steps().len() > DEPTH => value.clone(),
            Json::Map(_) if schema.get("type").text() == "object" => self.map(value, schema),
            Json::List(items) => {
                let item = |(index, item)| self.within(Step::Index(index), item, schema.get("items"));
                let items: Vec<_> = items.iter().enumerate().map(item).collect();
                self.check_repeats(&items, schema);
                Json::List(items.into())
            }
            // kubectl sends 2.0 as 2.
            Json::Number(number) => match number.as_f64().filter(|float| number.is_f64() && float.fract() == 0.0) {
                Some(whole) if whole.abs() < 1e15 => Json::from(whole as i64),
                _ => value.clone(),
            },
            Json::Text(text) => {
                let pattern = schema.get("pattern").text();
                if !pattern.is_empty() && self.schema.patterns.is_match(&self.budget, pattern, text) == Ok(false) {
                    self.flag(Finding::at(&self.path, format!("does not match the pattern {}", quoted(pattern))));
                }
                value.clone()
            }
            _ => value.clone(),
        }
    }

    fn within(&mut self, step: Step, value: &Json, schema: &Json) -> Json {
        self.path.0.to_mut().push(step);
        let stored = self.as_stored(value, schema);
        self.path.0.to_mut().pop();
        stored
    }

    fn map(&mut self, value: &Json, schema: &Json) -> Json {
        let (properties, others) = (schema.get("properties"), schema.get("additionalProperties"));
        let is_resource = schema.get("x-kubernetes-embedded-resource").is_true();
        let keeps_all =
            !others.is_blank() || others.is_map() || schema.get("x-kubernetes-preserve-unknown-fields").is_true();
        let defaults = properties.entries().iter().map(|(key, schema)| (key, schema.get("default")));
        let defaults = defaults.filter(|(key, default)| !default.is_null() && value.get(key).is_null());
        let mut entries = Vec::new();
        for (key, value) in defaults.chain(value.entries().iter().map(|(key, value)| (key, value))) {
            let schema = match properties.entry(key) {
                _ if is_resource && ["apiVersion", "kind", "metadata"].contains(&key.as_str()) => &NULL,
                Some(schema) => schema,
                None if keeps_all => others,
                // kubectl apply takes a null for the removal of the key, and does not send it.
                None if value.is_null() => continue,
                None => {
                    self.flag_unknown(key, properties);
                    continue;
                }
            };
            if !value.is_null() || schema.get("nullable").is_true() {
                entries.push((key.clone(), self.within(Step::Key(key.to_string().into()), value, schema)));
            }
        }
        entries.into_iter().collect()
    }

    fn flag_unknown(&mut self, key: &str, properties: &Json) {
        if self.found.len() >= MOST_VIOLATIONS {
            return;
        }
        let keys = properties.entries().iter().map(|(key, _)| key.as_str());
        let fix = match (self.place_of(key, properties), text::nearest(key, keys)) {
            (_, Some(nearest)) if strsim::osa_distance(&key.to_lowercase(), &nearest.to_lowercase()) <= 1 => {
                format!("Did you mean {}?", quoted(nearest))
            }
            (Some(place), _) => format!("It may be at the wrong depth, since the schema has {place}."),
            (None, Some(nearest)) => format!("Did you mean {}?", quoted(nearest)),
            (None, None) => "Remove it, or correct its name.".to_owned(),
        };
        self.flag(Finding::at(self.path.key(key), "is not a field that the schema has here").fix(fix));
    }

    /// Where the schema has that key one level further in or out.
    fn place_of(&self, key: &str, properties: &Json) -> Option<Path> {
        let has_key = |schema: &Json| schema.get("properties").entry(key).is_some();
        let inner = properties.entries().iter().find(|(_, schema)| has_key(schema));
        let parent = parent_of(&self.path);
        let outer = (parent != self.path && has_key(self.schema.at(&parent))).then_some(parent);
        outer.or_else(|| Some(self.path.key(&inner?.0))).map(|block| block.key(key))
    }

    fn check_repeats(&mut self, items: &[Json], schema: &Json) {
        let keys = schema.get("x-kubernetes-list-map-keys").items();
        if !["map", "set"].contains(&schema.get("x-kubernetes-list-type").text()) {
            return;
        }
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let identity: Vec<_> =
                if keys.is_empty() { vec![item] } else { keys.iter().map(|key| item.get(key.text())).collect() };
            if !identity.iter().all(|part| part.is_null()) && !seen.insert(identity) {
                let names: Vec<_> = keys.iter().map(|key| text::name(key.text())).collect();
                let what = if names.is_empty() { "value".to_owned() } else { names.join(" and ") };
                self.flag(Finding::at(self.path.index(index), format!("has the same {what} as an earlier item")));
            }
        }
    }

    fn flag(&mut self, finding: Finding) {
        if self.found.len() < MOST_VIOLATIONS {
            self.found.push(Violation { finding, may_be_filled_in: false });
        }
    }
}

/// A JSON pointer does not tell an index from a key, but the value does.
fn path_to(error: &ValidationError<'_>, root: &Json) -> Path {
    let tokens = error.instance_path().as_str().split('/').skip(1);
    tokens.fold(Path::default(), |path, token| match (root.field(&path), token.parse()) {
        (Json::List(_), Ok(index)) => path.index(index),
        _ => path.key(&token.replace("~1", "/").replace("~0", "~")),
    })
}

fn describe(error: &ValidationError<'_>, value: &Json, field: &Path) -> Finding {
    let at = |problem: String| Finding::at(field, problem);
    let count = |limit: &u64, noun| counted(*limit as usize, noun);
    match error.kind() {
        Broken::Required { property } => Finding::at(field.key(property.as_str().unwrap_or_default()), "is required"),
        Broken::Type { kind } => {
            let wanted: Vec<_> = match kind {
                TypeKind::Single(name) => vec![name.to_string()],
                TypeKind::Multiple(names) => names.iter().map(|name| name.to_string()).collect(),
            };
            wrong_type(value, &wanted, field)
        }
        Broken::Enum { options } => {
            let options = options.as_array().map(Vec::as_slice).unwrap_or_default();
            let shown = options.iter().map(|option| text::one_line(&option.to_string()));
            at(format!("is not one of {}", text::first_of(shown, 12, options.len())))
        }
        Broken::Minimum { limit } => at(format!("is below {limit}")),
        Broken::Maximum { limit } => at(format!("is above {limit}")),
        Broken::ExclusiveMinimum { limit } => at(format!("is not above {limit}")),
        Broken::ExclusiveMaximum { limit } => at(format!("is not below {limit}")),
        Broken::MinLength { limit: 1 } | Broken::MinItems { limit: 1 } | Broken::MinProperties { limit: 1 } => {
            at("is empty".to_owned()).fix("Fill it in, or leave it out.")
        }
        Broken::MinLength { limit } => at(format!("has fewer than {}", count(limit, "character"))),
        Broken::MaxLength { limit } => at(format!("has more than {}", count(limit, "character"))),
        Broken::MinItems { limit } => at(format!("has fewer than {}", count(limit, "item"))),
        Broken::MaxItems { limit } => at(format!("has more than {}", count(limit, "item"))),
        Broken::Format { .. } => at("is not a time like 2030-01-31T22:00:00Z".to_owned()),
        other => at(format!("breaks the schema's {}", text::name(other.keyword()))),
    }
}

fn wrong_type(value: &Json, wanted: &[String], field: &Path) -> Finding {
    let in_words = |name: &String| match name.as_str() {
        "object" => "a map".to_owned(),
        "array" => "a list".to_owned(),
        "integer" => "an integer".to_owned(),
        "null" => "null".to_owned(),
        other => format!("a {other}"),
    };
    let words: Vec<_> = wanted.iter().map(in_words).collect();
    let takes = |names: &[&str]| wanted.iter().any(|name| names.contains(&name.as_str()));
    let finding = Finding::at(field, format!("is {}, but must be {}", value.type_name(), words.join(" or ")));
    match value {
        Json::Text(_) if takes(&["integer", "number", "boolean"]) => finding.fix("Write it without quotes."),
        Json::Bool(_) | Json::Number(_) if takes(&["string"]) => finding.fix("Put it in quotes."),
        _ => finding,
    }
}
