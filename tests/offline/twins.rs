//! The less direct ways to a second cluster with one name in one account and region.

use capi_guard::testing::FailureKind;
use serde_json::Value;
use testbed::fixtures::{Edit, object};

use crate::admission::{Request, create, edit};

const RULE: &str = "name-collision";
const RESTORE: &str = "velero.io/restore-name";

fn role(name: &str, account: &str) -> Value {
    object("role")
        .with(&format!("{{metadata: {{name: {name}}}, spec: {{roleARN: 'arn:aws:iam::{account}:role/{name}'}}}}"))
}

fn in_lab(name: &str) -> Value {
    object(name).with("metadata: {namespace: lab}")
}

/// The AWSCluster of `lab/shop`, which CAPA has not built yet.
fn assuming(role: &str) -> Value {
    in_lab("new-aws-cluster").with(&format!("spec: {{identityRef: {{kind: AWSClusterRoleIdentity, name: {role}}}}}"))
}

/// Among the running cluster `team/shop`, whose role `retail` is in the same account as `near`, and these objects.
fn beside_the_original(request: Request, more: &[&Value]) -> Request {
    let roles = [role("retail", "111122223333"), role("near", "111122223333"), role("far", "444455556666")];
    let original = ["cluster", "aws-cluster"].map(object);
    request.among(&more.iter().copied().chain(&original).chain(&roles).collect::<Vec<_>>())
}

#[test]
fn two_roles_of_one_account_make_twins() {
    let cluster = in_lab("cluster");
    let second = |role| beside_the_original(create(&cluster), &[&assuming(role)]);
    second("near")
        .send()
        .refused(RULE, "metadata.name")
        .says("Cluster team/shop has the same name, account and region");
    second("far").send().admitted();
    second("missing").send().warned(RULE, "metadata.name");
    second("near").failing("AWSClusterRoleIdentity", FailureKind::Other).send().refused(RULE, "").code(503);
    beside_the_original(create(&assuming("near")), &[&cluster]).send().refused(RULE, "spec.region");
}

#[test]
fn an_edit_cannot_make_a_twin_but_one_that_exists_can_be_edited() {
    let cluster = in_lab("cluster");
    let send = |old: &Value, patch| beside_the_original(edit(old, patch), &[&cluster, old]).send();
    for name in ["spec: {identityRef: {name: retail}}", "spec: {identityRef: {name: near}}"] {
        send(&assuming("far"), name).refused(RULE, "spec.identityRef").says("Set it back");
    }
    send(&assuming("near"), "spec: {identityRef: {name: far}}").admitted();
    send(&assuming("near"), "spec: {identityRef: {name: retail}}").admitted();
    assert_eq!(edit(&assuming("near"), "spec: {sshKeyName: ops}").queries(), []);

    let unplaced = cluster.with("spec: {infrastructureRef: null, controlPlaneEndpoint: null}");
    let placed = "spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: shop}}";
    beside_the_original(edit(&unplaced, placed), &[&assuming("near")]).send().refused(RULE, "spec.infrastructureRef");

    let moved = edit(&role("far", "444455556666"), "spec: {roleARN: 'arn:aws:iam::111122223333:role/far'}");
    beside_the_original(moved, &[&cluster, &assuming("far")]).send().refused(RULE, "spec.roleARN");
}

#[test]
fn a_restored_copy_stays_paused_while_its_original_runs() {
    let copy = in_lab("cluster").labelled(RESTORE, "monday");
    let (paused, aws) = (copy.with("spec: {paused: true}"), in_lab("aws-cluster"));
    let send = |request| beside_the_original(request, &[&aws]).send();
    send(create(&copy)).refused(RULE, "metadata.name").says("Pause one of the two");
    send(create(&paused)).warned(RULE, "metadata.name");
    send(edit(&paused, "spec: {paused: false}")).refused(RULE, "spec.paused").says("Keep this Cluster paused");
    // clusterctl unpauses every Cluster after a backup, twins included.
    let twin = in_lab("cluster").with("spec: {paused: true}");
    send(edit(&twin, "spec: {paused: false}")).warned(RULE, "spec.paused");

    let resting = object("cluster").with("spec: {paused: true}");
    edit(&paused, "spec: {paused: false}").among(&[&resting, &object("aws-cluster"), &aws]).send().admitted();
    edit(&paused, "spec: {paused: false}").among(&[&aws]).send().admitted();
}
