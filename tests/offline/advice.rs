//! What a refusal tells the user to do must work.

use testbed::fixtures::{Edit, object};

use crate::admission::{delete, edit, update};

#[test]
fn flaws_that_only_follow_from_a_locked_field_are_dropped() {
    let aws = object("aws-cluster");
    edit(&aws, "spec: {region: us-east-1}").send().refused("immutable-field", "spec.region");
    let pods = "spec: {clusterNetwork: {pods: {cidrBlocks: [172.20.0.0/16]}}}";
    edit(&object("cluster"), pods).send().refused("immutable-field", "spec.clusterNetwork.pods.cidrBlocks");

    let both = edit(&aws, "spec: {region: us-east-1, bastion: {allowedCIDRBlocks: [x]}}").send();
    assert_eq!(
        both.refusals(),
        [("immutable-field", "spec.region"), ("invalid-value", "spec.bastion.allowedCIDRBlocks[0]")]
    );
    let unlocked = edit(&aws, "spec: {region: us-east-1}").under("rules: {immutable-field: warn}").send();
    assert_eq!(unlocked.refusals()[0], ("network-layout", "spec.network.subnets[0].availabilityZone"));
}

#[test]
fn a_cluster_that_the_selector_protects_is_retired_by_its_own_name() {
    const RETIRE: &str = "capi-guard.dev/retire";
    let cluster = object("cluster").labelled("env", "prod");
    let manual = testbed::manual::blocks("docs/policy.md", "", "yaml").concat();
    let refusal = delete(&cluster).under(&manual).send();
    refusal.refused("protected", "").says(" 'capi-guard.dev/retire=shop'").hides("env=dev");

    let retired = cluster.annotated(RETIRE, "shop");
    update(&cluster, &retired)
        .under(&manual)
        .send()
        .warned("change-notice", r#"metadata.annotations["capi-guard.dev/retire"]"#);
    delete(&retired).under(&manual).send().admitted();
    // A copy of the manifest under another name stays protected.
    delete(&cluster.annotated(RETIRE, "other")).under(&manual).send().refused("protected", "");
    delete(&retired.labelled("capi-guard.dev/protected", "true")).under(&manual).send().refused("protected", "");
}

#[test]
fn an_appended_range_is_said_to_have_no_effect() {
    let appended = "spec: {clusterNetwork: {pods: {cidrBlocks: [192.168.0.0/16, 100.64.0.0/16]}}}";
    let answer = edit(&object("cluster"), appended).send();
    answer.warned("immutable-field", "spec.clusterNetwork.pods.cidrBlocks").says("kubeadm init").hides("roll");
}

#[test]
fn a_name_with_no_likeness_gets_no_suggestion() {
    let error =
        capi_guard::testing::Policy::parse("immutable: [{kind: KubeadmControlPlane, path: spec.a}]").unwrap_err();
    assert!(error.message.starts_with("unknown name \"KubeadmControlPlane\". (valid: "), "{error}");
    let cluster = object("cluster");
    let answer = update(&cluster, &cluster.labelled("capi-guard.dev/colour", "red")).send();
    answer.warned("invalid-value", r#"metadata.labels["capi-guard.dev/colour"]"#).hides("mean");
}
