//! An AdmissionReview, read into a change.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::Error as _;
use serde::de::value::StrDeserializer;
use serde_json::Error;

use crate::admission::rules;
use crate::model::change::{Action, Cascade, Change, Operation};
use crate::model::facts::Fields;
use crate::model::object::shape::{SCALAR, Shape};
use crate::model::object::{Json, Kind, Object, Path, marks, path, reader};
use crate::util::text;

pub const API_VERSION: &str = "admission.k8s.io/v1";

#[derive(Debug, thiserror::Error)]
#[error("the body is not an {API_VERSION} AdmissionReview: {0}")]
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
    field_manager: String,
    is_subresource: bool,
    is_nameless: bool,
}

const ENVELOPE: Shape = Shape::Only(&[("apiVersion", SCALAR), ("kind", SCALAR), ("request", REQUEST)]);
const REQUEST: Shape = Shape::Only(&[
    ("uid", SCALAR),
    ("kind", Shape::Only(&[("group", SCALAR), ("kind", SCALAR)])),
    ("subResource", SCALAR),
    ("name", SCALAR),
    ("namespace", SCALAR),
    ("operation", SCALAR),
    ("userInfo", Shape::Only(&[("username", SCALAR)])),
    ("object", Shape::Object),
    ("oldObject", Shape::Object),
    ("dryRun", SCALAR),
    ("options", Shape::Only(&[("propagationPolicy", SCALAR), ("orphanDependents", SCALAR), ("fieldManager", SCALAR)])),
]);
const ONLY_UID: Shape = Shape::Only(&[("request", Shape::Only(&[("uid", SCALAR)]))]);
const OLD_STATUS: Shape = Shape::Only(&[("request", Shape::Only(&[("oldObject", Fields::Conditions.shape())]))]);

impl Review {
    pub fn parse(body: &[u8]) -> Result<Self, BadReview> {
        Self::read(body).map_err(|error| BadReview(text::one_line(&error.to_string())))
    }

    fn read(body: &[u8]) -> Result<Self, Error> {
        let mut review = Self::of_envelope(&reader::read(body, ENVELOPE)?)?;
        // Few requests need `status`, so those pay for a second pass and all others skip it.
        if rules::ALL.iter().any(|rule| rule.reads_status && rule.hook(review.operation, review.kind()).is_some()) {
            let status = reader::read(body, OLD_STATUS)?.field(path!(request.oldObject.status)).clone();
            review.old.json.set_field(path!(status), status);
        }
        Ok(review)
    }

    fn of_envelope(envelope: &Json) -> Result<Self, Error> {
        if !envelope.is_map() {
            return Err(Error::custom("expected a JSON object"));
        }
        let required = |field: &Path| {
            let missing = || Error::custom(format_args!("`{field}` is missing or is not a string"));
            envelope.field(field).as_text().ok_or_else(missing)
        };
        let (api_version, kind) = (required(path!(apiVersion))?, required(path!(kind))?);
        if api_version != API_VERSION || kind != "AdmissionReview" {
            return Err(Error::custom(format_args!("it is a {} of {}", text::quoted(kind), text::quoted(api_version))));
        }
        let request = envelope.entry("request").filter(|request| request.is_map());
        let request = request.ok_or_else(|| Error::missing_field("request"))?;
        let kind = Kind::new(request.get("kind").get("group").text(), required(path!(request.kind.kind))?);
        let namespace = request.get("namespace").text();
        let object = |key| with_namespace(Object::with_kind(kind.clone(), request.get(key).clone()), namespace);
        Ok(Self {
            uid: required(path!(request.uid))?.to_owned(),
            operation: Operation::deserialize(StrDeserializer::new(required(path!(request.operation))?))?,
            user: request.get("userInfo").get("username").text().to_owned(),
            dry_run: request.get("dryRun").is_true(),
            new: object("object"),
            old: object("oldObject"),
            cascade: cascade(request.get("options")),
            field_manager: request.get("options").get("fieldManager").text().to_owned(),
            is_subresource: !request.get("subResource").text().is_empty(),
            is_nameless: request.get("name").text().is_empty(),
        })
    }

    pub fn kind(&self) -> &Kind {
        &self.new.kind
    }

    /// The requested object, or the stored one that is to be deleted.
    pub fn object(&self) -> &Object {
        if self.operation == Operation::Delete { &self.old } else { &self.new }
    }

    /// Whether this is the dry-run with which `doctor` tests the guard. Anyone can send one, but it stores nothing.
    pub fn is_probe(&self) -> bool {
        self.dry_run
            && self.operation == Operation::Create
            && self.new.metadata("generateName").text() == marks::PROBE_NAME
    }

    /// The change to judge. `None` for a subresource or a connect, which no rule is about.
    pub fn change(&self, time: Timestamp) -> Option<Change<'_>> {
        let action = match self.operation {
            _ if self.is_subresource => return None,
            Operation::Connect => return None,
            Operation::Create => Action::Create(&self.new),
            Operation::Update => Action::Update { old: &self.old, new: &self.new },
            Operation::Delete => {
                Action::Delete { old: &self.old, cascade: self.cascade, is_collection: self.is_nameless }
            }
        };
        Some(Change {
            action,
            user: &self.user,
            field_manager: &self.field_manager,
            dry_run: self.dry_run,
            is_simulated: false,
            time,
        })
    }
}

/// The uid of a body that is no usable review.
pub fn uid_of(body: &[u8]) -> Option<String> {
    reader::read(body, ONLY_UID).ok()?.field(path!(request.uid)).as_text().map(str::to_owned)
}

/// An object that is being created may have its namespace only in the request's URL.
fn with_namespace(mut object: Object, namespace: &str) -> Object {
    if object.namespace().is_empty()
        && !object.kind.is_cluster_scoped()
        && let Some(metadata @ Json::Map(_)) = object.json.get_mut("metadata")
    {
        metadata.set_field(path!(namespace), namespace.into());
    }
    object
}

fn cascade(options: &Json) -> Cascade {
    match (options.get("orphanDependents").is_true(), options.get("propagationPolicy").text()) {
        (true, _) | (_, "Orphan") => Cascade::Orphan,
        (_, "Foreground") => Cascade::Foreground,
        _ => Cascade::Background,
    }
}
