//! Input past each limit, under a cap of 256 MiB. A normal review must be judged during and after each.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::thread;

use capi_guard::testing::limits::{BODY_BYTES, CONNECTIONS, IDLE_TIME};
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review, with_subnets};
use testbed::{Client, Guard, GuardSetup, MockApi, Reply, eventually};

use crate::binary;
use crate::server::{assert_judges, port_edit};

fn capped() -> Guard {
    rlimit::increase_nofile_limit(4 * CONNECTIONS as u64).unwrap();
    Guard::start(binary(), GuardSetup { memory_mib: Some(256), ..GuardSetup::default() })
}

/// A review whose new object has this JSON in an unknown field.
fn stuffed(json: &str) -> String {
    port_edit().with("request: {object: {spec: {extra: HERE}}}").to_string().replace("\"HERE\"", json)
}

const LOCKED: &str = "[capi-guard/immutable-field]";
/// Three quarters of the chart's limit.
const MOST_MIB: f64 = 192.0;

/// Sends the body 64 times at once, filled up to the limit. Each gets the verdict, or is told to try again.
fn send_sixty_four(guard: &Guard, path: &str, body: &str, verdict: &str) {
    let body = body.to_owned() + &" ".repeat(BODY_BYTES - body.len());
    let send = || guard.client(None).send("POST", path, body.as_bytes());
    let is_judged = |reply: &Reply| reply.code == 200 && reply.text.contains(verdict);
    thread::scope(|scope| {
        let senders: Vec<_> = (0..64).map(|_| scope.spawn(send)).collect();
        assert_judges(&guard.client(None));
        let replies: Vec<_> = senders.into_iter().map(|sender| sender.join().unwrap()).collect();
        for reply in &replies {
            let is_turned_away = reply.code == 503 && reply.text.contains("in flight; try again");
            assert!(is_judged(reply) || is_turned_away, "{} {:.500}", reply.code, reply.text);
        }
        assert!(replies.iter().any(is_judged));
    });
    assert_judges(&guard.client(None));
}

#[test]
fn sixty_four_bodies_of_8_mib_at_once() {
    let guard = capped();
    let mut blanked = with_subnets(30_000);
    for subnet in blanked["spec"]["network"]["subnets"].as_array_mut().unwrap() {
        subnet["resourceID"] = "".into();
    }
    let (room, too_many) = (BODY_BYTES - 4096, "over 800000 keys and values");
    for (body, path, verdict) in [
        (stuffed(&format!("\"{}\"", "x".repeat(room))), "/validate", LOCKED),
        (stuffed(&format!("[{}0]", "0,".repeat(room / 2))), "/validate", too_many),
        (stuffed(&format!("[{}0]", r#"{"":[0]},"#.repeat(room / 9))), "/validate", too_many),
        (review(&with_subnets(30_000), &blanked).to_string(), "/mutate", "JSONPatch"),
    ] {
        send_sixty_four(&guard, path, &body, verdict);
        assert!(guard.memory_mib("VmHWM") <= 128.0, "{} MiB for {:.900}", guard.memory_mib("VmHWM"), body);
    }
    assert!(guard.metric(r#"rejections_total{reason="busy"}"#) > Some(0.0));
}

#[test]
fn the_densest_objects_that_are_read_fit_the_charts_limit() {
    let guard = capped();
    let extra = "{spec: {extra: HERE}}";
    let review = port_edit().with(&format!("request: {{object: {extra}, oldObject: {extra}}}")).to_string();
    let keys: String = (0..399_000).rev().map(|key| format!(r#""{key:05x}":0,"#)).collect();
    for json in [format!("[{}0]", "[[[[[[[0]]]]]]],".repeat(99_000)), format!(r#"{{{keys}"":0}}"#)] {
        // Unlike each other, or they would be shared.
        let body = review.replacen("\"HERE\"", &format!("[1,{json}]"), 1).replace("\"HERE\"", &format!("[2,{json}]"));
        send_sixty_four(&guard, "/validate", &body, LOCKED);
    }
    assert!(guard.memory_mib("VmHWM") <= MOST_MIB, "{} MiB", guard.memory_mib("VmHWM"));
}

#[test]
fn reviews_that_wait_for_a_slow_api_server_take_little_and_hold_up_nobody() {
    let (asked, gate) = (Arc::new(AtomicUsize::new(0)), Arc::new(RwLock::new(())));
    let (counter, door) = (asked.clone(), gate.clone());
    let api = MockApi::start(move |path| {
        counter.fetch_add(path.contains("/clusters?").into(), Ordering::Relaxed);
        drop(door.read());
        (200, "", json!({"items": [object("cluster")]}))
    });
    let guard = Guard::start(
        binary(),
        GuardSetup { memory_mib: Some(256), kubeconfig: Some(api.kubeconfig()), ..GuardSetup::default() },
    );
    let dense = |bytes: usize| {
        let review = review(&object("aws-cluster").with("spec: {extra: HERE}"), &Value::Null);
        review.to_string().replace("\"HERE\"", &format!("[{}0]", "[0],".repeat(bytes / 4)))
    };
    let (ordinary, large, closed) = (dense(250_000), dense(1 << 20), gate.write().unwrap());
    thread::scope(|scope| {
        let guard = &guard;
        let send = |body| scope.spawn(move || guard.client(None).send("POST", "/validate", String::as_bytes(body)));
        let mut waiting = vec![send(&large)];
        eventually("the large one waits", || asked.load(Ordering::Relaxed) > 0);
        let another = stuffed(&format!("\"{}\"", "x".repeat(1 << 20)));
        let reply = guard.client(None).send("POST", "/validate", another.as_bytes());
        assert!(reply.text.contains("[capi-guard/immutable-field]") && !waiting[0].is_finished(), "{reply:?}");
        waiting.extend([&ordinary; 120].map(send));
        assert_judges(&guard.client(None));
        for reply in waiting.into_iter().map(|sender| sender.join().unwrap().ok()) {
            assert!(
                reply.text.contains("[capi-guard/delete-order]") && reply.text.contains("took over 5s"),
                "{reply:?}"
            );
        }
    });
    drop(closed);
    assert!(guard.memory_mib("VmHWM") <= MOST_MIB, "{} MiB", guard.memory_mib("VmHWM"));
}

#[test]
fn deep_cut_and_undecodable_bodies() {
    let guard = capped();
    let client = guard.client(None);
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let whole = port_edit().to_string().into_bytes();
    for (body, cause) in [
        (&deep.as_bytes()[1..], "trailing characters"),
        (whole.split_at(500).0, "EOF"),
        (&[&whole[..500], b"\xff", &whole[500..]].concat(), "invalid utf-8"),
    ] {
        let reply = client.send("POST", "/validate", body);
        assert!(reply.code == 400 && reply.text.contains(cause), "{reply:?}");
        assert_judges(&client);
    }
    let skipped = port_edit().with("request: {object: {status: HERE}}").to_string().replace("\"HERE\"", &deep);
    for body in [skipped, stuffed(&deep)] {
        let reply = client.send("POST", "/validate", body.as_bytes()).ok();
        assert!(
            reply.text.contains("spec.controlPlaneEndpoint.port") && reply.text.contains("/immutable-field]"),
            "{reply:?}"
        );
    }
    // On a connection whose buffer has grown, and on a new one.
    for client in [&client, &guard.client(None)] {
        assert_eq!(client.get(&format!("/validate?{}", "x".repeat(32 << 10))).code, 431);
    }
    write!(guard.stream(), "POST /validate HTTP/1.1\r\nContent-Length: 9000\r\n\r\n{{").unwrap();
    assert_judges(&client);
}

#[test]
fn a_thousand_silent_connections() {
    let guard = capped();
    let silent: Vec<_> = (0..1000).map(|_| TcpStream::connect(("127.0.0.1", guard.port)).unwrap()).collect();
    assert_judges(&guard.client(None));
    eventually("all are closed", || guard.metric(r#"rejections_total{reason="handshake"}"#) == Some(1000.0));
    assert_eq!((&silent[0]).read(&mut [0]).unwrap(), 0);
    assert_judges(&guard.client(None));
}

#[test]
fn a_thousand_trickling_bodies() {
    let guard = capped();
    let trickle = |_| {
        let mut stream = guard.stream();
        write!(stream, "POST /validate HTTP/1.1\r\nContent-Length: 262144\r\n\r\n{{").unwrap();
        stream.flush().unwrap();
        stream
    };
    let mut trickling: Vec<_> = (0..1000).map(trickle).collect();
    assert_judges(&guard.client(None));
    eventually("all are told", || guard.metric(r#"rejections_total{reason="too-slow"}"#) == Some(1000.0));
    let answer = io::read_to_string(trickling.remove(0)).unwrap();
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("did not arrive within 5s"), "{answer}");
    assert_judges(&guard.client(None));
}

#[test]
fn silent_connections_past_the_limit_shut_out_neither_reviews_nor_probes() {
    for is_ops in [false, true] {
        let guard = capped();
        let (mut open, body) = (guard.stream(), port_edit().to_string());
        let head = "POST /validate HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close";
        write!(open, "{head}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        open.read_exact(&mut [0; "HTTP/1.1 100".len()]).unwrap();

        let connect = |_| TcpStream::connect(("127.0.0.1", if is_ops { guard.ops_port } else { guard.port })).unwrap();
        let silent: Vec<_> = (0..CONNECTIONS + 100).map(connect).collect();
        assert_judges(&guard.client(None));
        Client::new(format!("http://127.0.0.1:{}", guard.ops_port), &guard.ca.pem(), None, "").get("/readyz").ok();
        // The oldest connection is not idle, so it has stayed.
        open.write_all(body.as_bytes()).unwrap();
        assert!(io::read_to_string(open).unwrap().contains("[capi-guard/immutable-field]"));
        assert!(guard.metric(r#"rejections_total{reason="too-many-connections"}"#) >= Some(100.0));
        for mut socket in [&silent[0], silent.last().unwrap()] {
            // Shorter than the time of a connection that has been used.
            socket.set_read_timeout(Some(IDLE_TIME / 2)).unwrap();
            assert_eq!(socket.read(&mut [0]).unwrap(), 0);
        }
    }
}

#[test]
fn a_stalled_and_then_vanished_api_server() {
    let stalled = TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = testbed::kubeconfig_for(&format!("http://{}", stalled.local_addr().unwrap()), "");
    let setup =
        GuardSetup { memory_mib: Some(256), kubeconfig: Some(kubeconfig.path().into()), ..GuardSetup::default() };
    let guard = Guard::start(binary(), setup);
    let could_not_check = |cause: &str| {
        let reply = guard.client(None).call("POST", "/validate?timeout=2s", &review(&object("template"), &Value::Null));
        let status = &reply.json()["response"]["status"];
        assert!(
            status["code"] == 503 && reply.text.contains(cause) && reply.text.contains("[capi-guard/in-use]"),
            "{reply:?}"
        );
        assert!(status["details"]["retryAfterSeconds"].is_null());
    };
    thread::scope(|scope| {
        (0..50).for_each(|_| drop(scope.spawn(|| could_not_check("took over 1s"))));
        assert_judges(&guard.client(None));
    });
    drop(stalled);
    could_not_check("Connection refused");
    assert_judges(&guard.client(None));
}
