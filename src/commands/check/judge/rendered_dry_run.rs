//! Tries the writes of the topology controller as dry-runs. A policy that refuses one would stall it after the merge.

use axum::http::{Method, Request, header};
use futures_util::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;

use super::dry_run::{CONCURRENT_DRY_RUNS, lacks_permission, url_segment};
use super::effects::Places;
use super::{merge, server_refusal};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::io::api::{Api, collection_path};
use crate::model::object::{Json, Object, path};
use crate::model::plan::{Cause, Write};
use crate::util::group::grouped;
use crate::util::text::{self, counted};

const OPTIONS: &str = "?dryRun=All&fieldValidation=Strict&fieldManager=capi-guard";

/// What became of one write.
#[derive(PartialEq)]
enum Outcome {
    /// With the edits to blame, and the reasons.
    Refused(Vec<Cause>, Vec<String>),
    Forbidden,
    Failed(String),
}

/// One diagnostic for each edit and kind, however many Clusters it reaches.
pub async fn refusals(api: &Api, writes: &[Write], places: &Places<'_>) -> Vec<Diagnostic> {
    let outcomes: Vec<_> =
        stream::iter(writes).map(|write| try_write(api, write)).buffered(CONCURRENT_DRY_RUNS).collect().await;
    let failures = writes.iter().zip(outcomes).filter_map(|(write, outcome)| Some((write, outcome?)));
    let key = |(write, outcome): &(&Write, Outcome)| match outcome {
        Outcome::Refused(causes, _) => {
            let cause = causes.first().map(|cause| (cause.object.clone(), cause.field.clone()));
            (Some((cause, write.object.kind.clone())), false)
        }
        other => (None, *other == Outcome::Forbidden),
    };
    let diagnostic = |(write, outcome): &(&Write, Outcome), count: usize| {
        let object = &write.object;
        let unchecked = format!("{} that a class renders got no dry-run", counted(count, "object"));
        let causes = if let Outcome::Refused(causes, _) = outcome { causes } else { &write.causes };
        let (level, message) = match outcome {
            Outcome::Forbidden => (Level::Warning, format!("{unchecked}, since you may not write {object}.")),
            Outcome::Failed(cause) => {
                (Level::Error, format!("could not check: {unchecked}: {}", text::one_line(cause)))
            }
            Outcome::Refused(_, reasons) => (Level::Refused, refusal(object, causes, count, reasons)),
        };
        let place = causes.iter().find_map(|cause| Some((places.get(&cause.object)?, cause.field.as_ref())));
        place
            .into_iter()
            .fold(Diagnostic::new(level, message), |diagnostic, (manifest, field)| diagnostic.on(manifest, field))
    };
    grouped(failures, key).iter().filter_map(|alike| Some(diagnostic(alike.first()?, alike.len()))).collect()
}

fn refusal(object: &Object, causes: &[Cause], count: usize, reasons: &[String]) -> String {
    let others: Vec<_> =
        causes.iter().skip(1).filter_map(|cause| cause.field.as_ref()).map(ToString::to_string).collect();
    let lead = if others.is_empty() {
        String::new()
    } else {
        format!("with {}, ", text::first_few(others.clone(), others.len()))
    };
    let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    format!(
        "{lead}the class renders {object}{more}, which the API server refuses, so Cluster API would stop upgrading and \
         scaling that cluster: {}",
        reasons.join("; ")
    )
}

/// `None` if nothing speaks against the write. A refusal is blamed on the edits without which it passes, or else on all.
async fn try_write(api: &Api, write: &Write) -> Option<Outcome> {
    let mut outcome = send(api, write.stored.as_ref(), &write.object).await?;
    if let Outcome::Refused(causes, _) = &mut outcome {
        for (cause, object) in &write.alternatives {
            if send(api, write.stored.as_ref(), object).await.is_none() {
                causes.push(cause.clone());
            }
        }
        if causes.is_empty() {
            causes.clone_from(&write.causes);
        }
    }
    Some(outcome)
}

async fn send(api: &Api, stored: Option<&Object>, object: &Object) -> Option<Outcome> {
    let version = stored.unwrap_or(object).api_version();
    if !version.splitn(2, '/').all(text::is_name) {
        return None;
    }
    let collection = collection_path(version, &url_segment(object.namespace()), &url_segment(&object.kind.plural));
    let (verb, method, path, content_type, body) = match stored {
        Some(stored) => {
            let patch = merge::patch(&written_parts(stored), &written_parts(object));
            (
                "patch",
                Method::PATCH,
                format!("{collection}/{}", url_segment(stored.name())),
                "application/merge-patch+json",
                patch,
            )
        }
        None => {
            // The controller adds five random letters too, and an object of the bare name may exist.
            let mut json = object.json.clone();
            json.set_field(path!(metadata.name), format!("{}-check", object.name()).as_str().into());
            ("create", Method::POST, collection, "application/json", json)
        }
    };
    let request = Request::builder().method(method).uri(path + OPTIONS).header(header::CONTENT_TYPE, content_type);
    let reply = match api.client.send(request.body(body.to_value().to_string().into_bytes())).await {
        Ok(reply) => reply,
        Err(error) => return Some(Outcome::Failed(error.to_string())),
    };
    let resource = APIResource { name: object.kind.plural.to_string(), namespaced: true, ..APIResource::default() };
    match reply.code {
        // The files may also bring the namespace or the CRD, which the dry-runs of the manifests report.
        ..300 | 404 | 409 => None,
        403 if lacks_permission(api, verb, object, &resource).await => Some(Outcome::Forbidden),
        400 | 403 | 413 | 422 => {
            let reasons = server_refusal::of_others(reply.status());
            (!reasons.is_empty()).then(|| Outcome::Refused(Vec::new(), reasons))
        }
        _ => Some(Outcome::Failed(reply.status().message.unwrap_or_default())),
    }
}

fn written_parts(object: &Object) -> Json {
    let mut json = Json::Null;
    for part in [path!(spec), path!(metadata.labels)].into_iter().filter(|part| !object.field(part).is_null()) {
        json.set_field(part, object.field(part).clone());
    }
    json
}
