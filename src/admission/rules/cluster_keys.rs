//! `cluster-keys` as a ValidatingAdmissionPolicy, so that no Secret is ever sent to the guard.

use serde_json::{Value, json};

use super::webhook::IS_ACCOUNT;
use super::{Enforcer, Rule};
use crate::admission::exemption::{KUBERNETES_USERS, controllers};
use crate::model::change::Operation;
use crate::model::kinds;
use crate::model::object::Kind;
use crate::model::object::marks::{
    self, CERTIFICATE_NAME, CLUSTER_NAME, DELETE_FOR_MOVE, OVERRIDE, OVERRIDE_REASON, PAUSED,
};
use crate::model::policy::{Level, Policy};

const ID: &str = "cluster-keys";

pub static RULE: Rule = Rule {
    id: ID,
    summary: "Refuses to delete or overwrite the certificate authorities and keys of a running cluster.",
    doc: "\
A Cluster's keys are the Secrets `NAME-ca`, `NAME-etcd`, `NAME-sa` and `NAME-proxy` in its namespace, of any type. If the
Cluster has no KubeadmControlPlane, they must also have its name in the label `cluster.x-k8s.io/cluster-name`.

These keys are never generated again, and no node can join without them. So they cannot be deleted while the Cluster has
an endpoint and is not terminating. The controllers, the garbage collector, the namespace controller and `clusterctl move` are exempt.

An update cannot change or remove `tls.key`, or remove `tls.crt`, unless the stored Secret has the annotation
`cert-manager.io/certificate-name`. Updates are checked only for Secrets that have the cluster label.

A control plane provider other than kubeadm may rotate its own keys, as Kamaji does. A service account can therefore update a
key that has a controller among its owners, unless Argo CD, Flux or Helm manages the Secret or the control plane is kubeadm's.

The guard never sees a Secret. This rule is a ValidatingAdmissionPolicy, which the chart installs and
`webhook-config --cluster-keys` prints. It still works while the guard is down. It does not appear in the guard's log or
metrics, and `check` does not apply it. kube-apiserver reads Clusters from a cache, so it sees a change a moment late.

Such a policy cannot read the time. Any override that starts with `cluster-keys@` therefore counts, and causes no warning.
For an update, the override counts only in the request that sets or changes it.",
    enforcer: Enforcer::AdmissionPolicy(&[Operation::Update, Operation::Delete], &Kind::fixed("", "Secret", "secrets")),
    ..Rule::BASE
};

const NAME: &str = "capi-guard-cluster-keys";
/// The name of a second policy, for scopes that only warn. A binding has one action for all of its namespaces.
const WARNING_NAME: &str = "capi-guard-cluster-keys-warn";

const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";
/// Ends the name of a policy's second binding.
const UPDATES: &str = "-updates";

/// kube-apiserver evaluates this for each Cluster of the namespace, so it is cheap and comes before all other tests.
const IS_NAMED_LIKE_A_KEY: &str = "oldObject.metadata.name.startsWith(params.metadata.name) && \
    oldObject.metadata.name.substring(params.metadata.name.size()) in ['-ca', '-etcd', '-sa', '-proxy']";

const IS_RUNNING: &str = "!has(params.metadata.deletionTimestamp) \
    && params.?spec.?controlPlaneEndpoint.?host.orValue('') != '' \
    && params.?spec.?controlPlaneEndpoint.?port.orValue(0) != 0";

/// Each policy with its bindings: none if the rule is off, and a second if scopes make it warn. `version` is the one
/// that Clusters are served at.
pub fn objects(policy: &Policy, version: &str) -> Vec<Value> {
    let level = policy.level(ID);
    let scoped: Vec<_> = policy.scoped_levels(ID).collect();
    let branches = scoped.iter().map(|(namespaces, level)| {
        format!("request.namespace.matches('{}') ? '{}' : ", namespaces.regex(), level.name())
    });
    let branches: String = branches.collect();
    let condition = |wanted: Level| {
        let expression = format!("({branches}'{}') == '{}'", level.name(), wanted.name());
        scoped.iter().any(|scope| scope.1 != level).then(|| json!({"name": "in-scope", "expression": expression}))
    };
    let warns_in_a_scope = level == Level::Deny && scoped.iter().any(|scope| scope.1 == Level::Warn);
    let mut objects = Vec::new();
    if level != Level::Off {
        objects.extend(bound_policy(policy, version, NAME, level, condition(level)));
    }
    if warns_in_a_scope {
        objects.extend(bound_policy(policy, version, WARNING_NAME, Level::Warn, condition(Level::Warn)));
    }
    objects
}

/// The kind and name of each object that [`objects`] can return, in its order.
pub fn names() -> Vec<(&'static str, String)> {
    let of_policy =
        |name: &str| [(POLICY, name.to_owned()), (BINDING, name.to_owned()), (BINDING, format!("{name}{UPDATES}"))];
    [NAME, WARNING_NAME].into_iter().flat_map(of_policy).collect()
}

fn bound_policy(policy: &Policy, version: &str, name: &str, level: Level, condition: Option<Value>) -> [Value; 3] {
    let conditions =
        [json!({"name": "named-like-a-key", "expression": IS_NAMED_LIKE_A_KEY})].into_iter().chain(condition);
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let secrets = |operations: &[&str]| json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": operations, "resources": ["secrets"], "scope": "Namespaced"}]);
    let validation = |harmless: &str, message: String| {
        json!({
            "expression": format!("{harmless} || !variables.isKey || !variables.isRunning || variables.isExempt || variables.isGoing"),
            "messageExpression": message,
            "reason": "Forbidden",
        })
    };
    let spec = json!({
        "failurePolicy": "Ignore",
        "paramKind": {"apiVersion": kinds::CLUSTER.kind.api_version(version), "kind": kinds::CLUSTER.kind.name},
        "matchConstraints": {"resourceRules": secrets(&["UPDATE", "DELETE"])},
        "matchConditions": conditions.collect::<Vec<_>>(),
        "variables": variables(policy).map(|(name, expression)| json!({"name": name, "expression": expression})),
        "validations": [
            validation("request.operation != 'DELETE' || size(variables.storedOverrides) > 0", delete_message()),
            validation(&is_harmless_update(), update_message()),
        ],
    });
    let binding = |resources: Value| {
        json!({
            "policyName": name,
            "paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"},
            "matchResources": resources,
            "validationActions": [if level == Level::Deny { "Deny" } else { "Warn" }],
        })
    };
    // Secrets are updated all the time. With the selector, kube-apiserver evaluates nothing for those of no cluster.
    let of_a_cluster = json!({"matchExpressions": [{"key": CLUSTER_NAME, "operator": "Exists"}]});
    let updates = json!({"resourceRules": secrets(&["UPDATE"]), "objectSelector": of_a_cluster});
    [
        object(POLICY, name, spec),
        object(BINDING, name, binding(json!({"resourceRules": secrets(&["DELETE"])}))),
        object(BINDING, &format!("{name}{UPDATES}"), binding(updates)),
    ]
}

fn is_harmless_update() -> String {
    let data = |side: &str, key: &str| format!("dyn({side}).?data[?'{key}'].orValue('')");
    let [old_key, new_key, old_certificate, new_certificate] = [
        data("oldObject", "tls.key"),
        data("object", "tls.key"),
        data("oldObject", "tls.crt"),
        data("object", "tls.crt"),
    ];
    format!(
        "request.operation != 'UPDATE' \
         || ((size({old_key}) == 0 || {new_key} == {old_key}) && (size({old_certificate}) == 0 || size({new_certificate}) > 0)) \
         || oldObject.metadata.?annotations[?'{CERTIFICATE_NAME}'].hasValue() \
         || {}.exists(entry, !(entry in variables.storedOverrides)) || ({})",
        overrides_of("object"),
        is_rotation_by_its_provider()
    )
}

fn is_rotation_by_its_provider() -> String {
    let (flux, argo, helm) = (marks::FLUX_NAME, marks::ARGO_TRACKING_ID, marks::HELM_RELEASE);
    format!(
        "!variables.isKubeadm && {IS_ACCOUNT} \
         && dyn(object).metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) \
         && !object.metadata.?labels[?'{flux}'].hasValue() \
         && !['{argo}', '{helm}'].exists(key, object.metadata.?annotations[?key].hasValue())"
    )
}

/// The object's overrides of this rule, as a CEL list.
fn overrides_of(side: &str) -> String {
    format!(
        "{side}.metadata.?annotations[?'{OVERRIDE}'].orValue('').split(',').map(entry, entry.trim())\
         .filter(entry, entry.startsWith('{ID}@') \
         && (!variables.needsReason || {side}.metadata.?annotations[?'{OVERRIDE_REASON}'].orValue('').trim() != ''))"
    )
}

/// The CEL variables. Only the first two depend on the policy, and the chart replaces those.
fn variables(policy: &Policy) -> [(&'static str, String); 8] {
    let kubeadm = kinds::KUBEADM_CONTROL_PLANE.kind;
    let (plane, user) = ("params.?spec.?controlPlaneRef", "request.userInfo.username");
    let is_kubeadm = format!(
        "{plane}.?kind.orValue('') == '{}' && ({plane}.?apiGroup.orValue('') == '{group}' \
         || {plane}.?apiVersion.orValue('').startsWith('{group}/'))",
        kubeadm.name,
        group = kubeadm.group
    );
    let is_key = format!(
        "oldObject.metadata.?labels[?'{CLUSTER_NAME}'].orValue('') == params.metadata.name || variables.isKubeadm"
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
    [
        ("controllers", json!(policy.controllers).to_string()),
        ("needsReason", policy.overrides.require_reason.to_string()),
        ("isKubeadm", is_kubeadm),
        ("isKey", is_key),
        ("isRunning", IS_RUNNING.to_owned()),
        ("isExempt", is_exempt),
        ("isGoing", is_going),
        ("storedOverrides", overrides_of("oldObject")),
    ]
}

/// The Secret, its namespace and its Cluster, for use inside a CEL string. Kubernetes has validated these names, so
/// they need no quoting.
fn names_in_a_message() -> [String; 3] {
    ["oldObject.metadata.name", "params.metadata.namespace", "params.metadata.name"]
        .map(|name| format!("' + {name} + '"))
}

fn update_message() -> String {
    let [secret, namespace, cluster] = names_in_a_message();
    format!(
        "'Secret {namespace}/{secret} must keep its tls.crt and its stored tls.key: the nodes of Cluster \
         {namespace}/{cluster} trust only that key. Remove these fields from the manifest, or set them to the stored \
         values. To override, set the annotation {OVERRIDE} to {ID}@TIME in the same request, with a new TIME.' \
         + (variables.needsReason ? ' Also set {OVERRIDE_REASON}.' : '') + ' [capi-guard/{ID}]'"
    )
}

fn delete_message() -> String {
    let [secret, namespace, cluster] = names_in_a_message();
    format!(
        "'Secret {namespace}/{secret} cannot be deleted: it holds a key of Cluster {namespace}/{cluster} that is never generated \
         again, so no new node could join. It is deleted together with its Cluster. To override, run: kubectl annotate --overwrite secrets \
         {secret} -n {namespace} {OVERRIDE}={ID}@now' \
         + (variables.needsReason ? ' {OVERRIDE_REASON}=REASON' : '') + ' # [capi-guard/{ID}]'"
    )
}
