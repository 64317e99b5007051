//! Gates, as a person meets them with kubectl and `doctor`.

use testbed::manual::blocks;
use testbed::{Crds, eventually};

use crate::{crd, install_crds, run_example, start};

pub const FROZEN: &str =
    "gates: [{name: prod, freezes: [{from: 2020-01-01T00:00:00Z, to: 2100-01-01T00:00:00Z, why: Stocktaking}]}]";
const ROLL: &str =
    r#"kubectl patch kubeadmcontrolplane demo-control-plane --type merge -p '{"spec":{"version":"v1.33.5"}}'"#;

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn an_override_with_a_reason_gets_through_a_freeze_and_leaves_a_trail() {
    let policy =
        format!("{FROZEN}\noverrides: {{requireReason: true}}\nprotect: {{selector: {{matchLabels: {{env: prod}}}}}}");
    let cluster = start(Crds::Own);
    let guard = cluster.guard(&policy);
    cluster.write("policy.yaml", &policy);
    run_example(&cluster, "default");
    cluster.sh("kubectl label cluster demo env=prod").ok();

    let refusal = cluster.sh(ROLL).refused("change-gate", "spec.version").says("Stocktaking.");
    let command = refusal.stderr.lines().last().unwrap();
    cluster.sh(command.split_once(" capi-guard.dev/override-reason").unwrap().0).quiet();
    cluster.sh(ROLL).refused("change-gate", "spec.version").says("the policy requires a reason");
    cluster.sh(&command.replace("REASON", "INC 4711")).quiet();
    cluster.sh(ROLL).ok().says("An override allowed this.");
    let log = guard.log_with(r#""message":"overridden""#);
    for event in ["override-set", "overridden"] {
        let line = log.lines().rfind(|line| line.contains(&format!(r#""message":"{event}""#))).unwrap();
        assert!(line.contains(r#""reason":"INC 4711""#) && line.contains(r#""expiry":"20"#), "{line}");
    }

    let doctor = |selector| cluster.sh(&format!("capi-guard doctor --policy policy.yaml -l '{selector}'"));
    let report = doctor("env in (prod, stage),!legacy")
        .says("prod is frozen, and next opens on Fri 2100-01-01 at 00:00 UTC. Stocktaking.");
    report.says("It covers 1 Cluster.").says(r#"with the reason "INC 4711""#).says("Examined 1 Cluster");
    doctor("env!=prod").says("Examined 0 Clusters").hides("INC 4711");
    doctor("env=").says("Examined 0 Clusters");
    doctor("env prod").exits(2).says("expected terms like");

    let delete = || cluster.sh("kubectl delete cluster demo --dry-run=server");
    cluster.sh(delete().refused("protected", "protect.selector").suggested_commands()[0]).noticed();
    delete().refused("change-gate", "destroys the cluster").hides("protected]");

    let key = || cluster.sh("kubectl delete secret demo-ca --dry-run=server");
    eventually("the keys are kept", || key().code == 1);
    let command = key().stderr.split_once("To override, run: ").unwrap().1.to_owned();
    cluster.sh(command.split_once(" capi-guard.dev/override-reason").unwrap().0).quiet();
    key().refused("cluster-keys", "demo-ca");
    cluster.sh(&command).quiet();
    key().quiet();

    // The installed guard is frozen now, and `check` asks about another time.
    let check = "sed 's/v1.33.4/v1.33.5/' examples/cluster.yaml | capi-guard check -f - --live --policy policy.yaml";
    cluster.sh(check).refused("change-gate", "spec.template.spec.version").says("1 refusal");
    cluster.sh(&format!("{check} --at 2100-01-01T00:00:00Z")).ok().says("replace  pool demo-workers");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn what_could_roll_machines_fails_while_the_guard_is_down_and_is_reviewed_once() {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &crd("RKE2ControlPlane", "controlplane.cluster.x-k8s.io", "v1beta1"));
    let guard = cluster.guard(&blocks("docs/gates.md", "", "yaml").concat());
    run_example(&cluster, "default");
    let other = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: RKE2ControlPlane, metadata: {name: a}, spec: {replicas: 1}}";
    cluster.apply(&format!("---\n{other}")).ok();
    cluster.sh("kubectl apply -f examples/clusterclass.yaml").ok();
    cluster.sh(ROLL).noticed();
    let reviews = r#"reviews_total{hook="validate",kind="KubeadmControlPlane",operation="update",decision="admitted"}"#;
    assert_eq!(guard.metric(reviews), Some(1.0));

    drop(guard);
    let patch =
        |object: &str, spec: &str| cluster.sh(&format!("kubectl patch {object} --type merge -p '{{\"spec\":{spec}}}'"));
    let pool = "machinedeployment demo-workers";
    for (object, spec) in
        [(pool, r#"{"replicas":5}"#), (pool, r#"{"paused":true}"#), ("rke2controlplane a", r#"{"replicas":3}"#)]
    {
        patch(object, spec).quiet();
    }
    cluster
        .sh("kubectl annotate machinedeployment demo-workers a=b; kubectl delete machine demo-workers-0 --wait=false")
        .quiet();
    for (object, spec) in [
        (pool, r#"{"paused":false}"#),
        (pool, r#"{"replicas":6,"template":{"spec":{"version":"v1.33.5"}}}"#),
        ("kubeadmcontrolplane demo-control-plane", r#"{"version":"v1.33.6"}"#),
        ("rke2controlplane a", r#"{"version":"v1.33.6"}"#),
        ("kubeadmconfigtemplate standard", r#"{"template":{"spec":{"format":"ignition"}}}"#),
        (
            "kubeadmcontrolplanetemplate standard",
            r#"{"template":{"spec":{"kubeadmConfigSpec":{"format":"ignition"}}}}"#,
        ),
    ] {
        patch(object, spec).exits(1).says(r#"failed calling webhook "gated.capi-guard.dev""#);
    }
}
