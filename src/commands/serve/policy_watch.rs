//! Follows the policy's ConfigMap through the API server.
//!
//! The kubelet takes up to a minute to update a mounted file, at another moment on each node. Until then the replicas
//! would disagree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::metrics::Metrics;
use super::reload;
use crate::io::api::{Api, Event, collection_path};
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::policy::{Policy, config_map};

const PAUSE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

pub struct PolicyWatch {
    pub namespace: String,
    /// Set while the watch works. The mounted file lags behind, so it must not be loaded then.
    pub is_working: Arc<AtomicBool>,
    pub metrics: Arc<Metrics>,
}

impl PolicyWatch {
    pub async fn run(self, api: &Api, install: impl Fn(Policy)) {
        let collection = collection_path("v1", &self.namespace, &kinds::CONFIG_MAP.kind.plural);
        // With no resourceVersion, kube-apiserver first waits for its cache to catch up, which on an old etcd times out.
        let query = format!("resourceVersion=0&fieldSelector=metadata.name%3D{}", config_map::NAME);
        let (mut tried, mut has_warned) = (None, false);
        loop {
            let changed = |event| {
                let Event::Changed(json) = event else { return };
                let object = Object::new(json);
                self.is_working.store(true, Relaxed);
                let file = Some(config_map::file_in(&object));
                if file != tried {
                    tried = file;
                    reload::report(&self.metrics, "policy", Policy::of_config_map(&object).map(&install));
                }
            };
            match api.client.watch(&collection, &query, changed).await {
                Ok(()) => tokio::time::sleep(PAUSE).await,
                Err(error) => {
                    if self.is_working.swap(false, Relaxed) || !has_warned {
                        tracing::warn!(cause = %error, "cannot watch the policy's ConfigMap; following the file");
                    }
                    (tried, has_warned) = (None, true);
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}
