//! Answers queries from an index that watches feed, so that their cost does not grow with the fleet.
//!
//! The index only says which objects match. They are then read by name, so a stale entry cannot cause a refusal.
//! Whatever the index cannot answer goes to a list.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::watch::{self, Receiver};
use tokio::time::{sleep_until, timeout};

use super::batcher::ListBatcher;
use super::source::{Horizon, Source};
use super::sync;
use super::table::{Row, State};
use crate::io::api::Api;
use crate::model::facts::{Answer, Fields, Freshness, Query, QueryFailure, Select};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::Kind;

/// The kinds that rules search. Another provider's control plane joins them when it is first searched.
const WATCHED: [&[&Kind]; 2] = [
    kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool | Role::Machine)
        || kind.uses_templates
        || kind.identity.is_some()),
    &[kinds::AWS_FARGATE_PROFILE.kind],
];
/// About how far a healthy watch lags. During a run of writes, such as an apply, a review waits this long for the last one.
const USUAL_LAG: Duration = Duration::from_millis(5);
/// A run of writes ends after this time without one.
const QUIET: Duration = Duration::from_millis(500);
/// With more matches than this, one list costs less than a read of each.
const READ_BY_NAME: usize = 32;
/// A review waits for a watch that is behind for about as long as a list would take.
const WAIT_PER_OBJECT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Index {
    lists: Arc<ListBatcher>,
    tables: Mutex<HashMap<Kind, Receiver<State>>>,
    fallbacks: AtomicU64,
}

impl Index {
    pub fn start(api: Api) -> Arc<Self> {
        let index = Self { lists: ListBatcher::new(api), tables: Mutex::default(), fallbacks: AtomicU64::new(0) };
        WATCHED.concat().iter().for_each(|kind| index.watch(kind));
        Arc::new(index)
    }

    pub fn api(&self) -> &Api {
        &self.lists.api
    }

    /// Whether each installed kind is synced. Those with no record of their own count as one.
    pub fn synced(&self) -> BTreeMap<&'static str, bool> {
        let mut synced = BTreeMap::new();
        for (kind, state) in self.tables().iter().filter(|(_, state)| !matches!(*state.borrow(), State::Absent)) {
            *synced.entry(kind.known_name().unwrap_or("other")).or_insert(true) &=
                matches!(*state.borrow(), State::Synced(_));
        }
        synced
    }

    /// How many lookups went to a list because their table was not synced, or was behind.
    pub fn fallbacks(&self) -> u64 {
        self.fallbacks.load(Relaxed)
    }

    fn tables(&self) -> MutexGuard<'_, HashMap<Kind, Receiver<State>>> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self, kind: &Kind) {
        self.tables().entry(kind.clone()).or_insert_with_key(|kind| {
            let ((sender, state), lists, kind) = (watch::channel(State::Unsynced), self.lists.clone(), kind.clone());
            tokio::spawn(async move { sync::run(&lists.api, &kind, &sender).await });
            state
        });
    }

    fn is_in_a_run_of_writes(&self) -> bool {
        self.tables().values().any(|state| {
            matches!(&*state.borrow(), State::Synced(table) if table.last_arrival.is_some_and(|last| last.elapsed() < QUIET))
        })
    }

    /// The first matching rows and the count of all, unless the table cannot be trusted with this horizon.
    async fn find(&self, query: &Query, horizon: &Horizon) -> Option<(Vec<Row>, usize)> {
        let mut state = self.tables().get(&query.kind)?.clone();
        let size = match &*state.borrow() {
            State::Absent => return None,
            State::Unsynced => 0,
            State::Synced(table) => table.len(),
        };
        let landed = horizon.landed.get(&query.kind.resource()).copied().unwrap_or_default();
        let is_behind = |state: &State| matches!(state, State::Synced(table) if table.revision < landed);
        if self.is_in_a_run_of_writes() {
            sleep_until(horizon.arrival + USUAL_LAG).await;
        }
        let wait = LONGEST_WAIT.min(WAIT_PER_OBJECT.saturating_mul(size as u32));
        let state = timeout(wait, state.wait_for(|state| !is_behind(state))).await.ok().and_then(Result::ok);
        let Some(State::Synced(table)) = state.as_deref() else {
            self.fallbacks.fetch_add(1, Relaxed);
            return None;
        };
        let rows = table.find(query);
        let wanted =
            if query.freshness == Freshness::Cached { query.enough.unwrap_or(usize::MAX) } else { READ_BY_NAME };
        Some((rows.iter().take(wanted).copied().cloned().collect(), rows.len()))
    }

    /// `None` if that would take too many reads.
    async fn read_by_name(&self, query: &Query, rows: &[Row], total: usize) -> Result<Option<Answer>, QueryFailure> {
        let fields = query.fields_to_read();
        let read = async |row: &Row| {
            self.lists.look_up(&Query::named(&query.kind, &row.namespace, &row.name).with(fields)).await
        };
        let (mut answer, mut done) = (Answer { total, ..Answer::default() }, 0);
        loop {
            let missing = answer.total.min(query.enough.unwrap_or(usize::MAX)) - answer.objects.len();
            if missing == 0 {
                return Ok(Some(answer));
            }
            let Some(mut next) = rows.get(done..done + missing).filter(|_| done + missing <= READ_BY_NAME) else {
                return Ok(None);
            };
            if query.fields == Fields::Name {
                if !answer.objects.is_empty() {
                    answer.objects.extend(next.iter().map(|row| Arc::new(row.stub(&query.kind))));
                    return Ok(Some(answer));
                }
                next = next.get(..1).unwrap_or_default();
            }
            for mut found in try_join_all(next.iter().map(read)).await? {
                match found.objects.pop().filter(|object| query.select.matches(object)) {
                    Some(object) => answer.objects.push(object),
                    None => answer.total -= 1,
                }
            }
            done += next.len();
        }
    }
}

impl Source for Arc<Index> {
    async fn look_up(&self, query: &Query) -> Result<Answer, QueryFailure> {
        self.look_up_within(query, &Horizon::default()).await
    }

    async fn look_up_within(&self, query: &Query, horizon: &Horizon) -> Result<Answer, QueryFailure> {
        if query.is_by_name() || query.freshness == Freshness::Complete {
            return self.lists.look_up(query).await;
        }
        if let Some((rows, total)) = self.find(query, horizon).await {
            let may_be_cached = query.freshness == Freshness::Cached && query.fields <= Fields::Spec;
            if let Some(objects) = rows.iter().map(|row| row.copy.clone().filter(|_| may_be_cached)).collect() {
                return Ok(Answer { objects, total, is_cached: may_be_cached });
            }
            if let Some(answer) = self.read_by_name(query, &rows, total).await? {
                return Ok(answer);
            }
        }
        let answer = self.lists.look_up(query).await?;
        // A Cluster can name any kind, so only one that is installed gets a watch.
        if matches!(query.select, Select::Naming(_))
            && query.kind.record().kind == kinds::families::OTHER_CONTROL_PLANES.kind
            && self.api().version_of(&query.kind).await.is_ok_and(|version| version.is_some())
        {
            self.watch(&query.kind);
        }
        Ok(answer)
    }
}
