//! What must hold for every rule's record.

use std::collections::{BTreeSet, HashMap};

use capi_guard::testing::RULES;
use serde_json::Value;
use testbed::fixtures::{Edit, Fixture, object, yaml};

use crate::admission::{Request, create, delete, edit, of_fixture};

/// Requests that between them lead every rule to each of its lookups.
fn requests() -> Vec<Request> {
    let named = yaml(&testbed::read("tests/fixtures/objects.yaml"));
    let managed = object("aws-cluster").with("kind: AWSManagedCluster");
    let all: Vec<_> = named.as_object().unwrap().values().chain([&managed]).collect();
    let mut requests: Vec<_> = Fixture::all().iter().map(|fixture| of_fixture(fixture, Value::clone)).collect();
    let cluster = object("cluster");
    let eks = object("eks-cluster");
    for cluster in [&cluster, &eks] {
        let [going, namesake] = [cluster.terminating(), cluster.with("metadata: {namespace: lab}")];
        let held = going.with("metadata: {finalizers: [cluster.cluster.x-k8s.io]}");
        requests.extend([edit(&held, "metadata: {finalizers: null}"), delete(cluster).among(&[&namesake])]);
        for one in &all {
            for others in [[cluster, &namesake], [&going, &namesake]] {
                requests.extend([create(one), delete(one)].map(|request| request.among(&others)));
            }
        }
    }
    let member = object("machine").labelled("cluster.x-k8s.io/control-plane", "").with("status: {nodeRef: {name: a}}");
    requests.push(delete(&member).among(&[&cluster, &member.with("metadata: {name: other}")]));
    let unowned = cluster.with("metadata: {annotations: null}");
    requests.push(create(&unowned));
    let user = object("aws-cluster").with("spec: {identityRef: {kind: AWSClusterRoleIdentity, name: retail}}");
    let open_to_all = object("identity").with("spec: {allowedNamespaces: {}}");
    requests.push(edit(&open_to_all, "spec: {allowedNamespaces: {selector: {matchLabels: {a: b}}}}").among(&[&user]));
    let of_capa = object("namespace").labelled("cluster.x-k8s.io/provider", "infrastructure-aws");
    requests.push(delete(&of_capa).among(&[&object("keys")]));
    requests.push(create(&object("class-cluster").with("spec: {infrastructureRef: null}")).among(&[&object("class")]));
    let versioned = object("deployment").with("spec: {template: {spec: {version: v1.33.4}}}");
    requests.push(create(&versioned).among(&[&cluster]));
    requests.push(edit(&object("control-plane"), "spec: {version: v1.33.4}").among(&[&cluster]));
    let bootstrap = crate::plan::World::of("clusterclass").get("KubeadmConfigTemplate").clone();
    requests.push(edit(&bootstrap, "spec: {template: {spec: {format: ignition}}}"));
    for paused in ["deployment", "control-plane"].map(|name| object(name).annotated("cluster.x-k8s.io/paused", "")) {
        requests.push(edit(&paused, "metadata: {annotations: null}").among(&[&cluster]));
    }
    let [idle, busy] = [0, 2].map(|count| {
        let workers =
            format!("spec: {{topology: {{workers: {{machineDeployments: [{{name: a, replicas: {count}}}]}}}}}}");
        object("class-cluster").with(&workers).labelled("capi-guard.dev/protected", "true")
    });
    requests.push(edit(&idle, "spec: {topology: {workers: null}}"));
    requests.push(edit(&busy, "spec: {topology: {version: v1.35.0, workers: {machineDeployments: [{name: a}]}}}"));
    let node = yaml("{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {providerID: i}}");
    requests.push(delete(&cluster).among(&[&node]).on_node("a"));
    requests.push(edit(&object("role"), "spec: {roleARN: 'arn:aws:iam::444455556666:role/capa'}"));
    requests.push(delete(&yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: capi-guard, namespace: guard}}")));
    requests
}

/// The policy with only this rule on. `topology-lock` judges by two others, which look nothing up for a Cluster.
fn only(id: &str) -> String {
    let needed = if id == "topology-lock" { &["immutable-field", "provisioned-subnet"][..] } else { &[] };
    let off = RULES.iter().filter(|rule| rule.id != id && !needed.contains(&rule.id));
    let rules: Value = off.map(|rule| (rule.id, "off")).collect();
    format!(
        "{{rules: {rules}, gates: [{{name: a, windows: []}}], labels: [{{key: env, default: {{fromNamespace: true}}}}]}}"
    )
}

#[test]
fn each_rule_looks_up_the_kinds_that_its_record_lists() {
    let requests = requests();
    for rule in RULES {
        let listed: BTreeSet<_> = rule.reads.iter().map(|kind| kind.name.to_string()).collect();
        let mut read = BTreeSet::new();
        let borrowed = RULES.iter().filter(|other| rule.id == "topology-lock" && other.id == "immutable-field");
        let borrowed: Vec<_> = borrowed.flat_map(|other| other.reads).copied().collect();
        for request in &requests {
            for query in request.clone().under(&only(rule.id)).queries() {
                let kind = query.kind.name.to_string();
                assert!(
                    listed.contains(&kind) || query.kind.is_any(&borrowed) || request.leads_to(&query),
                    "{} does not list {kind}",
                    rule.id
                );
                read.insert(kind);
            }
        }
        assert_eq!(listed.difference(&read).next(), None, "{} never reads that", rule.id);
    }
}

#[test]
fn all_rules_send_a_request_through_the_same_webhook() {
    let mut webhooks = HashMap::new();
    for (rule, hook) in RULES.iter().flat_map(|rule| rule.hooks.iter().map(move |hook| (rule, hook))) {
        for kind in hook.kinds {
            // The other webhook for Namespaces leaves out the guard's own.
            let webhook = (hook.webhook)(kind.record());
            let (request, name) = ((hook.operation, *kind, webhook.in_own_namespace), webhook.name);
            assert_eq!(*webhooks.entry(request).or_insert(name), name, "{} for {kind}", rule.id);
        }
    }
}

#[test]
fn no_two_rules_have_one_id() {
    assert_eq!(RULES.iter().map(|rule| rule.id).collect::<BTreeSet<_>>().len(), RULES.len());
}
