//! What one caller may take, so that the others go on being served. `docs/limits.md` lists these.

use std::time::Duration;

use crate::io::worker;

pub const BODY_BYTES: usize = 8 << 20;
/// Larger bodies have their own share of memory, and are judged one at a time.
pub const ORDINARY_BODY_BYTES: usize = worker::ORDINARY_BYTES;
/// The memory for ordinary bodies. Those that wait for lookups have a second pool of the same size.
pub const BYTES_IN_FLIGHT: usize = 32 << 20;
pub(super) const LARGE_BYTES_IN_FLIGHT: usize = 16 << 20;
pub const CONNECTIONS: usize = 2048;
pub const STREAMS_PER_CONNECTION: u32 = 256;
pub const HEAD_BYTES: usize = 32 << 10;

/// Each thread can be parsing an ordinary body, and the allocator keeps the memory that a thread has needed.
pub(super) const THREADS: usize = 4;

pub const HANDSHAKE_TIME: Duration = Duration::from_secs(5);
/// kube-apiserver and the kubelet connect only when they have a request to send.
pub(super) const FIRST_REQUEST_TIME: Duration = Duration::from_secs(5);
pub const BODY_TIME: Duration = Duration::from_secs(5);
pub const LOOKUP_TIME: Duration = Duration::from_secs(5);
/// Longer than kube-apiserver's 90 seconds, so that it never reuses a connection as it is closed.
pub const IDLE_TIME: Duration = Duration::from_secs(100);
/// How long open requests get to finish at shutdown.
pub const FINISH_TIME: Duration = Duration::from_secs(10);
/// How long the last admitted requests then get to land, so that their claims can be released.
pub(super) const RELEASE_TIME: Duration = Duration::from_secs(2);
