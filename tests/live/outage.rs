//! What goes on while the guard, or its view of the cluster, is gone.

use serde_json::json;
use testbed::fixtures::{object, review};
use testbed::manual::blocks;
use testbed::{CAPA, CAPI, Crds, eventually};

use crate::{crd, guarded_example, install_crds, start};

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn only_what_needs_judging_fails_while_the_guard_is_down() {
    let (cluster, guard, _) = guarded_example();
    cluster.sh("kubectl get awscluster demo -o json | grep -v resourceVersion >same.json").ok();
    cluster.sh("kubectl create namespace kube-scratch").ok();
    install_crds(&cluster, &crd("Widget", "example.com", "v1"));
    drop(guard);

    cluster.sh("kubectl apply --server-side --field-manager gitops -f same.json").quiet();
    let aws = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/default/awsclusters/demo";
    cluster.api(CAPA).call("PATCH", aws, &json!({"spec": {"network": {"vpc": {"internetGatewayId": "igw-1"}}}})).ok();
    cluster.api(CAPI).send("DELETE", &format!("{aws}?dryRun=All"), b"").ok();
    cluster.sh("kubectl delete --wait=false namespace/kube-scratch crd/widgets.example.com").quiet();

    let as_account = |account: &str, command: &str| {
        cluster.sh(&format!("kubectl --as system:serviceaccount:{account} --as-group system:masters {command}"))
    };
    for command in
        ["label --overwrite awscluster demo by=capa", "delete machinedeployment demo-workers --dry-run=server"]
    {
        as_account("capa-system-test:capa-controller-manager", command).exits(1).says("failed calling webhook");
        as_account("cattle-capi-system:capa-controller-manager", command).quiet();
        as_account("k0smotron:k0smotron-controller-manager", command).quiet();
    }
    cluster
        .apply(
            "---\n{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedCluster, metadata: {name: a}}",
        )
        .quiet();

    let edit = "kubectl label awscluster demo a=b";
    for command in [edit, "kubectl delete cluster demo", "kubectl delete crd machines.cluster.x-k8s.io"] {
        cluster.sh(command).exits(1).says("failed calling webhook");
    }
    cluster.sh("capi-guard doctor").exits(1).says("broken[probe]: the API server cannot reach the guard");
    cluster.sh(&blocks("docs/install.md", "In an emergency", "sh").concat()).quiet();
    eventually("an edit passes", || cluster.sh(edit).code == 0);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn in_warn_mode_nothing_fails_while_it_is_down() {
    let cluster = start(Crds::Own);
    drop(cluster.guard("mode: warn"));
    cluster.sh("kubectl apply -f examples/cluster.yaml; kubectl delete -f examples/cluster.yaml").quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_frozen_api_server_gets_could_not_check_and_the_guard_recovers() {
    let (cluster, guard, _) = guarded_example();
    let deletion = review(&object("aws-cluster"), &serde_json::Value::Null);
    let ask = || guard.client(None).call("POST", "/validate", &deletion).json()["response"].take();
    cluster.signal_api_server("STOP");
    let status = &ask()["status"];
    assert!(status["code"] == 503 && status.to_string().contains("took over 5s"), "{status}");
    cluster.signal_api_server("CONT");
    eventually("lookups work again", || ask()["allowed"] == true);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_listed_crd_needs_the_documented_grant() {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &crd("Widget", "example.com", "v1"));
    cluster.apply("---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}").ok();
    let _guard = cluster.guard("protect: {crds: [widgets.example.com]}");
    let delete = || cluster.sh("kubectl delete crd widgets.example.com");
    delete().refused("holds-clusters", "could not check").says("cannot list resource");
    cluster.sh(&blocks("docs/install.md", "Permissions", "sh").concat()).ok();
    eventually("the grant is in force", || !delete().stderr.contains("could not check"));
    delete().refused("holds-clusters", "1 Widget object (default/one)");
}
