//! What the engine decided, and under which status code.

use crate::admission::exemption::Exemption;
use crate::model::change::{Change, Operation};
use crate::model::finding::{Finding, Severity};
use crate::model::object::Object;
use crate::model::overrides::Overrides;
use crate::model::plan::Effect;
use crate::model::refusal::Refusal;

/// How many findings are shown; the rest are counted.
pub const SHOWN: usize = 20;

/// What became of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Refused,
    /// A lookup failed that a denying rule needs.
    Unchecked,
    Warned,
    Repaired,
    /// The rule is at `warn`, or a move or a restore is creating the object.
    NotEnforced,
    Overridden,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Unchecked => "unchecked",
            Self::Warned => "warned",
            Self::Repaired => "repaired",
            Self::NotEnforced => "not-enforced",
            Self::Overridden => "overridden",
        }
    }
}

/// One rule's findings with one outcome.
#[derive(Debug, PartialEq)]
pub struct Group {
    pub rule: &'static str,
    pub outcome: Outcome,
    /// The first [`SHOWN`] of them.
    pub findings: Vec<Finding>,
    pub count: usize,
    /// The strictest severity among all of the group's findings.
    pub severity: Severity,
}

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub groups: Vec<Group>,
    /// The object to store, where it is not the requested one.
    pub repaired: Option<Object>,
    pub exemption: Option<Exemption>,
    /// What the policy asks of an override, for the advice.
    pub overrides: Overrides,
    /// What the request does if it is admitted: the loss of protection, and whatever else a rule asks about.
    pub effects: Vec<Effect>,
}

impl Verdict {
    pub(super) fn add(&mut self, rule: &'static str, outcome: Outcome, finding: Finding) {
        self.merge(Group { rule, outcome, severity: finding.severity, findings: vec![finding], count: 1 });
    }

    fn merge(&mut self, more: Group) {
        match self.groups.iter_mut().find(|group| group.rule == more.rule && group.outcome == more.outcome) {
            Some(group) => {
                group.count += more.count;
                group.severity = group.severity.min(more.severity);
                group.findings.extend(more.findings.into_iter().take(SHOWN - group.findings.len()));
            }
            None => self.groups.push(more),
        }
    }

    /// The verdict for warn mode, in which each refusal or repair becomes a warning.
    pub(super) fn unenforced(self) -> Self {
        let mut verdict = Self { exemption: self.exemption, effects: self.effects, ..Self::default() };
        for group in self.groups {
            let acts = matches!(group.outcome, Outcome::Refused | Outcome::Unchecked | Outcome::Repaired);
            verdict.merge(if acts { Group { outcome: Outcome::NotEnforced, ..group } } else { group });
        }
        verdict
    }

    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.outcome == outcome)
    }

    pub fn has(&self, outcome: Outcome) -> bool {
        self.with(outcome).next().is_some()
    }

    /// The outcome that stops the request, if one does.
    pub fn blocking(&self) -> Option<Outcome> {
        [Outcome::Refused, Outcome::Unchecked].into_iter().find(|outcome| self.has(*outcome))
    }

    /// The status of the refusal. Tools recreate an object after a 422 on update, so the kind's record decides that.
    pub fn refusal(&self, change: &Change<'_>) -> Option<Refusal> {
        Some(match (self.blocking()?, change.operation()) {
            (Outcome::Unchecked, _) => Refusal::CouldNotCheck,
            (_, Operation::Create) => Refusal::Invalid,
            (_, Operation::Update) => change.object().record().refused_update,
            _ => Refusal::Forbidden,
        })
    }
}
