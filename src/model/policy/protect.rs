//! The policy's `protect`: which Clusters and CRDs must not be deleted.

use serde::Deserialize;

use super::names::{CrdName, Key};
use super::selector::LabelSelector;
use crate::model::object::{Object, marks};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Protect {
    selector: Option<LabelSelector>,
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

impl Protect {
    pub fn crds(&self) -> impl Iterator<Item = &str> {
        self.crds.iter().map(|name| name.0.as_str())
    }

    pub fn marks(&self) -> impl Iterator<Item = &str> {
        self.marks.iter().map(|key| key.0.as_str())
    }

    pub fn selector(&self) -> Option<&LabelSelector> {
        self.selector.as_ref()
    }

    /// The marks, and the selector's labels.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.marks().chain(self.selector.iter().flat_map(LabelSelector::keys))
    }

    /// Every reason that protects the Cluster. A mark of `false` cancels no other.
    pub fn reasons(&self, cluster: &Object) -> Vec<Protection<'_>> {
        let is_marked = |value: Option<&str>| value.is_some_and(|value| value != "false");
        // It must name the Cluster, so that a copy of the manifest does not take it along.
        let is_retired = cluster.annotation(marks::RETIRE) == Some(cluster.name());
        let keys = std::iter::once(marks::PROTECTED).chain(self.marks());
        let possible = keys.flat_map(|key| [Protection::Label(key), Protection::Annotation(key)]);
        let holds = |reason: &Protection<'_>| match reason {
            Protection::Label(key) => is_marked(cluster.label(key)),
            Protection::Annotation(key) => is_marked(cluster.annotation(key)),
            Protection::Selector => !is_retired && self.selector().is_some_and(|selector| selector.matches(cluster)),
        };
        possible.chain([Protection::Selector]).filter(holds).collect()
    }

    pub fn covers(&self, cluster: &Object) -> bool {
        !self.reasons(cluster).is_empty()
    }
}
