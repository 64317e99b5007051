//! Reads request bodies within the limits on size, time and memory. Memory comes from three pools, since with one pool,
//! large or waiting bodies leave no room for ordinary reviews.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use memmap2::MmapMut;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::limits::{BODY_BYTES, BODY_TIME, BYTES_IN_FLIGHT, LARGE_BYTES_IN_FLIGHT, ORDINARY_BODY_BYTES};
use super::metrics::Metrics;
use super::review::BadReview;
use crate::io::worker::{self, Worker};

/// What a review takes beside its body while it waits for lookups.
const WAITING_BYTES: usize = 16 << 10;
/// An ordinary body gets room for this many times what has arrived, so that a caller who trickles holds little.
const GROWTH: usize = 4;
/// A longer body gets its own memory map. From the heap, each thread would keep such a block after it is freed.
const HEAP_BYTES: usize = ORDINARY_BODY_BYTES / GROWTH;

/// With many at once, each would run out of time on a busy machine, and so would the bodies that are accepted.
const DISCARDED_AT_ONCE: usize = 4;
const DISCARD_WAIT: Duration = Duration::from_secs(60);

/// Why a request is not judged.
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
    #[error("too many bodies are in flight; try again")]
    Busy,
    #[error("capi-guard failed on this request, which is a bug; its log has the cause")]
    Bug,
}

impl Rejection {
    /// Counts and logs the rejection, and returns its HTTP status.
    pub fn report(&self, metrics: &Metrics) -> StatusCode {
        let (status, reason) = self.class();
        metrics.rejected(reason);
        tracing::warn!(reason, cause = %self, "rejected a request");
        status
    }

    fn class(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadReview(_) | Self::Cut(_) => (StatusCode::BAD_REQUEST, "bad-body"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too-large"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too-slow"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::Bug => (StatusCode::INTERNAL_SERVER_ERROR, "panic"),
        }
    }
}

/// The first three are memory for bodies, in bytes.
pub struct BodyReader {
    ordinary: Arc<Semaphore>,
    large: Arc<Semaphore>,
    /// For ordinary bodies that wait for lookups, so that a slow API server does not shut out reviews that need none.
    waiting: Arc<Semaphore>,
    /// The turns at reading a rejected body to its end.
    discarding: Arc<Semaphore>,
}

/// A body, and the share of memory that it holds until it is dropped.
pub struct Received {
    bytes: Buffer,
    share: OwnedSemaphorePermit,
}

enum Buffer {
    Heap(Vec<u8>),
    /// A memory map, and the length of its filled part.
    Mapped(MmapMut, usize),
}

/// An answer that keeps its request's share until the caller has taken it.
struct Unsent {
    answer: Vec<u8>,
    _share: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

impl Deref for Received {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.bytes {
            Buffer::Heap(bytes) => bytes,
            Buffer::Mapped(bytes, length) => bytes.get(..*length).unwrap_or_default(),
        }
    }
}

impl Received {
    pub fn is_large(&self) -> bool {
        matches!(&self.bytes, Buffer::Mapped(room, _) if room.len() > ORDINARY_BODY_BYTES)
    }

    /// The thread to parse the body on, if that may be too slow for the async runtime.
    pub fn worker(&self) -> Option<&'static Worker> {
        matches!(self.bytes, Buffer::Mapped(..)).then(|| if self.is_large() { &worker::LARGE } else { &worker::LONG })
    }

    /// Frees the body, but keeps its share of memory for the answer, whose patch can be just as large.
    pub fn exchange_for(self, answer: Vec<u8>) -> Bytes {
        Bytes::from_owner(Unsent { answer, _share: self.share })
    }
}

impl Default for BodyReader {
    fn default() -> Self {
        let [ordinary, large, waiting] =
            [BYTES_IN_FLIGHT, LARGE_BYTES_IN_FLIGHT, BYTES_IN_FLIGHT].map(Semaphore::new).map(Arc::new);
        Self { ordinary, large, waiting, discarding: Semaphore::new(DISCARDED_AT_ONCE).into() }
    }
}

impl BodyReader {
    pub async fn receive(&self, mut body: Body) -> Result<Received, Rejection> {
        let received = timeout(BODY_TIME, self.read(&mut body)).await.map_err(|_| Rejection::TooSlow)?;
        if received.is_err() {
            // Closing on a caller that is still sending would reset the connection before it reads why.
            let turns = self.discarding.clone();
            tokio::spawn(timeout(DISCARD_WAIT, async move {
                let _turn = turns.acquire().await;
                timeout(BODY_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await
            }));
        }
        received
    }

    /// Moves the body to the pool for waiting ones, and returns whether there was room.
    pub fn let_wait(&self, body: &mut Received) -> bool {
        if body.is_large() || Arc::ptr_eq(body.share.semaphore(), &self.waiting) {
            return true;
        }
        share(&self.waiting, body.share.num_permits() + WAITING_BYTES).map(|share| body.share = share).is_ok()
    }

    async fn read(&self, body: &mut Body) -> Result<Received, Rejection> {
        let declared = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        let most = declared.unwrap_or(BODY_BYTES);
        let mut received = match declared {
            Some(size) if size > ORDINARY_BODY_BYTES => self.mapped(size, &[])?,
            _ => Received { bytes: Buffer::Heap(Vec::new()), share: share(&self.ordinary, 0)? },
        };
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(Rejection::Cut)?.into_data() else { continue };
            let size = received.len() + data.len();
            if size > ORDINARY_BODY_BYTES && !received.is_large() {
                received = self.mapped(most, &received)?;
            } else if size > HEAP_BYTES && matches!(received.bytes, Buffer::Heap(_)) {
                received = self.mapped(most.min(ORDINARY_BODY_BYTES), &received)?;
            }
            match &mut received.bytes {
                Buffer::Heap(bytes) => {
                    if size > bytes.capacity() {
                        let room = (GROWTH * size).min(most).clamp(size, HEAP_BYTES);
                        received.share.merge(share(&self.ordinary, room - bytes.capacity())?);
                        bytes.reserve_exact(room - bytes.len());
                    }
                    bytes.extend_from_slice(&data);
                }
                Buffer::Mapped(bytes, length) => {
                    bytes.get_mut(*length..size).ok_or(Rejection::TooLarge)?.copy_from_slice(&data);
                    *length = size;
                }
            }
        }
        Ok(received)
    }

    /// Reserves the whole size at once. Otherwise several bodies could each hold a part, and none get the rest.
    fn mapped(&self, size: usize, start: &[u8]) -> Result<Received, Rejection> {
        if size > BODY_BYTES {
            return Err(Rejection::TooLarge);
        }
        let share = share(if size > ORDINARY_BODY_BYTES { &self.large } else { &self.ordinary }, size)?;
        let mut bytes = MmapMut::map_anon(size).map_err(|_| Rejection::Busy)?;
        bytes.get_mut(..start.len()).ok_or(Rejection::TooLarge)?.copy_from_slice(start);
        Ok(Received { bytes: Buffer::Mapped(bytes, start.len()), share })
    }
}

fn share(pool: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
    pool.clone().try_acquire_many_owned(bytes as u32).map_err(|_| Rejection::Busy)
}
