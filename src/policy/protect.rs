//! The policy's `protect`: which Clusters and CRDs must not be deleted.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::names::{CrdName, Key};
use crate::object::{Object, marks};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Protect {
    selector: Option<Selector>,
    #[serde(deserialize_with = "super::blank_as_default")]
    marks: Vec<Key>,
    #[serde(deserialize_with = "super::blank_as_default")]
    crds: Vec<CrdName>,
}

/// One reason why a Cluster is protected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protection<'a> {
    Label(&'a str),
    Annotation(&'a str),
    Selector,
}

/// A Kubernetes label selector. An empty one matches everything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Selector {
    #[serde(deserialize_with = "super::blank_as_default")]
    match_labels: BTreeMap<Key, String>,
    #[serde(deserialize_with = "super::blank_as_default")]
    match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    key: Key,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    fn matches(&self, object: &Object) -> bool {
        self.match_labels.iter().all(|(key, value)| object.label(&key.0) == Some(value))
            && self.match_expressions.iter().all(|Expression { key, operator, values }| {
                let label = object.label(&key.0);
                let listed = values.iter().any(|value| label == Some(value));
                match operator {
                    Operator::In => listed,
                    Operator::NotIn => !listed,
                    Operator::Exists => label.is_some(),
                    Operator::DoesNotExist => label.is_none(),
                }
            })
    }
}

impl Protect {
    pub fn crds(&self) -> impl Iterator<Item = &str> {
        self.crds.iter().map(|name| name.0.as_str())
    }

    /// Every reason that protects the Cluster. A mark of `false` cancels no other.
    pub fn reasons(&self, cluster: &Object) -> Vec<Protection<'_>> {
        let marked = |value: Option<&str>| value.is_some_and(|value| value != "false");
        let mut reasons = Vec::new();
        for key in std::iter::once(marks::PROTECTED).chain(self.marks.iter().map(|key| key.0.as_str())) {
            reasons.extend(marked(cluster.label(key)).then_some(Protection::Label(key)));
            reasons.extend(marked(cluster.annotation(key)).then_some(Protection::Annotation(key)));
        }
        reasons.extend(self.selector.iter().filter(|selector| selector.matches(cluster)).map(|_| Protection::Selector));
        reasons
    }

    pub fn covers(&self, cluster: &Object) -> bool {
        !self.reasons(cluster).is_empty()
    }
}
