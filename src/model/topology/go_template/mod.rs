//! Go templates with YAML output, as Cluster API runs them, within limits.

mod constraint;
mod metering;
mod pattern;
mod pattern_syntax;
mod print;
mod printf;
mod sprig;
mod strings;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use gotmpl::parse::Parser;
use gotmpl::{Template, TemplateError, Value};

pub use pattern::Patterns;

use super::budget::Budget;
use crate::model::object::Json;
use crate::util::text::quoted;
use crate::util::yaml::{self, RepeatedKeys};

const RANGE_STEPS: u64 = 10_000;
const OUTPUT_BYTES: usize = 1 << 20;
/// Cluster API's schema allows 10 KiB since v1.10.
const SOURCE_BYTES: usize = 64 << 10;
/// A parsed template is many times larger than its source, so the cache is emptied after this much source.
const CACHED_BYTES: usize = 128 << 10;

/// Why a template has no result.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// Cluster API may well run it, but it uses something that the guard lacks, or is past one of the guard's limits.
    Unsupported(String),
    /// It fails in Cluster API too, or the time has run out.
    Error(String),
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self::Error(cause)
    }
}

/// Variables as a template sees them.
pub struct Data(Value);

impl Data {
    pub fn new(variables: &Json) -> Self {
        Self(to_value(variables))
    }
}

fn to_value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(value) => Value::Bool(*value),
        // Go decodes every number of a JSON text as a float.
        Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
        Json::Text(text) => Value::String(text.as_str().into()),
        Json::List(items) => Value::List(items.iter().map(to_value).collect()),
        Json::Map(_) => {
            let entries = json.entries().iter().map(|(key, value)| (key.as_str().into(), to_value(value)));
            Value::Map(Arc::new(entries.collect()))
        }
    }
}

pub struct Templates {
    /// Each template gets the whole of it, so that a costly one hides no other.
    budget: Budget,
    parsed: RefCell<Option<Parsed>>,
}

struct Parsed {
    /// Each template has its source as its name.
    set: Template,
    source_bytes: usize,
}

impl Templates {
    pub fn new(deadline: Instant) -> Self {
        Self { budget: Budget::new(deadline), parsed: RefCell::default() }
    }

    pub fn evaluate(&self, source: &str, data: &Data) -> Result<Json, Failure> {
        if source.len() > SOURCE_BYTES {
            return Err(Failure::Unsupported(format!("its template is longer than {} KiB", SOURCE_BYTES >> 10)));
        }
        self.budget.check_time()?;
        self.budget.refill();
        let parsed = self.with_source(source)?;
        let mut output = Output::default();
        let result = parsed.set.execute_template_fmt(&mut output, source, &data.0);
        self.parsed.replace(Some(parsed));
        result.map_err(|error| match describe(error) {
            Failure::Error(cause) if self.budget.has_given_up() => Failure::Unsupported(cause),
            failure => failure,
        })?;
        yaml::parse(&output.0, RepeatedKeys::LastWins)
            .map_err(|error| format!("its template's output is no YAML: {}", error.message).into())
    }

    fn with_source(&self, source: &str) -> Result<Parsed, Failure> {
        let parsed = match self.parsed.take() {
            Some(parsed) if parsed.set.lookup(source).is_some() => return Ok(parsed),
            Some(parsed) if parsed.source_bytes < CACHED_BYTES => parsed,
            _ => {
                let functions = sprig::functions(&self.budget).chain(metering::functions(&self.budget));
                let set = Template::new("").max_range_iters(RANGE_STEPS).funcs(functions.collect());
                Parsed { set, source_bytes: 0 }
            }
        };
        let (mut tree, _) = Parser::new(source, "{{", "}}").and_then(Parser::parse).map_err(describe)?;
        metering::instrument(&mut tree).map_err(Failure::Unsupported)?;
        Ok(Parsed { set: parsed.set.add_parse_tree(source, tree), source_bytes: parsed.source_bytes + source.len() })
    }
}

fn describe(error: TemplateError) -> Failure {
    Failure::Unsupported(match error {
        TemplateError::Write => format!("its template writes over {} MiB", OUTPUT_BYTES >> 20),
        TemplateError::RangeIterLimit => format!("its template takes over {RANGE_STEPS} range steps"),
        TemplateError::UndefinedFunction(name) => {
            format!("its template calls {}, which the guard does not support", quoted(&name))
        }
        TemplateError::Exec(cause) => return Failure::Error(format!("its template fails: {cause}")),
        other => return Failure::Error(format!("its template fails: {other}")),
    })
}

#[derive(Default)]
struct Output(String);

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > OUTPUT_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
