//! A view of a cluster for `check` and `doctor`: each kind is listed once, and files go on top.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Mutex;

use super::source::Source;
use super::store::Store;
use crate::io::api::{Api, ApiError};
use crate::model::facts::{Answer, Fields, Query, QueryFailure, Select};
use crate::model::kinds::Role;
use crate::model::object::{Json, Key, Kind, Object};

#[derive(Default)]
pub struct Snapshot<'a> {
    api: Option<&'a Api>,
    /// The one namespace that matters, if there is one.
    only_namespace: Option<&'a str>,
    /// Each kind is listed only once, so this is the most that any query of the run needs.
    fields: Fields,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    store: Store<Arc<Object>>,
    /// The objects that are stored or have been removed. A later list does not bring them back.
    known: HashSet<Key>,
    listed: HashMap<Query, Result<(), ApiError>>,
}

impl<'a> Snapshot<'a> {
    pub fn new(api: Option<&'a Api>, only_namespace: Option<&'a str>, fields: Fields) -> Self {
        Self { api, only_namespace, fields, state: Mutex::default() }
    }

    /// Stores the object in place of whatever the cluster holds under its name.
    pub fn put(&mut self, object: Arc<Object>) {
        let state = self.state.get_mut();
        state.known.insert(object.key());
        state.store.put(&object, object.clone());
    }

    pub fn remove(&mut self, object: &Object) {
        let state = self.state.get_mut();
        state.known.insert(object.key());
        state.store.remove(object);
    }

    pub async fn stored(&self, like: &Object) -> Result<Option<Arc<Object>>, QueryFailure> {
        let query = Query::named(&like.kind, like.namespace(), like.name()).with(self.fields);
        Ok(self.look_up(&query).await?.objects.pop())
    }

    pub async fn all(&self, kind: &Kind, namespace: &str) -> Result<Vec<Arc<Object>>, QueryFailure> {
        Ok(self.look_up(&Query::all(kind, namespace)).await?.objects)
    }
}

impl State {
    async fn list_once(&mut self, api: &Api, scope: Query) -> Result<(), ApiError> {
        if let Some(result) = self.listed.get(&scope) {
            return result.clone();
        }
        let result = api.list(&scope).await.map(|answer| {
            for object in answer.objects {
                if self.known.insert(object.key()) {
                    self.store.put(&object, object.clone());
                }
            }
        });
        self.listed.insert(scope, result.clone());
        result
    }
}

impl Source for Snapshot<'_> {
    async fn look_up(&self, query: &Query) -> Result<Answer, QueryFailure> {
        let mut state = self.state.lock().await;
        let is_one_crd = query.kind.record().role == Role::Crd && matches!(query.select, Select::Named(_));
        if let Some(api) = self.api.filter(|_| is_one_crd) {
            // A CRD's kind is only in its spec, and all CRDs in full take many megabytes, so this reads just the one.
            state.list_once(api, query.clone()).await.map_err(|error| error.failure(&query.kind))?;
        } else if let Some(api) = self.api {
            // Objects outside Cluster API can be large or secret, and only their names and labels matter.
            let fields = if query.kind.is_cluster_api() { self.fields } else { Fields::Metadata };
            let scope = |namespace| Query::all(&query.kind, namespace).with(fields);
            let namespace = self.only_namespace.filter(|only| *only == query.namespace).unwrap_or_default();
            let mut result = state.list_once(api, scope(namespace)).await;
            // A user who may not list all namespaces may still be allowed to list this one.
            if matches!(result, Err(ApiError { code: Some(403), .. })) {
                result = state.list_once(api, scope(&query.namespace)).await;
            }
            result.map_err(|error| error.failure(&query.kind))?;
        }
        let found = state.store.find(query);
        let wanted = found.iter().take(query.enough.unwrap_or(usize::MAX));
        let objects = wanted.map(|object| reduced_to(query.fields, object)).collect();
        Ok(Answer { objects, total: found.len(), is_cached: false })
    }
}

/// Leaves out what a list request would, so that a rule which asks for too little fails on files too.
fn reduced_to(fields: Fields, object: &Arc<Object>) -> Arc<Object> {
    let mut json = object.json.clone();
    match fields {
        Fields::Name => {
            let names = ["name", "namespace"].map(|key| (key, object.metadata(key).clone()));
            json = Json::from_iter([("metadata", Json::from_iter(names))]);
        }
        Fields::Metadata => json = Json::from_iter([("metadata", json.get("metadata").clone())]),
        Fields::Spec if !json.get("status").is_null() => json.remove("status"),
        _ => return object.clone(),
    }
    Arc::new(Object { json, ..Object::clone(object) })
}
