//! What the delete rules tell those whose objects Helm owns.

use crate::internal::object::{Object, marks};

const KEEP: &str = " Helm deletes in its own order, so the chart should annotate everything but the Cluster with \
                    `helm.sh/resource-policy: keep`.";

fn owns(object: &Object) -> bool {
    object.annotation(marks::HELM_RELEASE).is_some() || object.label("app.kubernetes.io/managed-by") == Some("Helm")
}

pub fn would_delete(object: &Object) -> bool {
    owns(object)
        && !object
            .annotation(marks::HELM_RESOURCE_POLICY)
            .is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

/// A sentence to append to a refusal, or nothing.
pub fn advice(object: &Object) -> &'static str {
    if owns(object) { KEEP } else { "" }
}
