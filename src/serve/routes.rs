//! `/validate` and `/mutate`, and the probes and metrics of the ops port.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode, Version};
use axum::response::{IntoResponse, Response as HttpResponse};
use axum::routing::{get, post};
use futures_util::FutureExt;
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::body::{BodyReader, Rejection};
use super::limits::LOOKUP_TIME;
use super::log;
use super::metrics::Metrics;
use super::response::Response;
use super::review::Review;
use crate::internal::change::Operation;
use crate::internal::engine::{self, Stage, Verdict};
use crate::internal::lookup::{self, Source};
use crate::internal::policy::Policy;

/// What all requests share.
pub struct App<S> {
    pub policy: ArcSwap<Policy>,
    pub metrics: Arc<Metrics>,
    pub draining: AtomicBool,
    source: S,
    body_reader: BodyReader,
}

impl<S: Source + Send + 'static> App<S> {
    pub fn new(policy: Policy, source: S) -> Arc<Self> {
        let (metrics, draining, body_reader) = Default::default();
        Arc::new(Self { policy: ArcSwap::from_pointee(policy), metrics, draining, source, body_reader })
    }

    pub fn webhook_routes(self: Arc<Self>) -> Router {
        let hook =
            |stage| post(move |State(app): State<Arc<Self>>, request| async move { app.handle(stage, request).await });
        Router::new().route("/validate", hook(Stage::Validate)).route("/mutate", hook(Stage::Mutate)).with_state(self)
    }

    pub fn ops_routes(self: Arc<Self>) -> Router {
        let ready = async |State(app): State<Arc<Self>>| match app.draining.load(Ordering::Relaxed) {
            true => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
            false => (StatusCode::OK, "ok\n"),
        };
        let metrics = async |State(app): State<Arc<Self>>| {
            ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.encode())
        };
        Router::new()
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(ready))
            .route("/metrics", get(metrics))
            .with_state(self)
    }

    async fn handle(&self, stage: Stage, request: Request) -> HttpResponse {
        let is_http1 = request.version() == Version::HTTP_11;
        let answer = AssertUnwindSafe(self.answer(stage, request)).catch_unwind().await.unwrap_or(Err(Rejection::Bug));
        let mut response = match answer {
            Ok(json) => ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response(),
            Err(rejection) => {
                let (status, reason) = rejection.class();
                self.metrics.rejected(reason);
                tracing::warn!(reason, "rejected a request");
                (status, format!("{rejection}\n")).into_response()
            }
        };
        // Moves the API server's kept-alive connections to another replica before this one stops.
        if is_http1 && self.draining.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn answer(&self, stage: Stage, request: Request) -> Result<Vec<u8>, Rejection> {
        let (head, body) = request.into_parts();
        let body = self.body_reader.receive(body).await?;
        let started = Instant::now();
        let review = block_in_place_if(body.is_large(), || Review::parse(&body.bytes))?;
        let hook = if stage == Stage::Mutate { "mutate" } else { "validate" };
        let Some(change) = review.change(Timestamp::now()) else {
            self.metrics.count_review(hook, &review, &Verdict::default(), started.elapsed());
            return Response::admitted(&review.uid).to_json().map_err(|_| Rejection::Bug);
        };
        let policy = self.policy.load_full();
        let (verdict, failures) = lookup::resolve(&self.source, lookup_timeout(head.uri.query()), |facts| {
            // An update that has looked something up may render a ClusterClass.
            let is_slow = body.is_large() || (review.operation == Operation::Update && facts.has_answers());
            let verdict = block_in_place_if(is_slow, || engine::judge(review.case(change, &policy, facts), stage));
            (verdict, facts.failures().map(str::to_owned).collect::<Vec<_>>())
        })
        .await;
        if let Some(cause) = failures.first() {
            self.metrics.lookup_errors.inc_by(failures.len() as u64);
            tracing::warn!(cause, "a lookup failed");
        }
        log::verdict(&review.uid, &change, &verdict);
        self.metrics.count_review(hook, &review, &verdict, started.elapsed());
        Response::of_verdict(&review.uid, &change, &verdict)
            .and_then(|response| response.to_json())
            .map_err(|_| Rejection::Bug)
    }
}

/// Lets other requests move to another thread while a slow one is worked on.
fn block_in_place_if<T>(is_slow: bool, work: impl FnOnce() -> T) -> T {
    if is_slow && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}

/// Lookups get half of the `?timeout=10s` that kube-apiserver sends, so that the answer is in time.
fn lookup_timeout(query: Option<&str>) -> Duration {
    let timeout = query.unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("timeout="));
    let timeout = timeout.and_then(|timeout| Duration::try_from(timeout.parse::<SignedDuration>().ok()?).ok());
    timeout.map_or(LOOKUP_TIME, |timeout| LOOKUP_TIME.min(timeout / 2))
}
