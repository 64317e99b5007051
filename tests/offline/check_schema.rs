//! `check --crds`.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, yaml};
use testbed::{Output, read};

use crate::check::{documents, findings};
use crate::plan::World;
use crate::run;

fn check(crds: &str, old: &[&Value], new: &[&Value], flags: &str) -> Output {
    let old = documents(old);
    let files = [("crds/all.yaml", crds.as_bytes()), ("old.yaml", old.as_bytes())];
    run(&format!("check -f - --against old.yaml --crds crds {flags}"), &files, &documents(new))
}

#[test]
fn each_mistake_is_refused_at_its_field() {
    let cases = yaml(&read("tests/schemas/cases.yaml"));
    let crd = json!({"apiVersion": "v1", "kind": "List", "items": [cases["crd"]]}).to_string();
    for case in cases["cases"].as_array().unwrap() {
        let object = cases["valid"].with(&case["edit"].to_string());
        let expected: Vec<_> = case["field"].as_str().iter().map(|field| format!("refused - {field}")).collect();
        let output = check(&crd, &[], &[&object], "-o json");
        assert_eq!(findings(&output), expected, "{case}");
        output.says(case["says"].as_str().unwrap_or_default()).hides("secret");
    }
}

#[test]
fn the_repair_of_what_was_never_stored_is_not_an_edit() {
    let (crds, world) = (read("examples/schema.yaml"), World::of("cluster"));
    let right = world.get("AWSCluster");
    let wrong = right.with("spec: {region: null, regoin: us-east-1}");
    assert_eq!(findings(&check(&crds, &[right], &[&wrong], "-o json")).first().unwrap(), "refused - spec.regoin");
    assert_eq!(findings(&check(&crds, &[&wrong], &[right], "-o json")), ["warning - spec.regoin"]);
    let stored =
        right.with("{metadata: {uid: a}, spec: {region: eu-west-1, controlPlaneEndpoint: {host: a, port: 1}}}");
    check(&crds, &[&wrong, &stored], &[right], "").refused("immutable-field", "spec.region");
    check(&crds, &[&wrong], &[&wrong], "--strict").quiet().says("Left out the flaws of AWSCluster default/demo");
}

#[test]
fn a_rendered_object_is_validated_and_its_patch_is_blamed() {
    let mut crd = yaml(&read("examples/schema.yaml"));
    let known = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    for key in ["sshKeyName", "controlPlaneLoadBalancer", "network", "bastion", "identityRef"] {
        known[key] = json!({"x-kubernetes-preserve-unknown-fields": true});
    }
    let old = World::of("clusterclass");
    check(&crd.to_string(), &[], &old.all(), "").quiet().says("Found no schema in --crds for ");
    let new = old.replacing("spec/sshKeyName", "spec/sshKeyname");
    let output = check(&crd.to_string(), &old.all(), &new.all(), "-o json");
    assert_eq!(findings(&output), ["refused - spec.patches[name=basics]"]);
    output.says("spec.sshKeyname").says("sshKeyName");
}

#[test]
fn paths_with_no_crd_are_an_error() {
    check(&read("examples/cluster.yaml"), &[], &World::of("cluster").all(), "")
        .exits(2)
        .says("hold no CustomResourceDefinition");
}
