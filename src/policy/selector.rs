//! A label selector in a policy file. kube does the matching.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::{Expression, Selector, SelectorExt};
use serde::Deserialize;

use super::names::Key;
use crate::internal::object::Object;

/// An empty one matches everything.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub struct LabelSelector(Selector);

/// k8s-openapi's type ignores a mistyped key, and what is left would then match everything.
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
        self.0
            .matches(&labels.filter_map(|(key, value)| Some((key.to_string(), value.as_text()?.to_owned()))).collect())
    }
}
