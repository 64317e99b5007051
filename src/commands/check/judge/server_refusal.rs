//! The API server's answer to a dry-run, as entries of the report.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Status, StatusCause};

use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::commands::check::secrecy;
use crate::model::object::Path;
use crate::util::text;

const OUR_TAG: &str = " [capi-guard/";
/// After a cause of one of these reasons the API server runs no CEL rule, and says so in a cause of its own.
const SKIPS_CEL: [&str; 5] =
    ["FieldValueNotSupported", "FieldValueRequired", "FieldValueTooLong", "FieldValueTooMany", "FieldValueTypeInvalid"];

struct Complaint {
    field: Option<Path>,
    message: String,
}

/// One diagnostic for each cause of the refusal, except for those that `known` already reports, and those of the
/// rule `skipped`.
pub fn diagnostics(
    manifest: &Manifest,
    status: Status,
    level: Level,
    known: &[&Diagnostic],
    skipped: Option<&str>,
) -> Vec<Diagnostic> {
    let prefix = if level == Level::Refused { "the API server refuses it" } else { "could not check" };
    let diagnostic = |Complaint { field, message }| {
        let (message, _) = message.split_once(OUR_TAG).unwrap_or((&message, ""));
        let message = if manifest.object.kind.name == "Secret" {
            secrecy::without_quotations(message)
        } else {
            message.to_owned()
        };
        Diagnostic::new(level, format!("{prefix}: {}", text::one_line(&message))).on(manifest, field.as_ref())
    };
    let is_skipped =
        |cause: &Complaint| skipped.is_some_and(|rule| cause.message.contains(&format!("{OUR_TAG}{rule}]")));
    let is_new = |cause: &Complaint| !is_skipped(cause) && !known.iter().any(|known| repeats(cause, known));
    causes(status).into_iter().filter(is_new).map(diagnostic).collect()
}

/// What others than the guard say against a rendered object. The guard would let the topology controller through.
pub fn of_others(status: Status) -> Vec<String> {
    let others = causes(status).into_iter().filter(|cause| !cause.message.contains(OUR_TAG));
    let described = |Complaint { field, message }| {
        field.map_or(String::new(), |field| format!("{field}: ")) + &text::one_line(&message)
    };
    others.map(described).collect()
}

fn causes(status: Status) -> Vec<Complaint> {
    let mut listed = status.details.and_then(|details| details.causes).unwrap_or_default();
    if listed.is_empty() {
        let message = status.message.unwrap_or_default();
        // The guard's own refusal has a heading, and then one tagged line for each finding.
        let ours: Vec<_> = message.lines().filter(|line| line.contains(OUR_TAG)).collect();
        let lines = if ours.is_empty() { vec![&*message] } else { ours };
        return lines.into_iter().map(|line| Complaint { field: None, message: line.to_owned() }).collect();
    }
    let skips_cel = |cause: &StatusCause| SKIPS_CEL.contains(&cause.reason.as_deref().unwrap_or_default());
    if listed.iter().any(skips_cel) {
        listed.pop_if(|last| last.field.as_deref() == Some("<nil>") && !skips_cel(last));
    }
    listed.into_iter().map(cause).collect()
}

fn cause(cause: StatusCause) -> Complaint {
    let (field, message) = (cause.field.unwrap_or_default(), cause.message.unwrap_or_default());
    match &*field {
        // This field stands for the request's body. Its message quotes the whole object before it gives the reason.
        "patch" => {
            let reason = message.rsplit_once("strict decoding error: ").map_or(&*message, |(_, reason)| reason);
            Complaint { field: None, message: reason.to_owned() }
        }
        "" | "<nil>" | "..." => Complaint { field: None, message },
        _ => match Path::of_status_cause(&field) {
            Some(path) => Complaint { field: Some(path), message },
            None => Complaint { field: None, message: format!("{field}: {message}") },
        },
    }
}

fn repeats(cause: &Complaint, known: &Diagnostic) -> bool {
    match (known.rule.filter(|_| cause.message.contains(OUR_TAG)), &known.field, &cause.field) {
        (Some(rule), ..) => cause.message.contains(&format!("{OUR_TAG}{rule}]")),
        // Upstream often names a block where the guard names the leaf.
        (None, Some(leaf), Some(block)) => block.steps().len() > 1 && leaf.starts_with(block),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(causes_json: serde_json::Value) -> Vec<(Option<String>, String)> {
        let status = serde_json::from_value(json!({"details": {"causes": causes_json}})).unwrap();
        causes(status).into_iter().map(|cause| (cause.field.map(|field| field.to_string()), cause.message)).collect()
    }

    #[test]
    fn a_field_that_is_no_path_moves_into_the_message() {
        let found = shown(json!([
            {"field": "metadata.labels[a.b/c d]", "message": "one"},
            {"field": "spec.a or spec.b", "message": "two"},
            {"field": "<nil>", "message": "three"},
        ]));
        let label = r#"metadata.labels["a.b/c d"]"#.to_owned();
        assert_eq!(
            found,
            [(Some(label), "one".into()), (None, "spec.a or spec.b: two".into()), (None, "three".into())]
        );
    }
}
