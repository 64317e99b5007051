//! Lookups that the API server throttles or forbids.

use std::collections::HashSet;
use std::sync::mpsc;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review};
use testbed::{Guard, GuardSetup, MockApi, MockReply};

use crate::admission::Answer;
use crate::binary;

fn delete(object: &Value, api: impl FnMut(&str) -> MockReply + Send + 'static) -> Answer {
    let api = MockApi::start(api);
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
        let paths = Vec::from_iter(paths.try_iter());
        assert_eq!(HashSet::<_>::from_iter(&paths).len(), paths.len(), "{paths:?}");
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
