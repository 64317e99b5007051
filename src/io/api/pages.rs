//! A list, read page by page.

use kube::api::ListParams;
use kube::client::Body;
use tokio::sync::Semaphore;

use super::client::{Client, collection_path};
use super::error::ApiError;
use super::splitter::{Rest, Splitter};
use super::weak_map::WeakMap;
use crate::io::worker;
use crate::model::facts::{Fields, Query, Select};
use crate::model::object::shape::Shape;
use crate::model::object::{Json, Object, marks, reader};

pub const PAGE: usize = 500;
const REQUESTS: usize = 32;
/// This limit is lower, so that a burst in one namespace leaves room for the others.
const REQUESTS_IN_A_NAMESPACE: usize = 8;

/// Bounds the list requests that are under way.
pub struct RequestLimiter {
    all: Semaphore,
    of_namespace: WeakMap<String, Semaphore>,
}

impl Default for RequestLimiter {
    fn default() -> Self {
        Self { all: Semaphore::new(REQUESTS), of_namespace: WeakMap::default() }
    }
}

pub struct Pages<'a> {
    client: &'a Client,
    limiter: &'a RequestLimiter,
    query: &'a Query,
    request: kube::core::Request,
    params: ListParams,
}

impl<'a> Pages<'a> {
    pub fn new(
        client: &'a Client,
        limiter: &'a RequestLimiter,
        query: &'a Query,
        version: &str,
        first_size: usize,
    ) -> Self {
        let Query { kind, namespace, select, .. } = query;
        let request = kube::core::Request::new(collection_path(&kind.api_version(version), namespace, &kind.plural));
        let paged = ListParams::default().limit(first_size.min(PAGE) as u32);
        let params = match select {
            Select::Named(name) => paged.fields(&format!("metadata.name={name}")),
            Select::InCluster(name) => paged.labels(&format!("{}={name}", marks::CLUSTER_NAME)),
            Select::InControlPlane(name) => {
                paged.labels(&format!("{}={name},{}", marks::CLUSTER_NAME, marks::CONTROL_PLANE))
            }
            Select::Provider => paged.labels(marks::PROVIDER),
            _ => paged,
        };
        Self { client, limiter, query, request, params }
    }

    /// Hands over each object of the next page. If there are more pages, returns how many objects they hold, as far
    /// as is known.
    pub async fn next(&mut self, mut take: impl FnMut(Object)) -> Result<Option<usize>, ApiError> {
        let Self { client, limiter, query, request, params } = self;
        // The permits are taken again for each page, so that a long scan lets other lists in.
        let of_namespace =
            limiter.of_namespace.get(query.namespace.clone(), || Semaphore::new(REQUESTS_IN_A_NAMESPACE));
        let _permits = (of_namespace.acquire().await, limiter.all.acquire().await);
        let request =
            if query.fields == Fields::Metadata { request.list_metadata(params) } else { request.list(params) };
        let take = |json| take(Object::with_kind(query.kind.clone(), json));
        let rest = read_page(client, client.stream(request).await?, query.fields.shape(), take).await?;
        (params.limit, params.continue_token) = (Some(PAGE as u32), rest.token);
        Ok(params.continue_token.is_some().then_some(rest.count))
    }
}

/// Hands over each item of a list as it arrives.
pub async fn read_page(
    client: &Client,
    mut body: Body,
    shape: Shape,
    mut take: impl FnMut(Json),
) -> Result<Rest, ApiError> {
    let mut splitter = Splitter::default();
    loop {
        let bytes = client.next_bytes(&mut body).await?;
        splitter.push(bytes.as_deref())?;
        while let Some(text) = splitter.next_item()? {
            take(parse(text, shape).await?);
        }
        if bytes.is_none() {
            return splitter.finish();
        }
    }
}

pub async fn parse(text: &[u8], shape: Shape) -> Result<Json, ApiError> {
    let json = if text.len() > worker::ORDINARY_BYTES {
        let text = text.to_vec();
        let json = worker::LARGE.run(move || reader::read(&text, shape)).await;
        json.ok_or_else(|| ApiError::because("a large object could not be read"))?
    } else {
        reader::read(text, shape)
    };
    json.map_err(|error| ApiError::from_error(&error))
}
