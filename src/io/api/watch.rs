//! Follows the changes of a kind's objects.
//!
//! `kube::runtime`'s watcher shows neither how far it has come nor whether it has recovered, and the index needs both.

use std::time::Duration;

use axum::http::Request;
use tokio::time::timeout;

use super::client::Client;
use super::error::ApiError;
use super::pages;
use super::splitter::MOST_BYTES;
use crate::model::object::Json;
use crate::model::object::shape::{SCALAR, Shape};
use crate::util::text;

/// The API server ends each watch after this time. On a quiet kind, that end is the only sign of a live connection.
pub const WATCH_TIME: Duration = Duration::from_secs(15);
/// A watch that has not ended by then is dead, or far behind.
pub const SILENCE: Duration = Duration::from_secs(25);
const EVENT: Shape = Shape::Only(&[("type", SCALAR), ("object", Shape::Object)]);

pub enum Event {
    Changed(Json),
    Deleted(Json),
    /// Only its `resourceVersion` means anything.
    Bookmark(Json),
}

impl Client {
    /// Hands over every object, from the API server's cache. Returns the `resourceVersion` to watch from.
    pub async fn list_for_watch(&self, collection: &str, take: impl FnMut(Json)) -> Result<String, ApiError> {
        let body = self.stream(Request::get(format!("{collection}?resourceVersion=0")).body(Vec::new())).await?;
        Ok(pages::read_page(self, body, Shape::Object, take).await?.resource_version)
    }

    /// Whether a watch can be started.
    pub async fn try_watch(&self, collection: &str) -> Result<(), ApiError> {
        self.stream(request(collection, "resourceVersion=0&fieldSelector=metadata.name%3D-")).await.map(drop)
    }

    /// Hands over each event until the API server ends the watch. `query` says where it starts.
    pub async fn watch(&self, collection: &str, query: &str, mut take: impl FnMut(Event)) -> Result<(), ApiError> {
        let events = async {
            let (mut body, mut line) = (self.stream(request(collection, query)).await?, Vec::new());
            while let Some(bytes) = self.next_bytes(&mut body).await? {
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    line.extend_from_slice(piece);
                    if line.len() > MOST_BYTES {
                        return Err(ApiError::because(format!("an event is larger than {} MiB", MOST_BYTES >> 20)));
                    }
                    if piece.ends_with(b"\n") {
                        take(event(&pages::parse(&std::mem::take(&mut line), EVENT).await?)?);
                    }
                }
            }
            if line.is_empty() { Ok(()) } else { Err(no_event()) }
        };
        let is_silent = |_| Err(ApiError::because(format!("the watch has not come to its end within {SILENCE:?}")));
        timeout(SILENCE, events).await.unwrap_or_else(is_silent)
    }
}

fn request(collection: &str, query: &str) -> axum::http::Result<Request<Vec<u8>>> {
    let seconds = WATCH_TIME.as_secs();
    Request::get(format!("{collection}?watch=true&timeoutSeconds={seconds}&{query}")).body(Vec::new())
}

fn no_event() -> ApiError {
    ApiError::because("the answer is not a stream of events")
}

fn event(json: &Json) -> Result<Event, ApiError> {
    let object = json.get("object").clone();
    match json.get("type").text() {
        "ADDED" | "MODIFIED" => Ok(Event::Changed(object)),
        "DELETED" => Ok(Event::Deleted(object)),
        "BOOKMARK" => Ok(Event::Bookmark(object)),
        "ERROR" => Err(ApiError::because(text::one_line(object.get("message").text()))),
        _ => Err(no_event()),
    }
}
