//! `cluster-keys`, which kube-apiserver enforces by itself.

use serde_json::json;
use testbed::{Cluster, Crds, KCP, eventually};

use crate::{guarded_example, start};

pub fn create_keys(cluster: &Cluster) {
    cluster.sh("for key in ca etcd sa proxy; do kubectl get secret demo-$key || kubectl create secret generic demo-$key; done").ok();
    wait_until_kept(cluster, true);
}

fn wait_until_kept(cluster: &Cluster, is_kept: bool) {
    let is_refused = || cluster.sh("kubectl delete secret demo-ca --dry-run=server").code == 1;
    eventually("kube-apiserver has seen the change", || is_refused() == is_kept);
}

fn patch_cluster(cluster: &Cluster, patch: serde_json::Value) {
    cluster
        .sh(&format!("kubectl patch cluster demo --as {KCP} --as-group system:masters --type merge -p '{patch}'"))
        .ok();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_key_stays_for_all_but_the_exempt_and_the_overridden() {
    let (cluster, guard, _) = guarded_example();
    guard.swap(&[("policy.yaml", "controllers: [\"o'brien\"]")]);
    cluster.register(&guard.registration(&["--cluster-keys"]));
    create_keys(&cluster);
    drop(guard);
    let checked = cluster.get("validatingadmissionpolicy capi-guard-cluster-keys");
    assert_eq!(checked["spec"]["failurePolicy"], "Ignore");

    for (user, is_exempt) in [
        ("system:serviceaccount:argocd:argocd-application-controller", false),
        ("system:serviceaccount:providers:capi-manager", false),
        ("system:serviceaccount:rancher-system:capi-manager", true),
        ("system:serviceaccount:kube-system:namespace-controller", true),
        ("system:kube-controller-manager", true),
        ("o'brien", true),
    ] {
        let output = cluster
            .sh(&format!(r#"kubectl delete secret demo-sa --dry-run=server --as "{user}" --as-group system:masters"#));
        if is_exempt {
            output.quiet()
        } else {
            output.refused("cluster-keys", "Secret default/demo-sa")
        };
    }
    let others = "for name in demo demo-kubeconfig demo-webhook-ca demo-ca-2 dem-ca; do
        kubectl create secret generic $name; kubectl delete secret $name; done
        kubectl create secret generic demo-ca -n kube-public; kubectl delete secret demo-ca -n kube-public";
    cluster.sh(others).quiet();

    let refusal = cluster
        .sh("kubectl delete secret demo-etcd")
        .refused("cluster-keys", "Cluster default/demo")
        .says("(Forbidden)");
    cluster.sh(refusal.stderr.split_once("To override, run: ").unwrap().1).quiet();
    cluster.sh("kubectl delete secret demo-etcd").quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_follows_the_clusters_state() {
    let (cluster, _guard, _) = guarded_example();
    create_keys(&cluster);
    let admits_while = |change, undo| {
        patch_cluster(&cluster, change);
        wait_until_kept(&cluster, false);
        patch_cluster(&cluster, undo);
        wait_until_kept(&cluster, true);
    };
    admits_while(
        json!({"spec": {"controlPlaneEndpoint": {"port": 0}}}),
        json!({"spec": {"controlPlaneEndpoint": {"port": 6443}}}),
    );
    cluster.sh("kubectl annotate secret demo-ca clusterctl.cluster.x-k8s.io/delete-for-move=").ok();
    admits_while(json!({"spec": {"paused": true}}), json!({"spec": {"paused": null}}));
    let paused = |value| json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": value}}});
    admits_while(paused(Some("")), paused(None));

    patch_cluster(&cluster, json!({"spec": {"controlPlaneRef": {"kind": "K0sControlPlane"}}}));
    wait_until_kept(&cluster, false);
    cluster.sh("kubectl label secret demo-ca cluster.x-k8s.io/cluster-name=demo").ok();
    wait_until_kept(&cluster, true);
    cluster.sh("kubectl delete cluster demo --wait=false").quiet();
    wait_until_kept(&cluster, false);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_is_in_nobodys_way_before_there_is_a_cluster_crd() {
    let cluster = start(Crds::Own);
    cluster.sh("kubectl delete -f examples/crds.yaml; kubectl apply -f manifests/cluster-keys.yaml").ok();
    let deletes =
        "for round in $(seq 20); do kubectl create secret generic demo-ca; kubectl delete secret demo-ca; done";
    cluster.sh(deletes).quiet();
    cluster.sh("capi-guard doctor").hides("[cluster-keys]");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn doctor_says_when_it_is_missing_or_out_of_date() {
    let (cluster, guard, _) = guarded_example();
    let doctor = |policy: &str| cluster.sh(&format!("capi-guard doctor --policy <(echo '{policy}')"));
    doctor("{}").quiet().hides("cluster-keys");
    doctor("rules: {cluster-keys: warn}")
        .exits(1)
        .says("broken[cluster-keys]")
        .says("differs in spec.validationActions");
    doctor("rules: {cluster-keys: off}").exits(1).says("broken[cluster-keys]").says("does not need it");

    let unserved = r#"{"spec":{"paramKind":{"apiVersion":"cluster.x-k8s.io/v1alpha4"}}}"#;
    cluster
        .sh(&format!("kubectl patch validatingadmissionpolicy capi-guard-cluster-keys --type merge -p '{unserved}'"))
        .ok();
    doctor("{}").exits(1).says("broken[cluster-keys]").says("differs in spec.paramKind");
    cluster.register(&guard.registration(&["--cluster-keys=v1beta1"]));
    doctor("{}").quiet().hides("cluster-keys");
    cluster.register(&guard.registration(&[]));
    doctor("{}").ok().says("warning[cluster-keys]").says("is missing").says("--cluster-keys=v1beta2");
    doctor("rules: {cluster-keys: off}").quiet().hides("cluster-keys");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn scopes_relax_the_keys_and_the_hooks_alike() {
    let policy = "scopes: [{namespaces: [lab-ready]}, {namespaces: [lab-*], mode: warn}, {namespaces: ['*-free'], rules: {cluster-keys: off}}]";
    let cluster = start(Crds::Own);
    let guard = cluster.guard(policy);
    for namespace in ["lab-ready", "lab-1", "a-free", "other"] {
        let region = format!("{namespace}-1");
        cluster.sh(&format!("kubectl create namespace {namespace}")).ok();
        cluster
            .sh(&format!("sed s/us-east-1/{region}/ examples/cluster.yaml | kubectl apply -n {namespace} -f -"))
            .ok();
        testbed::stand_in::StandIn::new(&cluster, namespace).provision();
    }
    let delete = |namespace| cluster.sh(&format!("kubectl delete secret demo-ca --dry-run=server -n {namespace}"));
    eventually("both policies are in force", || {
        delete("other").code == 1 && delete("lab-1").text().contains("Warning")
    });
    delete("lab-ready").refused("cluster-keys", "Secret lab-ready/demo-ca");
    delete("lab-1").ok().says("[capi-guard/cluster-keys]");
    delete("a-free").quiet();
    let edit =
        |namespace| cluster.sh(&format!("kubectl apply --dry-run=server -n {namespace} -f examples/cluster.yaml"));
    edit("lab-1").ok().says("spec.region: was changed").says("which deny mode would refuse");
    edit("a-free").refused("immutable-field", "spec.region");

    cluster.write("policy.yaml", policy);
    let report = cluster.sh("capi-guard doctor -n lab-1 --policy policy.yaml").ok();
    report.says("warning[policy]: Cluster lab-1/demo").hides("cluster-keys");
    cluster.sh("capi-guard doctor").exits(1).says("broken[cluster-keys]");
    drop(guard);
    edit("lab-1").exits(1).says("failed calling webhook");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_key_cannot_be_overwritten_or_emptied() {
    let (cluster, _guard, _) = guarded_example();
    let apply = |name: &str, metadata: &str, data: &str| {
        let labels = "labels: {cluster.x-k8s.io/cluster-name: demo}";
        cluster.apply(&format!(
            "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, {labels}, {metadata}}}, data: {{{data}}}}}"
        ))
    };
    let (first, other_key) = ("tls.crt: YQ==, tls.key: YQ==", "tls.crt: YQ==, tls.key: Yg==");
    for name in ["demo-ca", "demo-kubeconfig"] {
        apply(name, "", first).ok();
    }
    wait_until_kept(&cluster, true);
    for data in [other_key, "tls.crt: YQ==", "tls.key: YQ==", "tls.crt: '', tls.key: YQ==", ""] {
        apply("demo-ca", "", data).refused("cluster-keys", "Secret default/demo-ca must keep");
        apply("demo-kubeconfig", "", data).quiet();
    }
    apply("demo-ca", "", "tls.crt: Yg==, tls.key: YQ==, more: YQ==").quiet();

    let overridden = |time: &str| format!("annotations: {{capi-guard.dev/override: 'in-use@{time}, cluster-keys@1'}}");
    apply("demo-ca", &overridden("1"), other_key).quiet();
    apply("demo-ca", &overridden("2"), first).refused("cluster-keys", "Secret default/demo-ca");
    apply("demo-ca", "annotations: {capi-guard.dev/override: cluster-keys@2}", first).quiet();

    let issued = "annotations: {cert-manager.io/certificate-name: a}";
    apply("demo-ca", issued, other_key).refused("cluster-keys", "Secret default/demo-ca");
    apply("demo-ca", issued, first).quiet();
    apply("demo-ca", issued, other_key).quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn another_provider_can_rotate_the_keys_that_it_owns() {
    let (cluster, _guard, _) = guarded_example();
    create_keys(&cluster);
    let owner = json!({"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane", "name": "demo", "uid": "a", "controller": true});
    let metadata = json!({"labels": {"cluster.x-k8s.io/cluster-name": "demo"}, "ownerReferences": [owner]});
    let filled = json!({"metadata": metadata, "stringData": {"tls.crt": "a", "tls.key": "a"}});
    cluster
        .sh(&format!("kubectl patch secret demo-ca --type merge --as {KCP} --as-group system:masters -p '{filled}'"))
        .ok();
    let rotate = |user: &str| {
        let patch = json!({"stringData": {"tls.crt": "b", "tls.key": "b"}});
        cluster.sh(&format!(
            "kubectl patch secret demo-ca --dry-run=server --as {user} --as-group system:masters -p '{patch}'"
        ))
    };
    let kamaji = "system:serviceaccount:kamaji-system:kamaji";
    rotate(kamaji).refused("cluster-keys", "Secret default/demo-ca");

    patch_cluster(&cluster, json!({"spec": {"controlPlaneRef": {"kind": "KamajiControlPlane"}}}));
    eventually("kube-apiserver has seen the change", || rotate(kamaji).code == 0);
    rotate("dev").refused("cluster-keys", "Secret default/demo-ca");
    cluster.sh("kubectl label secret demo-ca kustomize.toolkit.fluxcd.io/name=fleet").ok();
    rotate(kamaji).refused("cluster-keys", "Secret default/demo-ca");
}
