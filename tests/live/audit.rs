//! `doctor` on some clusters only, and what it tells an auditor.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::CAPI;

use crate::guarded_example;

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_examines_only_the_named_clusters() {
    let (cluster, _guard, _) = guarded_example();
    cluster
        .sh(r#"sed s/demo/other/ examples/cluster.yaml | kubectl apply -f -
               kubectl patch cluster other --type merge -p '{"spec":{"paused":true}}'"#)
        .ok();
    let even = r#"kubeadmcontrolplane other-control-plane --type merge -p '{"spec":{"replicas":2}}'"#;
    cluster.sh(&format!("kubectl --as {CAPI} --as-group system:masters patch {even}")).ok();
    cluster.sh("capi-guard doctor demo").quiet().says("Examined 1 Cluster");
    for names in ["other", "default/other", "-n default other"] {
        let report = cluster.sh(&format!("capi-guard doctor {names}")).ok().says("Examined 1 Cluster");
        let report = report.says("warning[paused]: Cluster default/other");
        report.says("[part-mismatch]: KubeadmControlPlane default/other-control-plane");
    }
    cluster.sh("capi-guard doctor demo other").says("Examined 2 Clusters");
    cluster.sh("capi-guard doctor dmeo").exits(2).says("unchecked[unknown-cluster]").says("did you mean \"demo\"?");
    cluster.sh("capi-guard doctor team/demo").exits(2).says("unknown-cluster");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_lists_standing_overrides_and_protection() {
    let (cluster, _guard, _) = guarded_example();
    let [past, soon, far] =
        [-1, 1, 72].map(|hours| format!("{:.0}", Timestamp::now() + SignedDuration::from_hours(hours)));
    cluster
        .sh(&format!(
            "set_on() {{ kubectl annotate $1 capi-guard.dev/override=$2; }}
             set_on awsmachinetemplate/demo-workers in-use@{soon},protected@{past},nonsense@{soon}
             set_on namespace/default holds-clusters@{far}
             set_on secret/demo-ca cluster-keys@now
             sed s/demo/other/ examples/cluster.yaml | kubectl apply -f -
             kubectl label cluster other capi-guard.dev/protected=true"
        ))
        .ok();
    let report = |names: &str| -> Value {
        serde_json::from_str(&cluster.sh(&format!("capi-guard doctor -o json {names}")).ok().stdout).unwrap()
    };
    let overrides = |names: &str| {
        let entry = |one: &Value| json!([one["object"]["name"], one["rule"], one["expires"], one["inForce"]]);
        let mut entries: Vec<_> = report(names)["overrides"].as_array().unwrap().iter().map(entry).collect();
        entries.sort_by_key(Value::to_string);
        entries
    };
    let of_namespace = json!(["default", "holds-clusters", far, false]);
    let all = [
        of_namespace.clone(),
        json!(["demo-ca", "cluster-keys", null, true]),
        json!(["demo-workers", "in-use", soon, true]),
    ];
    assert_eq!(overrides(""), all);
    assert_eq!(overrides("other"), [of_namespace]);
    let entry = |name, protected| json!({"namespace": "default", "name": name, "protected": protected});
    assert_eq!(report("")["clusters"], json!([entry("demo", false), entry("other", true)]));
    cluster
        .sh("capi-guard doctor")
        .says(&format!("AWSMachineTemplate default/demo-workers overrides in-use until {soon}."));
}
