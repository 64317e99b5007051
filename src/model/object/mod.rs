//! A Kubernetes object as JSON, and what all kinds have in common.

pub mod account;
pub mod autoscaler;
pub mod cidr;
mod command;
pub mod diff;
mod json;
pub mod kind;
pub mod marks;
pub mod patch;
mod path;
mod path_syntax;
pub mod reader;
mod reference;
pub mod shape;
mod sides;
pub mod subnet;
pub mod version;

use std::fmt;

pub use command::Command;
pub use json::{Json, Map, NULL};
pub use kind::Kind;
pub(crate) use path::path;
pub use path::{Path, Step};

pub use reference::{Key, Reference};
pub use sides::Sides;

use crate::util::text;

/// What the API server writes into `metadata`, and a manifest made by `kubectl get` still has.
pub const SERVER_METADATA: [&str; 6] =
    ["creationTimestamp", "deletionTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub kind: Kind,
    pub json: Json,
    /// Set by `check` on a manifest that stands in for a stored object. The object then counts as provisioned and
    /// built, though it lacks what the controllers would have written.
    pub is_assumed_running: bool,
}

impl Object {
    pub fn with_kind(kind: Kind, json: Json) -> Self {
        Self { kind, json, is_assumed_running: false }
    }
    pub fn field(&self, path: &Path) -> &Json {
        self.json.field(path)
    }

    pub fn metadata(&self, key: &str) -> &Json {
        self.json.get("metadata").get(key)
    }

    pub fn api_version(&self) -> &str {
        self.json.get("apiVersion").text()
    }

    pub fn is_v1beta1(&self) -> bool {
        self.api_version().ends_with("/v1beta1")
    }

    pub fn name(&self) -> &str {
        self.metadata("name").text()
    }

    /// Empty for a cluster-scoped object. kube-apiserver gives a Namespace its own name here.
    pub fn namespace(&self) -> &str {
        if self.kind.group.is_empty() && self.kind.name == "Namespace" { "" } else { self.metadata("namespace").text() }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata("labels").get(key).as_text()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata("annotations").get(key).as_text()
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.metadata("finalizers").items().iter().map(Json::text)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers().any(|present| present == finalizer)
    }

    pub fn created_at(&self) -> Option<jiff::Timestamp> {
        self.metadata("creationTimestamp").text().parse().ok()
    }

    /// Whether it was read from an API server, and is not a manifest.
    pub fn is_dump(&self) -> bool {
        SERVER_METADATA.iter().any(|key| !self.metadata(key).is_blank())
    }

    pub fn is_terminating(&self) -> bool {
        !self.metadata("deletionTimestamp").is_blank()
    }

    pub fn is_paused(&self) -> bool {
        self.field(path!(spec.paused)).is_true() || self.annotation(marks::PAUSED).is_some()
    }

    /// The object's conditions. Each API version keeps the other's beside its own, so a type can come twice.
    pub fn conditions(&self) -> impl Iterator<Item = &Json> {
        const LISTS: [&Path; 3] =
            [path!(status.conditions), path!(status.v1beta2.conditions), path!(status.deprecated.v1beta1.conditions)];
        LISTS.into_iter().flat_map(|list| self.field(list).items())
    }

    /// Each field that pauses the object, with the command that clears it.
    pub fn unpause_commands(&self) -> Vec<(&'static Path, Command)> {
        let mut commands = Vec::new();
        if self.field(path!(spec.paused)).is_true() {
            commands.push((path!(spec.paused), self.command_to_set_paused(false)));
        }
        if self.annotation(marks::PAUSED).is_some() {
            let command = self.kubectl("annotate").with(&format!("{}-", marks::PAUSED));
            commands.push((path!(metadata.annotations[marks::PAUSED]), command));
        }
        commands
    }

    pub fn command_to_set_paused(&self, paused: bool) -> Command {
        self.kubectl("patch").with(&format!(r#"--type merge -p '{{"spec":{{"paused":{paused}}}}}'"#))
    }

    pub fn reference(&self) -> Reference {
        Reference::new(&self.kind, self.name())
    }

    pub fn key(&self) -> Key {
        self.reference().in_namespace(self.namespace())
    }

    /// The kind that this CustomResourceDefinition defines.
    pub fn defined_kind(&self) -> Kind {
        let (plural, group) = self.name().split_once('.').unwrap_or_default();
        Kind::with_plural(group, self.field(path!(spec.names.kind)).as_text().unwrap_or(plural), plural)
    }

    /// `namespace/name`, safe to print.
    pub fn full_name(&self) -> String {
        let name = match self.name() {
            "" => self.metadata("generateName").text(),
            name => name,
        };
        match self.namespace() {
            "" => text::name(name).into_owned(),
            namespace => [&text::name(namespace), "/", &text::name(name)].concat(),
        }
    }

    /// A kubectl command that acts on exactly this object.
    pub fn kubectl(&self, verb: &'static str) -> Command {
        let namespace = self.namespace().to_owned();
        Command::Kubectl { verb, object: self.reference(), namespace, arguments: String::new() }
    }
}

impl<'a> Sides<&'a Object> {
    pub fn field(self, path: &Path) -> Sides<&'a Json> {
        self.map(|object| object.field(path))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, self.full_name())
    }
}
