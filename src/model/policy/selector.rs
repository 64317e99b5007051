//! A label selector in a policy file. kube does the matching.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::{Expression, SelectorExt};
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
        theirs.values().any(Values::is_empty)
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

    /// Each label that an object can change to stop matching, with the values that would do. `None` is its removal.
    pub fn ways_out(&self) -> impl Iterator<Item = (&str, Vec<Option<&str>>)> {
        self.0.iter().map(|expression| match expression {
            Expression::In(key, _) | Expression::Equal(key, _) | Expression::Exists(key) => (key.as_str(), vec![None]),
            Expression::NotIn(key, values) => (key.as_str(), values.iter().map(|value| Some(value.as_str())).collect()),
            Expression::NotEqual(key, value) => (key.as_str(), vec![Some(value.as_str())]),
            Expression::DoesNotExist(key) => (key.as_str(), vec![Some("true")]),
        })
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
