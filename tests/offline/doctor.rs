//! `doctor` on snapshots, for the causes that stand in the objects.

use serde_json::{Value, json};
use testbed::MockApi;
use testbed::fixtures::{Edit, object, yaml};

use crate::run;

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// The findings of one check.
fn findings(objects: &[&Value], check: &str) -> Vec<Value> {
    let api = MockApi::holding(objects.iter().copied().cloned().collect());
    let output = run(&format!("doctor -o json --kubeconfig {}", api.kubeconfig().display()), &[], "");
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == check).cloned().collect()
}

#[track_caller]
fn assert_finds(objects: &[&Value], check: &str, severity: &str, said: &str) -> Value {
    let found = findings(objects, check);
    let matching = found.iter().find(|finding| finding["severity"] == severity && finding.to_string().contains(said));
    matching.unwrap_or_else(|| panic!("no {severity} {check} with {said:?} in {found:#?}")).clone()
}

fn going(object: &Value) -> Value {
    let now = jiff::Timestamp::now();
    object.with(&format!("metadata: {{deletionTimestamp: '{now:.0}', finalizers: [aws.cluster.x-k8s.io]}}"))
}

fn with_status(object: &Value, status: Value) -> Value {
    let mut object = object.clone();
    object["status"] = status;
    object
}

#[test]
fn it_shows_the_condition_or_hook_that_holds_a_deletion() {
    let (cluster, machine, aws) = (going(&object("cluster")), going(&object("machine")), object("new-aws-cluster"));
    let finds = |machine: &Value, aws: &Value, severity, said| {
        assert_finds(&[&cluster, machine, aws, &object("control-plane")], "terminating-cluster", severity, said)
    };
    let now = jiff::Timestamp::now().to_string();
    let conditions = |kind, status, reason, since: &str| {
        let message = "Pod shop/db: cannot evict\u{1b}[2J";
        json!({"conditions": [{"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since}]})
    };
    let draining = conditions("Deleting", "True", "DrainingNode", LONG_AGO);
    let draining_as_of_old = conditions("DrainingSucceeded", "False", "Draining", LONG_AGO);
    for (status, severity) in [
        (conditions("Deleting", "True", "DrainingNode", &now), "warning"),
        (conditions("NodeHealthy", "False", "NodeConditionsFailed", LONG_AGO), "warning"),
        (json!({"v1beta2": draining}), "broken"),
        (json!({"deprecated": {"v1beta1": draining_as_of_old}}), "broken"),
        (draining, "broken"),
        (draining_as_of_old, "broken"),
    ] {
        finds(&with_status(&machine, status), &aws, severity, r"Pod shop/db: cannot evict\\u{1b}");
    }

    let machine = machine.annotated("pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup", "");
    finds(&machine, &aws, "warning", "found no cause");
    let machine = machine.annotated("pre-drain.delete.hook.machine.cluster.x-k8s.io/migrate", "storage-operator");
    finds(
        &machine,
        &aws,
        "broken",
        r#"pre-drain.delete.hook.machine.cluster.x-k8s.io/migrate\", of \"storage-operator"#,
    );
    let failing = with_status(&going(&aws), conditions("VpcReady", "False", "DeletingFailed", &now));
    finds(&machine, &failing, "broken", "waits: AWSCluster team/shop reports VpcReady=False (DeletingFailed)");
}

#[test]
fn it_blames_neither_a_paused_rollout_nor_an_idle_object() {
    let part = |kind: &str| object("template").with(&format!("{{kind: {kind}, spec: {{clusterName: shop}}}}"));
    let pool = object("deployment").with("{metadata: {finalizers: [aws.cluster.x-k8s.io]}, spec: {paused: true}}");
    let [cluster, plane] =
        [object("eks-cluster"), object("eks-plane").with("spec: {identityRef: null}")].map(|one| going(&one));
    let idle = object("new-aws-cluster").with("kind: AWSManagedCluster");
    let all = [&idle, &cluster, &plane, &pool, &part("ROSAMachinePool"), &part("AWSFargateProfile")];
    for objects in [&all[..], &all[1..]] {
        for listed in ["found no cause", "ROSAMachinePool team/large", "AWSFargateProfile team/large"] {
            let found = assert_finds(objects, "terminating-cluster", "warning", listed);
            assert!(found["next"].as_str().unwrap().contains("awsmanagedcontrolplanes"), "{found}");
        }
    }
}

#[test]
fn it_quotes_a_topology_that_has_long_been_unreconciled() {
    let reporting = |reason: &str, since: &str| {
        let condition = format!(
            "{{type: TopologyReconciled, status: 'False', reason: {reason}, message: no such variable, lastTransitionTime: '{since}'}}"
        );
        with_status(&object("class-cluster"), json!({"conditions": [yaml(&condition)]}))
    };
    assert_eq!(findings(&[&reporting("ReconcileFailed", &jiff::Timestamp::now().to_string())], "topology"), [""; 0]);
    for (reason, severity) in [("ReconcileFailed", "broken"), ("ClusterUpgrading", "warning")] {
        let said = format!("({reason}) since {LONG_AGO}: no such variable");
        assert_finds(&[&reporting(reason, LONG_AGO)], "topology", severity, &said);
    }
}

#[test]
fn it_reports_what_a_live_cluster_has_lost() {
    let secret =
        |name: &str| yaml(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, namespace: team}}}}"));
    let keys = object("keys")
        .with("{metadata: {name: keys}, spec: {secretRef: aws-keys, allowedNamespaces: {list: [other]}}}");
    let using = |name| {
        object("aws-cluster").with(&format!("spec: {{identityRef: {{kind: AWSClusterStaticIdentity, name: {name}}}}}"))
    };
    let (cluster, aws) = (object("cluster"), using("keys"));
    assert_finds(&[&cluster, &keys, &using("kyes")], "identity", "broken", r#"Did you mean \"keys\"?"#);
    assert_finds(&[&cluster, &keys, &aws], "identity", "broken", "does not allow the cluster's namespace");
    assert_finds(&[&cluster, &keys, &aws], "missing-secret", "broken", "its Secret aws-keys is missing");
    let of_secrets = findings(&[&cluster, &keys, &aws, &secret("aws-keys")], "missing-secret");
    assert!(of_secrets.iter().all(|found| !found.to_string().contains("aws-keys")), "{of_secrets:?}");

    let config = "{apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: lost}";
    let machine = object("machine").with(&format!("spec: {{bootstrap: {{configRef: {config}}}}}"));
    assert_finds(&[&cluster, &machine], "missing-bootstrap-config", "broken", "KubeadmConfig lost");
    let mistyped = cluster.with("spec: {infrastructureRef: {name: shpo}}");
    let said = r#"spec.infrastructureRef.name: refers to AWSCluster shpo, which does not exist. Did you mean \"shop"#;
    assert_finds(&[&mistyped, &aws], "missing-reference", "warning", said);
}
