//! Keeps `check` and `doctor` linear where very many clusters share a name.
//!
//! `name-collision` compares a cluster with each of its namesakes, which is quadratic over a fleet. No index on a
//! Cluster alone can narrow that down, since its region and identity are in another object. This index joins the two.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::admission::engine::SHOWN;
use crate::admission::rules::name_collision::index_keys;
use crate::io::lookup::{Snapshot, Source};
use crate::model::facts::{Answer, Query, QueryFailure};
use crate::model::object::Object;

/// With more namesakes than this, a cluster is compared only with a few for each of its index keys.
const COMPARED_IN_FULL: usize = 100;

#[derive(Default)]
pub struct NamesakeIndex(Mutex<HashMap<Query, Namesakes>>);

/// The objects that one query for namesakes finds.
struct Namesakes {
    all: Vec<Arc<Object>>,
    /// Positions in `all`.
    by_key: HashMap<String, Vec<usize>>,
}

/// The snapshot as the rules see it while they judge one object.
struct Narrowed<'a> {
    index: &'a NamesakeIndex,
    judged: &'a Object,
    snapshot: &'a Snapshot<'a>,
}

impl NamesakeIndex {
    pub fn source_for<'a>(&'a self, judged: &'a Object, snapshot: &'a Snapshot<'a>) -> impl Source + 'a {
        Narrowed { index: self, judged, snapshot }
    }
}

impl Narrowed<'_> {
    async fn keys_of(&self, object: &Object) -> Result<Vec<String>, QueryFailure> {
        let found = self.first(index_keys::holder_query(object)).await?;
        let holder = found.as_deref().unwrap_or(object);
        let role = self.first(index_keys::role_query(holder)).await?;
        Ok(index_keys::of(holder, role.as_deref()))
    }

    async fn first(&self, query: Option<Query>) -> Result<Option<Arc<Object>>, QueryFailure> {
        let Some(query) = query else { return Ok(None) };
        Ok(self.snapshot.look_up(&query).await?.objects.into_iter().next())
    }

    async fn build(&self, query: &Query) -> Result<Namesakes, QueryFailure> {
        let all = self.snapshot.look_up(query).await?.objects;
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        for (position, namesake) in all.iter().enumerate() {
            for key in self.keys_of(namesake).await? {
                by_key.entry(key).or_default().push(position);
            }
        }
        Ok(Namesakes { all, by_key })
    }
}

impl Source for Narrowed<'_> {
    async fn look_up(&self, query: &Query) -> Result<Answer, QueryFailure> {
        if !index_keys::asks_for_namesakes(query)
            || self.snapshot.look_up(&query.clone().first(0)).await?.total <= COMPARED_IN_FULL
        {
            return self.snapshot.look_up(query).await;
        }
        let mut index = self.index.0.lock().await;
        if !index.contains_key(query) {
            index.insert(query.clone(), self.build(query).await?);
        }
        let Some(namesakes) = index.get(query) else { return Ok(Answer::default()) };
        let keys = self.keys_of(self.judged).await?;
        // Deletes are judged from the first object on, so the last ones of each key are the likeliest to still exist.
        let similar = keys.iter().filter_map(|key| namesakes.by_key.get(key));
        let chosen: BTreeSet<_> = similar.flat_map(|positions| positions.iter().rev().take(SHOWN)).collect();
        let mut objects = Vec::new();
        for namesake in chosen.into_iter().filter_map(|position| namesakes.all.get(*position)) {
            objects.extend(self.snapshot.stored(namesake).await?);
        }
        Ok(Answer { total: objects.len(), objects, is_cached: false })
    }
}
