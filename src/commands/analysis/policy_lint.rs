//! Finds the parts of a policy that do nothing, also by comparing its locks with the schemas of the cluster's CRDs.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::admission::rules::{self, change_gate};
use crate::io::api::Api;
use crate::model::kinds;
use crate::model::object::{Json, Object};
use crate::model::policy::{Level, Policy};

/// A sentence for each part of the policy that does nothing, and for each kind whose schema could not be read.
pub async fn idle_parts(policy: &Policy, api: Option<&Api>) -> Vec<String> {
    let (mut found, mut crds) = (policy.idle_parts(Timestamp::now()), HashMap::new());
    for rule in rules::ALL.iter().filter(|rule| rule.only_warns && policy.rules.get(rule.id) == Some(&Level::Deny)) {
        found.push(format!("rules sets {} to deny, but that rule only warns", rule.id));
    }
    if !policy.gates.is_empty() && policy.level_at_deny(change_gate::RULE.id) == Level::Off {
        found.push(format!("no gate can ever refuse, since rules sets {} to off", change_gate::RULE.id));
    }
    let Some(api) = api else { return found };
    for lock in policy.locks.iter() {
        let kind = lock.kind.0;
        if !crds.contains_key(kind) {
            let path = format!("/apis/apiextensions.k8s.io/v1/{}/{}", kinds::CRD.kind.plural, kind.resource());
            let crd = api.client.get::<Json>(&path).await.unwrap_or_else(|error| {
                found.push(format!("could not compare the locks on {kind} with its CRD: {error}"));
                None
            });
            crds.insert(kind, crd.map(Object::new));
        }
        found.extend(crds.get(kind).into_iter().flatten().find_map(|crd| lock.misspelling(crd)));
    }
    found
}
