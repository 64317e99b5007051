//! What `check` makes of manifests, with no cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, Fixture, object};
use testbed::{Output, read};

use crate::run;

pub fn documents(objects: &[&Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

pub fn against(earlier: &[&Value], manifests: &[&Value], flags: &str) -> Output {
    run(
        &format!("check -f - --against old.yaml {flags}"),
        &[("old.yaml", documents(earlier).as_bytes())],
        &documents(manifests),
    )
}

/// The level, rule and field of each finding.
pub fn findings(output: &Output) -> Vec<String> {
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let shown = |finding: &Value| ["level", "rule", "field"].map(|key| finding[key].as_str().unwrap_or("-")).join(" ");
    report["findings"].as_array().unwrap().iter().map(shown).collect()
}

#[test]
fn the_text_points_into_the_file() {
    let old = read("examples/cluster.yaml");
    let new = old.replace("us-east-1", "eu-west-1").replace("m5.large", "m5.xlarge");
    let files = [("old.yaml", old.as_bytes()), ("new.yaml", new.as_bytes())];
    insta::assert_snapshot!(run("check -f new.yaml --against old.yaml", &files, "").exits(1).stdout);
}

#[test]
fn the_json_is_stable() {
    let manifest = read("examples/cluster.yaml").replace("10.0.0.0/16", "10.0.0.0/8");
    insta::assert_snapshot!(run("check -o json -f -", &[], &manifest).exits(1).stdout);
}

#[test]
fn each_fixture_is_judged_as_the_webhook_judges_it() {
    for fixture in Fixture::all() {
        // An earlier manifest stands for an object that CAPA's defaulter has named, and a dump for itself.
        let dump = fixture.old().map(|old| old.with("metadata: {uid: a}"));
        let others = fixture.others().into_iter().map(|other| other.with("metadata: {uid: b}"));
        let stored: Vec<_> = others.chain(fixture.old()).chain(dump).collect();
        let output = against(&stored.iter().collect::<Vec<_>>(), &[&fixture.requested()], "--validating-only -o json");
        let mut found = findings(&output);
        let warning = format!("warning {} ", fixture.rule);
        let is_advice = |finding: &str| finding.strip_prefix(&warning).is_some_and(|field| fixture.is_advice(field));
        found.retain(|finding| finding.contains(fixture.rule) && !is_advice(finding));
        let [refused, warned] = [("refused", &fixture.refused), ("warning", &fixture.warned)].map(|(level, fields)| {
            fields.iter().map(|field| format!("{level} {} {field}", fixture.rule)).collect::<Vec<_>>()
        });
        assert_eq!(
            found.into_iter().collect::<BTreeSet<_>>(),
            [refused, warned].concat().into_iter().collect::<BTreeSet<_>>(),
            "{}",
            fixture.case
        );
    }
}

#[test]
fn an_owner_that_the_webhook_would_fill_is_not_missing() {
    let manifest = read("examples/cluster.yaml");
    run("check -f -", &[], &manifest).quiet().says("Checked 6 objects: 0 refusals, 0 warnings, 0 errors.");
    run("check -f - --validating-only", &[], &manifest).refused("required-annotation", "capi-guard.dev/owner");
}

#[test]
fn a_field_is_removed_only_if_the_earlier_manifest_had_it() {
    let dump = object("aws-cluster").with("metadata: {uid: one}");
    let manifest = object("new-aws-cluster");
    let earlier = manifest.with("spec: {identityRef: {kind: AWSClusterRoleIdentity, name: retail}}");
    against(&[&dump], &[&manifest], "").quiet();
    against(&[&dump, &earlier], &[&manifest], "").refused("immutable-field", "spec.identityRef");
    let recorded = dump.annotated("kubectl.kubernetes.io/last-applied-configuration", &earlier.to_string());
    against(&[&recorded], &[&manifest], "").refused("immutable-field", "spec.identityRef");
}

#[test]
fn a_repair_is_a_warning_and_a_list_is_replaced_whole() {
    let dump = object("aws-cluster").with("metadata: {uid: one}");
    let check = |patch| findings(&against(&[&dump], &[&object("new-aws-cluster").with(patch)], "-o json"));
    assert_eq!(check("spec: {network: {vpc: {id: ''}}}"), ["warning kept-value spec.network.vpc.id"]);
    assert_eq!(check("spec: {network: {subnets: [{id: b}]}}"), ["refused provisioned-subnet spec.network.subnets"]);
}

#[test]
fn a_v1beta2_subnet_needs_an_id() {
    let manifest =
        object("new-aws-cluster").with("spec: {network: {subnets: [{cidrBlock: 10.0.0.0/24, isPublic: true}]}}");
    against(&[], &[&manifest], "").refused("invalid-value", "spec.network.subnets[0].id");
    against(&[], &[&manifest.as_v1beta1()], "").quiet();
}

#[test]
fn lookups_see_the_stored_objects_under_the_files() {
    let ours = ["cluster", "aws-cluster"].map(object);
    let theirs = ours.clone().map(|object| object.with("metadata: {namespace: lab}"));
    against(&theirs.each_ref(), &ours.each_ref(), "").refused("name-collision", "metadata.name");
}

#[test]
fn a_delete_is_judged_in_file_order_and_ends_with_the_safe_command() {
    let manifest = read("examples/cluster.yaml");
    let output = run("check --delete -n lab -f -", &[], &manifest).refused("delete-order", "AWSCluster lab/demo");
    output.hides("in-use").says("in the right order:\n  kubectl delete clusters.cluster.x-k8s.io demo -n lab\n");
    let [cluster, template, deployment] = ["cluster", "template", "deployment"].map(object);
    let stored = [&cluster, &template, &deployment];
    against(&stored, &[&template, &deployment], "--delete").refused("in-use", "AWSMachineTemplate team/large");
    against(&stored, &[&deployment, &template], "--delete").quiet();

    let protected = cluster.labelled("capi-guard.dev/protected", "true");
    let output = run("check --delete -o json -f -", &[], &documents(&[&protected, &object("aws-cluster")]));
    assert_eq!(findings(&output), ["refused protected -", "refused delete-order -"]);
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap()["safeCommands"], json!([]));
}

#[test]
fn an_edited_template_that_kapp_versions_is_a_create() {
    use testbed::fixtures::{Edit, object};
    let check = |old: serde_json::Value| {
        let new = old.with("spec: {template: {spec: {instanceType: m5.xlarge}}}").to_string();
        run("check -f - --against old.json", &[("old.json", old.to_string().as_bytes())], &new)
    };
    let versioned = object("template").annotated("kapp.k14s.io/versioned", "");
    check(versioned.clone()).quiet();
    for edited_in_place in [object("template"), versioned.annotated("kapp.k14s.io/versioned-keep-original", "")] {
        check(edited_in_place).refused("immutable-template", "spec.template.spec.instanceType");
    }
}
