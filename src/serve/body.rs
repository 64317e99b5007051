//! Reads request bodies within the limits on size, time and memory.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::limits::{BODY_BYTES, BODY_TIME, BYTES_IN_FLIGHT, ORDINARY_BODY_BYTES};
use super::review::BadReview;

/// Why a request gets no AdmissionReview back.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    BadReview(#[from] BadReview),
    #[error("the body was cut off: {0}")]
    Cut(axum::Error),
    #[error("the body is larger than the limit of {} MiB", BODY_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive within {BODY_TIME:?}")]
    TooSlow,
    #[error("over {} MiB of bodies are in flight; try again", BYTES_IN_FLIGHT >> 20)]
    Busy,
    #[error("capi-guard failed on this request, which is a bug; its log has the cause")]
    Bug,
}

impl Rejection {
    /// The HTTP status, and a label for metrics.
    pub fn class(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadReview(_) | Self::Cut(_) => (StatusCode::BAD_REQUEST, "bad-body"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too-large"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too-slow"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::Bug => (StatusCode::INTERNAL_SERVER_ERROR, "panic"),
        }
    }
}

pub struct BodyReader {
    ordinary_bytes: Semaphore,
    large_bytes: Semaphore,
    large_slot: Semaphore,
}

/// A body, and the shares of memory that it holds until it is dropped.
#[derive(Default)]
pub struct Received<'a> {
    pub bytes: Vec<u8>,
    ordinary: Option<SemaphorePermit<'a>>,
    large: Option<SemaphorePermit<'a>>,
    slot: Option<SemaphorePermit<'a>>,
}

impl Received<'_> {
    pub fn is_large(&self) -> bool {
        self.large.is_some()
    }
}

impl Default for BodyReader {
    fn default() -> Self {
        let [ordinary_bytes, large_bytes, large_slot] = [BYTES_IN_FLIGHT, BYTES_IN_FLIGHT, 1].map(Semaphore::new);
        Self { ordinary_bytes, large_bytes, large_slot }
    }
}

impl BodyReader {
    pub async fn receive(&self, mut body: Body) -> Result<Received<'_>, Rejection> {
        match timeout(BODY_TIME, self.read(&mut body)).await.map_err(|_| Rejection::TooSlow)? {
            Ok(mut received) if received.is_large() => {
                received.slot = timeout(BODY_TIME, self.large_slot.acquire()).await.map_err(|_| Rejection::Busy)?.ok();
                Ok(received)
            }
            Err(rejection) => {
                // Closing on a caller that is still sending would reset the connection before it reads why.
                tokio::spawn(timeout(BODY_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
                Err(rejection)
            }
            ordinary => ordinary,
        }
    }

    async fn read(&self, body: &mut Body) -> Result<Received<'_>, Rejection> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut received = Received::default();
        if declared > ORDINARY_BODY_BYTES {
            self.reserve(&mut received, declared)?;
        }
        received.bytes.reserve_exact(declared);
        while let Some(frame) = body.frame().await {
            if let Some(data) = frame.map_err(Rejection::Cut)?.data_ref() {
                let size = received.bytes.len() + data.len();
                if size > declared || declared <= ORDINARY_BODY_BYTES {
                    self.reserve(&mut received, size)?;
                }
                received.bytes.extend_from_slice(data);
            }
        }
        Ok(received)
    }

    /// An ordinary body pays as it arrives, so that a caller who trickles holds little.
    fn reserve<'a>(&'a self, received: &mut Received<'a>, size: usize) -> Result<(), Rejection> {
        let (pool, held) = match size {
            _ if size > BODY_BYTES => return Err(Rejection::TooLarge),
            _ if size > ORDINARY_BODY_BYTES => (&self.large_bytes, &mut received.large),
            _ => (&self.ordinary_bytes, &mut received.ordinary),
        };
        let missing = size.saturating_sub(held.as_ref().map_or(0, SemaphorePermit::num_permits));
        let more = pool.try_acquire_many(missing as u32).map_err(|_| Rejection::Busy)?;
        match held {
            Some(held) => held.merge(more),
            None => *held = Some(more),
        }
        Ok(())
    }
}
