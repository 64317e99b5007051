//! Lets concurrent reviews share list requests.
//!
//! A query that arrives while a list is under way waits for the next one, together with every other query that the
//! same list can answer. So no answer is ever older than its request.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::source::{CONCURRENT_LOOKUPS, Source};
use crate::io::api::{Api, ApiError, DEADLINE, ListResults, can_match};
use crate::model::facts::{Answer, Query, QueryFailure, Select};

/// After this long the next batch starts beside a slow one, which must not use up the time of those behind it.
const SLOW_BATCH: Duration = Duration::from_secs(1);
/// The deadline of a caller that has set none.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);
/// How much memory the results of one list may take.
const RESULT_BYTES: usize = 64 << 20;
/// With this many different selectors in a batch, one scan may cost less. One review alone never has as many.
const MANY_SELECTORS: usize = CONCURRENT_LOOKUPS + 1;
/// How many objects kube-apiserver sends in the time that it takes for one more request.
const OBJECTS_PER_REQUEST: usize = 50;

pub struct ListBatcher {
    pub api: Api,
    /// The queries that wait for the next batch. A key is present for as long as a task runs its batches.
    queues: Mutex<HashMap<BatchKey, Vec<Waiter>>>,
}

/// What the queries of one batch have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct BatchKey {
    /// The list that would answer all of them. Reads by name share it only if the name is the same.
    everything: Query,
    /// Queries that a selector can answer have a queue of their own, so that they do not wait behind scans.
    is_scan: bool,
}

struct Waiter {
    query: Query,
    deadline: Instant,
    answer: oneshot::Sender<Result<Answer, ApiError>>,
}

impl Source for Arc<ListBatcher> {
    async fn look_up(&self, query: &Query) -> Result<Answer, QueryFailure> {
        if !can_match(query) {
            return Ok(Answer::default());
        }
        let (sender, answer) = oneshot::channel();
        let deadline = DEADLINE.try_with(|deadline| *deadline).unwrap_or_else(|_| Instant::now() + DEFAULT_DEADLINE);
        let query = &query.clone().with(query.fields_to_read());
        let select = if query.is_by_name() { query.select.clone() } else { Select::All };
        let everything = Query::new(&query.kind, &query.namespace, select).with(query.fields);
        let waiter = Waiter { query: query.clone(), deadline, answer: sender };
        self.enqueue(BatchKey { everything, is_scan: query.select.on_server() == Select::All }, vec![waiter]);
        let answer = answer.await.unwrap_or_else(|_| Err(ApiError::because("the lookup was interrupted")));
        answer.map_err(|error| error.failure(&query.kind))
    }
}

impl ListBatcher {
    pub fn new(api: Api) -> Arc<Self> {
        Arc::new(Self { api, queues: Mutex::default() })
    }

    fn queues(&self) -> MutexGuard<'_, HashMap<BatchKey, Vec<Waiter>>> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the waiters to their queue, and starts a task for the queue if it has none.
    fn enqueue(self: &Arc<Self>, key: BatchKey, waiters: Vec<Waiter>) {
        match self.queues().entry(key) {
            Entry::Occupied(mut queue) => queue.get_mut().extend(waiters),
            Entry::Vacant(slot) => {
                let (batcher, key) = (self.clone(), slot.key().clone());
                slot.insert(waiters);
                tokio::spawn(async move {
                    while let Some(waiters) = batcher.next_batch(&key) {
                        // The batch has a task of its own, so it goes on after this timeout.
                        let _ =
                            timeout(SLOW_BATCH, tokio::spawn(batcher.clone().run_batch(key.clone(), waiters))).await;
                    }
                });
            }
        }
    }

    /// Takes the waiters whose callers are still there. If there are none, it removes the queue.
    fn next_batch(&self, key: &BatchKey) -> Option<Vec<Waiter>> {
        let mut queues = self.queues();
        let mut waiters = std::mem::take(queues.get_mut(key)?);
        waiters.retain(|waiter| !waiter.answer.is_closed());
        if waiters.is_empty() {
            queues.remove(key);
            return None;
        }
        Some(waiters)
    }

    async fn run_batch(self: Arc<Self>, key: BatchKey, waiters: Vec<Waiter>) {
        if key.is_scan {
            return self.answer_with_one_list(waiters).await;
        }
        let mut by_selector: HashMap<_, Vec<_>> = HashMap::new();
        for waiter in waiters {
            by_selector.entry(waiter.query.select.clone()).or_default().push(waiter);
        }
        if by_selector.len() >= MANY_SELECTORS && self.has_at_most(&key, by_selector.len() * OBJECTS_PER_REQUEST).await
        {
            return self.enqueue(BatchKey { is_scan: true, ..key }, by_selector.into_values().flatten().collect());
        }
        join_all(by_selector.into_values().map(|waiters| self.answer_with_one_list(waiters))).await;
    }

    /// Whether a scan for this key would read no more than so many objects.
    async fn has_at_most(&self, key: &BatchKey, objects: usize) -> bool {
        let count = key.everything.clone().metadata().first(1);
        matches!(timeout(SLOW_BATCH, self.api.list(&count)).await, Ok(Ok(answer)) if answer.total <= objects)
    }

    /// The list is broken off if every caller has gone.
    async fn answer_with_one_list(&self, waiters: Vec<Waiter>) {
        let Some(deadline) = waiters.iter().map(|waiter| waiter.deadline).max() else { return };
        let (queries, mut senders): (Vec<_>, Vec<_>) = waiters.into_iter().map(|one| (one.query, one.answer)).unzip();
        let Some((first, others)) = queries.split_first() else { return };
        let list = self.api.fill(|| ListResults::for_queries(first, others, RESULT_BYTES));
        let results = tokio::select! {
            results = DEADLINE.scope(deadline, list) => results,
            _ = join_all(senders.iter_mut().map(oneshot::Sender::closed)) => return,
        };
        for (query, sender) in queries.iter().zip(senders) {
            // Sending fails only if the caller has gone.
            let _ = sender.send(results.as_ref().map(|results| results.answer(query)).map_err(ApiError::clone));
        }
    }
}
