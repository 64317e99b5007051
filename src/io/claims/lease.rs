//! Keeps the ledger in one Lease, which is written by compare-and-swap. It is the only thing that the guard writes.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, Request, header};
use k8s_openapi::api::coordination::v1::Lease;
use serde::de::IgnoredAny;
use tokio::time::timeout;

use super::ledger::Ledger;
use crate::io::api::{ApiError, collection_path};
use crate::io::lookup::ListBatcher;

const NAME: &str = "capi-guard";
const ANNOTATION: &str = "capi-guard.dev/claims";
const WRITE_TIME: Duration = Duration::from_secs(5);

pub struct LeaseStore {
    pub reader: Arc<ListBatcher>,
    pub namespace: String,
}

impl LeaseStore {
    /// Applies the edit to the stored ledger. If another replica writes first, it is applied again to that one's.
    pub async fn update<T>(&self, mut edit: impl FnMut(&mut Ledger) -> T) -> Result<T, String> {
        self.in_time(async {
            loop {
                let stored = self.read().await?;
                let method = if stored.is_some() { Method::PUT } else { Method::POST };
                let mut lease = stored.unwrap_or_default();
                let annotations = lease.metadata.annotations.get_or_insert_default();
                // Entries last for seconds, so nothing is lost by starting over from one that cannot be read.
                let before: Ledger =
                    annotations.get(ANNOTATION).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
                let mut ledger = before.clone();
                let result = edit(&mut ledger);
                if ledger == before {
                    return Ok(result);
                }
                let text = serde_json::to_string(&ledger).map_err(|error| ApiError::from_error(&error))?;
                annotations.insert(ANNOTATION.to_owned(), text);
                if self.write(method, "", lease).await? {
                    return Ok(result);
                }
            }
        })
        .await
    }

    /// A dry-run of a write. A PUT creates a Lease that is missing, so one request tries every verb that is needed.
    pub async fn try_write(&self) -> Result<(), String> {
        self.in_time(async { self.write(Method::PUT, "?dryRun=All", self.read().await?.unwrap_or_default()).await })
            .await
            .map(drop)
    }

    fn collection(&self) -> String {
        collection_path("coordination.k8s.io/v1", &self.namespace, "leases")
    }

    async fn read(&self) -> Result<Option<Lease>, ApiError> {
        self.reader.api.client.get(&format!("{}/{NAME}", self.collection())).await
    }

    /// `false` if another replica wrote first.
    async fn write(&self, method: Method, query: &str, mut lease: Lease) -> Result<bool, ApiError> {
        lease.metadata.name = Some(NAME.to_owned());
        let name = if method == Method::PUT { format!("/{NAME}") } else { String::new() };
        let request = Request::builder().method(method).uri(format!("{}{name}{query}", self.collection()));
        let body = serde_json::to_vec(&lease).map_err(|error| ApiError::from_error(&error))?;
        let reply =
            self.reader.api.client.send(request.header(header::CONTENT_TYPE, "application/json").body(body)).await?;
        if reply.code == 409 { Ok(false) } else { reply.parse::<IgnoredAny>().map(|_| true) }
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, ApiError>>) -> Result<T, String> {
        let too_slow = |_| Err(ApiError::because(format!("there was no answer within {WRITE_TIME:?}")));
        let result = timeout(WRITE_TIME, work).await.unwrap_or_else(too_slow);
        result.map_err(|error| format!("writing a claim to the Lease {}/{NAME} failed: {error}", self.namespace))
    }
}
