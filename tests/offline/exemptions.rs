//! The guard never blocks the lifecycle.

use capi_guard::testing::FailureKind;
use serde_json::json;
use testbed::fixtures::{Edit, object};
use testbed::{CAPA, CAPI};

use crate::admission::{Answer, Request, create, delete, edit, update};

const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";
const SWEEPER: &str = "system:serviceaccount:kube-system:namespace-controller";
const LEAVING: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

#[test]
fn only_protection_and_order_bind_controllers() {
    let [cluster, aws, template, deployment] = ["cluster", "aws-cluster", "template", "deployment"].map(object);
    let protected = cluster.labelled("capi-guard.dev/protected", "true");
    for (user, by_protection, by_order) in [
        (CAPI, true, false),
        (COLLECTOR, true, true),
        ("system:kube-controller-manager", true, true),
        (SWEEPER, false, true),
    ] {
        for (object, rule, is_bound) in [(&protected, "protected", by_protection), (&aws, "delete-order", by_order)] {
            let answer = delete(object).among(&[&cluster]).by(user).send();
            if is_bound {
                answer.refused(rule, "")
            } else {
                answer.admitted()
            };
        }
        delete(&template).among(&[&deployment]).by(user).send().admitted();
        delete(&deployment).among(&[&protected]).by(user).send().admitted();
    }
}

#[test]
fn a_provider_in_another_namespace_can_provision_and_can_be_listed() {
    let user = CAPA.replace("capa-system", "giantswarm");
    let planned = object("aws-cluster").with("spec: {controlPlaneEndpoint: null, network: null}");
    update(&planned, &object("aws-cluster")).by(&user).send().admitted();
    let correction = edit(&object("aws-cluster"), "spec: {network: {vpc: {cidrBlock: 10.0.0.0/17}}}").by(&user);
    correction.send().refused("immutable-field", "spec.network.vpc.cidrBlock");
    correction.under(&format!("controllers: ['{user}']")).send().admitted();
}

#[test]
fn a_controllers_name_counts_in_a_system_namespace_alone() {
    let request =
        edit(&object("aws-cluster"), "spec: {controlPlaneEndpoint: {port: 1}, network: {vpc: {cidrBlock: null}}}");
    let by = |account| request.clone().by(&format!("system:serviceaccount:{account}")).send();
    for account in ["cattle-capi-system:capa-controller-manager", "k0smotron:k0smotron-controller-manager"] {
        assert!(by(account).admitted().object["spec"]["network"]["vpc"]["cidrBlock"].is_null());
    }
    for account in ["team:capa-controller-manager", "capa-system:default"] {
        by(account).refused("immutable-field", "spec.controlPlaneEndpoint.port");
    }
}

#[test]
fn a_restore_of_a_provisioned_cluster_is_warned_of_unless_it_is_paused() {
    let cluster = object("cluster");
    let dumped = cluster.with("metadata: {finalizers: [cluster.cluster.x-k8s.io]}");
    for restored in [cluster.labelled("velero.io/restore-name", "monday"), dumped] {
        create(&restored).send().warned("name-collision", "spec.paused").stores(&restored);
        create(&restored.with("spec: {paused: true}")).send().admitted();
        create(&restored.annotated("cluster.x-k8s.io/paused", "")).send().admitted();
        create(&restored.with("spec: {controlPlaneEndpoint: null}")).send().admitted();
    }
    create(&cluster).send().admitted();
}

#[test]
fn every_step_of_a_move_passes_while_the_cluster_is_paused() {
    let cluster = object("cluster").labelled("capi-guard.dev/protected", "true");
    let paused = cluster.with("spec: {paused: true}");
    let aws = object("aws-cluster").labelled("cluster.x-k8s.io/cluster-name", "shop");
    for stored in [&aws, &object("deployment"), &paused] {
        let stored = stored
            .with("metadata: {finalizers: [awscluster.infrastructure.cluster.x-k8s.io, cluster.cluster.x-k8s.io]}");
        let marked = stored.with("metadata: {annotations: null}").annotated(LEAVING, "");
        update(&stored, &marked).among(&[&paused]).send().admitted().stores(&marked);
        delete(&marked).among(&[&paused]).send().admitted();
        edit(&marked.terminating(), "metadata: {finalizers: []}").among(&[&paused, &aws]).send().admitted();
    }
    delete(&aws.annotated(LEAVING, "")).among(&[&cluster]).send().refused("delete-order", "");
    delete(&cluster.annotated(LEAVING, "")).send().refused("protected", "");
}

#[test]
fn what_arrives_is_warned_of_and_never_patched() {
    let bare = object("cluster").with("{metadata: {annotations: null}, spec: {paused: true}}");
    let moved = bare.with("metadata: {finalizers: [cluster.cluster.x-k8s.io]}");
    for arriving in [moved, bare.labelled("velero.io/restore-name", "monday")] {
        let owner = r#"metadata.annotations["capi-guard.dev/owner"]"#;
        create(&arriving).send().warned("required-annotation", owner).stores(&arriving);
    }
    let flawed = object("new-aws-cluster").with("spec: {bastion: {allowedCIDRBlocks: [x]}}");
    let owned = flawed.with(
        "metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: shop, uid: a}]}",
    );
    let beside = |metadata: &str| create(&owned).among(&[&object("cluster").with(&format!("metadata: {metadata}"))]);
    beside("{uid: a}").send().warned("invalid-value", "spec.bastion.allowedCIDRBlocks[0]");
    for copy in [beside("{uid: b}"), beside("{uid: a, namespace: lab}")] {
        copy.send().refused("invalid-value", "spec.bastion.allowedCIDRBlocks[0]");
    }
    create(&flawed).send().refused("invalid-value", "spec.bastion.allowedCIDRBlocks[0]");
}

#[test]
fn a_copy_of_an_object_that_velero_once_restored_is_not_a_restore() {
    let original = [object("cluster").with("metadata: {uid: a}"), object("aws-cluster")];
    let cluster = object("cluster").with("{metadata: {namespace: lab, uid: b}, spec: {paused: true}}");
    let restored =
        object("aws-cluster").with("metadata: {namespace: lab}").labelled("velero.io/restore-name", "monday");
    let send = |new| create(new).among(&[&original[0], &original[1], &cluster]).send();
    send(&restored).warned("name-collision", "spec.region");
    let copy = restored.with(
        "metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: shop, uid: a}]}",
    );
    send(&copy).refused("name-collision", "spec.region");
}

#[test]
fn a_service_account_removes_a_finalizer_only_as_its_controller_would() {
    const STRIP: &str = "metadata: {finalizers: null}";
    let held = |name, finalizer| object(name).terminating().with(&format!("metadata: {{finalizers: [{finalizer}]}}"));
    let cluster = held("cluster", "cluster.cluster.x-k8s.io");
    let aws = held("aws-cluster", "awscluster.infrastructure.cluster.x-k8s.io");
    let send = |request: Request, manager: &str| {
        request.by("system:serviceaccount:ci:pipeline").set("options", json!({"fieldManager": manager})).send()
    };
    let refused = |answer: Answer| answer.refused("finalizer-removal", "metadata.finalizers");
    refused(send(edit(&cluster, STRIP).among(&[&aws]), "manager"));
    send(edit(&cluster, STRIP), "kubectl-patch").admitted();
    send(edit(&cluster, STRIP).failing("AWSCluster", FailureKind::Forbidden), "manager").admitted();
    edit(&cluster, STRIP).among(&[&aws]).by(CAPI).send().admitted();
    refused(send(edit(&aws, STRIP), "kubectl-edit"));
    send(edit(&aws, STRIP), "manager").admitted();

    let handed_over = aws.annotated("cluster.x-k8s.io/managed-by", "me");
    for stored in [&aws, &handed_over] {
        refused(update(stored, &handed_over.with(STRIP)).send());
    }
}
