//! Where answers come from, and the loop that fetches them for the rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use crate::io::api::DEADLINE;
use crate::model::facts::{Answer, Facts, Query, QueryFailure};

pub const CONCURRENT_LOOKUPS: usize = 16;

/// The writes that a review must see, even if it reads through an index.
pub struct Horizon {
    /// The review came after those that were stored by this time.
    pub arrival: Instant,
    /// For a kind's resource name, the `resourceVersion` of the last write that was stored under a claim.
    pub landed: Arc<HashMap<String, u64>>,
}

impl Default for Horizon {
    fn default() -> Self {
        Self { arrival: Instant::now(), landed: Arc::default() }
    }
}

pub trait Source: Sync {
    fn look_up(&self, query: &Query) -> impl Future<Output = Result<Answer, QueryFailure>> + Send;

    /// Only a source that can lag behind needs the horizon.
    fn look_up_within(&self, query: &Query, _: &Horizon) -> impl Future<Output = Result<Answer, QueryFailure>> + Send {
        self.look_up(query)
    }

    /// Why this source has no cluster to read from, if it has none.
    fn no_cluster(&self) -> Option<&str> {
        None
    }
}

/// A source that could not be set up answers with the reason.
impl<S: Source> Source for Result<S, String> {
    async fn look_up(&self, query: &Query) -> Result<Answer, QueryFailure> {
        self.as_ref().map_err(String::clone)?.look_up(query).await
    }

    async fn look_up_within(&self, query: &Query, horizon: &Horizon) -> Result<Answer, QueryFailure> {
        self.as_ref().map_err(String::clone)?.look_up_within(query, horizon).await
    }

    fn no_cluster(&self) -> Option<&str> {
        self.as_ref().err().map(String::as_str)
    }
}

/// Runs `judge` until it asks nothing new. All lookups share one deadline.
pub async fn resolve<T>(source: &impl Source, timeout: Duration, mut judge: impl FnMut(&Facts) -> T) -> T {
    let mut facts = Facts::new(std::time::Instant::now() + timeout, source.no_cluster());
    loop {
        let result = judge(&facts);
        if !facts.has_open() {
            return result;
        }
        drop(result);
        fetch_open(source, &mut facts, &Horizon::default(), timeout).await;
    }
}

/// Answers the open queries by the facts' deadline, which was set `timeout` ahead.
pub async fn fetch_open(source: &impl Source, facts: &mut Facts, horizon: &Horizon, timeout: Duration) {
    let deadline = Instant::from_std(facts.deadline());
    let fetch = |query: Query| async move {
        let timed_out = || format!("reading {} took over {timeout:?}", query.kind.resource());
        let answer = timeout_at(deadline, DEADLINE.scope(deadline, source.look_up_within(&query, horizon))).await;
        let answer = answer.unwrap_or_else(|_| Err(timed_out().into()));
        (query, answer)
    };
    // The stream is boxed to keep the future small, since most reviews never get here.
    let answers = Box::pin(stream::iter(facts.take_open()).map(fetch).buffer_unordered(CONCURRENT_LOOKUPS));
    facts.record(answers.collect::<Vec<_>>().await);
}
