//! `capi-guard.dev/override`. The time is `admission::NOW`.

use serde_json::Value;
use testbed::fixtures::{Edit, object};

use crate::admission::{create, delete, edit, update};

fn lifted(name: &str, entries: &str) -> Value {
    object(name).annotated("capi-guard.dev/override", entries)
}

#[test]
fn an_override_counts_until_a_time_within_a_day() {
    let send = |entries| {
        update(&object("aws-cluster"), &lifted("aws-cluster", entries).with("spec: {identityRef: null}")).send()
    };
    for entries in [
        "immutable-field@2030-01-01T12:00:01Z",
        "immutable-field@2030-01-02T12:00:00Z",
        "nonsense, in-use@x, immutable-field@2030-01-01T15:00:00+02:00",
    ] {
        let answer = send(entries).warned("immutable-field", "spec.identityRef");
        assert_eq!(answer.response["auditAnnotations"]["overridden"], "immutable-field");
    }
    for entries in [
        "immutable-field",
        "immutable-field@2030-01-01T12:00:00Z",
        "immutable-field@2030-01-02T12:00:01Z",
        "immutable-field@2030-01-01T13:00:00",
        "in-use@2030-01-01T13:00:00Z",
    ] {
        send(entries).refused("immutable-field", "spec.identityRef");
    }
}

#[test]
fn no_override_lifts_upstreams_locks_a_protected_cluster_or_a_create() {
    let entries = ["immutable-field", "protected", "invalid-value", "holds-clusters"];
    let entries = entries.map(|rule| format!("{rule}@2030-01-01T13:00:00Z")).join(",");
    let answer = edit(&lifted("aws-cluster", &entries), "spec: {network: {vpc: {id: vpc-0b2}}}").send();
    answer.refused("immutable-field", "spec.network.vpc.id").hides("override");
    let protected = lifted("cluster", &entries).labelled("capi-guard.dev/protected", "true");
    delete(&protected).send().refused("protected", "");
    let flawed = lifted("new-aws-cluster", &entries).with("spec: {network: {vpc: {cidrBlock: x}}}");
    create(&flawed).send().refused("invalid-value", "spec.network.vpc.cidrBlock").hides("override");

    let namespace = lifted("namespace", &entries);
    delete(&namespace).among(&[&object("cluster")]).send().warned("holds-clusters", "");
    delete(&namespace).among(&[&protected]).send().refused("holds-clusters", "").hides("override");
    delete(&namespace).without_api().send().refused("holds-clusters", "").code(503);
}

#[test]
fn an_override_counts_only_on_the_object_that_is_deleted() {
    let entries = "delete-order@2030-01-01T13:00:00Z";
    delete(&object("aws-cluster")).among(&[&lifted("cluster", entries)]).send().refused("delete-order", "");
    delete(&lifted("aws-cluster", entries)).among(&[&object("cluster")]).send().warned("delete-order", "");
}

#[test]
fn the_offered_command_keeps_the_overrides_in_force() {
    let answer = edit(&lifted("aws-cluster", "in-use@2030-01-01T20:00:00Z"), "spec: {identityRef: null}").send();
    answer.says("override=in-use@2030-01-01T20:00:00Z,immutable-field@2030-01-01T13:00:00Z");
}
