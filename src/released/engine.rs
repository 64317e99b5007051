//! A verdict that holds the released [`Finding`] and [`Rule`].

use std::fmt;
use std::time::Duration;

use super::finding::{Finding, Weight};
use super::rules::{self, Rule};
use crate::internal::change::{Change, Operation};
use crate::internal::engine as real;
pub use crate::internal::engine::{Exemption, Outcome, SHOWN, Stage};
use crate::internal::facts::Facts;
use crate::internal::finding::Lift;
use crate::internal::object::{Kind, Object};
use crate::internal::policy::Policy;
pub use crate::internal::refusal::Refusal;
use crate::internal::rules::Case;
use crate::internal::serve::{Metrics, Response, Review};

#[deprecated = "controllers are exempt in other namespaces too: use `Exemption::of_user`"]
pub const EXEMPT_USERS: &[(&str, Exemption)] = &[
    ("system:serviceaccount:capi-system:capi-manager", Exemption::Controller),
    (
        "system:serviceaccount:capi-kubeadm-control-plane-system:capi-kubeadm-control-plane-manager",
        Exemption::Controller,
    ),
    ("system:serviceaccount:capi-kubeadm-bootstrap-system:capi-kubeadm-bootstrap-manager", Exemption::Controller),
    ("system:serviceaccount:capa-system:capa-controller-manager", Exemption::Controller),
    real::KUBERNETES_USERS[0],
    real::KUBERNETES_USERS[1],
    real::KUBERNETES_USERS[2],
];

#[deprecated = "use `Review::respond`"]
pub fn judge(change: Change<'_>, policy: &Policy, facts: &Facts, stage: Stage) -> Verdict {
    Verdict::from_real(real::judge(Case::new(change, policy, facts), stage))
}

#[deprecated = "use `Review::respond`"]
pub fn examine(change: Change<'_>, policy: &Policy, facts: &Facts, only: &[&Rule]) -> Verdict {
    Verdict::from_real(real::examine(change, policy, facts, &Vec::from_iter(only.iter().map(|rule| rule.id))))
}

#[deprecated = "use `Review::respond`"]
pub fn refusal_message(change: &Change<'_>, lines: &[Line]) -> String {
    real::refusal_message(change, &Vec::from_iter(lines.iter().map(Line::to_real)))
}

#[deprecated = "use `Review::respond`"]
#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub groups: Vec<Group>,
    pub repaired: Option<Object>,
    pub exemption: Option<Exemption>,
}

#[deprecated = "use `Review::respond`"]
#[derive(Debug, PartialEq)]
pub struct Group {
    pub rule: &'static Rule,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    pub count: usize,
}

#[deprecated = "use `Review::respond`"]
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub rule: &'static Rule,
    pub outcome: Outcome,
    pub field: String,
    pub text: String,
}

impl Verdict {
    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.outcome == outcome)
    }

    pub fn has(&self, outcome: Outcome) -> bool {
        self.with(outcome).next().is_some()
    }

    pub fn blocking(&self) -> Option<Outcome> {
        self.to_real().blocking()
    }

    pub fn refusal(&self, change: &Change<'_>) -> Option<Refusal> {
        self.to_real().refusal(change)
    }

    pub fn refusal_lines(&self, change: &Change<'_>) -> Vec<Line> {
        self.lines(self.to_real().refusal_lines(change))
    }

    pub fn objection_lines(&self) -> Vec<Line> {
        self.lines(self.to_real().refused_or_unenforced_lines())
    }

    pub fn warning_lines(&self, mut admit: impl FnMut(&Line) -> bool) -> Vec<Line> {
        self.lines(self.to_real().warning_lines(|line| self.line(line.clone()).is_some_and(|line| admit(&line))))
    }

    pub fn warnings(&self, change: &Change<'_>) -> Vec<String> {
        self.to_real().warnings(change)
    }

    fn lines(&self, lines: Vec<real::Line>) -> Vec<Line> {
        lines.into_iter().filter_map(|line| self.line(line)).collect()
    }

    fn line(&self, line: real::Line) -> Option<Line> {
        let rule = self.groups.iter().map(|group| group.rule).find(|rule| rule.id == line.rule)?;
        Some(Line { rule, outcome: line.outcome, field: line.place, text: line.text })
    }

    fn from_real(real::Verdict { groups, repaired, exemption, .. }: real::Verdict) -> Self {
        let group = |real::Group { rule, outcome, findings, count, .. }| {
            let findings = findings.into_iter().map(Finding::from_real).collect();
            Some(Group { rule: rules::find(rule)?, outcome, findings, count })
        };
        Self { groups: groups.into_iter().filter_map(group).collect(), repaired, exemption }
    }

    fn to_real(&self) -> real::Verdict {
        let groups = self.groups.iter().map(Group::to_real).collect();
        real::Verdict { groups, repaired: self.repaired.clone(), exemption: self.exemption }
    }
}

impl Group {
    pub fn is_liftable(&self) -> bool {
        self.findings.iter().any(|finding| finding.weight == Weight::Liftable)
    }

    fn to_real(&self) -> real::Group {
        let findings = Vec::from_iter(self.findings.iter().map(Finding::to_real));
        let lift = findings.iter().map(|finding| finding.lift()).min().unwrap_or(Lift::Never);
        real::Group { rule: self.rule.id, outcome: self.outcome, findings, count: self.count, lift }
    }
}

impl Line {
    pub fn cause(&self) -> String {
        self.to_real().cause()
    }

    fn to_real(&self) -> real::Line {
        let Self { rule, outcome, field: place, text } = self.clone();
        real::Line { rule: rule.id, outcome, field: None, qualifier: place.clone(), place, text }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_real().fmt(out)
    }
}

impl Exemption {
    #[deprecated = "use `Review::respond`"]
    pub fn is_bound_by(self, rule: &Rule, operation: Operation, kind: &Kind) -> bool {
        self.is_bound_by_rule(rule.id, operation, kind)
    }
}

impl<'a> Response<'a> {
    #[deprecated = "use `Review::respond`"]
    pub fn new(uid: &'a str, change: &Change<'_>, verdict: &Verdict) -> serde_json::Result<Self> {
        Self::of_verdict(uid, change, &verdict.to_real())
    }
}

impl Metrics {
    #[deprecated = "`App` counts its own reviews"]
    pub fn reviewed(&self, hook: &'static str, review: &Review, verdict: &Verdict, took: Duration) {
        self.count_review(hook, review, &verdict.to_real(), took);
    }
}
