//! Keeps the ledger in the annotations of one Lease, which is the only thing that the guard writes.
//!
//! A merge patch needs no earlier read, and cannot conflict with another replica's. Its answer shows who was first.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, Request, header};
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::ledger::{Entry, Ledger, Patch};
use crate::io::api::{ApiError, Reply, collection_path};
use crate::io::lookup::Index;

const NAME: &str = "capi-guard";
const PREFIX: &str = "claims.capi-guard.dev/";
const WRITE_TIME: Duration = Duration::from_secs(8);

pub struct LeaseStore {
    pub index: Arc<Index>,
    pub namespace: String,
}

pub(super) fn annotation(token: u64) -> String {
    format!("{PREFIX}{token:x}")
}

impl LeaseStore {
    /// The ledger as it is right after the patch.
    pub async fn apply(&self, patch: &Patch) -> Result<Ledger, String> {
        let client = &self.index.api().client;
        let lease = match patch.is_empty() {
            true => self.in_time(client.get::<Lease>(&self.path())).await?.unwrap_or_default(),
            false => self.in_time(self.write(patch, "")).await?,
        };
        let entry = |(key, text): (String, String)| {
            Some((u64::from_str_radix(key.strip_prefix(PREFIX)?, 16).ok()?, Entry::parse(&text)?))
        };
        Ok(Ledger(lease.metadata.annotations.into_iter().flatten().filter_map(entry).collect()))
    }

    /// A dry-run of a write.
    pub async fn try_write(&self) -> Result<(), String> {
        self.in_time(self.write(&Patch::new(), "?dryRun=All")).await.map(drop)
    }

    fn path(&self) -> String {
        format!("{}/{NAME}", collection_path("coordination.k8s.io/v1", &self.namespace, "leases"))
    }

    async fn write(&self, patch: &Patch, query: &str) -> Result<Lease, ApiError> {
        let texts = patch.iter().map(|(token, entry)| (annotation(*token), entry.as_ref().map(Entry::to_string)));
        let mut annotations: BTreeMap<_, _> = texts.collect();
        // This value clears `managedFields`, which would repeat every key.
        let edit = json!({"metadata": {"annotations": annotations, "managedFields": [{}]}});
        let patched = self.send(Method::PATCH, query, &edit).await?;
        if patched.code != 404 {
            return patched.parse();
        }
        // A PUT creates a Lease that is missing. It fails if another replica has just done so.
        annotations.retain(|_, text| text.is_some());
        let created =
            self.send(Method::PUT, query, &json!({"metadata": {"name": NAME, "annotations": annotations}})).await?;
        if matches!(created.code, 409 | 422) { self.send(Method::PATCH, query, &edit).await? } else { created }.parse()
    }

    async fn send(&self, method: Method, query: &str, body: &Value) -> Result<Reply, ApiError> {
        let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder().method(method).uri(self.path() + query).header(header::CONTENT_TYPE, format);
        self.index.api().client.send(request.body(body.to_string().into_bytes())).await
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, ApiError>>) -> Result<T, String> {
        let too_slow = |_| Err(ApiError::because(format!("there was no answer within {WRITE_TIME:?}")));
        let result = timeout(WRITE_TIME, work).await.unwrap_or_else(too_slow);
        result.map_err(|error| format!("writing a claim to the Lease {}/{NAME} failed: {error}", self.namespace))
    }
}
