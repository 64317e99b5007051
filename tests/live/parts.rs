//! The parts of a running cluster, deleted from under it.

use serde_json::Value;
use testbed::fixtures::{Edit, object};
use testbed::manual::blocks;
use testbed::stand_in::StandIn;
use testbed::{CAPI, Cluster, Crds, Guard, GuardSetup, KCP, eventually};

use crate::keys::create_keys;
use crate::{binary, crd, guarded_example, install_crds, run_example, start, store};

fn as_user(user: &str, command: &str) -> String {
    format!("kubectl --as {user} --as-group system:masters {command}")
}

/// A copy of the example's control plane Machine, with its AWSMachine.
fn add_member(cluster: &Cluster, name: &str) {
    let copy = cluster
        .get("machine demo-control-plane-0")
        .with(&format!("metadata: {{name: {name}, uid: null, resourceVersion: null}}"));
    cluster.sh_with(&as_user(KCP, "create -f -"), &copy.to_string()).ok().hides("capi-guard");
    add_instance(cluster, name);
}

fn add_instance(cluster: &Cluster, machine: &str) {
    let uid = cluster.get(&format!("machine {machine}"))["metadata"]["uid"].take();
    let owner = format!("{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: {machine}, uid: {uid}}}");
    let head = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSMachine";
    cluster.apply(&format!("{head}\nmetadata: {{name: {machine}, ownerReferences: [{owner}]}}")).quiet();
}

fn live(cluster: &Cluster, kinds: &str) -> Vec<String> {
    let listed = cluster.get(kinds);
    let is_live = |object: &&Value| object["metadata"]["deletionTimestamp"].is_null();
    listed["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_live)
        .map(|object| format!("{}/{}", object["kind"], object["metadata"]["name"]))
        .collect()
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_protected_cluster_outlives_the_delete_of_each_kind() {
    let (cluster, _guard, _) = guarded_example();
    add_instance(&cluster, "demo-control-plane-0");
    for name in ["demo-control-plane-1", "demo-control-plane-2"] {
        add_member(&cluster, name);
    }
    let join = "{apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: join}";
    cluster
        .apply("apiVersion: bootstrap.cluster.x-k8s.io/v1beta2\nkind: KubeadmConfigTemplate\nmetadata: {name: join}")
        .quiet();
    cluster
        .sh(&format!(
            "kubectl patch machinedeployment demo-workers --type merge -p 'spec: {{template: {{spec: {{bootstrap: {{configRef: {join}}}}}}}}}'
             kubectl label cluster demo capi-guard.dev/protected=true"
        ))
        .noticed();
    create_keys(&cluster);
    let kept = "clusters,awsclusters,kubeadmcontrolplanes,machinedeployments,awsmachinetemplates,kubeadmconfigtemplates,secrets";
    let before = live(&cluster, kept);
    assert_eq!(before.len(), 11);

    let kinds =
        cluster.sh(r"kubectl api-resources --namespaced -o name | grep -E 'cluster\.x-k8s\.io$|^secrets$'").ok().stdout;
    let refusing = [
        ("awsclusters.", "delete-order"),
        ("awsmachines.", "delete-order"),
        ("awsmachinetemplates.", "in-use"),
        ("clusters.", "protected"),
        ("kubeadmconfigtemplates.", "in-use"),
        ("kubeadmcontrolplanes.", "delete-order"),
        ("machinedeployments.", "protected"),
        ("machines.", "control-plane-quorum"),
        ("secrets", "cluster-keys"),
    ];
    // Twice, since what the first round took could have freed something else.
    for kind in kinds.lines().chain(kinds.lines().rev()) {
        let output = cluster.sh(&format!("kubectl delete {kind} --all --wait=false"));
        match refusing.iter().find(|(prefix, _)| kind.starts_with(prefix)) {
            Some((_, rule)) => output.refused(rule, ""),
            None => output.quiet(),
        };
    }
    let whole_list = "kubectl delete --raw /apis/cluster.x-k8s.io/v1beta2/namespaces/default/machines";
    cluster.sh(whole_list).refused("control-plane-quorum", "all at once");
    assert_eq!(live(&cluster, kept), before);
    assert_eq!(live(&cluster, "machines -l cluster.x-k8s.io/control-plane").len(), 2);
    assert_eq!(live(&cluster, "awsmachines").len(), 2);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_rollout_a_remediation_and_a_teardown_go_on_while_the_guard_is_down() {
    let cluster = start(Crds::Own).with_controller_manager();
    install_crds(&cluster, &crd("K0sControlPlane", "controlplane.cluster.x-k8s.io", "v1alpha1"));
    let guard = cluster.guard("");
    let controllers = run_example(&cluster, "default").run();
    drop(guard);

    // A rollout adds a Machine, then deletes the old one and its instance.
    for name in ["rolled", "sick", "other"] {
        add_member(&cluster, name);
    }
    cluster.sh("kubectl delete machine rolled").exits(1).says("failed calling webhook");
    let unlisted = "system:serviceaccount:providers:capi-manager";
    for (user, machine) in [(KCP, "demo-control-plane-0"), (CAPI, "sick"), (unlisted, "other")] {
        cluster
            .sh(&as_user(user, &format!("delete --ignore-not-found awsmachine/{machine} machine/{machine}")))
            .quiet();
    }
    cluster.sh("kubectl delete machine demo-workers-0").quiet();
    for other in [
        "controlplane.cluster.x-k8s.io/v1alpha1, kind: K0sControlPlane",
        "bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate",
    ] {
        let manifest = format!("---\n{{apiVersion: {other}, metadata: {{name: a}}}}");
        cluster.apply(&manifest).quiet();
        cluster.sh_with("kubectl delete -f -", &manifest).quiet();
    }

    // Only the Cluster's own delete needs the guard.
    let guard = cluster.guard("");
    drop(controllers);
    cluster.sh("kubectl delete cluster demo --wait=false").quiet();
    drop(guard);
    let (watcher, controllers) = (StandIn::new(&cluster, "default"), StandIn::new(&cluster, "default").run());
    eventually("every object is gone", || {
        watcher.remaining() == Default::default() && live(&cluster, "awsmachines").is_empty()
    });
    assert!(!controllers.saw_wrong_order());
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn another_providers_control_plane_stays_and_holds_its_template() {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &crd("TalosControlPlane", "controlplane.cluster.x-k8s.io", "v1alpha3"));
    let _guard = cluster.guard("");
    let talos = testbed::read("examples/cluster.yaml")
        .replace("KubeadmControlPlane", "TalosControlPlane")
        .replace("controlplane.cluster.x-k8s.io/v1beta2", "controlplane.cluster.x-k8s.io/v1alpha3")
        .replace("  machineTemplate:\n    spec:\n      infrastructureRef:", "  infrastructureTemplate:");
    cluster.write("talos.yaml", &talos);
    cluster.sh("kubectl apply -f talos.yaml").quiet();
    for command in ["kubectl delete", "capi-guard check --live --delete"] {
        let delete = |object| cluster.sh(&format!("kubectl get {object} demo-control-plane -o yaml | {command} -f -"));
        delete("taloscontrolplane").refused("delete-order", "Cluster default/demo");
        delete("awsmachinetemplate").refused("in-use", "TalosControlPlane default/demo-control-plane");
    }
    cluster.sh(&as_user(CAPI, "delete awsmachinetemplate demo-control-plane")).quiet();
    cluster
        .sh("capi-guard doctor")
        .exits(1)
        .says("broken[missing-template]: TalosControlPlane default/demo-control-plane");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn check_takes_one_member_of_three_and_a_mistaken_namesake_is_discarded() {
    let (cluster, _guard, _) = guarded_example();
    for name in ["demo-control-plane-1", "demo-control-plane-2"] {
        add_member(&cluster, name);
    }
    cluster
        .sh("kubectl get machines -o yaml >machines.yaml; kubectl get clusters,kubeadmcontrolplanes -o yaml >rest.yaml")
        .ok();
    for source in ["--live", "--against rest.yaml machines.yaml"] {
        let output = cluster.sh(&format!("capi-guard check --delete -f machines.yaml {source}")).says("2 refusals");
        output.refused("control-plane-quorum", "already terminating: Machine demo-control-plane-0");
    }

    let create = as_user(CAPI, "apply -n lab -f examples/cluster.yaml");
    cluster.sh(&format!("kubectl create namespace lab; {create}")).quiet();
    StandIn::new(&cluster, "lab").provision();
    for command in ["kubectl delete", "capi-guard check --live --delete"] {
        cluster
            .sh(&format!("kubectl get cluster demo -o yaml | {command} -f -"))
            .refused("name-collision", "Cluster lab/demo");
    }
    cluster.sh(r#"kubectl patch cluster demo --type merge -p '{"spec":{"paused":true}}'"#).quiet();
    cluster.sh(&blocks("docs/deleting.md", "Discard a paused copy", "sh").concat()).quiet();
    cluster.sh("kubectl delete cluster demo -n lab --wait=false").quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_guards_own_cluster_and_a_namespace_that_is_only_named_like_kubernetes_stay() {
    let cluster = start(Crds::Own);
    let guard =
        Guard::start(binary(), GuardSetup { flags: vec!["--node=ip-10-0-0-1".into()], ..cluster.guard_setup("") });
    cluster.register(&guard.registration(&[]));
    cluster
        .apply("---\n{apiVersion: v1, kind: Node, metadata: {name: ip-10-0-0-1}, spec: {providerID: 'aws:///a/i-1'}}")
        .ok();
    for (namespace, id) in [("kube-prod", "i-1"), ("lab", "i-2")] {
        let machine = object("machine").with(&format!("spec: {{providerID: 'aws:///a/{id}'}}"));
        store(&cluster, namespace, &[object("cluster"), machine]);
    }
    cluster.sh("kubectl delete namespace kube-prod").refused("holds-clusters", "kube-prod/shop");
    cluster.sh("kubectl delete cluster shop -n kube-prod").refused("unsafe-delete", "halfway");
    cluster.sh("kubectl delete cluster shop -n lab").quiet();
}
