//! A Kubernetes object as JSON, with views that hide the differences of v1beta1 and v1beta2.

pub mod cidr;
pub mod defaults;
pub mod diff;
mod json;
pub mod kind;
pub mod marks;
mod parse;
pub mod patch;
mod path;
mod reference;
mod scan;
pub mod shape;
pub mod skim;
pub mod subnet;

use std::fmt;

pub use json::{Json, Map, NULL};
pub use kind::Kind;
pub use path::{FieldPath, PathError, Step};
pub use reference::Reference;

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub kind: Kind,
    pub json: Json,
}

impl Object {
    /// Takes the kind from the object's own `apiVersion` and `kind`.
    pub fn new(json: Json) -> Self {
        Self { kind: Kind::of_api_version(json.get("apiVersion").text(), json.get("kind").text()), json }
    }

    pub fn at(&self, dotted: &str) -> &Json {
        self.json.at(dotted)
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
        if self.kind == kind::NAMESPACE { "" } else { self.metadata("namespace").text() }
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

    pub fn is_terminating(&self) -> bool {
        !self.metadata("deletionTimestamp").is_blank()
    }

    pub fn is_paused(&self) -> bool {
        self.at("spec.paused").is_true() || self.annotation(marks::PAUSED).is_some()
    }

    /// Each field that pauses the object, with the command that clears it.
    pub fn pauses(&self) -> impl Iterator<Item = (FieldPath, String)> {
        let by_spec = self.at("spec.paused").is_true().then(|| {
            let command = format!(r#"{} --type merge -p '{{"spec":{{"paused":false}}}}'"#, self.kubectl("patch"));
            (FieldPath::of_keys(["spec", "paused"]), command)
        });
        let by_annotation = self.annotation(marks::PAUSED).map(|_| {
            (FieldPath::annotation(marks::PAUSED), format!("{} {}-", self.kubectl("annotate"), marks::PAUSED))
        });
        by_spec.into_iter().chain(by_annotation)
    }

    pub fn is_provisioned(&self) -> bool {
        let endpoint = self.at("spec.controlPlaneEndpoint");
        !endpoint.get("host").is_blank() && !endpoint.get("port").is_blank()
    }

    pub fn is_externally_managed(&self) -> bool {
        self.kind == kind::AWS_CLUSTER && self.annotation(marks::MANAGED_BY).is_some()
    }

    pub fn vpc_id(&self) -> Option<&str> {
        Some(self.at("spec.network.vpc.id").text()).filter(|id| !id.is_empty())
    }

    /// `namespace/name`, safe to print.
    pub fn full_name(&self) -> String {
        let name = match self.name() {
            "" => self.metadata("generateName").text(),
            name => name,
        };
        match self.namespace() {
            "" => text::name(name).into_owned(),
            namespace => format!("{}/{}", text::name(namespace), text::name(name)),
        }
    }

    /// The start of a kubectl command that acts on exactly this object.
    pub fn kubectl(&self, verb: &str) -> String {
        self.reference().kubectl(verb, self.namespace())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, self.full_name())
    }
}
