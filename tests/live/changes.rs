//! What people are told of a change, and what an outage does to scaling.

use testbed::manual::replay;
use testbed::{CAPI, eventually};

use crate::guarded_example;

const REPLICAS: &str = "kubectl get machinedeployment demo-workers -o jsonpath='{.spec.replicas}'";

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn kubectl_shows_one_notice_and_check_live_the_same_plan() {
    let (cluster, _guard, _) = guarded_example();
    let plan = cluster.sh("sed s/v1.33.4/v1.33.5/ examples/cluster.yaml | capi-guard check --live -f -").ok();
    plan.says("replace  control plane, 1 machine")
        .says("replace  pool demo-workers, 2 machines")
        .hides("change-notice");
    replay("docs/plan.md", "In kubectl", |command| cluster.sh(command));
    let patch =
        r#"kubectl patch kubeadmcontrolplane demo-control-plane --type merge -p '{"spec":{"version":"v1.33.6"}}'"#;
    assert_eq!(cluster.sh(patch).ok().stderr.matches("[capi-guard/change-notice]").count(), 1);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_count_that_an_apply_leaves_out_is_kept() {
    let (cluster, _guard, _) = guarded_example();
    cluster
        .sh("sed '/replicas: 2/d' examples/cluster.yaml | kubectl apply -f -")
        .ok()
        .says("[capi-guard/omitted-replicas]");
    assert_eq!(cluster.sh(REPLICAS).stdout, "2");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_log_has_an_override_on_any_kind_and_doctor_a_standing_skew() {
    let (cluster, guard, _) = guarded_example();
    for (index, object) in
        ["machinedeployment/demo-workers", "machine/demo-control-plane-0", "namespace/default"].iter().enumerate()
    {
        cluster.sh(&format!("kubectl annotate {object} capi-guard.dev/override=in-use@2020-01-01T00:00:00Z")).ok();
        assert_eq!(guard.metric(r#"overrides_set_total{rule="in-use"}"#), Some(index as f64 + 1.0), "{object}");
    }
    let ahead = r#"{"spec":{"template":{"spec":{"version":"v1.34.0"}}}}"#;
    cluster
        .sh(&format!("kubectl patch machinedeployment demo-workers --type merge -p '{ahead}'"))
        .ok()
        .says("version-skew");
    cluster.sh("capi-guard doctor").ok().says("warning[version-skew]: MachineDeployment default/demo-workers");

    let upgrade = |version: &str| {
        let patch = serde_json::json!({"spec": {"version": version}});
        cluster.sh(&format!("kubectl patch kubeadmcontrolplane demo-control-plane --type merge -p '{patch}'")).ok();
        cluster.sh("capi-guard doctor").ok()
    };
    upgrade("v1.35.0").hides("version-skew");
    upgrade("v1.38.0").says("warning[version-skew]: MachineDeployment default/demo-workers");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn scaling_goes_on_while_the_guard_is_down_and_controllers_never_reach_it() {
    let (cluster, guard, _) = guarded_example();
    let seen = || {
        guard
            .metric(r#"reviews_total{hook="validate",kind="MachineDeployment",operation="update",decision="admitted"}"#)
    };
    let path = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/machinedeployments/demo-workers";
    cluster.api(CAPI).call("PATCH", path, &serde_json::json!({"spec": {"replicas": 3}})).ok();
    let scale = r#"{"scale":{"specReplicasPath":".spec.replicas","statusReplicasPath":".status.replicas"}}"#;
    let add = format!(r#"[{{"op":"add","path":"/spec/versions/1/subresources","value":{scale}}}]"#);
    cluster.sh(&format!("kubectl patch crd machinedeployments.cluster.x-k8s.io --type json -p '{add}'")).ok();
    eventually("it scales", || {
        cluster.sh("rm -rf .kube; kubectl scale machinedeployment demo-workers --replicas 4").code == 0
    });
    assert_eq!(seen(), None);
    let patch = |count| {
        format!(r#"kubectl patch machinedeployment demo-workers --type merge -p '{{"spec":{{"replicas":{count}}}}}'"#)
    };
    cluster.sh(&patch(5)).quiet();
    eventually("a person's edit is counted", || seen() == Some(1.0));
    drop(guard);
    cluster.sh(&patch(6)).quiet();
    assert_eq!(cluster.sh(REPLICAS).stdout, "6");
}
