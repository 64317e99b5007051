//! Existing objects that the policy would refuse today.

use super::exam::Exam;
use super::report::{Diagnosis, Node, Severity};
use crate::change::Action;
use crate::engine::Outcome;
use crate::object::{Object, kind, marks};
use crate::rules::{self, Rule};

pub async fn examine(exam: &mut Exam<'_>) {
    for kind in kind::GUARDED {
        for object in exam.all(kind).await.iter().filter(|object| !object.is_terminating()) {
            let rules: Vec<_> = rules::ALL.iter().copied().filter(|rule| concerns(rule, object)).collect();
            let lines = exam.objections(Action::Create(object), &rules).await;
            if lines.is_empty() {
                continue;
            }
            let severity = if lines.iter().any(|line| line.outcome == Outcome::Refused) {
                Severity::Refused
            } else {
                Severity::Warning
            };
            let message = "would be refused if it were created today. It stays editable".to_owned();
            let details = lines.iter().map(|line| Node::from(line.to_string())).collect();
            exam.findings
                .push(Diagnosis::new(severity, "policy", message, object.kubectl("edit")).about(object).with(details));
        }
    }
}

fn concerns(rule: &Rule, object: &Object) -> bool {
    if object.kind == kind::CLUSTER {
        return rule.state.is_some() || *rule == rules::NAME_COLLISION;
    }
    // The topology controller made this one, and controllers need bring no annotations.
    rule.state.is_some() && !(*rule == rules::REQUIRED_ANNOTATION && object.label(marks::TOPOLOGY_OWNED).is_some())
}
