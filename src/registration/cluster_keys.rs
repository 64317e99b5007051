//! `cluster-keys` as a ValidatingAdmissionPolicy, so that no Secret is ever sent to the guard.

use serde_json::{Value, json};

use crate::internal::engine::{KUBERNETES_USERS, controllers};
use crate::internal::kinds;
use crate::internal::object::marks::{CLUSTER_NAME, DELETE_FOR_MOVE, OVERRIDE, PAUSED};
use crate::internal::policy::{Level, Policy};
use crate::internal::rule_id::CLUSTER_KEYS;

pub const NAME: &str = "capi-guard-cluster-keys";

/// kube-apiserver evaluates this for each Cluster of the namespace, so all else waits behind it.
const IS_NAMED_LIKE_A_KEY: &str = "oldObject.metadata.name.startsWith(params.metadata.name) && \
    oldObject.metadata.name.substring(params.metadata.name.size()) in ['-ca', '-etcd', '-sa', '-proxy']";

const IS_RUNNING: &str = "!has(params.metadata.deletionTimestamp) \
    && params.?spec.?controlPlaneEndpoint.?host.orValue('') != '' \
    && params.?spec.?controlPlaneEndpoint.?port.orValue(0) != 0";

/// The policy and its binding, or nothing if the rule is off. `version` is the one that Clusters are served at.
pub fn objects(policy: &Policy, version: &str) -> Vec<Value> {
    let action = match policy.level(CLUSTER_KEYS) {
        Level::Off => return Vec::new(),
        Level::Warn => "Warn",
        Level::Deny => "Deny",
    };
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": NAME}, "spec": spec});
    let secrets = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["secrets"], "scope": "Namespaced"});
    let spec = json!({
        "failurePolicy": "Ignore",
        "paramKind": {"apiVersion": kinds::CLUSTER.kind.api_version(version), "kind": kinds::CLUSTER.kind.name},
        "matchConstraints": {"resourceRules": [secrets]},
        "matchConditions": [{"name": "named-like-a-key", "expression": IS_NAMED_LIKE_A_KEY}],
        "variables": variables(policy).map(|(name, expression)| json!({"name": name, "expression": expression})),
        "validations": [{
            "expression": "!variables.isKey || !variables.isRunning || variables.isExempt || variables.isGoing \
                           || variables.isOverridden",
            "messageExpression": message(),
            "reason": "Forbidden",
        }],
    });
    let binding = json!({
        "policyName": NAME,
        "paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"},
        "validationActions": [action],
    });
    vec![object("ValidatingAdmissionPolicy", spec), object("ValidatingAdmissionPolicyBinding", binding)]
}

/// The chart replaces the first, which alone depends on the policy.
fn variables(policy: &Policy) -> [(&'static str, String); 6] {
    let kubeadm = kinds::KUBEADM_CONTROL_PLANE.kind;
    let (plane, user) = ("params.?spec.?controlPlaneRef", "request.userInfo.username");
    let is_key = format!(
        "oldObject.metadata.?labels[?'{CLUSTER_NAME}'].orValue('') == params.metadata.name \
         || ({plane}.?kind.orValue('') == '{}' && ({plane}.?apiGroup.orValue('') == '{group}' \
         || {plane}.?apiVersion.orValue('').startsWith('{group}/')))",
        kubeadm.name,
        group = kubeadm.group
    );
    let is_exempt = format!(
        "{user} in variables.controllers || {user} in {} || {user}.matches('{}')",
        json!(KUBERNETES_USERS.map(|(name, _)| name)),
        controllers::pattern()
    );
    let is_going = format!(
        "has(oldObject.metadata.deletionTimestamp) || (oldObject.metadata.?annotations[?'{DELETE_FOR_MOVE}'].hasValue() \
         && (params.?spec.?paused.orValue(false) || params.metadata.?annotations[?'{PAUSED}'].hasValue()))"
    );
    let is_overridden = format!(
        "oldObject.metadata.?annotations[?'{OVERRIDE}'].orValue('').split(',')\
         .exists(entry, entry.trim().startsWith('{CLUSTER_KEYS}@'))"
    );
    [
        ("controllers", json!(policy.controllers).to_string()),
        ("isKey", is_key),
        ("isRunning", IS_RUNNING.to_owned()),
        ("isExempt", is_exempt),
        ("isGoing", is_going),
        ("isOverridden", is_overridden),
    ]
}

/// Kubernetes has checked the three names, so they need no quoting.
fn message() -> String {
    let [secret, namespace, cluster] = ["oldObject.metadata.name", "params.metadata.namespace", "params.metadata.name"]
        .map(|name| format!("' + {name} + '"));
    format!(
        "'Secret {namespace}/{secret} cannot be deleted: it is a key of Cluster {namespace}/{cluster} that is never made \
         again, so no node could join again. It goes with its Cluster. To override, run: kubectl annotate --overwrite secrets \
         {secret} -n {namespace} {OVERRIDE}={CLUSTER_KEYS}@now # [capi-guard/{CLUSTER_KEYS}]'"
    )
}
