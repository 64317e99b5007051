//! `--crds`: the schemas of custom resources, and what strict validation would say of an object.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::model::finding::{Finding, Severity, Style};
use crate::model::kinds::Role;
use crate::model::object::{Json, Kind, Object, Path, path};
use crate::model::topology::{Schema, Violation};
use crate::util::text;
use crate::util::yaml::{self, RepeatedKeys};

/// What kube-apiserver knows of every object, whatever its CRD says.
const COMMON: &str = "
apiVersion: {type: string}
kind: {type: string}
metadata:
  type: object
  properties:
    annotations: &strings {type: object, additionalProperties: {type: string}}
    creationTimestamp: {}
    deletionGracePeriodSeconds: {}
    deletionTimestamp: {}
    finalizers: {type: array, items: {type: string}}
    generateName: {type: string}
    generation: {}
    labels: *strings
    managedFields: {}
    name: {type: string}
    namespace: {type: string}
    ownerReferences: {type: array}
    resourceVersion: {}
    selfLink: {}
    uid: {}
";

/// For each kind, the versions that are served.
#[derive(Default)]
pub struct Crds(HashMap<Kind, Vec<Version>>);

/// What validation says of one field.
#[derive(PartialEq)]
pub struct Invalid {
    pub level: Level,
    pub field: Path,
    pub message: String,
}

impl Invalid {
    /// Whether no cluster stores such an object. Another one may serve its API version, or fill in a missing field.
    pub fn is_certain(&self) -> bool {
        self.level == Level::Refused && self.field != *path!(apiVersion)
    }
}

struct Version {
    name: String,
    written: Json,
    /// Compiled only for a version that some object has.
    schema: OnceCell<Result<Schema, String>>,
}

impl Crds {
    /// Of two CRDs for one kind, the later one counts. Other objects in the files are skipped.
    pub fn read(paths: &[PathBuf], errors: &mut Vec<Diagnostic>) -> Self {
        let (input, mut crds) = (super::input(paths, ""), Self::default());
        let common: Json = yaml::parse(COMMON, RepeatedKeys::Error).unwrap_or_default();
        for crd in input.manifests.iter().map(|manifest| &manifest.object).filter(|object| object.role() == Role::Crd) {
            let served =
                crd.field(path!(spec.versions)).items().iter().filter(|version| version.get("served").is_true());
            let versions = served.map(|version| {
                let mut written = version.field(path!(schema.openAPIV3Schema)).clone();
                let properties = written.get("properties").entries().iter().chain(common.entries()).cloned().collect();
                written.set_field(path!(properties), properties);
                Version { name: version.get("name").text().to_owned(), written, schema: OnceCell::new() }
            });
            let kind = Kind::new(crd.field(path!(spec.group)).text(), crd.field(path!(spec.names.kind)).text());
            crds.0.insert(kind, versions.collect());
        }
        if !paths.is_empty() && crds.0.is_empty() && input.errors.is_empty() {
            errors.push(Diagnostic::error("the paths of --crds hold no CustomResourceDefinition".to_owned()));
        }
        errors.extend(input.errors);
        crds
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, kind: &Kind) -> bool {
        self.0.contains_key(kind)
    }

    /// Empty for a kind with no CRD.
    pub fn validate(&self, object: &Object) -> Vec<Invalid> {
        let Some(versions) = self.0.get(&object.kind) else { return Vec::new() };
        let (_, name) = object.api_version().rsplit_once('/').unwrap_or_default();
        let Some(version) = versions.iter().find(|version| version.name == name) else {
            let served: Vec<_> = versions.iter().map(|version| text::name(&version.name)).collect();
            let message = format!("is not a version that the CRD serves. It serves these: {}.", served.join(", "));
            return vec![Invalid { level: Level::Refused, field: path!(apiVersion).clone(), message }];
        };
        let schema = match version.schema.get_or_init(|| Schema::new(&version.written)) {
            Ok(schema) => schema,
            Err(cause) => {
                let message = format!("has a CRD whose schema is not valid: {cause}");
                return vec![Invalid { level: Level::Error, field: path!(kind).clone(), message }];
            }
        };
        let mut json = object.json.clone();
        json.remove("status");
        let violations = schema.violations(&json, Instant::now() + LOOKUP_TIMEOUT).into_iter();
        let line = |finding: Finding| {
            let level = if finding.severity == Severity::Warning { Level::Warning } else { Level::Refused };
            Invalid { level, message: finding.text(Style::PLAIN), field: finding.field.unwrap_or_default() }
        };
        violations.filter_map(|violation| after_upstream_webhooks(object, violation)).map(line).collect()
    }
}

/// Cluster API's mutating webhooks run before the validation.
fn after_upstream_webhooks(object: &Object, Violation { finding, may_be_filled_in }: Violation) -> Option<Finding> {
    let has_a_default_selector = matches!(object.role(), Role::Pool | Role::MachineSet);
    if !may_be_filled_in || !object.kind.is_cluster_api() {
        Some(finding)
    } else if has_a_default_selector && finding.field.as_ref().is_some_and(|field| field == path!(spec.selector)) {
        None
    } else {
        Some(
            finding
                .reason(", so ", "the object is refused unless a webhook gives it an empty value")
                .with_severity(Severity::Warning),
        )
    }
}
