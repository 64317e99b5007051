//! The values that a plan leaves out, since it goes into pull requests.

use std::sync::LazyLock;

use regex::Regex;

use super::effect::{Effect, FieldChange, Hidden};
use super::leaves::{self, Leaf};
use crate::model::object::{Json, Object, Path, Sides, Step};
use crate::model::topology::fields::TOPOLOGY;

const WORDS: &str = "passw|pwd|token|secret|credential|(access|api|private|license)[-_]?key";
/// These have such a word in their names, and hold only settings or references.
const HARMLESS: [&str; 9] = [
    "bootstrapTokens",
    "credentialsSecretRef",
    "dataSecretName",
    "httpTokens",
    "passwdFrom",
    "secretKeyRef",
    "secretRef",
    "secureSecretsBackend",
    "tokenMethod",
];
/// A shorter value would turn up in harmless text.
const SHORTEST_SECRET: usize = 4;

fn matches(pattern: &LazyLock<Result<Regex, regex::Error>>, text: &str) -> bool {
    pattern.as_ref().map_or(true, |pattern| pattern.is_match(text))
}

/// Whether a key on the path, or the name of a flag or a variable, says that it holds a file or a credential.
fn is_sensitive_field(field: &Path) -> bool {
    static NAME: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(&format!("(?i-u){WORDS}|content$|^additionalConfig$|^externalID$|userData$")));
    field.steps().iter().any(|step| match step {
        Step::Key(name) => !HARMLESS.contains(&&**name) && matches(&NAME, name),
        Step::Keyed { key, value: name } => key == "name" && matches(&NAME, name),
        _ => false,
    })
}

/// Whether the text has several lines, as a file does, or looks like a command or a URL with a credential.
fn is_sensitive_text(text: &str) -> bool {
    static TEXT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        let others =
            r"\n[^\n]|://[^/@\s]+@|\b(login|bearer|authorization)\b|\s(-u|--user)\b|\b[a-z0-9]{6}\.[a-z0-9]{16}\b";
        Regex::new(&format!("(?i){WORDS}|{others}"))
    });
    // A single word is a name, such as that of a Secret.
    text.contains([' ', '=', '@', '\n', '"']) && matches(&TEXT, text)
}

fn is_sensitive(field: &Path, values: Sides<&Json>) -> bool {
    let is_scalar = |value: &Json| matches!(value, Json::Text(_) | Json::Number(_));
    // Values of two different types are reported whole.
    let holds_more =
        |value: &Json| (value.is_map() && !value.is_blank()) || value.items().iter().any(|item| !is_scalar(item));
    let texts = || values.each().flat_map(|value| value.items().iter().chain([value])).map(Json::text);
    values.each().any(holds_more)
        || texts().any(is_sensitive_text)
        || (values.each().any(is_scalar) && is_sensitive_field(field))
}

impl Leaf<'_> {
    pub fn change_of(self, object: &Object, is_own: bool) -> FieldChange {
        let is_sensitive = || is_sensitive(self.field, self.values).then_some(Hidden::Sensitive);
        let hidden = self.doubt.map(|_| Hidden::Unknown).or_else(is_sensitive);
        let values = if hidden.is_some() { Sides::default() } else { self.values.map(Json::clone) };
        FieldChange { kind: object.kind.name.to_string(), field: self.field.clone(), values, hidden, is_own }
    }
}

/// Hides what a class renders from a sensitive variable, into a field whose name does not say so.
pub fn hide_variables(effects: &mut [Effect], clusters: Sides<&Object>) {
    let mut secrets = Vec::new();
    for cluster in clusters.each().filter(|_| !effects.is_empty()) {
        let blank = Object::with_kind(cluster.kind.clone(), Json::Null);
        leaves::for_each(Sides { old: &blank, new: cluster }, TOPOLOGY, &mut |leaf| {
            let is_a_value = leaf.field.steps().contains(&Step::key("value"));
            if is_a_value && leaf.values.new.text().len() >= SHORTEST_SECRET && is_sensitive(leaf.field, leaf.values) {
                secrets.push(leaf.values.new.text().to_owned());
            }
        });
    }
    for effect in effects {
        // A template may have encoded the value.
        let is_of_a_secret = effect.causes.iter().filter_map(|cause| cause.field.as_ref()).any(|field| {
            field.starts_with(TOPOLOGY) && field.steps().contains(&Step::key("variables")) && is_sensitive_field(field)
        });
        for change in effect.changes.iter_mut().filter(|change| change.hidden.is_none()) {
            let has_secret = |value: &Json| secrets.iter().any(|secret| value.text().contains(secret));
            if is_of_a_secret || change.values.as_ref().each().any(has_secret) {
                (change.values, change.hidden) = (Sides::default(), Some(Hidden::Sensitive));
            }
        }
    }
}
