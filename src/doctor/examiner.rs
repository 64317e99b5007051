//! One run of `doctor`: what it may read, and what it has found so far.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::diagnosis::{Diagnosis, Severity};
use crate::internal::change::{Action, Change, UNKNOWN_USER};
use crate::internal::engine::{self, Line};
use crate::internal::facts::Query;
use crate::internal::lookup::{self, Api, Snapshot, Source};
use crate::internal::object::{Kind, Object, Reference};
use crate::internal::policy::Policy;
use crate::internal::terminal::LOOKUP_TIMEOUT;
use crate::internal::text::shell_word;

pub struct Examiner<'a> {
    pub api: &'a Api,
    pub policy: &'a Policy,
    /// Empty for all.
    pub namespace: &'a str,
    pub snapshot: Snapshot<'a>,
    pub findings: Vec<Diagnosis>,
    pub unreadable: HashSet<Kind>,
}

impl Examiner<'_> {
    /// `None` if that cannot be read, which is reported once a kind.
    pub async fn read(&mut self, query: Query) -> Option<Vec<Arc<Object>>> {
        let answer = self.snapshot.answer(&query).await;
        answer
            .map(|answer| answer.objects)
            .map_err(|cause| self.could_not_read(&query.kind, &query.namespace, &cause))
            .ok()
    }

    pub fn could_not_read(&mut self, kind: &Kind, namespace: &str, cause: &str) {
        if self.unreadable.insert(kind.clone()) {
            let next = format!("kubectl auth can-i list {} {}", shell_word(&kind.resource()), scope(namespace));
            self.findings.push(Diagnosis::new(Severity::Unchecked, "unreadable", cause.to_owned(), next));
        }
    }

    /// The objects of a kind in the examined namespaces.
    pub async fn all(&mut self, kind: &Kind) -> Vec<Arc<Object>> {
        self.read(Query::all(kind, self.namespace)).await.unwrap_or_default()
    }

    /// Whether the object is known not to exist.
    pub async fn is_gone(&mut self, reference: &Reference, namespace: &str) -> bool {
        self.read(Query::target(reference, namespace)).await.is_some_and(|found| found.is_empty())
    }

    /// What these rules would refuse, or would if they were enforced.
    pub async fn refusals(&self, action: Action<'_>, rules: &[&str]) -> Vec<Line> {
        let change = Change { action, user: UNKNOWN_USER, dry_run: true, time: Timestamp::now() };
        let verdict =
            lookup::resolve(&self.snapshot, LOOKUP_TIMEOUT, |facts| engine::examine(change, self.policy, facts, rules))
                .await;
        verdict.refused_or_unenforced_lines()
    }
}

fn scope(namespace: &str) -> String {
    if namespace.is_empty() { "-A".to_owned() } else { format!("-n {}", shell_word(namespace)) }
}
