//! One run of `doctor`: what it may read, and what it has found so far.

use std::collections::HashSet;
use std::sync::Arc;

use super::diagnosis::{Diagnosis, Health};
use super::discovery::{self, Resource};
use super::grouping::ExaminedCounts;
use super::selection::Selection;
use crate::admission::engine::{self, Line, Stage, Verdict};
use crate::admission::registration::Address;
use crate::admission::rules::Rule;
use crate::commands::analysis::{NamesakeIndex, References, USUAL_NAMESPACE};
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::io::api::{Api, ApiError};
use crate::io::lookup::{self, Snapshot, Source};
use crate::model::change::{Action, Change, UNKNOWN_USER};
use crate::model::facts::{Fields, Query};
use crate::model::finding::Style;
use crate::model::kinds;
use crate::model::object::{Kind, Object, Reference};
use crate::model::policy::Policy;
use crate::util::text::namespace_flag;
use crate::util::text::shell_word;

/// The id under which any check reports what it could not read.
pub const UNREADABLE: &str = "unreadable";

pub struct Examiner<'a> {
    pub api: &'a Api,
    pub policy: &'a Policy,
    /// Empty for all.
    pub namespace: &'a str,
    pub validating_only: bool,
    /// Where the webhook configurations say that the guard is, if it is registered.
    pub registered: Option<Address>,
    /// Whether the registered hooks have a CA that cert-manager does not inject.
    pub has_own_ca: bool,
    /// What gives another command the same policy, as a shell word. `None` for the built-in policy.
    pub policy_argument: Option<String>,
    pub selection: Selection,
    /// Sentences on how the examination was made.
    pub notes: Vec<String>,
    pub snapshot: Snapshot<'a>,
    pub findings: Vec<Diagnosis>,
    unreadable: HashSet<Kind>,
    resources: Option<Arc<[Resource]>>,
    pub examined: ExaminedCounts,
    namesakes: NamesakeIndex,
    pub references: References,
}

impl<'a> Examiner<'a> {
    pub fn new(api: &'a Api, policy: &'a Policy, namespace: Option<&'a str>, validating_only: bool) -> Self {
        Self {
            api,
            policy,
            namespace: namespace.unwrap_or_default(),
            validating_only,
            registered: None,
            has_own_ca: false,
            policy_argument: None,
            selection: Selection::default(),
            notes: Vec::new(),
            snapshot: Snapshot::new(Some(api), namespace, Fields::Conditions),
            findings: Vec::new(),
            unreadable: HashSet::new(),
            resources: None,
            examined: ExaminedCounts::new(),
            namesakes: NamesakeIndex::default(),
            references: References::default(),
        }
    }

    /// Where the guard is registered, or else where the manifests would install it.
    pub fn target(&self) -> Address {
        let usual = || Address::Service { namespace: USUAL_NAMESPACE.to_owned(), name: "capi-guard".to_owned() };
        self.registered.clone().unwrap_or_else(usual)
    }

    /// What the API server serves. It is read once, and is empty if that fails.
    pub async fn resources(&mut self) -> Arc<[Resource]> {
        if let Some(resources) = &self.resources {
            return resources.clone();
        }
        let resources = discovery::resources(self.api).await.unwrap_or_else(|error| {
            let message = format!("could not list the API's resources: {error}");
            let next = "kubectl api-resources".to_owned();
            self.findings.push(Diagnosis::new(Health::Unchecked, UNREADABLE, message, next));
            Vec::new()
        });
        self.resources.insert(resources.into()).clone()
    }
    /// The matching objects, or `None` if they cannot be read. That failure is reported once for each kind.
    pub async fn read(&mut self, query: Query) -> Option<Vec<Arc<Object>>> {
        match self.snapshot.look_up(&query).await {
            Ok(answer) => return Some(answer.objects),
            Err(failure) => self.could_not_read(&query.kind, &query.namespace, &failure.cause),
        }
        None
    }

    /// One cluster-scoped object of a built-in kind, whole.
    pub async fn get_at_v1(&self, kind: &Kind, name: &str) -> Result<Option<Arc<Object>>, ApiError> {
        Ok(self.api.list_at(&Query::named(kind, "", name), "v1").await?.objects.pop())
    }

    pub fn could_not_read(&mut self, kind: &Kind, namespace: &str, cause: &str) {
        if self.unreadable.insert(kind.clone()) {
            let next =
                format!("kubectl auth can-i list {} {}", shell_word(&kind.resource()), namespace_flag(namespace));
            self.findings.push(Diagnosis::new(Health::Unchecked, UNREADABLE, cause.to_owned(), next));
        }
    }

    /// The objects of a kind in the examined namespaces and clusters.
    pub async fn all(&mut self, kind: &Kind) -> Vec<Arc<Object>> {
        let query = Query::all(kind, self.namespace).with(Fields::Conditions);
        let mut objects = self.read(query.clone()).await.unwrap_or_default();
        self.examined.insert(kind.resource(), (objects.len(), namespace_flag(&query.namespace)));
        objects.retain(|object| self.selection.holds(object));
        objects
    }

    pub async fn live_clusters(&mut self) -> Vec<Arc<Object>> {
        let mut clusters = self.all(kinds::CLUSTER.kind).await;
        clusters.retain(|cluster| !cluster.is_terminating());
        clusters
    }

    /// Whether the object is live, and so is the Cluster that it says it is part of.
    pub async fn is_live(&mut self, object: &Object) -> bool {
        let Some(name) = object.cluster_name() else { return !object.is_terminating() };
        let cluster = self.read(Query::named(kinds::CLUSTER.kind, object.namespace(), &name)).await;
        !object.is_terminating() && !cluster.is_some_and(|found| found.iter().all(|cluster| cluster.is_terminating()))
    }

    /// Whether the object is known not to exist.
    pub async fn is_gone(&mut self, reference: &Reference, namespace: &str) -> bool {
        self.read(Query::target(reference, namespace)).await.is_some_and(|found| found.is_empty())
    }

    /// What these rules would refuse, or would if they were enforced.
    pub async fn refusals(&self, action: Action<'_>, rules: &[&Rule], stage: Stage) -> Vec<Line> {
        self.verdict(action, rules, stage).await.refused_or_unenforced_lines()
    }

    /// Warns of all that the rule would say if the object were created today.
    pub async fn warn_by(&mut self, rule: &'static Rule, object: &Object) {
        let action = Action::Create(object);
        let verdict = self.verdict(action, &[rule], Stage::Validate).await;
        let refusals = verdict.refusal_lines(&Change::simulated(action, UNKNOWN_USER));
        for line in refusals.into_iter().chain(verdict.warning_lines(|_| true)) {
            let message = format!("{}: {}", line.label(), line.finding.text(Style::PLAIN));
            let diagnosis = Diagnosis::new(Health::Warning, rule.id, message, object.kubectl("edit"));
            self.findings.push(diagnosis.about(object).grouped_by(line.label()));
        }
    }

    async fn verdict(&self, action: Action<'_>, rules: &[&Rule], stage: Stage) -> Verdict {
        let change = Change::simulated(action, UNKNOWN_USER);
        let source = self.namesakes.source_for(change.object(), &self.snapshot);

        lookup::resolve(&source, LOOKUP_TIMEOUT, |facts| engine::examine(change, self.policy, facts, rules, stage))
            .await
    }
}
