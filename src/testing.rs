//! What the tests, benchmarks and fuzzers use. None of it is a stable interface.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use jiff::Timestamp;

pub use crate::admission::engine::Stage;
pub use crate::admission::registration::{Address, Registration, hooks};
pub use crate::admission::rules::ALL as RULES;
pub use crate::commands::cli::Cli;
pub use crate::commands::serve::{App, Review, limits};
use crate::commands::serve::{BodyReader, PendingReview};
pub use crate::io::api::Api;
pub use crate::io::claims::Claims;
pub use crate::io::lookup::{Index, ListBatcher, Snapshot, Source};
pub use crate::model::facts::{Answer, FailureKind, Query, QueryFailure, Select};
pub use crate::model::finding::Severity;
pub use crate::model::kinds::ALL as KINDS;
pub use crate::model::object::shape::Shape;
pub use crate::model::object::{Json, Kind, Object, Path, Reference, Step, patch, reader};
pub use crate::model::policy::{DEFAULT as DEFAULT_POLICY, Level, Policy};

/// So long that no lookup or rendering runs out of time on a busy machine.
const LOOKUP_TIME: Duration = Duration::from_secs(600);

/// The AdmissionReview that the server would answer with at that time, or `None` for an HTTP error.
pub async fn answer(
    body: impl Into<Bytes>,
    stage: Stage,
    policy: &Arc<Policy>,
    source: &impl Source,
    time: Timestamp,
) -> Option<Bytes> {
    let bodies = BodyReader::default();
    let body = bodies.receive(body.into().into()).await.ok()?;
    let decision = PendingReview::new(body, stage, policy.clone(), time, LOOKUP_TIME, source)
        .decide(source, &Claims::new(None), &bodies)
        .await;
    Some(decision.ok()?.answer)
}

/// A cluster that holds these objects. What is no JSON object reads as blank.
pub fn snapshot_of(objects: impl IntoIterator<Item = serde_json::Value>) -> Snapshot<'static> {
    let mut snapshot = Snapshot::default();
    for object in objects {
        snapshot.put(Arc::new(Object::new(serde_json::from_value(object).unwrap_or_default())));
    }
    snapshot
}
