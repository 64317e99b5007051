//! The webhook configurations, generated from what the rules hook and whom they bind.

mod hooks;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub use hooks::{WebhookEntry, hooks};

use super::rules;
use crate::model::object::marks;
use crate::model::policy::{Mode, Policy};

pub const NAME: &str = "capi-guard";
pub const TIMEOUT_SECONDS: u64 = 10;

/// How the API server reaches the guard.
#[derive(Clone, Debug)]
pub enum Address {
    Url(String),
    Service { namespace: String, name: String },
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub target: Address,
    pub ca_pem: Option<String>,
    pub validating_only: bool,
}

impl Registration {
    /// The ValidatingWebhookConfiguration, then the MutatingWebhookConfiguration unless it is left out.
    pub fn configurations(&self, policy: &Policy) -> Vec<Value> {
        let mut hooks = hooks();
        hooks.retain(|hook| hook.rule_ids.iter().filter_map(|id| rules::find(id)).any(|rule| rule.is_in_use(policy)));
        hooks.retain(|hook| !hook.in_own_namespace || matches!(self.target, Address::Service { .. }));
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
        let annotations = match (&self.target, &self.ca_pem) {
            (Address::Service { namespace, name }, None) => {
                Some(json!({marks::INJECT_CA: format!("{namespace}/{name}")}))
            }
            _ => None,
        };
        // The label lets `kubectl apply -l` leave the hooks for last.
        with(json!({"name": NAME, "labels": {"app.kubernetes.io/component": "webhooks"}}), "annotations", annotations)
    }

    fn webhook(&self, hook: &WebhookEntry, policy: &Policy, mutating: bool) -> Value {
        let path = if mutating { "/mutate" } else { "/validate" };
        let (client, own_namespace) = match &self.target {
            Address::Url(url) => (json!({"url": format!("{}{path}", url.trim_end_matches('/'))}), None),
            Address::Service { namespace, name } => {
                let service = json!({"namespace": namespace, "name": name, "path": path, "port": 443});
                (json!({"service": service}), Some(namespace.as_str()))
            }
        };
        let webhook = json!({
            "name": hook.name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": with(client, "caBundle", self.ca_pem.as_ref().map(|pem| BASE64_STANDARD.encode(pem))),
            "failurePolicy": if policy.mode == Mode::Warn || hook.fails_open { "Ignore" } else { "Fail" },
            "matchConditions": hook.match_conditions(policy, own_namespace, mutating),
            "matchPolicy": "Equivalent",
            "rules": hook.rules,
            // Before it admits some requests, `/validate` writes a claim into a Lease.
            "sideEffects": if mutating { "None" } else { "NoneOnDryRun" },
            "timeoutSeconds": TIMEOUT_SECONDS,
        });
        let selector = hook.in_own_namespace.then(|| json!({"matchLabels": {marks::NAMESPACE_NAME: own_namespace}}));
        with(with(webhook, "namespaceSelector", selector), "reinvocationPolicy", mutating.then_some("Never"))
    }
}

fn with(mut map: Value, key: &str, value: Option<impl Into<Value>>) -> Value {
    if let (Some(map), Some(value)) = (map.as_object_mut(), value) {
        map.insert(key.to_owned(), value.into());
    }
    map
}
