//! Whether a kind is installed, and the version to read it at. A bare 404 shows neither: a proxy sends those too.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::Request;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde::Deserialize;

use super::client::{Client, Reply};
use super::error::ApiError;
use super::weak_map::WeakMap;
use crate::model::object::Kind;

/// A CRD is hundreds of kilobytes, so its storage version is remembered until a read fails.
const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Versions {
    known: Mutex<HashMap<Kind, (Instant, String)>>,
    /// Locked while a CRD is read. It holds the start of the last read that found no CRD, for the callers that waited.
    reading: WeakMap<Kind, tokio::sync::Mutex<Option<Instant>>>,
}

#[derive(Deserialize)]
struct Crd {
    spec: CrdSpec,
    status: Option<CrdStatus>,
}

#[derive(Deserialize)]
struct CrdSpec {
    versions: Vec<CrdVersion>,
}

#[derive(Deserialize)]
struct CrdVersion {
    name: String,
    served: bool,
    storage: bool,
}

#[derive(Deserialize)]
struct CrdStatus {
    conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

impl Versions {
    fn known(&self) -> MutexGuard<'_, HashMap<Kind, (Instant, String)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, kind: &Kind) -> Option<String> {
        self.known().get(kind).filter(|(at, _)| at.elapsed() < LIFETIME).map(|(_, version)| version.clone())
    }

    /// The version to read a kind at, or `None` if it is not installed. The storage version needs
    /// no conversion webhook, so it can be read while a provider is down.
    pub async fn of(&self, client: &Client, kind: &Kind) -> Result<Option<String>, ApiError> {
        if is_built_in(kind) {
            return Ok(Some("v1".to_owned()));
        }
        if let Some(version) = self.get(kind) {
            return Ok(Some(version));
        }
        let called_at = Instant::now();
        let reading = self.reading.get(kind.clone(), Default::default);
        let mut absent_at = reading.lock().await;
        let known = self.get(kind);
        if known.is_some() || absent_at.is_some_and(|absent_at| absent_at > called_at) {
            return Ok(known);
        }
        let began = Instant::now();
        let version = match storage_version(client, kind).await {
            Err(ApiError { code: Some(403), .. }) => served_version(client, kind).await?,
            version => version?,
        };
        match &version {
            Some(version) => {
                self.known().insert(kind.clone(), (began, version.clone()));
            }
            None => *absent_at = Some(began),
        }
        Ok(version)
    }

    /// Forgets the kind's version, and says whether there was one.
    pub fn forget(&self, kind: &Kind) -> bool {
        self.known().remove(kind).is_some()
    }
}

/// Built-in groups have no CRD; those that the guard reads are all at v1.
fn is_built_in(kind: &Kind) -> bool {
    !kind.group.contains('.') || kind.record().versions == ["v1"]
}

/// Whether the API server says that the kind can have no objects: its CRD has gone, or is not established yet.
pub async fn is_unestablished(client: &Client, kind: &Kind) -> bool {
    let is_established = |condition: &Condition| condition.r#type == "Established" && condition.status == "True";
    let is_pending = |status: CrdStatus| !status.conditions.iter().flatten().any(is_established);
    !is_built_in(kind)
        && crd(client, kind).await.is_ok_and(|crd| crd.is_none_or(|crd| crd.status.is_some_and(is_pending)))
}

async fn crd(client: &Client, kind: &Kind) -> Result<Option<Crd>, ApiError> {
    let name = kind.resource();
    let reply = read(client, &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")).await?;
    let is_missing = reply.code == 404 && reply.status().details.and_then(|details| details.name) == Some(name);
    if is_missing { Ok(None) } else { reply.parse().map(Some) }
}

async fn storage_version(client: &Client, kind: &Kind) -> Result<Option<String>, ApiError> {
    let Some(crd) = crd(client, kind).await? else { return Ok(None) };
    let best = crd.spec.versions.into_iter().filter(|version| version.served).max_by_key(|version| version.storage);
    best.map(|version| Some(version.name)).ok_or_else(|| ApiError::because("its CRD serves no version"))
}

/// Finds a version through discovery, for a user who may read the objects but not their CRD.
async fn served_version(client: &Client, kind: &Kind) -> Result<Option<String>, ApiError> {
    let groups = read(client, "/apis").await?.parse::<APIGroupList>()?.groups;
    if groups.is_empty() {
        return Err(ApiError::because("the answer is not a list of API groups"));
    }
    for version in groups.into_iter().filter(|group| group.name == kind.group).flat_map(|group| group.versions) {
        let listed = read(client, &format!("/apis/{}", version.group_version)).await?.parse::<APIResourceList>()?;
        if listed.resources.iter().any(|resource| resource.name == kind.plural) {
            return Ok(Some(version.version));
        }
    }
    Ok(None)
}

async fn read(client: &Client, path: &str) -> Result<Reply, ApiError> {
    client.send(Request::get(path).body(Vec::new())).await
}
