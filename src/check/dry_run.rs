//! Asks the API server what the schema and the other webhooks say. Every write here is a dry-run.

use std::collections::{HashMap, HashSet};

use axum::http::{Method, Request, header};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};

use super::apply::Plan;
use super::merge;
use super::problem::{Level, Problem};
use crate::lookup::{Api, ApiError, Reply, collection_path};
use crate::object::{Json, Object, kind};
use crate::terminal::Subject;
use crate::text;

const SIDE_BY_SIDE: usize = 8;
const OPTIONS: &str = "?dryRun=All&fieldValidation=Strict&fieldManager=kubectl-client-side-apply";

/// Who the API server takes the caller for.
pub async fn user_name(api: &Api) -> Option<String> {
    let body = br#"{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}"#;
    let request = Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews").body(body.to_vec());
    let review: Json = api.send(request).await.ok()?.parse().ok()?;
    review.at("status.userInfo.username").as_text().map(str::to_owned)
}

/// The server's refusals that `known` does not hold already.
pub async fn refusals(api: &Api, plans: &[Plan<'_>], known: &[Problem], progress: &ProgressBar) -> Vec<Problem> {
    let mut served = HashMap::new();
    for version in plans.iter().map(|plan| plan.manifest.object.api_version()).collect::<HashSet<_>>() {
        served.insert(version, resources(api, version).await);
    }
    let mut refused: HashMap<&Subject, Vec<&Problem>> = HashMap::new();
    for problem in known.iter().filter(|problem| problem.level == Level::Refused) {
        problem.object.iter().for_each(|object| refused.entry(object).or_default().push(problem));
    }
    let objects = || plans.iter().map(|plan| &plan.manifest.object);
    let new_namespaces: HashSet<_> =
        objects().filter(|object| object.kind == kind::NAMESPACE).map(Object::name).collect();
    let new_kinds: HashSet<_> = objects().filter(|object| object.kind == kind::CRD).map(Object::defined_kind).collect();

    let try_out = async |plan: &Plan<'_>| {
        let object = &plan.manifest.object;
        progress.set_message(format!("dry-run of {object}"));
        let one = |level, message| vec![Problem::new(level, message).on(plan.manifest, "")];
        let listed = served.get(object.api_version()).map_or(Ok(&[][..]), |listed| listed.as_deref());
        let reply = match listed
            .map(|listed| listed.iter().find(|one| one.kind == object.kind.name && !one.name.contains('/')))
        {
            Ok(Some(resource)) => send(api, plan, resource).await,
            Ok(None) if new_kinds.contains(&object.kind) => {
                return one(Level::Warning, "has no dry-run: its CRD is not installed yet".into());
            }
            Ok(None) => {
                return one(
                    Level::Refused,
                    format!("the cluster serves no such kind in {}", text::quoted(object.api_version())),
                );
            }
            Err(error) => Err(error.clone()),
        };
        match reply {
            Ok(reply) if reply.code < 300 => Vec::new(),
            Ok(reply) if reply.code == 404 && new_namespaces.contains(object.namespace()) => {
                one(Level::Warning, "has no dry-run: its namespace does not exist yet".into())
            }
            Ok(reply) => causes(plan, &reply, refused.get(&Subject::from(object)).map_or(&[], Vec::as_slice)),
            Err(error) => one(Level::Error, format!("could not check: the dry-run failed: {error}")),
        }
    };
    // kustomize's own files are not meant for the cluster.
    let sent = plans.iter().filter(|plan| !plan.manifest.object.kind.group.ends_with("kustomize.config.k8s.io"));
    stream::iter(sent).map(&try_out).buffered(SIDE_BY_SIDE).concat().await
}

async fn resources(api: &Api, version: &str) -> Result<Vec<APIResource>, ApiError> {
    if !version.splitn(2, '/').all(text::is_name) {
        return Ok(Vec::new());
    }
    let listed = api.get::<APIResourceList>(collection_path(version, "", "").trim_end_matches('/')).await?;
    Ok(listed.unwrap_or_default().resources)
}

async fn send(api: &Api, plan: &Plan<'_>, resource: &APIResource) -> Result<Reply, ApiError> {
    let object = &plan.manifest.object;
    let namespace = if resource.namespaced { segment(object.namespace()) } else { String::new() };
    let collection = collection_path(object.api_version(), &namespace, &resource.name);
    let request = |method, path: &str, content_type, json: &Json| {
        let request = Request::builder()
            .method(method)
            .uri(format!("{path}{OPTIONS}"))
            .header(header::CONTENT_TYPE, content_type);
        api.send(request.body(json.to_value().to_string().into_bytes()))
    };
    let mut patch = plan.patch.clone();
    if !resource.namespaced {
        patch.get_mut("metadata").into_iter().for_each(|metadata| metadata.remove("namespace"));
    }
    // Only built-in kinds take the strategic patch that kubectl sends for them.
    let is_built_in = !object.kind.group.contains('.');
    let patch_type =
        if is_built_in { "application/strategic-merge-patch+json" } else { "application/merge-patch+json" };
    if !object.name().is_empty() {
        let reply =
            request(Method::PATCH, &format!("{collection}/{}", segment(object.name())), patch_type, &patch).await?;
        if reply.code != 404 {
            return Ok(reply);
        }
    }
    request(Method::POST, &collection, "application/json", &merge::patched(None, &patch).json).await
}

fn segment(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}

fn causes(plan: &Plan<'_>, reply: &Reply, ours: &[&Problem]) -> Vec<Problem> {
    let status = reply.status();
    let message = status.message.unwrap_or_default();
    let listed = status.details.and_then(|details| details.causes).unwrap_or_default().into_iter();
    let mut causes: Vec<_> =
        listed.map(|cause| (cause.field.unwrap_or_default(), cause.message.unwrap_or_default())).collect();
    if causes.is_empty() {
        let lines = if message.contains("[capi-guard/") { message.lines().skip(1).collect() } else { vec![&*message] };
        causes.extend(lines.into_iter().map(|line| (String::new(), line.to_owned())));
    }
    // The schema adds this whenever another of its checks fails.
    causes.retain(|(field, cause)| !(field == "<nil>" && cause.contains("some validation rules were not checked")));
    let is_repeat = |(field, cause): &(String, String)| {
        ours.iter().any(|problem| match problem.rule.filter(|_| cause.contains("[capi-guard/")) {
            Some(rule) => cause.ends_with(&format!("[capi-guard/{rule}]")),
            None => problem.field.as_ref().is_some_and(|ours| is_within(ours, field)),
        })
    };
    let is_refusal = matches!(reply.code, 400 | 404 | 409 | 413 | 422)
        || (reply.code == 403 && !message.contains("is forbidden: User"));
    let (level, prefix) =
        if is_refusal { (Level::Refused, "the API server refuses it") } else { (Level::Error, "could not check") };
    let problem = |(field, cause): (String, String)| {
        let (cause, _) = cause.split_once(" [capi-guard/").unwrap_or((&cause, ""));
        Problem::new(level, format!("{prefix}: {}", text::one_line(essence(cause))))
            .on(plan.manifest, &text::one_line(&field))
    };
    causes.into_iter().filter(|cause| !is_repeat(cause)).map(problem).collect()
}

/// A strict decoding error of a patch starts with the whole object.
fn essence(message: &str) -> &str {
    message.rsplit_once("strict decoding error: ").map_or(message, |(_, essence)| essence)
}

/// Upstream often names a block where the guard names the leaf.
fn is_within(field: &str, block: &str) -> bool {
    block.contains('.') && field.strip_prefix(block).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
