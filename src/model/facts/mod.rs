//! What rules ask about other objects, and the answers so far.
//!
//! A rule does not declare its lookups in advance. When it makes a query that has no answer yet, the query is noted and
//! the rule stops. The caller then fetches all open queries at once, and runs the rules again.

mod query;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::repeat_n;
use std::sync::Arc;
use std::time::Instant;

pub use query::{Fields, Freshness, Query, Select};

use crate::model::kinds;
use crate::model::object::Object;

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub objects: Vec<Arc<Object>>,
    /// How many objects match, as far as is known. A search that stopped early may have missed some.
    pub total: usize,
    /// Whether the objects are the index's copies.
    pub is_cached: bool,
}

impl Answer {
    /// Replaces a copy with what a read by its name has found, or drops it if that no longer matches.
    fn refresh(&mut self, select: &Select, read: &Query, found: &Answer) {
        let Select::Named(name) = &read.select else { return };
        let is_its_copy = |copy: &Arc<Object>| copy.name() == name && copy.namespace() == read.namespace;
        if let Some(position) = self.objects.iter().position(is_its_copy) {
            let live = found.objects.first().filter(|live| select.matches(live));
            self.total = self.total.saturating_sub(live.is_none().into());
            self.objects.splice(position..=position, live.cloned());
        }
    }
}

/// Why a query has no answer.
#[derive(Clone, Debug)]
pub struct QueryFailure {
    pub cause: String,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The API server answered with a 403, which a retry would not change.
    Forbidden,
    Other,
}

impl From<String> for QueryFailure {
    fn from(cause: String) -> Self {
        Self { cause, kind: FailureKind::Other }
    }
}

/// Why a rule could not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LookupError {
    /// The query has been noted, and the rule will be run again.
    Pending,
    /// The lookup failed, with this cause.
    Failed(String),
}

pub type LookupResult<T = ()> = Result<T, LookupError>;

pub struct Facts {
    answers: HashMap<Query, Result<Answer, QueryFailure>>,
    /// The queries whose answers are cached.
    cached: Vec<Query>,
    /// The queries that were made and have no answer.
    open: RefCell<HashSet<Query>>,
    /// Why the guard has no cluster to read from. Every query then fails at once, and the rules run only once.
    no_cluster: Option<String>,
    claims: RefCell<BTreeSet<String>>,
    /// Why the claims of this request could not be taken.
    claim_failure: Option<String>,
    deadline: Instant,
}

impl Facts {
    pub fn new(deadline: Instant, no_cluster: Option<&str>) -> Self {
        Self {
            answers: HashMap::new(),
            cached: Vec::new(),
            open: RefCell::default(),
            no_cluster: no_cluster.map(str::to_owned),
            claims: RefCell::default(),
            claim_failure: None,
            deadline,
        }
    }

    /// Forgets all that was read, so that it is read again.
    pub fn reset(&mut self, deadline: Instant) {
        *self = Self::new(deadline, self.no_cluster.as_deref());
    }

    /// The time by which the lookups, and any slow work on their results, must end.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn list(&self, query: Query) -> LookupResult<&Answer> {
        match self.answers.get(&query) {
            Some(answer) => answer.as_ref().map_err(|failure| LookupError::Failed(failure.cause.clone())),
            None => {
                self.open.borrow_mut().insert(query);
                Err(self.no_cluster.clone().map_or(LookupError::Pending, LookupError::Failed))
            }
        }
    }

    pub fn get(&self, query: Query) -> LookupResult<Option<&Object>> {
        Ok(self.list(query)?.objects.first().map(Arc::as_ref))
    }

    /// The objects that match any of the queries, which are fetched concurrently.
    pub fn all_of(&self, queries: impl IntoIterator<Item = Query>) -> LookupResult<Vec<&Object>> {
        let answers = try_all(queries.into_iter().map(|query| self.list(query)))?;
        Ok(answers.into_iter().flat_map(|answer| &answer.objects).map(Arc::as_ref).collect())
    }

    /// Has objects of a cached answer read live. In the next pass that answer holds them as they really are.
    pub fn confirm<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> LookupResult {
        let copies = objects.into_iter().filter(|object| self.cached.iter().any(|query| query.kind == object.kind));
        self.all_of(copies.map(|copy| Query::of(&copy.key()))).map(drop)
    }

    /// Like [`confirm`](Self::confirm), for all copies that pass the test.
    pub fn confirm_where(&self, test: impl Fn(&Object) -> bool) -> LookupResult {
        self.confirm(self.all_of(self.cached.iter().cloned())?.into_iter().filter(|copy| test(copy)))
    }

    /// The Clusters that refer to `part`.
    pub fn clusters_naming(&self, part: &Object) -> LookupResult<Vec<&Object>> {
        self.all_of([Query::naming(kinds::CLUSTER.kind, part)])
    }

    /// The Cluster that `part` is labelled with or named after, if that one does refer to it.
    /// Unlike [`clusters_naming`](Self::clusters_naming), this finds one that was created a moment ago.
    pub fn likely_cluster(&self, part: &Object) -> LookupResult<Option<&Object>> {
        let name = part.cluster_name().unwrap_or_else(|| part.name().trim_end_matches("-control-plane").to_owned());
        let cluster = self.get(Query::named(kinds::CLUSTER.kind, part.namespace(), &name))?;
        let part = part.reference();
        Ok(cluster.filter(|cluster| cluster.references().any(|reference| reference == part)))
    }

    /// One Cluster that refers to `part`.
    pub fn cluster_naming(&self, part: &Object) -> LookupResult<Option<&Object>> {
        match self.likely_cluster(part)? {
            None => Ok(self.clusters_naming(part)?.first().copied()),
            likely => Ok(likely),
        }
    }

    /// The Cluster that the object says it is part of, unless that is terminating.
    pub fn live_cluster_of(&self, part: &Object) -> LookupResult<Option<&Object>> {
        let Some(name) = part.cluster_name() else { return Ok(None) };
        let cluster = self.get(Query::named(kinds::CLUSTER.kind, part.namespace(), &name))?;
        Ok(cluster.filter(|cluster| !cluster.is_terminating()))
    }

    /// The ClusterClass that a Cluster names, if that exists.
    pub fn class_of(&self, cluster: &Object) -> LookupResult<Option<&Object>> {
        let Some((namespace, name)) = cluster.class_name() else { return Ok(None) };
        self.get(Query::named(kinds::CLUSTER_CLASS.kind, namespace, name))
    }

    /// The Clusters that use a class, in any namespace. They may be cached.
    pub fn clusters_of(&self, class: &Object) -> LookupResult<Vec<&Object>> {
        let query = Query::new(kinds::CLUSTER.kind, "", Select::Naming(class.reference()));
        let mut clusters = self.all_of([query.cached()])?;
        clusters.retain(|cluster| cluster.class_name() == Some((class.namespace(), class.name())));
        Ok(clusters)
    }

    /// Whether the query failed because the reader may not see its kind.
    pub fn is_forbidden(&self, query: &Query) -> bool {
        matches!(self.answers.get(query), Some(Err(QueryFailure { kind: FailureKind::Forbidden, .. })))
    }

    /// Like [`get`](Self::get), but takes an object that the reader may not see for absent.
    pub fn get_if_readable(&self, query: Query) -> LookupResult<Option<&Object>> {
        if self.is_forbidden(&query) { Ok(None) } else { self.get(query) }
    }

    pub fn has_no_cluster(&self) -> bool {
        self.no_cluster.is_some()
    }

    /// The causes of the lookups and the claims that failed.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let of_queries = self.answers.values().filter_map(|answer| answer.as_ref().err());
        let for_want_of_a_cluster =
            self.no_cluster.iter().flat_map(|cause| repeat_n(&**cause, self.open.borrow().len()));
        of_queries.map(|failure| &*failure.cause).chain(for_want_of_a_cluster).chain(self.claim_failure.as_deref())
    }

    /// Notes that the verdict holds only if no other request with this key is admitted at the same time. The server
    /// claims the key before it admits the request, and runs the rules again on fresh lookups.
    pub fn claim(&self, key: String) -> LookupResult {
        if let Some(cause) = &self.claim_failure {
            return Err(LookupError::Failed(cause.clone()));
        }
        self.claims.borrow_mut().insert(key);
        Ok(())
    }

    pub fn take_claims(&mut self) -> BTreeSet<String> {
        self.claims.take()
    }

    pub fn fail_claims(&mut self, cause: String) {
        self.claim_failure = Some(cause);
    }

    /// Whether there are queries to fetch.
    pub fn has_open(&self) -> bool {
        !self.has_no_cluster() && !self.open.borrow().is_empty()
    }

    pub fn take_open(&mut self) -> Vec<Query> {
        self.open.get_mut().drain().collect()
    }

    pub fn record(&mut self, answers: impl IntoIterator<Item = (Query, Result<Answer, QueryFailure>)>) {
        for (query, answer) in answers {
            self.cached.extend(answer.as_ref().is_ok_and(|answer| answer.is_cached).then(|| query.clone()));
            self.answers.insert(query, answer);
        }
        for query in &self.cached {
            let Some(Ok(mut copies)) = self.answers.remove(query) else { continue };
            let is_live = |read: &Query| read.is_by_name() && read.kind == query.kind && read.fields == Fields::Spec;
            for (read, found) in self.answers.iter().filter(|(read, _)| is_live(read)) {
                found.iter().for_each(|found| copies.refresh(&query.select, read, found));
            }
            self.answers.insert(query.clone(), Ok(copies));
        }
    }
}

/// Evaluates every lookup before it returns an error, so that all open queries are fetched in one round.
pub fn try_all<T>(questions: impl IntoIterator<Item = LookupResult<T>>) -> LookupResult<Vec<T>> {
    let results: Vec<_> = questions.into_iter().collect();
    results.into_iter().collect()
}
