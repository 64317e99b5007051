//! Requests to the API server.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{Request, header};
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList, Status};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::connection::{self, Connection};
use crate::internal::kinds::Role;
use crate::internal::object::shape::Shape;
use crate::internal::object::{Json, Kind, reader};
use crate::internal::text;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// `Retry-After: 0` must not become a busy loop.
const SHORTEST_RETRY: Duration = Duration::from_millis(100);
/// A CRD is hundreds of kilobytes, so its storage version is remembered until a read fails.
const VERSION_LIFETIME: Duration = Duration::from_secs(300);
/// Bounds the memory that pages of scans take.
const CONCURRENT_SCANS: usize = 6;

tokio::task_local! {
    /// When the lookups that are under way must end.
    pub(super) static DEADLINE: tokio::time::Instant;
}

pub struct Api {
    client: kube::Client,
    /// The namespace of the kubeconfig's context, or of the Pod.
    pub namespace: String,
    pub in_cluster: bool,
    proxy_host: Option<String>,
    versions: Mutex<HashMap<Kind, (Instant, String)>>,
    pub(super) scans: Semaphore,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, if there was an answer.
    pub code: Option<u16>,
    pub message: String,
}

pub struct Reply {
    pub code: u16,
    pub warnings: Vec<String>,
    retry_after: Duration,
    body: Bytes,
}

impl ApiError {
    /// Client errors repeat their sources, so only the innermost is added.
    pub fn from_error(error: &(dyn Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string();
        let outer = error.to_string();
        let message = if outer.contains(&root) { outer } else { format!("{outer}: {root}") };
        Self { code: None, message: text::one_line(&message) }
    }
}

impl Reply {
    pub fn status(&self) -> Status {
        let raw = || Status { message: Some(String::from_utf8_lossy(&self.body).into_owned()), ..Status::default() };
        serde_json::from_slice(&self.body).unwrap_or_else(|_| raw())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        serde_json::from_slice(self.success()?).map_err(|error| ApiError::from_error(&error))
    }

    pub(super) fn read(&self, shape: Shape) -> Result<Json, ApiError> {
        reader::read(self.success()?, shape).map_err(|error| ApiError::from_error(&error))
    }

    fn success(&self) -> Result<&[u8], ApiError> {
        if self.code >= 300 {
            let message = text::one_line(&self.status().message.unwrap_or_default());
            return Err(ApiError { code: Some(self.code), message: format!("{message} (HTTP {})", self.code) });
        }
        Ok(&self.body)
    }
}

impl Api {
    /// Finds the cluster as kubectl does, or from the Pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Self, ApiError> {
        let opened = connection::open(kubeconfig, context).await.map_err(|error| ApiError::from_error(&*error))?;
        let Connection { client, namespace, in_cluster, proxy_host } = opened;
        Ok(Self {
            client,
            namespace,
            in_cluster,
            proxy_host,
            versions: Mutex::default(),
            scans: Semaphore::new(CONCURRENT_SCANS),
        })
    }

    /// After a 429 it waits as told and sends again, while the deadline allows. The last answer is returned.
    pub async fn send<E: Error + Send + 'static>(
        &self,
        request: Result<Request<Vec<u8>>, E>,
    ) -> Result<Reply, ApiError> {
        let request = request.map_err(|error| ApiError::from_error(&error))?;
        let latest = tokio::time::Instant::now() + REQUEST_TIMEOUT;
        let deadline = DEADLINE.try_with(|deadline| latest.min(*deadline)).unwrap_or(latest);
        loop {
            let reply = self.send_once(request.clone()).await?;
            if reply.code != 429 || deadline.duration_since(tokio::time::Instant::now()) <= reply.retry_after {
                return Ok(reply);
            }
            tokio::time::sleep(reply.retry_after).await;
        }
    }

    async fn send_once(&self, request: Request<Vec<u8>>) -> Result<Reply, ApiError> {
        let exchange = async {
            let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
            let warnings = head.headers.get_all(header::WARNING).iter();
            let warnings = warnings.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect();
            let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let retry_after = Duration::from_secs(seconds.unwrap_or(1)).max(SHORTEST_RETRY);
            let body = body.collect().await?.to_bytes();
            Ok::<_, kube::Error>(Reply { code: head.status.as_u16(), warnings, retry_after, body })
        };
        let mut error = match tokio::time::timeout(REQUEST_TIMEOUT, exchange).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(error)) => ApiError::from_error(&error),
            Err(_) => ApiError { code: None, message: format!("no answer in {REQUEST_TIMEOUT:?}") },
        };
        error.message.extend(self.proxy_host.as_ref().map(|host| format!(" (through the proxy {})", text::name(host))));
        Err(error)
    }

    /// What is at a path, or `None` for a 404.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ApiError> {
        let reply = self.send(Request::get(path).body(Vec::new())).await?;
        if reply.code == 404 { Ok(None) } else { reply.parse().map(Some) }
    }

    pub fn client(&self) -> &kube::Client {
        &self.client
    }

    /// The version to read a kind at, or `None` if it is not installed. The storage version needs
    /// no conversion webhook, so it can be read while a provider is down.
    pub async fn version_of(&self, kind: &Kind) -> Result<Option<String>, ApiError> {
        // Built-in groups have no CRD; those that the guard reads are all at v1.
        if !kind.group.contains('.') || kind.record().role == Role::Crd {
            return Ok(Some("v1".to_owned()));
        }
        if let Some((_, version)) = self.versions().get(kind).filter(|(at, _)| at.elapsed() < VERSION_LIFETIME) {
            return Ok(Some(version.clone()));
        }
        let version = match self.storage_version(kind).await {
            Err(ApiError { code: Some(403), .. }) => self.served_version(kind).await?,
            version => version?,
        };
        self.versions().extend(version.clone().map(|version| (kind.clone(), (Instant::now(), version))));
        Ok(version)
    }

    /// Says whether a version was remembered.
    pub(super) fn forget_version(&self, kind: &Kind) -> bool {
        self.versions().remove(kind).is_some()
    }

    fn versions(&self) -> std::sync::MutexGuard<'_, HashMap<Kind, (Instant, String)>> {
        self.versions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn storage_version(&self, kind: &Kind) -> Result<Option<String>, ApiError> {
        #[derive(Deserialize)]
        struct Crd {
            spec: Spec,
        }
        #[derive(Deserialize)]
        struct Spec {
            versions: Vec<Version>,
        }
        #[derive(Deserialize)]
        struct Version {
            name: String,
            served: bool,
            storage: bool,
        }
        let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", kind.resource());
        let Some(crd) = self.get::<Crd>(&path).await? else { return Ok(None) };
        let best = crd.spec.versions.into_iter().filter(|version| version.served).max_by_key(|version| version.storage);
        let unserved = || ApiError { code: None, message: "its CRD serves no version".to_owned() };
        best.map(|version| Some(version.name)).ok_or_else(unserved)
    }

    /// For a person who may read objects but not CRDs.
    async fn served_version(&self, kind: &Kind) -> Result<Option<String>, ApiError> {
        for version in self.get::<APIGroup>(&format!("/apis/{}", kind.group)).await?.unwrap_or_default().versions {
            let listed = self.get::<APIResourceList>(&format!("/apis/{}", version.group_version)).await?;
            if listed.unwrap_or_default().resources.iter().any(|resource| resource.name == kind.plural) {
                return Ok(Some(version.version));
            }
        }
        Ok(None)
    }
}
