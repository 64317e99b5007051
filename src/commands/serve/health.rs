//! Watches for what no probe and no review would show: that the hooks are gone, or that the Lease cannot be written.

use std::sync::Arc;
use std::time::Duration;

use super::metrics::Metrics;
use crate::admission::registration;
use crate::io::api::Api;
use crate::io::claims::Claims;
use crate::model::facts::Query;
use crate::model::kinds;

const INTERVAL: Duration = Duration::from_secs(10);

pub async fn run(api: &Api, claims: Arc<Claims>, metrics: Arc<Metrics>) {
    let kind = kinds::WEBHOOK_CONFIGURATION.kind;
    let query = Query::named(kind, "", registration::NAME).metadata();
    let (mut hooks_problem, mut lease_problem) = (None, None);
    loop {
        let hooks = match api.list(&query).await {
            Ok(found) => {
                metrics.hooks_registered.set((found.total > 0).into());
                (found.total == 0).then(|| format!("the {kind} {} does not exist", registration::NAME))
            }
            Err(error) => Some(error.reading(kind)),
        };
        log_change(&mut hooks_problem, hooks, "the guard may not be in the write path");

        let lease = claims.try_lease().await.err();
        metrics.lease_ok.set(lease.is_none().into());
        log_change(&mut lease_problem, lease, "requests that take turns get \"could not check\"");
        claims.sweep();
        tokio::time::sleep(INTERVAL).await;
    }
}

fn log_change(known: &mut Option<String>, problem: Option<String>, message: &str) {
    if let Some(cause) = problem.as_ref().filter(|_| problem != *known) {
        tracing::warn!(cause, message);
    }
    *known = problem;
}
