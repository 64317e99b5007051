//! An AdmissionReview, read into a change.

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Deserialize;

use crate::change::{Action, Cascade, Change, Operation};
use crate::object::parse::Lean;
use crate::object::{Json, Kind, Object, skim};
use crate::text;

pub const API_VERSION: &str = "admission.k8s.io/v1";

#[derive(Debug, thiserror::Error)]
#[error("the body is no {API_VERSION} AdmissionReview: {0}")]
pub struct BadReview(String);

#[derive(Debug)]
pub struct Review {
    pub uid: String,
    pub operation: Operation,
    pub user: String,
    pub dry_run: bool,
    new: Object,
    old: Object,
    cascade: Cascade,
    is_subresource: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Envelope {
    api_version: CompactString,
    kind: CompactString,
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Request {
    uid: String,
    kind: GroupKind,
    operation: Operation,
    sub_resource: Option<CompactString>,
    namespace: Option<CompactString>,
    user_info: Option<User>,
    dry_run: Option<bool>,
    #[serde(default)]
    object: Lean,
    #[serde(default)]
    old_object: Lean,
    options: Option<DeleteOptions>,
}

#[derive(Deserialize)]
#[serde(expecting = "a group, version and kind")]
struct GroupKind {
    #[serde(default)]
    group: String,
    kind: CompactString,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct User {
    #[serde(default)]
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct DeleteOptions {
    propagation_policy: Option<CompactString>,
    orphan_dependents: Option<bool>,
}

impl Review {
    pub fn parse(body: &[u8]) -> Result<Self, BadReview> {
        let bad = |cause: &dyn ToString| BadReview(text::one_line(&cause.to_string()));
        let Envelope { api_version, kind, request } = skim::from_slice(body).map_err(|error| bad(&error))?;
        if api_version != API_VERSION || kind != "AdmissionReview" {
            return Err(bad(&format_args!("it is a {} of {}", text::quoted(&kind), text::quoted(&api_version))));
        }
        let kind = Kind::new(&request.kind.group, &request.kind.kind);
        let namespace = request.namespace.unwrap_or_default();
        let object = |Lean(json)| with_namespace(Object { kind: kind.clone(), json }, &namespace);
        Ok(Self {
            uid: request.uid,
            operation: request.operation,
            user: request.user_info.map(|user| user.username).unwrap_or_default(),
            dry_run: request.dry_run.unwrap_or_default(),
            new: object(request.object),
            old: object(request.old_object),
            cascade: request.options.unwrap_or_default().cascade(),
            is_subresource: request.sub_resource.is_some_and(|name| !name.is_empty()),
        })
    }

    pub fn kind(&self) -> &Kind {
        &self.new.kind
    }

    /// `None` for what no rule is about.
    pub fn change(&self, time: Timestamp) -> Option<Change<'_>> {
        let action = match self.operation {
            _ if self.is_subresource => return None,
            Operation::Connect => return None,
            Operation::Create => Action::Create(&self.new),
            Operation::Update => Action::Update { old: &self.old, new: &self.new },
            Operation::Delete => Action::Delete(&self.old, self.cascade),
        };
        Some(Change { action, user: &self.user, dry_run: self.dry_run, time })
    }
}

/// An object that is being created may have its namespace only in the request's URL.
fn with_namespace(mut object: Object, namespace: &str) -> Object {
    if object.namespace().is_empty()
        && !object.kind.is_cluster_scoped()
        && let Some(metadata @ Json::Map(_)) = object.json.get_mut("metadata")
    {
        metadata.set(["namespace"], namespace.into());
    }
    object
}

impl DeleteOptions {
    fn cascade(&self) -> Cascade {
        match (self.orphan_dependents, self.propagation_policy.as_deref()) {
            (Some(true), _) | (_, Some("Orphan")) => Cascade::Orphan,
            (_, Some("Foreground")) => Cascade::Foreground,
            _ => Cascade::Background,
        }
    }
}
