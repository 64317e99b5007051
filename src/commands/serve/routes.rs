//! `/validate` and `/mutate`, and the probes and metrics of the ops port.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode, Version};
use axum::response::{IntoResponse, Response as HttpResponse};
use axum::routing::{get, post};
use futures_util::FutureExt;
use jiff::{SignedDuration, Timestamp};

use super::body::{BodyReader, Rejection};
use super::limits::LOOKUP_TIME;
use super::log;
use super::metrics::Metrics;
use super::pending_review::Decision;
use super::pending_review::PendingReview;
use crate::admission::engine::Stage;
use crate::io::claims::Claims;
use crate::io::lookup::Source;
use crate::model::policy::Policy;

/// What all requests share.
pub struct App<S> {
    pub policy: ArcSwap<Policy>,
    pub metrics: Arc<Metrics>,
    pub draining: AtomicBool,
    source: S,
    pub claims: Arc<Claims>,
    body_reader: BodyReader,
}

impl<S: Source + Send + 'static> App<S> {
    pub fn new(policy: Policy, source: S, claims: Arc<Claims>) -> Arc<Self> {
        let (metrics, draining, body_reader) = (Arc::default(), AtomicBool::new(false), BodyReader::default());
        Arc::new(Self { policy: ArcSwap::from_pointee(policy), metrics, draining, source, claims, body_reader })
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

    async fn handle(self: &Arc<Self>, stage: Stage, request: Request) -> HttpResponse {
        let is_http1 = request.version() == Version::HTTP_11;
        let answer = AssertUnwindSafe(self.answer(stage, request)).catch_unwind().await.unwrap_or(Err(Rejection::Bug));
        let mut response = match answer {
            Ok(json) => ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response(),
            Err(rejection) => (rejection.report(&self.metrics), format!("{rejection}\n")).into_response(),
        };
        // Moves the API server's kept-alive connections to another replica before this one stops.
        if is_http1 && self.draining.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn answer(self: &Arc<Self>, stage: Stage, request: Request) -> Result<Bytes, Rejection> {
        let lookup_time = lookup_timeout(request.uri().query());
        let body = self.body_reader.receive(request.into_body()).await?;
        let started = Instant::now();
        let review =
            PendingReview::new(body, stage, self.policy.load_full(), Timestamp::now(), lookup_time, &self.source);
        let Decision { answer, summary, claim } = review.decide(&self.source, &self.claims, &self.body_reader).await?;
        if let Some((claim, landing)) = claim {
            let app = self.clone();
            tokio::spawn(async move { landing.release_after(claim, &app.source).await });
        }

        // The verdict is final. Only now does the review leave a trace, and get its answer.
        match summary {
            Ok(summary) => {
                log::review(&summary);
                self.metrics.count_review(stage, &summary, started.elapsed());
            }
            Err(rejection) => {
                rejection.report(&self.metrics);
            }
        }
        Ok(answer)
    }
}

/// Lookups get half of the `?timeout=10s` that kube-apiserver sends, so that the answer is in time.
fn lookup_timeout(query: Option<&str>) -> Duration {
    let timeout = query.unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("timeout="));
    let timeout = timeout.and_then(|timeout| Duration::try_from(timeout.parse::<SignedDuration>().ok()?).ok());
    timeout.map_or(LOOKUP_TIME, |timeout| LOOKUP_TIME.min(timeout / 2))
}
