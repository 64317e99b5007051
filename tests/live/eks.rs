//! `examples/eks.yaml` with kubectl, `check --live` and `doctor`.

use serde_json::{Value, json};
use testbed::stand_in::StandIn;
use testbed::{CAPA, Cluster, Crds, Guard, eventually};

use crate::start;

const PLANE: &str = "awsmanagedcontrolplane demo-eks-control-plane";

fn running(crds: Crds) -> (Cluster, Guard) {
    let cluster = start(crds);
    let guard = cluster.guard("");
    cluster.sh("kubectl apply -f examples/eks.yaml").quiet();
    StandIn::new(&cluster, "default").provision_eks();
    (cluster, guard)
}

pub fn assert_accidents_are_refused(crds: Crds) {
    let (cluster, _guard) = running(crds);
    let stored = || cluster.get(PLANE)["spec"].take();
    let before = stored();
    for verb in ["apply", "replace"] {
        cluster.sh(&format!("kubectl {verb} -f examples/eks.yaml")).ok().says("[capi-guard/kept-value]");
        assert_eq!(stored(), before);
        StandIn::new(&cluster, "default").provision_eks();
    }
    for (edit, rule, field) in [
        ("s/m5.large/m5.xlarge/", "immutable-field", "spec.instanceType"),
        ("s/AL2023_x86_64_STANDARD/AL2_x86_64/", "immutable-field", "spec.amiType"),
        ("s/minSize: 1/minSize: 5/", "invalid-value", "spec.scaling"),
        (r#"s/id: ""/id: vpc-0b2/"#, "immutable-field", "spec.network.vpc.id"),
        (r"s/\[default\]/[other]/", "in-use", "spec.allowedNamespaces"),
        ("s/111122223333/444455556666/", "immutable-field", "spec.roleARN"),
    ] {
        // With a 422, `--force` would delete the object.
        for command in ["capi-guard check --live", "kubectl apply --force"] {
            cluster.sh(&format!("sed '{edit}' examples/eks.yaml | {command} -f -")).refused(rule, field);
        }
    }
    cluster.sh("kubectl get awsmanagedcontrolplanes,awsmanagedmachinepools -o yaml").ok().hides("deletionTimestamp");
    cluster.sh("capi-guard doctor").quiet().says("0 broken, 0 refused, 0 unchecked, 0 warnings");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn accidents_are_refused() {
    assert_accidents_are_refused(Crds::Own);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn capa_and_drift_checks_go_on_while_the_guard_is_down() {
    let (cluster, guard) = running(Crds::Own);
    let kinds = "awsmanagedcontrolplanes,awsmanagedmachinepools,awsclusterroleidentities";
    drop(guard);
    cluster
        .sh(&format!("kubectl get {kinds} -o json | grep -v resourceVersion | kubectl apply --server-side --field-manager gitops -f -"))
        .quiet();
    cluster.sh(&format!("kubectl label {kinds} --all by=capa --as {CAPA} --as-group system:masters")).quiet();
    cluster
        .sh(&format!("kubectl label {kinds} --all by=person --overwrite"))
        .exits(1)
        .says("failed calling webhook")
        .hides("labeled");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn doctor_names_hooks_from_before_these_kinds_and_what_passed_under_them() {
    let (cluster, _guard) = running(Crds::Own);
    for kind in ["validating", "mutating"] {
        let mut configuration = cluster.get(&format!("{kind}webhookconfiguration capi-guard"));
        let is_old = |rule: &Value| {
            ["clusters", "awsclusters", "awsmachinetemplates"].map(|old| json!([old])).contains(&rule["resources"])
        };
        configuration["webhooks"].as_array_mut().unwrap().retain(|hook| hook["name"] != "scaling.capi-guard.dev");
        configuration["webhooks"][0]["rules"].as_array_mut().unwrap().retain(is_old);
        cluster.sh_with("kubectl replace -f -", &configuration.to_string()).ok();
    }
    let mistakes = r"sed 's/minSize: 1/minSize: 5/; s/\[default\]/[other]/' examples/eks.yaml | kubectl apply -f -";
    eventually("the old hooks are in force", || cluster.sh(mistakes).code == 0);
    cluster
        .sh(
            r#"kubectl patch cluster demo-eks --type merge -p '{"metadata":{"finalizers":["cluster.cluster.x-k8s.io"]}}'
               kubectl delete cluster demo-eks --wait=false"#,
        )
        .ok();
    let report = cluster.sh("capi-guard doctor").exits(1).says("is out of date").says("differs in rules");
    report
        .refused("invalid-value", "spec.scaling")
        .says("AWSClusterRoleIdentity demo-eks does not allow the cluster's namespace");
}
