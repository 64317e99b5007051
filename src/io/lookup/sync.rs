//! Keeps one kind's table up to date, with a list and then a watch.

use std::time::Duration;

use tokio::sync::watch::Sender;
use tokio::time::{Instant, sleep};

use super::table::{State, Table};
use crate::io::api::{Api, ApiError, WATCH_TIME, collection_path};
use crate::model::object::{Kind, Object};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub async fn run(api: &Api, kind: &Kind, state: &Sender<State>) {
    let (mut pause, mut has_warned) = (SHORTEST_PAUSE, false);
    loop {
        let (started, result) = (Instant::now(), follow(api, kind, state).await);
        let previous = state.send_replace(if result.is_ok() { State::Absent } else { State::Unsynced });
        let was_synced = matches!(previous, State::Synced(_));
        drop(previous);
        if let Err(error) = result {
            if was_synced || !has_warned {
                tracing::warn!(cause = error.reading(kind), "cannot watch a kind, so its lookups use lists");
            }
            has_warned = true;
            // The CRD may have gone, or have a new storage version.
            if error.code != Some(403) {
                api.forget_version(kind);
            }
        }
        let has_worked = was_synced && started.elapsed() > LONGEST_PAUSE;
        pause = if has_worked { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
        sleep(pause).await;
    }
}

/// Returns only if the kind is not installed, or when the table can no longer be trusted.
async fn follow(api: &Api, kind: &Kind, state: &Sender<State>) -> Result<(), ApiError> {
    let Some(version) = api.version_of(kind).await? else { return Ok(()) };
    let collection = collection_path(&kind.api_version(&version), "", &kind.plural);
    state.send_replace(State::Unsynced);
    // The list is costly, and of no use to a guard that may not watch.
    api.client.try_watch(&collection).await?;

    let mut table = Table::default();
    let put = |json| {
        table.put(Object::with_kind(kind.clone(), json));
    };
    let listed = api.client.list_for_watch(&collection, put).await?;
    let mut revision = listed.parse().map_err(|_| ApiError::because("the list's resourceVersion is not a number"))?;
    table.revision = revision;
    state.send_replace(State::Synced(table));
    loop {
        let (started, from) = (Instant::now(), revision);
        let apply = |event| {
            state.send_modify(|state| {
                if let State::Synced(table) = state {
                    table.apply(kind, event);
                    revision = table.revision;
                }
            });
        };
        api.client.watch(&collection, &format!("resourceVersion={from}&allowWatchBookmarks=true"), apply).await?;
        // kube-apiserver ends a watch in this way when it cannot convert an object, and would do so again.
        if revision == from && started.elapsed() < WATCH_TIME / 2 {
            return Err(ApiError::because("the watch ended early"));
        }
    }
}
