//! A verdict, written as an AdmissionReview.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Status, StatusCause, StatusDetails};
use serde::Serialize;

use super::review::API_VERSION;
use crate::admission::engine::{Line, Verdict, refusal_message};
use crate::admission::events::{self, Events};
use crate::model::change::Change;
use crate::model::object::patch;
use crate::model::refusal::Refusal;
use crate::util::text;

const USUAL_BYTES: usize = 1000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: &'a Response<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// The rules behind each outcome. The audit event itself says who did what.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'static str, String>,
}

impl<'a> Response<'a> {
    pub fn admitted(uid: &'a str) -> Self {
        Self { uid, allowed: true, ..Self::default() }
    }

    pub fn unread(uid: &'a str, cause: &str) -> Self {
        let status = Status {
            status: Some("Failure".to_owned()),
            code: Some(400),
            reason: Some("BadRequest".to_owned()),
            message: Some(format!("capi-guard cannot read this request: {cause}")),
            ..Status::default()
        };
        Self { uid, status: Some(status), ..Self::default() }
    }

    pub fn of_verdict(uid: &'a str, change: &Change<'_>, verdict: &Verdict) -> serde_json::Result<Self> {
        let status = verdict.refusal(change).map(|refusal| status(refusal, change, &verdict.refusal_lines(change)));
        let repaired = verdict.repaired.as_ref().filter(|_| status.is_none());
        let patch = repaired.map(|repaired| serde_json::to_vec(&patch::between(&change.object().json, &repaired.json)));
        let mut audit_annotations = BTreeMap::new();
        for group in &verdict.groups {
            let rules: &mut String = audit_annotations.entry(group.outcome.name()).or_default();
            rules.extend([if rules.is_empty() { "" } else { "," }, group.rule]);
        }
        audit_annotations.extend(verdict.exemption.map(|exemption| ("exemption", exemption.name().to_owned())));
        Ok(Self {
            uid,
            allowed: status.is_none(),
            status,
            patch_type: repaired.map(|_| "JSONPatch"),
            patch: patch.transpose()?.map(|patch| BASE64_STANDARD.encode(patch)),
            warnings: verdict.warnings(change),
            audit_annotations,
        })
    }

    /// Adds what the audit log needs of the overrides that the request sets or uses.
    pub fn audit(&mut self, events: &Events) {
        let (set, used) = (&events.overrides_set, &events.overrides_used);
        let rules = set.iter().map(|one| one.rule).collect::<Vec<_>>().join(",");
        let expiries = events::expiries(if used.is_empty() { set } else { used });
        let reason = events.override_reason.clone().filter(|_| !set.is_empty() || !used.is_empty());
        let entries =
            [("override-set", rules), ("override-expiry", expiries), ("override-reason", reason.unwrap_or_default())];
        self.audit_annotations.extend(entries.into_iter().filter(|(_, value)| !value.is_empty()));
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let mut json = Vec::with_capacity(USUAL_BYTES);
        let envelope = Envelope { api_version: API_VERSION, kind: "AdmissionReview", response: self };
        serde_json::to_writer(&mut json, &envelope)?;
        Ok(json)
    }
}

/// For a 422 kubectl prints the causes and drops the message; otherwise it prints only the message.
fn status(refusal: Refusal, change: &Change<'_>, lines: &[Line]) -> Status {
    let object = change.object();
    let cause = |line: &Line| StatusCause {
        reason: Some("FieldValueInvalid".to_owned()),
        field: Some(if line.finding.field.is_none() { "...".to_owned() } else { line.label() }),
        message: Some(line.cause(&object.kind)),
    };
    let details = (refusal == Refusal::Invalid).then(|| StatusDetails {
        group: Some(object.kind.group.to_string()),
        kind: Some(object.kind.to_string()),
        name: Some(if object.name().is_empty() { String::new() } else { text::name(object.name()).into_owned() }),
        causes: Some(lines.iter().map(cause).collect()),
        ..StatusDetails::default()
    });
    Status {
        status: Some("Failure".to_owned()),
        code: Some(refusal.code().into()),
        reason: Some(refusal.reason().to_owned()),
        message: Some(refusal_message(change, lines)),
        details,
        ..Status::default()
    }
}
