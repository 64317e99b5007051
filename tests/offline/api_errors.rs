//! Lookups that the API server throttles or forbids, or that something else answers in its place.

use std::collections::HashSet;
use std::sync::mpsc;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review};
use testbed::{Guard, GuardSetup, MockApi, MockReply};

use crate::admission::Answer;
use crate::binary;

fn delete(object: &Value, api: impl FnMut(&str) -> MockReply + Send + 'static) -> Answer {
    delete_through(object, &MockApi::start(api))
}

fn delete_through(object: &Value, api: &MockApi) -> Answer {
    let guard = Guard::start(binary(), GuardSetup { kubeconfig: Some(api.kubeconfig()), ..GuardSetup::default() });
    let response =
        guard.client(None).call("POST", "/validate", &review(object, &Value::Null)).json()["response"].take();
    Answer::new(response, Value::Null)
}

fn list(items: &[Value]) -> MockReply {
    (200, "", json!({"items": items}))
}

#[test]
fn a_429_is_sent_again_after_its_retry_after() {
    for header in ["Retry-After: 1\r\n", "Retry-After: 0\r\n", ""] {
        let mut is_throttled = true;
        let api = move |_: &str| match std::mem::take(&mut is_throttled) {
            true => (429, header, json!({"message": "too many requests"})),
            false => list(&[object("cluster")]),
        };
        delete(&object("aws-cluster"), api).refused("delete-order", "").code(403).says("Cluster team/shop uses it");
    }
}

#[test]
fn a_wait_past_the_deadline_is_not_begun() {
    for header in ["Retry-After: 30\r\n", "Retry-After: 18446744073709551615\r\n"] {
        let (seen, paths) = mpsc::channel();
        let api = move |path: &str| {
            seen.send(path.to_owned()).unwrap();
            (429, header, json!({"message": "too many requests"}))
        };
        delete(&object("aws-cluster"), api).refused("delete-order", "").code(503).says("too many requests (HTTP 429)");
        let paths: Vec<_> = paths.try_iter().collect();
        assert_eq!(paths.iter().collect::<HashSet<_>>().len(), paths.len(), "{paths:?}");
    }
}

#[test]
fn only_a_403_on_the_control_plane_leaves_the_machines_to_decide() {
    let send = |plane: u16, machines: MockReply| {
        let reference = "spec: {controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane}}";
        delete(&object("aws-cluster"), move |path| match path {
            _ if path.contains("/clusters?") => list(&[object("cluster").with(reference).terminating()]),
            _ if path.contains("/machines?") => machines.clone(),
            _ => (plane, "", json!({"message": "no"})),
        })
    };
    send(403, list(&[])).warned("delete-order", "").says("API group rke.cattle.io");
    send(403, list(&[object("machine")])).refused("delete-order", "").code(403).says("Machine shop-0");
    send(403, (403, "", json!({"message": "no"}))).refused("delete-order", "").code(503);
    send(500, list(&[])).refused("delete-order", "").code(503);
}

#[test]
fn a_control_plane_that_may_not_be_read_excuses_no_loss_of_quorum() {
    let member = |name| {
        object("machine")
            .labelled("cluster.x-k8s.io/control-plane", "")
            .with(&format!("{{metadata: {{name: {name}}}, status: {{nodeRef: {{name: a}}}}}}"))
    };
    for (plane, code) in [(403, 403), (500, 503)] {
        let api = move |path: &str| match path {
            _ if path.contains("/clusters?") => list(&[object("cluster")]),
            _ if path.contains("/machines?") => list(&[member("a"), member("b")]),
            _ => (plane, "", json!({"message": "no"})),
        };
        delete(&member("a"), api).refused("control-plane-quorum", "").code(code);
    }
}

#[test]
fn a_404_means_none_only_if_the_api_server_says_that_the_kind_is_not_installed() {
    let not_found = |details: Value| (404, "", json!({"kind": "Status", "reason": "NotFound", "details": details}));
    let crd = |status: &str| (200, "", MockApi::crd("/customresourcedefinitions/").unwrap().2.with(status));
    let forbidden = (403, "", json!({"message": "no"}));
    let groups = |name: &str| {
        let versions = json!([{"groupVersion": format!("{name}/v1"), "version": "v1"}]);
        (200, "", json!({"groups": [{"name": name, "versions": versions}]}))
    };
    let bare = not_found(json!({}));
    for (crd, groups, is_none) in [
        (not_found(json!({"name": "clusters.cluster.x-k8s.io"})), bare.clone(), true),
        (crd("status: {conditions: [{type: Established, status: 'False'}]}"), bare.clone(), true),
        (forbidden.clone(), groups("apps"), true),
        (crd("status: {conditions: [{type: Established, status: 'True'}]}"), bare.clone(), false),
        (crd("{}"), bare.clone(), false),
        (bare.clone(), bare.clone(), false),
        ((404, "", json!("no such route")), bare.clone(), false),
        (forbidden.clone(), bare.clone(), false),
        (forbidden.clone(), groups("cluster.x-k8s.io"), false),
    ] {
        let bare = bare.clone();
        let api = MockApi::side_by_side(move |path| match path {
            "/apis" => groups.clone(),
            _ if path.contains("/customresourcedefinitions/") => crd.clone(),
            _ => bare.clone(),
        });
        let answer = delete_through(&object("aws-cluster"), &api);
        if is_none {
            answer.admitted();
        } else {
            answer.refused("delete-order", "").code(503).says("(HTTP 404)");
        }
    }
}

#[test]
fn a_scan_reads_every_page_and_fails_with_any() {
    let send = |last: MockReply| {
        let other = object("cluster").with("{metadata: {name: other}, spec: {infrastructureRef: {name: other}}}");
        let page = move |token: &str| (200, "", json!({"items": [other], "metadata": {"continue": token}}));
        delete(&object("aws-cluster"), move |path| match path {
            _ if path.contains("fieldSelector") => list(&[]),
            _ if path.contains("continue=third") => last.clone(),
            _ if path.contains("continue=second") => page("third"),
            _ => page("second"),
        })
    };
    send(list(&[object("cluster").with("metadata: {name: last}")]))
        .refused("delete-order", "")
        .code(403)
        .says("team/last");
    send(list(&[])).admitted();
    send((410, "", json!({"message": "too old"}))).refused("delete-order", "").code(503).says("too old (HTTP 410)");
}

#[test]
fn a_deep_or_large_object_does_not_block_its_neighbours() {
    let deep = (0..200).fold(json!(0), |inner, _| json!({"a": inner}));
    for value in [deep, json!(vec![json!({}); 500_000])] {
        let mut odd = object("cluster").with("{metadata: {name: odd}, spec: {infrastructureRef: {name: odd}}}");
        odd["spec"]["topology"] = json!({"variables": [{"name": "a", "value": value}]});
        let api = move |path: &str| if path.contains("fieldSelector") { list(&[]) } else { list(&[odd.clone()]) };
        delete(&object("aws-cluster"), api.clone()).admitted();
        delete(&object("aws-cluster").with("metadata: {name: odd}"), api).refused("delete-order", "").says("team/odd");
    }
}
