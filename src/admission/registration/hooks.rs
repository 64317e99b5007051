//! Gathers the rules' hooks by webhook, and works out which users each webhook can skip.

use k8s_openapi::api::admissionregistration::v1::{MatchCondition, RuleWithOperations};
use serde::Serialize;
use serde_json::json;

use crate::admission::exemption::{Exemption, KUBERNETES_USERS, controllers};
use crate::admission::rules::webhook::{Condition, GATED, OVERRIDES};
use crate::admission::rules::{self, Rule, Webhook, change_gate};
use crate::model::change::Operation;
use crate::model::object::Kind;
use crate::model::policy::Policy;
use crate::util::group::grouped;

/// The part of a webhook's configuration that does not depend on the policy. The Helm chart gets these as data.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookEntry {
    pub name: &'static str,
    pub mutates: bool,
    pub fails_open: bool,
    pub in_own_namespace: bool,
    pub rule_ids: Vec<&'static str>,
    pub rules: Vec<RuleWithOperations>,
    exempt_users: Vec<&'static str>,
    exempts_controllers: bool,
    conditions: Vec<MatchCondition>,
    conditions_with_gates: Vec<MatchCondition>,
    mutating_conditions: Vec<MatchCondition>,
    #[serde(skip)]
    webhook: &'static Webhook,
}

/// One operation on one kind that a rule judges.
struct Route {
    rule: &'static Rule,
    operation: Operation,
    kind: &'static Kind,
    webhook: &'static Webhook,
}

/// Every webhook, in the order in which the rules first use them.
pub fn hooks() -> Vec<WebhookEntry> {
    let mut routes = Vec::new();
    for &rule in rules::ALL {
        for hook in rule.hooks {
            for kind in hook.kinds {
                let webhooks = [Some((hook.webhook)(kind.record())), (hook.second_webhook)(kind.record())];
                routes.extend(webhooks.into_iter().flatten().map(|webhook| Route {
                    rule,
                    operation: hook.operation,
                    kind,
                    webhook,
                }));
            }
        }
    }
    // A delete is overridden by an earlier update, which must reach the log.
    let is_updated = |kind| {
        routes
            .iter()
            .any(|route| route.operation == Operation::Update && route.kind == kind && route.webhook.name != GATED.name)
    };
    let unseen = routes.iter().filter(|route| route.operation == Operation::Delete && !is_updated(route.kind));
    let for_the_log: Vec<_> =
        unseen.map(|route| Route { operation: Operation::Update, webhook: &OVERRIDES, ..*route }).collect();
    routes.extend(for_the_log);
    grouped(&routes, |route| route.webhook.name)
        .iter()
        .filter_map(|all| Some(entry(all.first()?.webhook, all)))
        .collect()
}

fn entry(webhook: &'static Webhook, routes: &[&Route]) -> WebhookEntry {
    let exempts = |exemption| !routes.iter().any(|route| route.rule.binds(exemption, route.operation, route.kind));
    let conditions = |own: &[Condition]| {
        let of_controllers = format!("!request.userInfo.username.matches('{}')", controllers::pattern());
        let of_controllers = exempts(Exemption::Controller).then(|| condition("not-a-controller", of_controllers));
        of_controllers.into_iter().chain(own.iter().map(|one| condition(one.0, one.1()))).collect()
    };
    let by_resource = grouped(routes.iter().copied(), |route| route.kind.resource());
    WebhookEntry {
        name: webhook.name,
        mutates: webhook.mutating_conditions.is_some(),
        fails_open: webhook.fails_open,
        in_own_namespace: webhook.in_own_namespace,
        rule_ids: rules::ids().filter(|id| routes.iter().any(|route| route.rule.id == *id)).collect(),
        rules: by_resource.iter().filter_map(|all| Some(resource_rule(all.first()?.kind, all))).collect(),
        exempt_users: KUBERNETES_USERS.iter().filter(|(_, why)| exempts(*why)).map(|(user, _)| *user).collect(),
        exempts_controllers: exempts(Exemption::Controller),
        conditions: conditions(webhook.conditions),
        conditions_with_gates: webhook.conditions_with_gates.iter().map(|one| condition(one.0, one.1())).collect(),
        mutating_conditions: webhook.mutating_conditions.map(conditions).unwrap_or_default(),
        webhook,
    }
}

fn resource_rule(kind: &Kind, routes: &[&Route]) -> RuleWithOperations {
    let mut operations: Vec<_> = routes.iter().map(|route| route.operation.name().to_uppercase()).collect();
    operations.sort();
    operations.dedup();
    RuleWithOperations {
        api_groups: Some(vec![kind.group.to_string()]),
        api_versions: Some(kind.record().versions.iter().map(ToString::to_string).collect()),
        operations: Some(operations),
        resources: Some(vec![kind.plural.to_string()]),
        scope: Some(if kind.is_cluster_scoped() { "Cluster" } else { "Namespaced" }.to_owned()),
    }
}

fn condition(name: &str, expression: String) -> MatchCondition {
    MatchCondition { name: name.to_owned(), expression }
}

impl WebhookEntry {
    /// The conditions that depend on the policy come first. The chart builds the same strings.
    pub(super) fn match_conditions(
        &self,
        policy: &Policy,
        own_namespace: Option<&str>,
        mutating: bool,
    ) -> Vec<MatchCondition> {
        let listed = policy.controllers.iter().map(String::as_str).filter(|_| self.exempts_controllers);
        let exempt: Vec<&str> = self.exempt_users.iter().copied().chain(listed).collect();
        let mut conditions = Vec::new();
        if !exempt.is_empty() {
            conditions.push(condition("not-exempt", format!("!(request.userInfo.username in {})", json!(exempt))));
        }
        if let Some(scope) = self.webhook.scope {
            conditions.push(condition("guarded", scope(policy, own_namespace)));
        }
        conditions.extend_from_slice(if mutating { &self.mutating_conditions } else { &self.conditions });
        if change_gate::RULE.is_in_use(policy) {
            conditions.extend_from_slice(&self.conditions_with_gates);
        }
        conditions
    }
}
