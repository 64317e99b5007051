//! What the engine decided, and under which status code.

use super::Exemption;
use crate::change::{Change, Operation};
use crate::finding::{Finding, Weight};
use crate::object::{Object, kind};
use crate::rules::Rule;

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
    /// The rule is at `warn`, or the object is arriving.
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
    pub rule: &'static Rule,
    pub outcome: Outcome,
    /// The first [`SHOWN`] of them.
    pub findings: Vec<Finding>,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Invalid,
    Forbidden,
    CouldNotCheck,
}

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub groups: Vec<Group>,
    /// The object to store, where it is not the requested one.
    pub repaired: Option<Object>,
    pub exemption: Option<Exemption>,
}

impl Refusal {
    pub fn code(self) -> u16 {
        match self {
            Self::Invalid => 422,
            Self::Forbidden => 403,
            Self::CouldNotCheck => 503,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Invalid => "Invalid",
            Self::Forbidden => "Forbidden",
            Self::CouldNotCheck => "ServiceUnavailable",
        }
    }
}

impl Verdict {
    pub(super) fn add(&mut self, rule: &'static Rule, outcome: Outcome, finding: Finding) {
        match self.groups.iter_mut().find(|group| group.rule == rule && group.outcome == outcome) {
            Some(group) => {
                group.count += 1;
                if group.findings.len() < SHOWN {
                    group.findings.push(finding);
                }
            }
            None => self.groups.push(Group { rule, outcome, findings: vec![finding], count: 1 }),
        }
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

    /// Promise 3. After a 422 on an update, `kubectl apply --force` and Flux delete the object and
    /// create it again, which only a template survives.
    pub fn refusal(&self, change: &Change<'_>) -> Option<Refusal> {
        Some(match (self.blocking()?, change.operation()) {
            (Outcome::Unchecked, _) => Refusal::CouldNotCheck,
            (_, Operation::Create) => Refusal::Invalid,
            (_, Operation::Update) if change.object().kind == kind::AWS_MACHINE_TEMPLATE => Refusal::Invalid,
            _ => Refusal::Forbidden,
        })
    }
}

impl Group {
    pub fn is_liftable(&self) -> bool {
        self.findings.iter().any(|finding| finding.weight == Weight::Liftable)
    }
}
