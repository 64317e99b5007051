//! Restates a lock rule's finding on the target as a finding on the edit that would lead to it.

use crate::model::finding::{Finding, Problem, Severity};
use crate::model::object::{Object, Path};

/// The violation as something that would happen to the target, after the words in `lead`.
pub fn predicted(violation: Finding, target: &Object, lead: &str) -> Finding {
    let (field, target) = (violation.label(), target.reference());
    let problem = match &violation.problem {
        Problem::Changed { was, now } => format!("{lead}would change {field} of {target} from {was} to {now}"),
        Problem::Removed => format!("{lead}would remove {field} from {target}"),
        Problem::Added => format!("{lead}would add {field} to {target}"),
        Problem::Denied { subject, action } => {
            let subject = if subject.is_empty() { "that" } else { subject };
            format!("{lead}would change {field} of {target}, but {subject} cannot be {action}")
        }
        Problem::Statement(clause) => format!("{lead}would change {field} of {target}, but {clause}"),
        Problem::Other(clause) => format!("{lead}would change {field} of {target}, so that it {clause}"),
    };
    Finding { problem: problem.into(), ..violation }
}

/// The finding on the first of the edits that cause a violation, or on `otherwise` if none is known.
pub fn finding(violation: &Finding, target: &Object, causes: &[Path], otherwise: &Path) -> Finding {
    let (first, others) = causes.split_first().unwrap_or((otherwise, &[]));
    let others: Vec<_> = others.iter().map(ToString::to_string).collect();
    let lead = if others.is_empty() { String::new() } else { format!("with {}, ", others.join(" and ")) };
    let halts = "CAPA will refuse the change, and Cluster API then stops upgrading and scaling that cluster.";
    Finding {
        field: Some(first.clone()),
        consequence: violation.severity.is_firm().then_some(halts),
        // A rendering is only a prediction, so an override always allows it. It is not offered where CAPA refuses.
        severity: violation.severity.max(Severity::FirmWithOverride),
        ..predicted(violation.clone(), target, &lead)
    }
}
