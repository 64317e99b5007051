//! One run of `check`: the cluster as it would be, and what has been found so far.

use std::sync::Arc;

use jiff::Timestamp;

use super::input::Manifest;
use super::problem::Problem;
use crate::change::{Action, Change};
use crate::engine::{self, Stage, Verdict};
use crate::lookup::{self, Snapshot};
use crate::object::Object;
use crate::policy::Policy;
use crate::terminal::PATIENCE;

pub struct Session<'a> {
    pub policy: &'a Policy,
    pub stage: Stage,
    pub user: String,
    pub snapshot: Snapshot<'a>,
    pub problems: Vec<Problem>,
}

impl Session<'_> {
    /// The manifest's stored object, if any. `None` if that could not be read, which is reported.
    pub async fn stored(&mut self, manifest: &Manifest) -> Option<Option<Arc<Object>>> {
        let stored = self.snapshot.stored(&manifest.object).await;
        stored
            .map_err(|cause| self.problems.push(Problem::error(format!("could not check: {cause}")).on(manifest, "")))
            .ok()
    }

    fn change<'c>(&'c self, action: Action<'c>) -> Change<'c> {
        Change { action, user: &self.user, dry_run: false, time: Timestamp::now() }
    }

    pub async fn verdict(&self, action: Action<'_>) -> Verdict {
        let judge = |facts: &_| engine::judge(self.change(action), self.policy, facts, self.stage);
        lookup::settle(&self.snapshot, PATIENCE, judge).await
    }

    /// Judges as the webhook would, and reports what the user would be told.
    pub async fn judge(&mut self, manifest: &Manifest, action: Action<'_>) -> Verdict {
        let verdict = self.verdict(action).await;
        let lines = verdict.refusal_lines(&self.change(action)).into_iter().chain(verdict.warning_lines(|_| true));
        self.problems.extend(lines.map(|line| Problem::of_line(line, manifest)));
        verdict
    }
}
