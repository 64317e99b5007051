//! What goes on while the guard, or its view of the cluster, is gone.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, placed, review, yaml};
use testbed::manual::blocks;
use testbed::{CAPA, CAPI, Crds, eventually};

use crate::{crd, guarded_example, install_crds, start, store};

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn only_what_needs_judging_fails_while_the_guard_is_down() {
    let (cluster, guard, _) = guarded_example();
    cluster.sh("kubectl get awscluster demo -o json | grep -v resourceVersion >same.json").ok();
    cluster.sh("kubectl create namespace kube-prod").ok();
    install_crds(&cluster, &crd("Widget", "example.com", "v1"));
    drop(guard);

    cluster.sh("kubectl apply --server-side --field-manager gitops -f same.json").quiet();
    let aws = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/default/awsclusters/demo";
    cluster.api(CAPA).call("PATCH", aws, &json!({"spec": {"network": {"vpc": {"internetGatewayId": "igw-1"}}}})).ok();
    cluster.api(CAPI).send("DELETE", &format!("{aws}?dryRun=All"), b"").ok();
    cluster.sh("kubectl delete --wait=false namespace/kube-node-lease crd/widgets.example.com").quiet();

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
    for command in [
        edit,
        "kubectl delete cluster demo",
        "kubectl delete namespace kube-prod",
        "kubectl delete crd machines.cluster.x-k8s.io",
    ] {
        cluster.sh(command).exits(1).says("failed calling webhook");
    }
    cluster.sh("capi-guard doctor").exits(1).says("broken[probe]: the API server cannot reach the guard");
    cluster.sh(&blocks("docs/install.md", "In an emergency", "sh").concat()).quiet();
    eventually("an edit passes", || cluster.sh(edit).code == 0);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn scaling_and_pausing_go_on_while_it_is_down_and_nothing_rides_along() {
    const SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
    let cluster = start(Crds::Own);
    let guard = cluster.guard("rules: {name-collision: off}");
    cluster.sh("kubectl apply -f examples/cluster.yaml -f examples/clusterclass.yaml -f examples/eks.yaml").ok();
    cluster.apply(&placed(&object("machine-pool"), "default").to_string()).ok();
    let patch = |object: &str, patch: &str| {
        cluster.sh_with(
            &format!("kubectl patch {object} --dry-run=server --type merge --patch-file /dev/stdin"),
            &yaml(patch).to_string(),
        )
    };
    let workers = |entries: &str| format!("spec: {{topology: {{workers: {{machineDeployments: [{entries}]}}}}}}");
    let web = |more: &str| workers(&format!("{{class: general, name: web, {more}}}"));
    let (shop, node_group, group) = ("cluster shop", "awsmanagedmachinepool demo-eks-nodes", "awsmachinepool spot");
    // These are still judged while the guard is up.
    patch(shop, "spec: {topology: {controlPlane: {replicas: 5}}}").quiet();
    patch(group, "spec: {minSize: 9}").refused("invalid-value", "spec.m");
    drop(guard);

    let autoscaled = format!("metadata: {{annotations: {{{SIZE}: '9', {}: '1'}}}}", SIZE.replace("max", "min"));
    for (object, edit) in [
        (shop, "spec: {topology: {controlPlane: {replicas: 5}}}"),
        (shop, &web("replicas: 0")),
        (shop, &web(&format!("replicas: 2, {autoscaled}"))),
        (shop, "spec: {paused: true, topology: {controlPlane: {replicas: 1}}}"),
        ("cluster demo", "spec: {paused: true}"),
        (node_group, "spec: {scaling: {minSize: 2, maxSize: 9}}"),
        (group, "spec: {minSize: 2, maxSize: 9}"),
        ("machinedeployment demo-workers", &format!("{{{autoscaled}, spec: {{replicas: null}}}}")),
    ] {
        patch(object, edit).quiet().says("patched").hides("no change");
    }
    cluster
        .sh("sed 's/replicas: 2/replicas: 7/' examples/clusterclass.yaml | kubectl apply -f -")
        .quiet()
        .says("shop configured");

    cluster.sh(r#"kubectl patch cluster demo --type merge -p '{"spec":{"paused":true}}'"#).quiet();
    for (object, edit) in [
        ("cluster demo", "spec: {paused: false}"),
        ("cluster demo", "spec: {paused: null}"),
        (shop, "spec: {topology: {version: v1.34.0, controlPlane: {replicas: 5}}}"),
        (shop, "{metadata: {labels: {a: b}}, spec: {paused: true}}"),
        (shop, "{metadata: {annotations: {capi-guard.dev/owner: null}}, spec: {paused: true}}"),
        (shop, "spec: {topology: {controlPlane: null}}"),
        (shop, &web("")),
        (shop, &web("replicas: 3, failureDomain: a")),
        (shop, &workers("{class: general, name: renamed, replicas: 3}")),
        (shop, &workers("")),
        (node_group, "spec: {instanceType: c5.large, scaling: {maxSize: 9}}"),
        (group, "spec: {maxSize: 9, awsLaunchTemplate: {instanceType: c5.large}}"),
        ("machinedeployment demo-workers", "spec: {replicas: null}"),
        ("machinepool demo-eks-nodes", "spec: {replicas: null}"),
        ("kubeadmcontrolplane demo-control-plane", "spec: {replicas: null}"),
    ] {
        patch(object, edit).exits(1).says("failed calling webhook");
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_conditions_cost_no_more_than_kube_apiserver_allows_for_any_number_of_pools() {
    let cluster = start(Crds::Own);
    let guard = cluster.guard("");
    let scale = |pools: usize, replicas: usize| {
        let annotations: Value = (0..20).map(|index| (format!("example.com/key-{index}"), "value")).collect();
        let entry = |index| json!({"class": "a", "name": format!("pool-{index}"), "replicas": replicas, "metadata": {"annotations": annotations}});
        let mut scaled = placed(&object("class-cluster"), "default").with(&format!("metadata: {{name: of-{pools}}}"));
        for list in ["machineDeployments", "machinePools"] {
            scaled["spec"]["topology"]["workers"][list] = (0..pools).map(entry).collect();
        }
        cluster.sh_with("kubectl apply --server-side -f -", &scaled.to_string())
    };
    for (pools, replicas) in [(100, 1), (100, 2), (500, 1), (500, 2)] {
        scale(pools, replicas).quiet();
    }
    drop(guard);
    scale(100, 3).quiet();
    scale(500, 3).exits(1).says("failed calling webhook");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn only_a_provider_deletes_a_kubeadm_member_while_it_is_down() {
    let cluster = start(Crds::Own);
    let owned_by = |kind: &str| {
        let owner = format!("{{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: {kind}, name: a, uid: a}}");
        let metadata = format!("metadata: {{name: {}, ownerReferences: [{owner}]}}", kind.to_lowercase());
        object("machine").labelled("cluster.x-k8s.io/control-plane", "").with(&metadata)
    };
    store(&cluster, "lab", &["KubeadmControlPlane", "TalosControlPlane"].map(owned_by));
    drop(cluster.guard(""));
    let delete = |account: &str, machine: &str| {
        let user = format!("--as system:serviceaccount:{account} --as-group system:masters");
        cluster.sh(&format!("kubectl delete machine {machine} -n lab --dry-run=server {user}"))
    };
    delete("ci:pipeline", "kubeadmcontrolplane").exits(1).says("failed calling webhook");
    delete("providers:capi-kubeadm-control-plane-manager", "kubeadmcontrolplane").quiet();
    delete("talos:default", "taloscontrolplane").quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_gauge_shows_that_the_hooks_are_gone() {
    let (cluster, guard, _) = guarded_example();
    eventually("the gauge shows the hooks", || guard.metric("hooks_registered") == Some(1.0));
    cluster.unregister();
    eventually("the gauge shows that they are gone", || guard.metric("hooks_registered") == Some(0.0));
    guard.ops.get("/readyz").ok();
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
    let deletion = review(&object("aws-cluster"), &Value::Null);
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
