//! A real control plane and a running guard on loopback. Everything stops when it is dropped, and
//! anything unexpected panics.

mod balancer;
mod cluster;
mod control_plane;
pub mod fixtures;
mod guard;
mod http;
mod kubelet;
pub mod manual;
mod mock_api;
mod pki;
mod pool;
mod process;
mod proxy;
pub mod stand_in;
mod watch_delay;

use std::path::PathBuf;

pub use balancer::Balancer;
pub use cluster::{Cluster, Crds};
pub use control_plane::{CAPA, CAPI, KCP, PERSON};
pub use guard::{Guard, GuardSetup};
pub use http::{Client, Reply};
pub use kubelet::Kubelet;
pub use mock_api::{MockApi, MockReply, kubeconfig_for};
pub use pki::{Ca, Pair};
pub use process::{Output, Process, eventually, free_port};
pub use proxy::Proxy;
pub use watch_delay::WatchDelay;

/// The commits of the releases so far, which name the folders of `tests/released`.
pub const RELEASES: [&str; 3] = ["76d4810", "b2d656c", "915ce70"];

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(repo(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// A path in the folder of upstream's CRDs and manifests, which is not part of the repository.
pub fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CAPI_GUARD_SHARED").expect("CAPI_GUARD_SHARED names no folder")).join(path)
}

/// Checks that a committed file has this content, or with `UPDATE_GENERATED=1` makes it so.
#[track_caller]
pub fn assert_generated(path: &str, content: &str) {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(repo(path), content).unwrap();
    }
    assert!(read(path) == content, "{path} is out of date; run UPDATE_GENERATED=1 scripts/test");
}
