//! A kind's names, always with its API group and never with a version.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::util::text;

pub const CAPI_GROUP: &str = "cluster.x-k8s.io";
pub const BOOTSTRAP_GROUP: &str = "bootstrap.cluster.x-k8s.io";
pub const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io";
pub const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Clone, Debug)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
}

impl Kind {
    pub const fn fixed(group: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), name: Cow::Borrowed(name), plural: Cow::Borrowed(plural) }
    }

    pub fn with_plural(group: &str, name: &str, plural: &str) -> Self {
        Self { group: group.to_owned().into(), name: name.to_owned().into(), plural: plural.to_owned().into() }
    }

    /// A kind with the plural that Cluster API's provider contract requires of a CRD.
    pub fn with_usual_plural(group: &str, name: &str) -> Self {
        let lower = name.to_lowercase();
        let plural = match lower.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if lower.ends_with(['s', 'x']) => format!("{lower}es"),
            _ => format!("{lower}s"),
        };
        Self::with_plural(group, name, &plural)
    }

    /// The name that kubectl cannot mistake, such as `clusters.cluster.x-k8s.io`.
    pub fn resource(&self) -> String {
        match &*self.group {
            "" => self.plural.to_string(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    pub fn is_any(&self, kinds: &[&Kind]) -> bool {
        kinds.contains(&self)
    }

    /// Whether the kind is in Cluster API's group or one of its subgroups.
    pub fn is_cluster_api(&self) -> bool {
        self.group.strip_suffix(CAPI_GROUP).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// The provider contract requires this suffix of every template's kind.
    pub fn is_template(&self) -> bool {
        self.name.ends_with("Template")
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.group == other.group
    }
}

impl Eq for Kind {}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.group).hash(state);
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&text::name(&self.name))
    }
}
