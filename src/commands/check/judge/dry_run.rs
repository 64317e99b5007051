//! Asks the API server what the schema and the other webhooks say. Every write here is a dry-run.

use std::collections::{HashMap, HashSet};

use axum::http::{Method, Request, header};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use serde_json::json;

use super::apply::{self, Apply};
use super::{merge, server_refusal};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::terminal::Subject;
use crate::io::api::{Api, ApiError, Reply, collection_path};
use crate::model::kinds::Role;
use crate::model::object::{Json, Object, path};
use crate::util::text;

pub(super) const CONCURRENT_DRY_RUNS: usize = 8;
const OPTIONS: &str = "?dryRun=All&fieldValidation=Strict&fieldManager=kubectl-client-side-apply";

/// Who the API server takes the caller for.
pub async fn user_name(api: &Api) -> Option<String> {
    let body = br#"{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}"#;
    let request = Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews").body(body.to_vec());
    let review: Json = api.client.send(request).await.ok()?.parse().ok()?;
    review.field(path!(status.userInfo.username)).as_text().map(str::to_owned)
}

/// The server's refusals that `known` does not hold already. Those of the rule `skipped` are left out.
pub async fn refusals(
    api: &Api,
    applies: &[Apply<'_>],
    known: &[Diagnostic],
    skipped: Option<&str>,
    progress: &ProgressBar,
) -> Vec<Diagnostic> {
    let mut served = HashMap::new();
    for version in applies.iter().map(|one| one.manifest.object.api_version()).collect::<HashSet<_>>() {
        served.insert(version, resources(api, version).await);
    }
    let mut refused: HashMap<&Subject, Vec<&Diagnostic>> = HashMap::new();
    for diagnostic in known.iter().filter(|diagnostic| diagnostic.level == Level::Refused) {
        if let Some(object) = &diagnostic.object {
            refused.entry(object).or_default().push(diagnostic);
        }
    }
    let objects = || applies.iter().map(|one| &one.manifest.object);
    let new_namespaces: HashSet<_> =
        objects().filter(|object| object.role() == Role::Namespace).map(Object::name).collect();
    let new_kinds: HashSet<_> =
        objects().filter(|object| object.role() == Role::Crd).map(Object::defined_kind).collect();

    let dry_run = async |one: &Apply<'_>| {
        let object = &one.manifest.object;
        progress.set_message(format!("dry-run of {object}"));
        let report = |level, message| Ok(vec![Diagnostic::new(level, message).on(one.manifest, None)]);
        let failed = |error: &ApiError| report(Level::Error, format!("could not check: the dry-run failed: {error}"));
        let listed = served.get(object.api_version()).map_or(Ok(&[][..]), |listed| listed.as_deref());
        let is_its_own = |resource: &&APIResource| resource.kind == object.kind.name && !resource.name.contains('/');
        let resource = match listed.map(|listed| listed.iter().find(is_its_own)) {
            Ok(Some(resource)) => resource,
            Ok(None) if new_kinds.contains(&object.kind) => {
                return report(Level::Warning, "got no dry-run, since its CRD is not installed yet".into());
            }
            Ok(None) => {
                let version = text::quoted(object.api_version());
                return report(Level::Refused, format!("the cluster does not serve this kind in {version}"));
            }
            Err(error) => return failed(error),
        };
        let (verb, reply) = match send(api, one, resource).await {
            Ok(sent) => sent,
            Err(error) => return failed(&error),
        };
        let level = match reply.code {
            ..300 => return Ok(Vec::new()),
            404 if new_namespaces.contains(object.namespace()) => {
                return report(Level::Warning, "got no dry-run, since its namespace does not exist yet".into());
            }
            400 | 404 | 409 | 413 | 422 => Level::Refused,
            403 if lacks_permission(api, verb, object, resource).await => return Err(format!("{verb} {object}")),
            403 => Level::Refused,
            _ => Level::Error,
        };
        let known = refused.get(&Subject::from(object)).map_or(&[][..], Vec::as_slice);
        Ok(server_refusal::diagnostics(one.manifest, reply.status(), level, known, skipped))
    };
    // kustomize's own files are not meant for the cluster.
    let sent = applies.iter().filter(|one| !one.manifest.object.kind.group.ends_with("kustomize.config.k8s.io"));
    let results: Vec<_> = stream::iter(sent).map(&dry_run).buffered(CONCURRENT_DRY_RUNS).collect().await;
    let forbidden = lack_of_permission(&results.iter().filter_map(|result| result.as_ref().err()).collect::<Vec<_>>());
    results.into_iter().flatten().flatten().chain(forbidden).collect()
}

/// One error for all the dry-runs that RBAC forbids. Each of `forbidden` is a verb and an object.
fn lack_of_permission(forbidden: &[&String]) -> Option<Diagnostic> {
    let (first, count) = (forbidden.first()?, text::counted(forbidden.len(), "object"));
    Some(Diagnostic::error(format!(
        "could not check {count} with a dry-run, which needs write access: you may not {first}. With read access only, \
         add --no-dry-run."
    )))
}

async fn resources(api: &Api, version: &str) -> Result<Vec<APIResource>, ApiError> {
    if !version.splitn(2, '/').all(text::is_name) {
        return Ok(Vec::new());
    }
    let listed = api.client.get::<APIResourceList>(collection_path(version, "", "").trim_end_matches('/')).await?;
    Ok(listed.unwrap_or_default().resources)
}

/// Patches the object, or creates it if it is not there. Also returns the verb that RBAC saw.
async fn send(api: &Api, one: &Apply<'_>, resource: &APIResource) -> Result<(&'static str, Reply), ApiError> {
    let object = &one.manifest.object;
    let namespace = if resource.namespaced { url_segment(object.namespace()) } else { String::new() };
    let collection = collection_path(object.api_version(), &namespace, &resource.name);
    let request = |method, path: &str, content_type, json: &Json| {
        let request = Request::builder().method(method).header(header::CONTENT_TYPE, content_type);
        api.client.send(request.uri(format!("{path}{OPTIONS}")).body(json.to_value().to_string().into_bytes()))
    };
    let mut patch = one.patch.clone();
    if !resource.namespaced {
        patch.remove_field(path!(metadata.namespace));
    }
    // Only built-in kinds take the strategic patch that kubectl sends for them.
    let is_built_in = !object.kind.group.contains('.');
    let patch_type =
        if is_built_in { "application/strategic-merge-patch+json" } else { "application/merge-patch+json" };
    if apply::is_renamed_by_kapp(object) {
        // An object of this very name may exist, so the API server picks one.
        patch.remove_field(path!(metadata.name));
        patch.set_field(path!(metadata.generateName), format!("{}-ver-", object.name()).as_str().into());
    } else if !object.name().is_empty() {
        let reply =
            request(Method::PATCH, &format!("{collection}/{}", url_segment(object.name())), patch_type, &patch).await?;
        if reply.code != 404 {
            return Ok(("patch", reply));
        }
    }
    Ok(("create", request(Method::POST, &collection, "application/json", &merge::patched(None, &patch).json).await?))
}

/// Whether a 403 came from RBAC. Admission answers with a 403 too, and only that one is about the manifest.
pub(super) async fn lacks_permission(api: &Api, verb: &str, object: &Object, resource: &APIResource) -> bool {
    let attributes = json!({
        "verb": verb,
        "group": object.kind.group,
        "resource": resource.name,
        "namespace": if resource.namespaced { object.namespace() } else { "" },
        "name": if verb == "create" { "" } else { object.name() },
    });
    let body = json!({"spec": {"resourceAttributes": attributes}}).to_string().into_bytes();
    let reply =
        api.client.send(Request::post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").body(body)).await;
    !reply.and_then(|reply| reply.parse::<Json>()).is_ok_and(|review| review.field(path!(status.allowed)).is_true())
}

pub(super) fn url_segment(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}
