//! Reads a policy file. This stands apart from the policy itself, since it checks names against the list of rules.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::{Deserializer, Error};

use super::rules;
use crate::model::object::Object;
use crate::model::overrides::Overrides;
use crate::model::policy::config_map;
use crate::model::policy::{
    Checked, Gate, Level, Lock, Mode, Namespaces, Policy, Protect, RequiredAnnotation, RequiredLabel, Scope,
    blank_as_default, default_annotations, read_gates,
};
use crate::util::files;
use crate::util::text::{self, quoted};
use crate::util::yaml::{self, YamlError};

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("cannot read the policy {path}: {cause}")]
    Unreadable { path: String, cause: io::Error },
    #[error("{path}, {mistake}")]
    Mistake { path: String, mistake: YamlError },
}

impl Policy {
    pub const LIMIT_MIB: u64 = 1;

    /// An empty text is an error. It is what a failed command or a half-written file leaves, and to take it for the
    /// built-in policy would drop `protect` in silence.
    pub fn parse(text: &str) -> Result<Self, YamlError> {
        let message = "it is empty; write {} for the built-in policy".to_owned();
        yaml::parse_only(text)?.ok_or(YamlError { line: 1, column: 1, message })
    }

    pub fn read(file: &Path) -> Result<Self, PolicyError> {
        let path = text::printable(&file.display().to_string());
        match File::open(file).and_then(|file| files::read_text(file, Self::LIMIT_MIB)) {
            Ok(text) => Self::parse(&text).map_err(|mistake| PolicyError::Mistake { path, mistake }),
            Err(cause) => Err(PolicyError::Unreadable { path, cause }),
        }
    }

    /// The policy in a ConfigMap, or what keeps it from loading.
    pub fn of_config_map(config_map: &Object) -> Result<Self, String> {
        let file = config_map::file_in(config_map).ok_or("the key is missing")?;
        let text = files::read_text(&*file, Self::LIMIT_MIB).map_err(|error| error.to_string())?;
        Self::parse(&text).map_err(|mistake| mistake.to_string())
    }

    /// The policy in a file, or the built-in one.
    pub fn load(file: Option<&Path>) -> Result<Self, PolicyError> {
        file.map_or_else(|| Ok(Self::built_in()), Self::read)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    #[serde(rename = "apiVersion")]
    _api_version: Option<ApiVersion>,
    #[serde(rename = "kind")]
    _kind: Option<FileKind>,
    mode: Mode,
    #[serde(deserialize_with = "levels")]
    rules: BTreeMap<&'static str, Level>,
    #[serde(deserialize_with = "blank_as_default")]
    scopes: Vec<Scope>,
    #[serde(default = "default_annotations", deserialize_with = "blank_as_default")]
    annotations: Vec<RequiredAnnotation>,
    #[serde(deserialize_with = "blank_as_default")]
    labels: Vec<RequiredLabel>,
    #[serde(deserialize_with = "blank_as_default")]
    immutable: Vec<Lock>,
    #[serde(deserialize_with = "blank_as_default")]
    protect: Protect,
    #[serde(deserialize_with = "read_gates")]
    gates: Vec<Gate>,
    #[serde(deserialize_with = "blank_as_default")]
    overrides: Overrides,
    #[serde(deserialize_with = "blank_as_default")]
    controllers: Vec<String>,
}

#[derive(Deserialize)]
enum ApiVersion {
    #[serde(rename = "capi-guard.dev/v1")]
    V1,
}

#[derive(Deserialize)]
enum FileKind {
    Policy,
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let written = Written::deserialize(input)?;
        Ok(Self {
            mode: written.mode,
            rules: written.rules,
            scopes: written.scopes.into(),
            annotations: written.annotations,
            labels: written.labels.into_iter().map(|label| label.0).collect(),
            locks: written.immutable.into(),
            protect: written.protect,
            gates: written.gates.into(),
            overrides: written.overrides,
            controllers: written.controllers,
            own_namespace: None,
            own_node: None,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenScope {
    namespaces: Namespaces,
    #[serde(default)]
    mode: Option<Mode>,
    #[serde(default, deserialize_with = "levels")]
    rules: BTreeMap<&'static str, Level>,
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let WrittenScope { namespaces, mode, rules } = WrittenScope::deserialize(input)?;
        match namespaces.impossible() {
            Some(pattern) => Err(Error::custom(format_args!(
                "{} is not a namespace name or pattern, such as billing or prod-*",
                quoted(pattern)
            ))),
            None if namespaces.0.is_empty() => {
                Err(Error::custom("the scope lists no namespace; list at least one, or '*'"))
            }
            None => Ok(Self { namespaces, mode, rules }),
        }
    }
}

fn levels<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<&'static str, Level>, D::Error> {
    let levels: BTreeMap<RuleId, Level> = blank_as_default(input)?;
    Ok(levels.into_iter().map(|(RuleId(id), level)| (id, level)).collect())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RuleId(&'static str);

impl Checked for RuleId {
    fn check<E: Error>(text: &str) -> Result<Self, E> {
        static IDS: LazyLock<Vec<&str>> = LazyLock::new(|| rules::ids().collect());
        rules::find(text).map(|rule| Self(rule.id)).ok_or_else(|| E::unknown_variant(text, &IDS))
    }
}

impl<'de> Deserialize<'de> for RuleId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::read(input)
    }
}
