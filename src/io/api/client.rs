//! Single requests to the API server, with retries and time limits.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{Request, header};
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::client::Body;
use serde::de::DeserializeOwned;

use super::connection::{self, Connection};
use super::error::ApiError;
use crate::util::text;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// `Retry-After: 0` must not become a busy loop.
const SHORTEST_RETRY: Duration = Duration::from_millis(100);

tokio::task_local! {
    /// When the lookups that are under way must end.
    pub static DEADLINE: tokio::time::Instant;
}

pub struct Client {
    inner: kube::Client,
    /// The namespace of the kubeconfig's context, or of the Pod.
    pub namespace: String,
    pub in_cluster: bool,
    proxy_host: Option<String>,
}

pub struct Reply {
    pub code: u16,
    pub warnings: Vec<String>,
    body: Bytes,
}

impl Reply {
    pub fn status(&self) -> Status {
        let raw = || Status { message: Some(String::from_utf8_lossy(&self.body).into_owned()), ..Status::default() };
        serde_json::from_slice(&self.body).unwrap_or_else(|_| raw())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        serde_json::from_slice(self.success()?).map_err(|error| ApiError::from_error(&error))
    }

    fn success(&self) -> Result<&[u8], ApiError> {
        if self.code >= 300 { Err(self.error()) } else { Ok(&self.body) }
    }

    fn error(&self) -> ApiError {
        let message = text::one_line(&self.status().message.unwrap_or_default());
        ApiError { code: Some(self.code), message: format!("{message} (HTTP {})", self.code) }
    }
}

impl Client {
    /// Finds the cluster as kubectl does, or from the Pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Self, ApiError> {
        let opened = connection::open(kubeconfig, context).await.map_err(|error| ApiError::from_error(&*error))?;
        let Connection { client, namespace, in_cluster, proxy_host } = opened;
        Ok(Self { inner: client, namespace, in_cluster, proxy_host })
    }

    /// After a 429 it waits as told and sends again, while the deadline allows. The last answer is returned.
    pub async fn send<E: Error + Send + 'static>(
        &self,
        request: Result<Request<Vec<u8>>, E>,
    ) -> Result<Reply, ApiError> {
        let (reply, body) = self.begin(request).await?;
        self.finish(reply, body).await
    }

    /// Like `send`, but returns the body of a successful answer as a stream.
    pub(super) async fn stream<E: Error + Send + 'static>(
        &self,
        request: Result<Request<Vec<u8>>, E>,
    ) -> Result<Body, ApiError> {
        let (reply, body) = self.begin(request).await?;
        if reply.code >= 300 { Err(self.finish(reply, body).await?.error()) } else { Ok(body) }
    }

    pub(super) async fn next_bytes(&self, body: &mut Body) -> Result<Option<Bytes>, ApiError> {
        let frame = self.within(REQUEST_TIMEOUT, async { body.frame().await.transpose() }).await?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn begin<E: Error + Send + 'static>(
        &self,
        request: Result<Request<Vec<u8>>, E>,
    ) -> Result<(Reply, Body), ApiError> {
        let request = request.map_err(|error| ApiError::from_error(&error))?;
        let latest = tokio::time::Instant::now() + REQUEST_TIMEOUT;
        let deadline = DEADLINE.try_with(|deadline| latest.min(*deadline)).unwrap_or(latest);
        loop {
            let (head, body) =
                self.within(REQUEST_TIMEOUT, self.inner.send(request.clone().map(Into::into))).await?.into_parts();
            let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let retry_after = Duration::from_secs(seconds.unwrap_or(1)).max(SHORTEST_RETRY);
            if head.status != 429 || deadline.duration_since(tokio::time::Instant::now()) <= retry_after {
                let warnings = head.headers.get_all(header::WARNING).iter();
                let warnings = warnings.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect();
                return Ok((Reply { code: head.status.as_u16(), warnings, body: Bytes::new() }, body));
            }
            drop(body);
            tokio::time::sleep(retry_after).await;
        }
    }

    async fn finish(&self, reply: Reply, body: Body) -> Result<Reply, ApiError> {
        Ok(Reply { body: self.within(REQUEST_TIMEOUT, body.collect()).await?.to_bytes(), ..reply })
    }

    async fn within<T>(&self, limit: Duration, step: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
        let mut error = match tokio::time::timeout(limit, step).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) => ApiError::from_error(&error),
            Err(_) => ApiError::because(format!("there was no answer within {limit:?}")),
        };
        error.message.extend(self.proxy_host.as_ref().map(|host| format!(" (through the proxy {})", text::name(host))));
        Err(error)
    }

    /// The object at a URL path, or `None` for a 404.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ApiError> {
        let reply = self.send(Request::get(path).body(Vec::new())).await?;
        if reply.code == 404 { Ok(None) } else { reply.parse().map(Some) }
    }
}

/// The URL of a kind's objects in one namespace, or in all if that is empty.
pub fn collection_path(api_version: &str, namespace: &str, plural: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    match namespace {
        "" => format!("/{root}/{api_version}/{plural}"),
        _ => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
    }
}
