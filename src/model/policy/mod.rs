//! The policy: what each rule may do, what is required, locked and protected, and the built-in default.

mod annotation;
pub mod config_map;
mod gate;
mod lint;
mod lock;

mod names;
mod namespaces;
mod protect;
mod scope;
mod selector;
mod weakening;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};

pub use annotation::{Before, MetadataMap, RequiredAnnotation, RequiredLabel};
pub use gate::{Closure, Gate, read_gates};
pub use lock::Lock;
pub use names::Checked;
pub use namespaces::Namespaces;
pub use protect::{Protect, Protection};
pub use scope::Scope;
pub use selector::LabelSelector;
pub use weakening::Weakening;

use crate::model::object::{self, Kind, Object, Step};
use crate::model::overrides::Overrides;
use crate::util::yaml::{self, RepeatedKeys};

pub const DEFAULT: &str = include_str!("default.yaml");

/// What a rule may do, from least to most.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    // Helm and other YAML 1.1 tools rewrite an unquoted `off` as `false`.
    #[serde(alias = "false")]
    Off,
    Warn,
    Deny,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Deny,
    Warn,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub mode: Mode,
    pub rules: BTreeMap<&'static str, Level>,
    pub scopes: Arc<[Scope]>,
    pub annotations: Vec<RequiredAnnotation>,
    pub labels: Arc<[RequiredAnnotation]>,
    pub locks: Arc<[Lock]>,
    pub protect: Protect,
    pub gates: Arc<[Gate]>,
    pub overrides: Overrides,
    pub controllers: Vec<String>,
    /// Where the guard itself runs. It is not part of the file.
    pub own_namespace: Option<String>,
    /// The Node that the guard runs on. It is not part of the file either.
    pub own_node: Option<String>,
}

/// A key whose entries are all commented out has the value `null`.
pub fn blank_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

pub fn default_annotations() -> Vec<RequiredAnnotation> {
    #[derive(Deserialize)]
    struct Annotations {
        annotations: Vec<RequiredAnnotation>,
    }
    // A test proves that the built-in file parses.
    yaml::parse::<Annotations>(DEFAULT, RepeatedKeys::Error).map(|file| file.annotations).unwrap_or_default()
}

impl Policy {
    pub fn built_in() -> Self {
        Self { annotations: default_annotations(), ..Self::default() }
    }

    pub fn running_in(self, own_namespace: Option<String>) -> Self {
        Self { own_namespace, ..self }
    }

    pub fn running_on(self, own_node: Option<String>) -> Self {
        Self { own_node, ..self }
    }

    pub fn locks_of(&self, kind: &Kind) -> impl Iterator<Item = &Lock> {
        self.locks.iter().filter(move |lock| lock.kind.0 == kind)
    }

    /// The positions of the gates that pass the test.
    pub fn gates_where(&self, test: impl Fn(&Gate) -> bool) -> Vec<usize> {
        self.gates.iter().enumerate().filter(|(_, gate)| test(gate)).map(|(position, _)| position).collect()
    }

    /// The entries of `annotations` and of `labels`.
    pub fn required(&self) -> impl Iterator<Item = &RequiredAnnotation> {
        self.annotations.iter().chain(self.labels.iter())
    }

    /// The entry that requires this field of the object.
    pub fn required_at(&self, field: Option<&object::Path>, of: &Object) -> Option<&RequiredAnnotation> {
        self.required().find(|entry| Some(&entry.field()) == field && entry.applies_to(of))
    }

    pub fn level(&self, rule: &str) -> Level {
        let most = match self.mode {
            Mode::Deny => Level::Deny,
            Mode::Warn => Level::Warn,
        };
        most.min(self.level_at_deny(rule))
    }

    /// The rule's own level, whatever the mode. `mode: warn` predicts what these would do.
    pub fn level_at_deny(&self, rule: &str) -> Level {
        self.rules.get(rule).copied().unwrap_or(Level::Deny)
    }

    /// The label and annotation keys that the policy names anywhere.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let locked = self.locks.iter().filter_map(|lock| match lock.path.0.steps() {
            [Step::Key(root), _, Step::Key(key)] if root == "metadata" => Some(&**key),
            _ => None,
        });
        let of_gates = self.gates.iter().flat_map(|gate| &gate.selector).flat_map(LabelSelector::keys);
        self.required().flat_map(RequiredAnnotation::keys).chain(self.protect.keys()).chain(of_gates).chain(locked)
    }
}
