//! A running server: routes, TLS, what it records, and how it stops.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use axum::body::Body;
use capi_guard::testing::{Answer, App, Policy, Query, QueryFailure, Source};
use hyper::service::Service;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review};
use testbed::{CAPA, Ca, Client, Guard, GuardSetup, Output, eventually, free_port};

use crate::{binary, run};

pub fn port_edit() -> Value {
    review(&object("aws-cluster"), &object("aws-cluster").with("spec: {controlPlaneEndpoint: {port: 1}}"))
}

/// A locked field is refused, and another edit is admitted.
#[track_caller]
pub fn assert_judges(client: &Client) {
    let response = &client.call("POST", "/validate", &port_edit()).ok().json()["response"];
    let line = response["status"]["message"].as_str().unwrap().lines().nth(1).unwrap();
    assert!(
        line.starts_with("spec.controlPlaneEndpoint.port: ") && line.ends_with("[capi-guard/immutable-field]"),
        "{line}"
    );
    let harmless = review(&object("aws-cluster"), &object("aws-cluster").labelled("a", "b"));
    assert_eq!(
        client.call("POST", "/mutate", &harmless).ok().json()["response"],
        json!({"uid": "review-1", "allowed": true})
    );
}

#[test]
fn a_body_that_is_no_review_gets_the_cause() {
    let guard = Guard::start(binary(), GuardSetup::default());
    let client = guard.client(None);
    for (body, code, cause) in [
        (String::new(), 400, "EOF"),
        ("[]".to_owned(), 400, "a JSON object"),
        (port_edit().with("request: null").to_string(), 400, "missing field `request`"),
        (port_edit().with("request: {uid: [7]}").to_string(), 400, "`request.uid` is missing or is not a string"),
        (" ".repeat((8 << 20) + 1), 413, "8 MiB"),
    ] {
        let reply = client.send("POST", "/mutate", body.as_bytes());
        assert!(reply.code == code && reply.text.contains(cause), "{reply:?}");
        guard.log_with(cause);
    }
    for (patch, cause) in [("request: {operation: PATCH}", "PATCH"), ("kind: Pod", "Pod")] {
        let response = client.call("POST", "/mutate", &port_edit().with(patch)).ok().json()["response"].take();
        assert_eq!(
            json!([response["uid"], response["allowed"], response["status"]["code"]]),
            json!(["review-1", false, 400])
        );
        assert!(response["status"]["message"].as_str().unwrap().contains(cause), "{response}");
        guard.log_with(cause);
    }
    let mut largest = port_edit().to_string().into_bytes();
    largest.resize(8 << 20, b' ');
    assert_eq!(client.send("POST", "/validate", &largest).ok().json()["response"]["allowed"], false);
    for patch in
        ["request: {object: 7}", "request: {object: {spec: {network: {subnets: x}}}}", "request: {oldObject: []}"]
    {
        assert_eq!(client.call("POST", "/mutate", &port_edit().with(patch)).ok().json()["response"]["uid"], "review-1");
    }
    assert_eq!((client.get("/validate").code, client.get("/metrics").code), (405, 404));
    assert_eq!(guard.metric(r#"rejections_total{reason="bad-body"}"#), Some(6.0));
}

#[test]
fn it_speaks_http2() {
    let guard = Guard::start(binary(), GuardSetup::default());
    let mut curl = Command::new("curl");
    curl.args(["-sS", "--noproxy", "*", "--http2", "--data-binary", "@-", "-w", "over %{http_version}", "--cacert"]);
    curl.arg(guard.path("ca.crt")).arg(format!("https://127.0.0.1:{}/validate", guard.port));
    Output::of(&mut curl, port_edit().to_string()).ok().says("[capi-guard/immutable-field]").says("over 2");
}

#[test]
fn it_takes_the_key_share_that_kube_apiserver_sends() {
    let guard = Guard::start(binary(), GuardSetup::default());
    // Like Go's, this client sends a share of the post-quantum group, and offers P-384 too.
    let mut stream = guard.stream();
    stream.conn.complete_io(&mut stream.sock).unwrap();
    assert_eq!(stream.conn.negotiated_key_exchange_group().unwrap().name(), rustls::NamedGroup::X25519MLKEM768);
    assert_eq!(stream.conn.handshake_kind(), Some(rustls::HandshakeKind::Full));
}

#[test]
fn refusals_repairs_and_overrides_are_recorded_without_values() {
    let guard = Guard::start(binary(), GuardSetup::default());
    let old = object("aws-cluster");
    let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let lifted = old.annotated("capi-guard.dev/override", &format!("immutable-field@{expiry}"));
    let client = guard.client(None);
    for (hook, new, outcome, rule, field) in [
        (
            "/validate",
            old.with("spec: {network: {vpc: {id: vpc-secret}}}"),
            "refused",
            "immutable-field",
            "spec.network.vpc.id",
        ),
        ("/mutate", old.with("spec: {network: {vpc: {id: ''}}}"), "repaired", "kept-value", "spec.network.vpc.id"),
        (
            "/validate",
            lifted.with("spec: {identityRef: {kind: AWSClusterStaticIdentity, name: secret}}"),
            "overridden",
            "immutable-field",
            "spec.identityRef",
        ),
    ] {
        let request = review(&old, &new).with(r#"request: {userInfo: {username: "eve\"\n{"}}"#);
        let recorded = match outcome {
            "overridden" => json!({outcome: rule, "override-set": rule, "override-expiry": expiry.to_string()}),
            _ => json!({outcome: rule}),
        };
        assert_eq!(client.call("POST", hook, &request).json()["response"]["auditAnnotations"], recorded);
        let log = guard.log_with(&format!(r#""message":"{outcome}""#));
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let line = lines.iter().find(|line| line["message"] == outcome).unwrap();
        let logged = json!([line["user"], line["operation"], line["object"], line["rules"], line["fields"]]);
        assert_eq!(logged, json!(["eve\" {", "update", "AWSCluster team/shop", rule, field]));
        assert_eq!(guard.metric(&format!(r#"findings_total{{rule="{rule}",level="{outcome}"}}"#)), Some(1.0));
    }
    client.call("POST", "/validate", &port_edit().with(&format!("request: {{userInfo: {{username: '{CAPA}'}}}}"))).ok();
    client.call("POST", "/validate", &port_edit().with("request: {kind: {kind: secret}}")).ok();
    let unchecked = client.call("POST", "/validate", &review(&old, &Value::Null)).json();
    assert_eq!(unchecked["response"]["status"]["code"], 503);
    for series in [
        r#"overrides_total{rule="immutable-field"}"#,
        r#"exemptions_total{exemption="controller"}"#,
        r#"reviews_total{hook="validate",kind="other",operation="update",decision="admitted"}"#,
        r#"review_duration_seconds_count{hook="mutate"}"#,
        "lookup_errors_total",
    ] {
        assert_eq!(guard.metric(series), Some(1.0), "{series}");
    }
    let recorded = guard.log_with("unchecked") + &guard.ops.get("/metrics").text;
    assert!(
        recorded.contains("no cluster can be reached") && !recorded.contains("secret") && !recorded.contains("vpc-0a1")
    );
}

#[test]
fn a_client_ca_admits_only_its_own_callers() {
    let guard = Guard::start(binary(), GuardSetup { checks_callers: true, ..GuardSetup::default() });
    for stranger in [None, Some(Ca::default().issue(2100)), Some(guard.ca.issue(2001))] {
        assert_eq!(guard.client(stranger.as_ref()).call("POST", "/validate", &port_edit()).code, 0);
    }
    assert_judges(&guard.client(Some(&guard.ca.issue(2100))));
}

#[test]
fn after_sigterm_it_is_unready_and_finishes_what_is_open() {
    let mut guard =
        Guard::start(binary(), GuardSetup { flags: vec!["--drain-delay=1h".into()], ..GuardSetup::default() });
    guard.signal("TERM");
    eventually("it is unready", || guard.ops.get("/readyz").code == 503);
    guard.ops.get("/healthz").ok();
    assert_judges(&guard.client(None));

    let (mut open, body) = (guard.stream(), port_edit().to_string());
    write!(open, "POST /validate HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    open.read_exact(&mut [0; "HTTP/1.1 100".len()]).unwrap();
    // SIGINT cuts the delay short.
    guard.signal("INT");
    eventually("it stops listening", || std::net::TcpStream::connect(("127.0.0.1", guard.port)).is_err());
    open.write_all(body.as_bytes()).unwrap();
    let answer = std::io::read_to_string(open).unwrap();
    assert!(answer.contains("[capi-guard/immutable-field]") && answer.contains("connection: close"), "{answer}");
    assert_eq!(guard.wait_for_exit(), Some(0));
}

#[test]
fn the_drain_delay_ends_with_exit_0() {
    let mut guard =
        Guard::start(binary(), GuardSetup { flags: vec!["--drain-delay=100ms".into()], ..GuardSetup::default() });
    guard.signal("TERM");
    assert_eq!(guard.wait_for_exit(), Some(0));
    assert!(guard.log().ends_with("\"stopped\"}\n"), "{}", guard.log());
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_reviews_nor_the_exit() {
    let flags = vec!["--drain-delay=0".into()];
    let mut guard = Guard::start(binary(), GuardSetup { has_stuck_log: true, flags, ..GuardSetup::default() });
    assert_eq!(guard.metric("log_lines_dropped_total"), Some(0.0));
    let client = guard.client(None);
    eventually("lines are dropped", || {
        (0..500).for_each(|_| assert_judges(&client));
        guard.metric("log_lines_dropped_total") > Some(0.0)
    });
    guard.ops.get("/readyz").ok();
    guard.signal("TERM");
    assert_eq!(guard.wait_for_exit(), Some(0));
}

#[test]
fn a_body_of_unstated_length_is_read_up_to_the_limit() {
    let guard = Guard::start(binary(), GuardSetup::default());
    for (padding, says) in
        [(0, "[capi-guard/immutable-field]"), (1 << 20, "[capi-guard/immutable-field]"), (8 << 20, "8 MiB")]
    {
        let (mut stream, body) = (guard.stream(), port_edit().to_string() + &" ".repeat(padding));
        let head = "POST /validate HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close";
        write!(stream, "{head}\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).unwrap();
        let answer = std::io::read_to_string(stream).unwrap();
        assert!(answer.contains(says), "{answer}");
    }
}

#[test]
fn with_no_key_pair_it_makes_one() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let mut command = Command::new(binary());
    command
        .args(["serve", "--ops-listen=127.0.0.1:0", "--kubeconfig=none"])
        .env("CAPI_GUARD_LISTEN", format!("127.0.0.1:{port}"));
    let _server = testbed::Process::start(command.current_dir(&folder), &folder.path().join("log"));
    eventually("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let certs = folder.path().join("certs");
    assert_eq!(certs.join("tls.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let ca = std::fs::read_to_string(certs.join("ca.crt")).unwrap();
    assert_judges(&Client::new(format!("https://127.0.0.1:{port}"), &ca, None, ""));
}

#[test]
fn it_does_not_start_on_bad_files() {
    let [one, other] = [(); 2].map(|()| Ca::default().issue(2100));
    let files = [("crt", one.cert.as_bytes()), ("key", other.key.as_bytes()), ("policy", b"mode: x")];
    let serve =
        |flags| run(&format!("serve --listen 127.0.0.1:0 --ops-listen 127.0.0.1:0 {flags}"), &files, "").exits(2);
    serve("--tls-cert crt --tls-key key").says("crt and key are not a matching key pair");
    serve("--tls-cert key --tls-key key").says("key holds no PEM certificate");
    serve("--policy policy").says("policy, line 1");
}

#[tokio::test]
async fn a_panic_fails_that_request_alone() {
    struct Faulty;
    impl Source for Faulty {
        async fn look_up(&self, _: &Query) -> Result<Answer, QueryFailure> {
            panic!("a bug");
        }
    }
    let routes = hyper_util::service::TowerToHyperService::new(
        App::new(Policy::built_in(), Faulty, capi_guard::testing::Claims::new(None)).webhook_routes(),
    );
    for (review, code) in [(review(&object("aws-cluster"), &Value::Null), 500), (port_edit(), 200)] {
        let request = hyper::Request::post("/validate").body(Body::from(review.to_string())).unwrap();
        assert_eq!(routes.call(request).await.unwrap().status(), code);
    }
}

#[test]
fn the_dashboard_shows_each_counter_and_only_metrics_that_exist() {
    let dashboard: Value = serde_json::from_str(&testbed::read("manifests/chart/dashboard.json")).unwrap();
    let names = |text: &str| {
        let pattern = regex::Regex::new("capi_guard_[a-z_]+").unwrap();
        let stem = |name: &str| name.trim_end_matches("_total").trim_end_matches("_bucket").to_owned();
        pattern.find_iter(text).map(|name| stem(name.as_str())).collect::<std::collections::BTreeSet<_>>()
    };
    let page = testbed::read("docs/operations.md").replace("\n| `", "\ncapi_guard_");
    let (shown, documented) = (names(&dashboard.to_string()), names(page.split_once("## Metrics").unwrap().1));
    assert_eq!(
        documented.symmetric_difference(&shown).collect::<Vec<_>>(),
        ["capi_guard_last_reload_timestamp_seconds"]
    );
    let served = names(&Guard::start(binary(), GuardSetup::default()).ops.get("/metrics").ok().text);
    let source = testbed::read("src/commands/serve/metrics.rs");
    // A family is not served before its first count.
    assert!(shown.iter().all(|name| served.contains(name) || source.contains(&name.replace("capi_guard_", "\""))));
}
