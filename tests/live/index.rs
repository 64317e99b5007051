//! The index, with watches that are healthy, late, silent or forbidden.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, path_of, placed};
use testbed::{CAPI, Cluster, Crds, Guard, GuardSetup, PERSON, Reply, WatchDelay, eventually};

use crate::{binary, crd, install_crds, start, store};

const NEVER: Duration = Duration::from_secs(3600);
const DEPLOYMENTS: &str = r#"index_synced{kind="MachineDeployment"}"#;

fn delayable_guard(cluster: &Cluster) -> (Guard, WatchDelay) {
    let (setup, delay) = (cluster.guard_setup(""), WatchDelay::start(cluster));
    let guard = Guard::start(binary(), GuardSetup { kubeconfig: Some(delay.kubeconfig()), ..setup });
    cluster.register(&guard.registration(&[]));
    guard.wait_until_synced();
    (guard, delay)
}

fn try_delete(cluster: &Cluster, object: &Value) -> Reply {
    cluster.api(PERSON).call("DELETE", &path_of(object), &json!({"dryRun": ["All"]}))
}

#[track_caller]
fn assert_refused(reply: Reply, rule: &str, cause: &str) {
    assert!(reply.code == 403 && reply.text.contains(&format!("/{rule}]")) && reply.text.contains(cause), "{reply:?}");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_old_template_of_a_repointed_pool_can_be_deleted_at_once() {
    let cluster = start(Crds::Own);
    let templates = ["large", "small"].map(|name| object("template").with(&format!("metadata: {{name: {name}}}")));
    store(&cluster, "team", &[&templates[..], &[object("cluster"), object("deployment")]].concat());
    let (_guard, api) = (cluster.guard(""), cluster.api(PERSON));
    for round in 0..1000 {
        let (old, new) = (&templates[round % 2], &templates[1 - round % 2]);
        let edit = json!({"spec": {"template": {"spec": {"infrastructureRef": {"name": new["metadata"]["name"]}}}}});
        api.call("PATCH", &path_of(&object("deployment")), &edit).ok();
        api.call("DELETE", &path_of(old), &json!({"dryRun": ["All"]})).ok();
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_review_reads_only_by_name_and_no_stale_entry_causes_a_refusal() {
    let cluster = start(Crds::Own);
    let user = object("aws-cluster").with("spec: {identityRef: {kind: AWSClusterRoleIdentity, name: retail}}");
    let users: Vec<_> = (0..6).map(|index| user.with(&format!("metadata: {{name: a{index}}}"))).collect();
    let others = ["template", "deployment", "identity", "cluster"].map(object);
    store(&cluster, "team", &[&users[..], &others].concat());
    let mut of_class =
        ["class", "class-template", "class-cluster", "aws-cluster"].map(|name| placed(&object(name), "lab"));
    of_class[3] = of_class[3].with("spec: {identityRef: null}");
    store(&cluster, "lab", &of_class);
    let (guard, delay) = delayable_guard(&cluster);

    let namespace = |name| cluster.api(PERSON).send("DELETE", &format!("/api/v1/namespaces/{name}?dryRun=All"), b"");
    let mut patches = of_class[0]["spec"]["patches"].clone();
    patches[0]["definitions"][0]["jsonPatches"] =
        json!([{"op": "add", "path": "/spec/template/spec/region", "value": "a"}]);
    let class_edit = || {
        let edit = json!({"spec": {"patches": patches}});
        cluster.api(PERSON).call("PATCH", &(path_of(&of_class[0]) + "?dryRun=All"), &edit)
    };
    delay.take_requests();
    assert_refused(try_delete(&cluster, &others[0]), "in-use", "MachineDeployment team/shop-workers");
    assert_refused(
        try_delete(&cluster, &others[2]),
        "in-use",
        "team/a0, AWSCluster team/a1, AWSCluster team/a2 and others",
    );
    assert_refused(namespace("team"), "holds-clusters", "team/shop");
    assert_refused(class_edit(), "topology-lock", "lab/shop");
    let reads = delay.take_requests();
    let is_narrow =
        |read: &&String| read.contains("fieldSelector=metadata.name") || read.contains("/customresourcedefinitions/");
    assert!(!reads.is_empty() && reads.iter().all(|read| is_narrow(&read)), "{reads:#?}");

    delay.set(NEVER);
    let controller = cluster.api(CAPI);
    let remove = |object: &Value| drop(controller.send("DELETE", &path_of(object), b"").ok());
    users[..5].iter().chain([&others[1], &others[3]]).for_each(remove);
    controller
        .call("PATCH", &path_of(&of_class[2]), &json!({"spec": {"topology": {"classRef": {"name": "other"}}}}))
        .ok();
    try_delete(&cluster, &others[0]).ok();
    assert_refused(try_delete(&cluster, &others[2]), "in-use", "in use by AWSCluster team/a5, and CAPA");
    namespace("team").ok();
    class_edit().ok();
    assert_eq!(guard.metric("index_fallbacks_total"), Some(0.0));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_silent_watch_is_given_up_for_lists_until_it_works_again() {
    let cluster = start(Crds::Own);
    let (guard, delay) = delayable_guard(&cluster);
    delay.set(NEVER);
    store(&cluster, "team", &["template", "deployment"].map(object));
    eventually("the watch is given up", || guard.metric(DEPLOYMENTS) == Some(0.0));
    assert_refused(try_delete(&cluster, &object("template")), "in-use", "shop-workers");
    assert!(guard.metric("index_fallbacks_total") > Some(0.0));
    guard.log_with("the watch has not come to its end within 25s");

    delay.set(Duration::ZERO);
    guard.wait_until_synced();
    assert_refused(try_delete(&cluster, &object("template")), "in-use", "shop-workers");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_guard_that_may_not_watch_uses_lists_until_it_may() {
    let cluster = start(Crds::Own);
    store(&cluster, "team", &["template", "deployment"].map(object));
    let setup = cluster.guard_setup("");
    cluster.sh(r"sed 's/\[list, watch\]/[list]/' manifests/rbac.yaml | kubectl apply -f -").ok().says("configured");
    let may_watch = "kubectl auth can-i watch machinedeployments --as system:serviceaccount:capi-guard:capi-guard";
    eventually("the right is gone", || cluster.sh(may_watch).code == 1);
    let guard = Guard::start(binary(), setup);
    cluster.register(&guard.registration(&[]));
    guard.log_with(r#"cannot watch resource \"machinedeployments\""#);
    assert_refused(try_delete(&cluster, &object("template")), "in-use", "shop-workers");
    assert_eq!(guard.metric(DEPLOYMENTS), Some(0.0));

    cluster.sh("kubectl apply -f manifests/rbac.yaml").ok();
    eventually("it watches", || guard.metric(DEPLOYMENTS) == Some(1.0));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_kind_that_is_installed_later_is_read_at_once_and_gets_its_watch() {
    let cluster = start(Crds::Own);
    let guard = cluster.guard("");
    let [networks, others] = ["ROSANetwork", "other"].map(|kind| format!(r#"index_synced{{kind="{kind}"}}"#));
    assert_eq!([&networks, &others].map(|series| guard.metric(series)), [None, None]);
    let planes = crd("RKE2ControlPlane", "controlplane.cluster.x-k8s.io", "v1beta2");
    install_crds(&cluster, &(planes + &crd("ROSANetwork", "infrastructure.cluster.x-k8s.io", "v1beta2")));
    let network = object("template")
        .with("{kind: ROSANetwork, spec: {identityRef: {kind: AWSClusterRoleIdentity, name: retail}}}");
    let plane = object("control-plane").with("kind: RKE2ControlPlane");
    let owner = object("cluster").with("spec: {controlPlaneRef: {kind: RKE2ControlPlane}}");
    store(&cluster, "team", &[owner, plane, network, object("identity"), object("template")]);
    for _ in ["by a list", "through the index"] {
        assert_refused(try_delete(&cluster, &object("identity")), "in-use", "ROSANetwork team/large");
        assert_refused(try_delete(&cluster, &object("template")), "in-use", "RKE2ControlPlane team/");
        eventually("both are watched", || [&networks, &others].iter().all(|series| guard.metric(series) == Some(1.0)));
    }
    cluster
        .sh("kubectl delete rosanetwork -n team large; kubectl delete crd rosanetworks.infrastructure.cluster.x-k8s.io")
        .ok();
    eventually("the kind is gone", || guard.metric(&networks).is_none());
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_dead_conversion_webhook_stops_no_lookup() {
    let cluster = start(Crds::Own);
    store(&cluster, "team", &[object("template")]);
    let guard = cluster.guard("");
    // The stored version changes under the running watch, and the one that it reads can no longer be converted to.
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1"}});
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/machinedeployments.cluster.x-k8s.io";
    let mut versions = cluster.api(PERSON).get(path).json()["spec"]["versions"].take();
    for version in versions.as_array_mut().unwrap() {
        version["storage"] = (version["name"] == "v1beta1").into();
    }
    let edit = json!({"spec": {"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}}});
    cluster.api(PERSON).call("PATCH", path, &edit).ok();
    eventually("v1beta1 is stored", || {
        let pool = object("deployment").as_v1beta1();
        cluster.api(CAPI).call("POST", &testbed::fixtures::collection_of(&pool), &pool).code == 201
    });
    eventually("the index has the pool", || {
        let is_synced = guard.metric(DEPLOYMENTS) == Some(1.0);
        is_synced && try_delete(&cluster, &object("template")).code == 403
    });
    assert_refused(try_delete(&cluster, &object("template")), "in-use", "shop-workers");
}
