//! The webhook configurations, generated from what the rules hook and whom they bind.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::admissionregistration::v1::{MatchCondition, RuleWithOperations};
use serde::Serialize;
use serde_json::{Value, json};

use crate::internal::change::Operation;
use crate::internal::engine::{Exemption, KUBERNETES_USERS, controllers};
use crate::internal::kinds::Role;
use crate::internal::object::Kind;
use crate::internal::object::kind::CAPI_GROUP;
use crate::internal::policy::{Level, Mode, Policy};
use crate::internal::rules::{self, Rule};

pub const NAME: &str = "capi-guard";
pub const TIMEOUT_SECONDS: u64 = 10;

/// How the API server reaches the guard.
#[derive(Clone, Debug)]
pub enum Target {
    Url(String),
    Service { namespace: String, name: String },
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub target: Target,
    pub ca_pem: Option<String>,
    pub validating_only: bool,
}

/// What a webhook is whatever the policy says. The Helm chart is given these as data.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    name: &'static str,
    mutates: bool,
    rule_ids: Vec<&'static str>,
    rules: Vec<RuleWithOperations>,
    exempt_users: Vec<&'static str>,
    exempts_controllers: bool,
    conditions: Vec<MatchCondition>,
}

const CHANGED: &str = "request.operation != 'UPDATE' || object.?spec != oldObject.?spec \
    || object.metadata.?labels != oldObject.metadata.?labels \
    || object.metadata.?annotations != oldObject.metadata.?annotations \
    || object.metadata.?finalizers != oldObject.metadata.?finalizers";
const LIVE_OR_FORCED: &str = "request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) \
    || (object.metadata.?finalizers != oldObject.metadata.?finalizers \
    && !request.userInfo.username.startsWith('system:serviceaccount:'))";
const HELM_OWNED: &str = "object.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() \
    && object.metadata.?annotations[?'helm.sh/resource-policy'].orValue('') != 'keep'";
const LIVE: &str = "!has(oldObject.metadata.deletionTimestamp)";

const NAMESPACES: &str = "namespaces.capi-guard.dev";
const CRDS: &str = "crds.capi-guard.dev";

/// Requests go to separate hooks where they exempt different users, so that an outage stops no more than it must.
fn hook_for(operation: Operation, kind: &Kind) -> (&'static str, &'static [(&'static str, &'static str)]) {
    if operation == Operation::Create && !kind.record().is_guarded {
        return ("helm-creates.capi-guard.dev", &[("helm-owned", HELM_OWNED)]);
    }
    if operation != Operation::Delete {
        return ("writes.capi-guard.dev", &[("changed", CHANGED), ("live-or-forced", LIVE_OR_FORCED)]);
    }
    match kind.record().role {
        Role::Cluster => ("cluster-deletes.capi-guard.dev", &[]),
        Role::Namespace => (NAMESPACES, &[("live", LIVE)]),
        Role::Crd => (CRDS, &[("live", LIVE)]),
        Role::Infrastructure | Role::ControlPlane => ("ordered-deletes.capi-guard.dev", &[("live", LIVE)]),
        _ => ("other-deletes.capi-guard.dev", &[("live", LIVE)]),
    }
}

pub fn hooks() -> Vec<Hook> {
    let mut hooks: Vec<Hook> = Vec::new();
    for rule in rules::ALL {
        for (operation, kind) in
            rule.hooks.iter().flat_map(|(operation, kinds)| kinds.iter().map(|kind| (*operation, *kind)))
        {
            let (name, conditions) = hook_for(operation, kind);
            let new = || Hook {
                name,
                mutates: false,
                rule_ids: Vec::new(),
                rules: Vec::new(),
                exempt_users: KUBERNETES_USERS.iter().map(|(user, _)| *user).collect(),
                exempts_controllers: true,
                conditions: conditions.iter().map(|(name, expression)| condition(name, expression)).collect(),
            };
            find_or_push(&mut hooks, |hook| hook.name == name, new, |hook| hook.add(rule, operation, kind));
        }
    }
    let not_a_controller = format!("!request.userInfo.username.matches('{}')", controllers::pattern());
    for hook in hooks.iter_mut().filter(|hook| hook.exempts_controllers) {
        hook.conditions.insert(0, condition("not-a-controller", &not_a_controller));
    }
    hooks
}

fn find_or_push<T>(list: &mut Vec<T>, is: impl Fn(&T) -> bool, new: impl FnOnce() -> T, edit: impl FnOnce(&mut T)) {
    if !list.iter().any(&is) {
        list.push(new());
    }
    list.iter_mut().find(|item| is(item)).map(edit);
}

fn condition(name: &str, expression: &str) -> MatchCondition {
    MatchCondition { name: name.to_owned(), expression: expression.to_owned() }
}

impl Hook {
    fn add(&mut self, rule: &'static Rule, operation: Operation, kind: &Kind) {
        self.mutates |= operation != Operation::Delete && rule.repair.is_some();
        if !self.rule_ids.contains(&rule.id) {
            self.rule_ids.push(rule.id);
        }
        let binds = |exemption: Exemption| exemption.is_bound_by_rule(rule.id, operation, kind);
        self.exempts_controllers &= !binds(Exemption::Controller);
        self.exempt_users
            .retain(|user| !KUBERNETES_USERS.iter().any(|(name, exemption)| name == user && binds(*exemption)));

        let resources = Some(vec![kind.plural.to_string()]);
        let new = || RuleWithOperations {
            api_groups: Some(vec![kind.group.to_string()]),
            api_versions: Some(kind.record().versions.iter().map(ToString::to_string).collect()),
            operations: None,
            resources: resources.clone(),
            scope: Some(if kind.is_cluster_scoped() { "Cluster" } else { "Namespaced" }.to_owned()),
        };
        find_or_push(
            &mut self.rules,
            |entry| entry.resources == resources,
            new,
            |entry| {
                let operations = entry.operations.get_or_insert_default();
                operations.push(operation.name().to_uppercase());
                operations.sort();
                operations.dedup();
            },
        );
    }

    /// The conditions that depend on the policy come first. The chart builds the same strings.
    fn match_conditions(&self, policy: &Policy, target: &Target) -> Vec<MatchCondition> {
        let listed = policy.controllers.iter().map(String::as_str).filter(|_| self.exempts_controllers);
        let exempt: Vec<&str> = self.exempt_users.iter().copied().chain(listed).collect();
        let mut conditions = Vec::new();
        if !exempt.is_empty() {
            conditions.push(condition("not-exempt", &format!("!(request.userInfo.username in {})", json!(exempt))));
        }
        let name = "oldObject.metadata.name";
        if self.name == NAMESPACES {
            let own = match target {
                Target::Service { namespace, .. } => format!(" && {name} != {}", json!(namespace)),
                Target::Url(_) => String::new(),
            };
            conditions.push(condition("guarded", &format!("!{name}.startsWith('kube-'){own}")));
        } else if self.name == CRDS {
            let listed = json!(policy.protect.crds().collect::<Vec<_>>());
            conditions.push(condition("guarded", &format!("{name}.endsWith('.{CAPI_GROUP}') || {name} in {listed}")));
        }
        conditions.extend(self.conditions.iter().cloned());
        conditions
    }
}

impl Registration {
    /// The ValidatingWebhookConfiguration, then the MutatingWebhookConfiguration unless it is left out.
    pub fn configurations(&self, policy: &Policy) -> Vec<Value> {
        let mut hooks = hooks();
        hooks.retain(|hook| hook.rule_ids.iter().any(|id| policy.level(id) != Level::Off));
        let configuration = |kind: &str, mutating: bool| {
            let hooks = hooks.iter().filter(|hook| hook.mutates || !mutating);
            json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": self.metadata(),
                "webhooks": hooks.map(|hook| self.webhook(hook, policy, mutating)).collect::<Vec<_>>(),
            })
        };
        let mutating = (!self.validating_only).then(|| configuration("MutatingWebhookConfiguration", true));
        [configuration("ValidatingWebhookConfiguration", false)].into_iter().chain(mutating).collect()
    }

    fn metadata(&self) -> Value {
        match (&self.target, &self.ca_pem) {
            (Target::Service { namespace, name }, None) => {
                json!({"name": NAME, "annotations": {"cert-manager.io/inject-ca-from": format!("{namespace}/{name}")}})
            }
            _ => json!({"name": NAME}),
        }
    }

    fn webhook(&self, hook: &Hook, policy: &Policy, mutating: bool) -> Value {
        let path = if mutating { "/mutate" } else { "/validate" };
        let client = match &self.target {
            Target::Url(url) => json!({"url": format!("{}{path}", url.trim_end_matches('/'))}),
            Target::Service { namespace, name } => {
                json!({"service": {"namespace": namespace, "name": name, "path": path, "port": 443}})
            }
        };
        let webhook = json!({
            "name": hook.name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": with(client, "caBundle", self.ca_pem.as_ref().map(|pem| BASE64_STANDARD.encode(pem))),
            "failurePolicy": if policy.mode == Mode::Warn { "Ignore" } else { "Fail" },
            "matchConditions": hook.match_conditions(policy, &self.target),
            "matchPolicy": "Equivalent",
            "rules": hook.rules,
            "sideEffects": "None",
            "timeoutSeconds": TIMEOUT_SECONDS,
        });
        with(webhook, "reinvocationPolicy", mutating.then(|| "Never".to_owned()))
    }
}

fn with(mut map: Value, key: &str, value: Option<String>) -> Value {
    if let (Some(map), Some(value)) = (map.as_object_mut(), value) {
        map.insert(key.to_owned(), value.into());
    }
    map
}
