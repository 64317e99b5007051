//! A label selector in a policy file or a flag. kube does the matching.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use kube::core::{Expression, SelectorExt};
use regex::Regex;
use serde::Deserialize;

use super::names::Key;
use crate::model::object::Object;

/// An empty selector matches everything.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub struct LabelSelector(Vec<Expression>);

/// k8s-openapi's own type is not used: it ignores a mistyped key, and the selector would then match everything.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    #[serde(deserialize_with = "super::blank_as_default")]
    match_labels: BTreeMap<Key, String>,
    #[serde(deserialize_with = "super::blank_as_default")]
    match_expressions: Vec<Requirement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: Key,
    operator: Operator,
    #[serde(default)]
    values: BTreeSet<String>,
}

#[derive(Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl From<Written> for LabelSelector {
    fn from(written: Written) -> Self {
        let labels = written.match_labels.into_iter().map(|(Key(key), value)| Expression::Equal(key, value));
        let expression = |Requirement { key: Key(key), operator, values }| match operator {
            Operator::In => Expression::In(key, values),
            Operator::NotIn => Expression::NotIn(key, values),
            Operator::Exists => Expression::Exists(key),
            Operator::DoesNotExist => Expression::DoesNotExist(key),
        };
        Self(labels.chain(written.match_expressions.into_iter().map(expression)).collect())
    }
}

/// As kubectl's `-l` takes it.
impl FromStr for LabelSelector {
    type Err = &'static str;

    fn from_str(mut text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected terms like env=prod, env!=dev, env in (a,b), env notin (a,b), env or !env";
        let term =
            r"^\s*(?:!\s*([\w./-]+)|([\w./-]+)(?:\s*(==|=|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w\s.,-]*)\))?)\s*(,|$)";
        let (term, mut expressions) = (Regex::new(term).map_err(|_| EXPECTED)?, Vec::new());
        loop {
            let parts = term.captures(text).ok_or(EXPECTED)?;
            let part = |index| parts.get(index).map_or("", |part| part.as_str());
            let (key, values) = (part(2).to_owned(), part(6).split(',').map(|value| value.trim().to_owned()).collect());
            expressions.push(match (part(3), part(5)) {
                _ if key.is_empty() => Expression::DoesNotExist(part(1).to_owned()),
                ("=" | "==", _) => Expression::Equal(key, part(4).to_owned()),
                ("!=", _) => Expression::NotEqual(key, part(4).to_owned()),
                (_, "in") => Expression::In(key, values),
                (_, "notin") => Expression::NotIn(key, values),
                _ => Expression::Exists(key),
            });
            if part(7).is_empty() {
                return Ok(Self(expressions));
            }
            text = text.get(part(0).len()..).unwrap_or_default();
        }
    }
}

impl LabelSelector {
    pub fn matches(&self, object: &Object) -> bool {
        let labels = object.metadata("labels").entries().iter();
        let labels = labels.filter_map(|(key, value)| Some((key.to_string(), value.as_text()?.to_owned()))).collect();
        self.0.iter().all(|expression| expression.matches(&labels))
    }

    /// The label keys that the selector tests.
    pub fn keys(&self) -> BTreeSet<&str> {
        self.0.iter().map(key_of).collect()
    }

    /// Whether this matches all that the other does.
    pub fn includes(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.values_by_key(), other.values_by_key());
        other.matches_nothing()
            || ours.iter().all(|(key, ours)| ours.include(theirs.get(key).unwrap_or(&Values::default())))
    }

    fn values_by_key(&self) -> BTreeMap<&str, Values<'_>> {
        let mut by_key: BTreeMap<_, Values<'_>> = BTreeMap::new();
        for expression in &self.0 {
            let values = by_key.entry(key_of(expression)).or_default();
            match expression {
                Expression::In(_, listed) => values.limit_to(listed.iter().map(|value| Some(&**value)).collect()),
                Expression::Equal(_, value) => values.limit_to([Some(&**value)].into()),
                Expression::DoesNotExist(_) => values.limit_to([None].into()),
                Expression::NotIn(_, listed) => values.excluded.extend(listed.iter().map(|value| Some(&**value))),
                Expression::NotEqual(_, value) => values.excluded.extend([Some(&**value)]),
                Expression::Exists(_) => values.excluded.extend([None]),
            }
        }
        by_key
    }

    /// A clause for each term that lists no values, and so does not do what it seems to.
    pub fn idle_terms(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|expression| match expression {
            Expression::In(key, values) if values.is_empty() => {
                Some(format!("has `{key} In` with no values, so it protects nothing"))
            }
            Expression::NotIn(key, values) if values.is_empty() => {
                Some(format!("has `{key} NotIn` with no values, which excludes nothing"))
            }
            _ => None,
        })
    }

    pub fn matches_nothing(&self) -> bool {
        self.values_by_key().values().any(Values::is_empty)
    }
}

fn key_of(expression: &Expression) -> &str {
    match expression {
        Expression::In(key, _)
        | Expression::NotIn(key, _)
        | Expression::Equal(key, _)
        | Expression::NotEqual(key, _)
        | Expression::Exists(key)
        | Expression::DoesNotExist(key) => key,
    }
}

/// The values that a selector allows one label. `None` among them is the label's absence.
#[derive(Default)]
struct Values<'a> {
    only: Option<BTreeSet<Option<&'a str>>>,
    excluded: BTreeSet<Option<&'a str>>,
}

impl<'a> Values<'a> {
    fn limit_to(&mut self, values: BTreeSet<Option<&'a str>>) {
        self.only = Some(self.only.as_ref().map(|only| only & &values).unwrap_or(values));
    }

    fn has(&self, value: &Option<&str>) -> bool {
        !self.excluded.contains(value) && self.only.as_ref().is_none_or(|only| only.contains(value))
    }

    fn is_empty(&self) -> bool {
        self.only.as_ref().is_some_and(|only| only.is_subset(&self.excluded))
    }

    fn include(&self, other: &Self) -> bool {
        match &other.only {
            Some(only) => only.difference(&other.excluded).all(|value| self.has(value)),
            None => self.only.is_none() && self.excluded.is_subset(&other.excluded),
        }
    }
}
