//! One run of `check`: the cluster as it would be, and what has been found so far.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::merge;
use crate::admission::engine::{self, Line, Stage, Verdict};
use crate::admission::rules::{self, RuleContext};
use crate::commands::analysis::NamesakeIndex;
use crate::commands::check::diagnostic::Diagnostic;
use crate::commands::check::manifest::Manifest;
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::io::lookup::{self, Snapshot};
use crate::model::change::{Action, Change};
use crate::model::facts::{Facts, QueryFailure};
use crate::model::object::{Key, NULL, Object, Sides, marks, path};
use crate::model::policy::Policy;

pub struct Checker<'a> {
    pub policy: &'a Policy,
    pub stage: Stage,
    pub user: String,
    pub time: Timestamp,
    pub snapshot: Snapshot<'a>,
    pub namesakes: NamesakeIndex,
    pub diagnostics: Vec<Diagnostic>,
    /// The objects that the judged requests would create, change or delete.
    pub edits: Vec<Sides<Option<Arc<Object>>>>,
    /// The deleted objects among those that have a keep mark which may or may not count.
    pub maybe_kept: HashSet<Key>,
}

impl Checker<'_> {
    /// Stores dumps as they are, and previous manifests where there is no dump.
    pub fn store(&mut self, against: &[Manifest]) {
        let (dumps, earlier): (Vec<_>, Vec<_>) =
            against.iter().map(|manifest| &manifest.object).partition(|object| object.is_dump());
        for manifest in &earlier {
            self.snapshot.put(Arc::new(as_running(manifest)));
        }
        for dump in dumps {
            self.snapshot.put(Arc::new(dump.clone()));
        }
    }

    /// The manifest's stored object, if any. `None` if that could not be read, which is reported.
    pub async fn stored(&mut self, manifest: &Manifest) -> Option<Option<Arc<Object>>> {
        let stored = self.snapshot.stored(&manifest.object).await;
        if let Err(QueryFailure { cause, .. }) = &stored {
            self.diagnostics
                .push(Diagnostic::error(format!("could not check this object: {cause}")).on(manifest, None));
        }
        stored.ok()
    }

    pub fn change<'c>(&'c self, action: Action<'c>) -> Change<'c> {
        Change { time: self.time, ..Change::simulated(action, &self.user) }
    }

    pub async fn verdict(&self, action: Action<'_>) -> Verdict {
        let change = self.change(action);
        let judge = |facts: &_| engine::judge(RuleContext { change, policy: self.policy, facts }, self.stage);
        lookup::resolve(&self.namesakes.source_for(change.object(), &self.snapshot), LOOKUP_TIMEOUT, judge).await
    }

    /// The object that `/mutate` would store in place of the requested one, if it repairs anything.
    pub async fn repaired(&self, action: Action<'_>) -> Option<Object> {
        let repairing: Vec<_> = rules::ALL.iter().copied().filter(|rule| rule.repair.is_some()).collect();
        let change = self.change(action);
        self.resolve(|facts| engine::examine(change, self.policy, facts, &repairing, self.stage)).await.repaired
    }

    pub async fn resolve<T>(&self, judge: impl FnMut(&Facts) -> T) -> T {
        lookup::resolve(&self.snapshot, LOOKUP_TIMEOUT, judge).await
    }

    /// Judges as the webhook would, and reports what the user would be told.
    pub async fn judge(&mut self, manifest: &Manifest, action: Action<'_>) -> Verdict {
        let verdict = self.verdict(action).await;
        let mut lines = self.lines(&verdict, action);
        if let Action::Update { old, new } = action
            && old.is_assumed_running
            && !lines.is_empty()
        {
            // Judge again without the assumption. A finding that disappears depends on it.
            let mut old = old.clone();
            old.is_assumed_running = false;
            let action = Action::Update { old: &old, new };
            let certain = self.lines(&self.verdict(action).await, action);
            for line in &mut lines {
                let is_same = |other: &Line| (other.rule, &other.finding.field) == (line.rule, &line.finding.field);
                line.finding.assumes_running |= !certain.iter().any(is_same);
            }
        }
        self.diagnostics.extend(lines.into_iter().map(|line| Diagnostic::of_line(line, manifest)));
        verdict
    }

    pub fn lines(&self, verdict: &Verdict, action: Action<'_>) -> Vec<Line> {
        verdict.refusal_lines(&self.change(action)).into_iter().chain(verdict.warning_lines(|_| true)).collect()
    }
}

/// A manifest as a running cluster would store it.
fn as_running(manifest: &Object) -> Object {
    let mut object = merge::patched(None, &merge::patch(&NULL, &manifest.json));
    if let Some(cluster) = object.cluster_name() {
        object.json.set_field(path!(metadata.labels[marks::CLUSTER_NAME]), cluster.as_str().into());
    }
    if let Some(name) = object.record().eks_name.filter(|name| object.field(name.field).is_blank())
        && let Some(generated) = name.generated_for(&object)
    {
        object.json.set_field(name.field, generated.as_str().into());
    }
    if object.kind.is_template() {
        object.apply_defaults();
    }
    object.is_assumed_running = true;
    object
}
