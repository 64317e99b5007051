//! What EKS is sure to refuse in a node group.

use crate::model::finding::{Finding, Report};
use crate::model::object::{Object, Path, path};

const SCALING: &Path = path!(spec.scaling);

pub fn check_scaling(group: &Object, report: Report<'_>) {
    let [min, max] = ["minSize", "maxSize"].map(|key| group.field(SCALING).get(key).as_integer());
    let mut refuse = |problem: String, link, reason: &'static str, fix: &'static str| {
        let finding = Finding::at(SCALING, problem).reason(link, reason).fix(fix);
        report(finding.with_fingerprint(SCALING, &format!("{min:?} {max:?}")));
    };
    match (min, max) {
        (Some(_), None) | (None, Some(_)) => {
            let problem = "has only one of minSize and maxSize".to_owned();
            refuse(problem, ", which ", "makes CAPA crash", "Set both, or neither.");
        }
        (Some(min), Some(max)) if min > max && max >= 1 => {
            let problem = format!("has minSize {min} above maxSize {max}");
            refuse(problem, ", which ", "EKS refuses", "Lower minSize, or raise maxSize.");
        }
        _ => {}
    }
    if let Some(min @ ..0) = min {
        refuse(format!("has minSize {min}"), ", and ", "EKS needs 0 or more", "Raise it.");
    }
    if let Some(max @ ..1) = max {
        let fix = "To run no nodes, set minSize and the MachinePool's replicas to 0.";
        refuse(format!("has maxSize {max}"), ", and ", "EKS needs 1 or more", fix);
    }
}

pub fn check_launch_template(group: &Object, report: Report<'_>) {
    let has_template = !group.field(path!(spec.awsLaunchTemplate)).is_null();
    if has_template && !group.field(path!(spec.remoteAccess)).is_null() {
        report(
            Finding::flaw(path!(spec.remoteAccess), "is set together with awsLaunchTemplate")
                .reason(", which ", "EKS refuses")
                .fix("Remove it, and set sshKeyName in the launch template."),
        );
    }
    if !has_template && group.field(path!(spec.amiType)).text() == "CUSTOM" {
        report(
            Finding::flaw(path!(spec.amiType), "is \"CUSTOM\"")
                .reason(", and ", "EKS accepts a custom image only from a launch template")
                .fix("Add awsLaunchTemplate, or choose another type."),
        );
    }
}
