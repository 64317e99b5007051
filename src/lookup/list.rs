//! A query as paged list requests.

use std::sync::Arc;

use kube::api::ListParams;

use super::{Api, ApiError, Source};
use crate::internal::facts::{Answer, Failure, Query, Select};
use crate::internal::object::shape::{OBJECT_WITH_NODE, SCALAR, Shape};
use crate::internal::object::{Json, Kind, Object, marks, path};
use crate::internal::text;

const PAGE: usize = 500;
const PAGING: (&str, Shape) = ("metadata", Shape::Only(&[("continue", SCALAR), ("remainingItemCount", SCALAR)]));
const PAGE_SHAPE: Shape = Shape::Only(&[PAGING, ("items", Shape::Each(&Shape::Object))]);
const PAGE_WITH_NODES: Shape = Shape::Only(&[PAGING, ("items", Shape::Each(&OBJECT_WITH_NODE))]);

/// The URL of a kind's objects in one namespace, or in all if that is empty.
pub fn collection_path(api_version: &str, namespace: &str, plural: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    match namespace {
        "" => format!("/{root}/{api_version}/{plural}"),
        _ => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
    }
}

impl Source for Arc<Api> {
    async fn answer(&self, query: &Query) -> Result<Answer, String> {
        self.look_up(query).await.map_err(|failure| failure.cause)
    }

    async fn look_up(&self, query: &Query) -> Result<Answer, Failure> {
        self.list(query).await.map_err(|error| error.failure(&query.kind))
    }
}

impl ApiError {
    pub fn reading(&self, kind: &Kind) -> String {
        format!("reading {} failed: {self}", kind.resource())
    }

    pub(crate) fn failure(&self, kind: &Kind) -> Failure {
        Failure { cause: self.reading(kind), is_forbidden: self.code == Some(403) }
    }
}

impl Api {
    pub async fn list(&self, query: &Query) -> Result<Answer, ApiError> {
        if !can_match(query) {
            return Ok(Answer::default());
        }
        let mut result = self.list_at_stored_version(query).await;
        // The CRD may have changed or gone since its version was read.
        if let Err(error) = &result
            && self.forget_version(&query.kind)
            && error.code == Some(404)
        {
            result = self.list_at_stored_version(query).await;
        }
        match result {
            // The CRD is not established yet, so it has no objects.
            Err(ApiError { code: Some(404), .. }) => Ok(Answer::default()),
            result => result,
        }
    }

    async fn list_at_stored_version(&self, query: &Query) -> Result<Answer, ApiError> {
        match self.version_of(&query.kind).await? {
            Some(version) => self.list_at(query, &version).await,
            None => Ok(Answer::default()),
        }
    }

    pub async fn list_at(&self, query: &Query, version: &str) -> Result<Answer, ApiError> {
        let Query { kind, namespace, select, .. } = query;
        let request = kube::core::Request::new(collection_path(&kind.api_version(version), namespace, &kind.plural));
        let page_size = query.enough.filter(|_| !matches!(select, Select::Naming(_))).unwrap_or(PAGE);
        let paged = ListParams::default().limit(page_size as u32);
        let (mut params, _permit) = match select {
            Select::Named(name) => (paged.fields(&format!("metadata.name={name}")), None),
            Select::InCluster(name) => (paged.labels(&format!("{}={name}", marks::CLUSTER_NAME)), None),
            Select::Provider => (paged.labels(marks::PROVIDER), None),
            Select::All | Select::Naming(_) => (paged, self.scans.acquire().await.ok()),
        };
        let mut objects = Vec::new();
        loop {
            let request = if query.metadata_only { request.list_metadata(&params) } else { request.list(&params) };
            let page =
                self.send(request).await?.read(if kind.record().has_node { PAGE_WITH_NODES } else { PAGE_SHAPE })?;
            // Anything else, such as a proxy's own answer, must not read as "none".
            if !matches!(page.entry("items"), Some(Json::List(_) | Json::Null)) {
                return Err(ApiError { code: None, message: "the answer is no list".to_owned() });
            }
            let items = page.get("items").items().iter().map(|json| Object { kind: kind.clone(), json: json.clone() });
            objects.extend(items.filter(|object| is_hit(select, object)).map(Arc::new));
            let token = page.field(path!(metadata.continue)).text();
            params.continue_token = (!token.is_empty()).then(|| token.to_owned());
            if params.continue_token.is_none() || query.enough.is_some_and(|enough| objects.len() >= enough) {
                let unread = match (select, page.field(path!(metadata.remainingItemCount))) {
                    (Select::All, Json::Number(count)) => count.as_u64().unwrap_or_default(),
                    _ => 0,
                };
                let total = objects.len().saturating_add(unread.try_into().unwrap_or_default());
                objects.truncate(query.enough.unwrap_or(usize::MAX));
                return Ok(Answer { objects, total });
            }
        }
    }
}

fn is_hit(select: &Select, object: &Object) -> bool {
    match select {
        Select::Naming(target) => object.all_named().any(|reference| reference == *target),
        _ => true,
    }
}

/// Names come from requests and go into URLs. One that Kubernetes would not accept has no object.
fn can_match(query: &Query) -> bool {
    let blank_or_name = |text: &str| text.is_empty() || text::is_name(text);
    let selectable = match &query.select {
        Select::Named(name) => text::is_name(name),
        Select::InCluster(name) => text::is_name(name) && name.len() <= 63,
        Select::All | Select::Provider | Select::Naming(_) => true,
    };
    selectable
        && text::is_name(&query.kind.plural)
        && blank_or_name(&query.kind.group)
        && blank_or_name(&query.namespace)
}
