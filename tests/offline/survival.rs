//! Input past each limit, under a cap of 256 MiB. A normal review must be judged during and after each.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use capi_guard::serve::limits::{BODY_BYTES, CONNECTIONS};
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review, with_subnets};
use testbed::{Guard, GuardSetup, eventually};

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

#[test]
fn sixty_four_bodies_of_8_mib_at_once() {
    let guard = capped();
    let mut blanked = with_subnets(30_000);
    for subnet in blanked["spec"]["network"]["subnets"].as_array_mut().unwrap() {
        subnet["resourceID"] = "".into();
    }
    let room = BODY_BYTES - 4096;
    let bodies = [
        stuffed(&format!("\"{}\"", "x".repeat(room))),
        stuffed(&format!("[{}0]", "0,".repeat(room / 2))),
        stuffed(&format!("[{}0]", r#"{"":[0]},"#.repeat(room / 9))),
        review(&with_subnets(30_000), &blanked).to_string(),
    ];
    for body in bodies.map(|body| body.clone() + &" ".repeat(BODY_BYTES - body.len())) {
        thread::scope(|scope| {
            let send = || guard.client(None).send("POST", "/mutate", body.as_bytes());
            let senders: Vec<_> = (0..64).map(|_| scope.spawn(send)).collect();
            assert_judges(&guard.client(None));
            for reply in senders.into_iter().map(|sender| sender.join().unwrap()) {
                // On a slow machine a body can run out of time, and its connection is then closed.
                assert!([200, 400, 503, 408, 0].contains(&reply.code), "{reply:?}");
            }
        });
        assert_judges(&guard.client(None));
    }
    assert!(guard.metric(r#"rejections_total{reason="busy"}"#) > Some(0.0));
}

#[test]
fn deep_cut_and_undecodable_bodies() {
    let guard = capped();
    let client = guard.client(None);
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let whole = port_edit().to_string().into_bytes();
    for (body, cause) in [
        (stuffed(&deep).as_bytes(), "nested over 128 levels"),
        (whole.split_at(500).0, "EOF"),
        (&[&whole[..500], b"\xff", &whole[500..]].concat(), "invalid utf-8"),
    ] {
        let reply = client.send("POST", "/validate", body);
        assert!(reply.code == 400 && reply.text.contains(cause), "{reply:?}");
        assert_judges(&client);
    }
    let skipped = port_edit().with("request: {object: {status: HERE}}").to_string().replace("\"HERE\"", &deep);
    assert_eq!(client.send("POST", "/validate", skipped.as_bytes()).ok().json()["response"]["allowed"], false);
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
fn connections_past_the_limit_are_closed_and_the_open_ones_served() {
    let guard = capped();
    let client = guard.client(None);
    assert_judges(&client);
    let mut open = Vec::new();
    for _ in 1..CONNECTIONS {
        let mut stream = guard.stream();
        stream.conn.complete_io(&mut stream.sock).unwrap();
        open.push(stream);
    }
    assert_eq!(guard.client(None).call("POST", "/validate", &port_edit()).code, 0);
    assert!(guard.metric(r#"rejections_total{reason="too-many-connections"}"#) >= Some(1.0));
    open.clear();
    eventually("there is room", || guard.client(None).get("/").code == 404);
    assert_judges(&client);
}

#[test]
fn a_stalled_and_then_vanished_api_server() {
    let stalled = TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", stalled.local_addr().unwrap())}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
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
