//! Requests that arrive together, at two replicas.

use std::net::TcpListener;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::fixtures::{Edit, collection_of, object, path_of, review};
use testbed::{Balancer, CAPI, Ca, Client, Cluster, Crds, Guard, GuardSetup, PERSON, Reply, WatchDelay, eventually};

use crate::doctor::{assert_finds, findings};
use crate::{binary, start, store};

const TRIES: usize = 100;
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/capi-guard/leases/capi-guard";
const WITH_LEASE: &str = "--lease-namespace=capi-guard";

fn replicas(cluster: &Cluster, count: usize, flags: &[&str]) -> (Vec<Guard>, Balancer) {
    replicas_with(cluster, vec![cluster.guard_setup(""); count], flags)
}

fn replicas_with(cluster: &Cluster, setups: Vec<GuardSetup>, flags: &[&str]) -> (Vec<Guard>, Balancer) {
    let ca = Ca::default();
    let (certificate, flags) =
        (Some((ca.pem(), ca.issue(2100))), flags.iter().map(ToString::to_string).collect::<Vec<_>>());
    let start =
        |setup| Guard::start(binary(), GuardSetup { certificate: certificate.clone(), flags: flags.clone(), ..setup });
    let replicas: Vec<_> = setups.into_iter().map(start).collect();
    replicas.iter().for_each(Guard::wait_until_synced);
    let balancer = Balancer::start(&replicas);
    cluster.register(&cluster.through_service(&replicas[0], balancer.port));
    (replicas, balancer)
}

fn held_claims(cluster: &Cluster) -> usize {
    let lease = cluster.api(PERSON).get(LEASE).json();
    let entries = lease["metadata"]["annotations"].as_object().into_iter().flatten();
    entries.filter(|(_, entry)| !entry.as_str().unwrap().contains('@')).count()
}

/// Sends each request from a thread of its own, all at one moment.
fn together(clients: &[Client], requests: &[(&str, String, Value)]) -> Vec<Reply> {
    let barrier = &Barrier::new(requests.len());
    thread::scope(|scope| {
        let threads: Vec<_> = (requests.iter().zip(clients))
            .map(|((method, path, body), client)| {
                scope.spawn(move || {
                    barrier.wait();
                    client.call(method, path, body)
                })
            })
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// A Cluster with three members, in a namespace and a region of its own.
fn three_members(cluster: &Cluster, namespace: &str) -> Vec<Value> {
    let member = |index| {
        let machine = object("machine").labelled("cluster.x-k8s.io/control-plane", "");
        machine.with(&format!(
            "{{metadata: {{name: m{index}, namespace: {namespace}, finalizers: [a.b/c]}}, spec: {{providerID: i}}}}"
        ))
    };
    let members: Vec<_> = (0..3).map(member).collect();
    store(cluster, namespace, &[&[object("cluster")], &members[..]].concat());
    members
}

fn assert_one_member_goes(cluster: &Cluster, tries: usize) {
    let clients = [(); 3].map(|()| cluster.api(PERSON));
    for round in 0..tries {
        let members = three_members(cluster, &format!("quorum-{round}"));
        let deletes: Vec<_> = members.iter().map(|member| ("DELETE", path_of(member), json!({}))).collect();
        let replies = together(&clients, &deletes);
        let refused = replies.iter().filter(|reply| reply.code == 403 && reply.text.contains("control-plane-quorum]"));
        assert!(refused.count() == 2 && replies.iter().any(|reply| reply.code < 300), "try {round}: {replies:?}");
    }
}

fn assert_no_twins(cluster: &Cluster, tries: usize) {
    let clients = [(); 4].map(|()| cluster.api(PERSON));
    for round in 0..tries {
        let mut creates = Vec::new();
        for namespace in ["default", "kube-public"] {
            let place = format!("metadata: {{name: c{round}, namespace: {namespace}}}");
            let holder = format!("aws-{round}");
            let new = object("cluster").with(&place).with(&format!("spec: {{infrastructureRef: {{name: {holder}}}}}"));
            let aws = object("new-aws-cluster").with(&place).with(&format!("metadata: {{name: {holder}}}"));
            creates.extend([new, aws].map(|object| ("POST", collection_of(&object), object)));
        }
        let replies = together(&clients, &creates);
        let refused = replies.iter().filter(|reply| reply.code == 422 && reply.text.contains("name-collision]"));
        let stored = replies.iter().filter(|reply| reply.code == 201);
        assert_eq!((refused.count(), stored.count()), (1, 3), "try {round}: {replies:?}");
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn two_replicas_never_lose_quorum_or_make_twins() {
    let cluster = start(Crds::Own);
    let (replicas, _balancer) = replicas(&cluster, 2, &[WITH_LEASE]);
    assert_one_member_goes(&cluster, TRIES);
    assert_no_twins(&cluster, TRIES);
    for replica in &replicas {
        replica.log_with("control-plane-quorum");
        replica.log_with("name-collision");
    }
    assert_eq!(cluster.get("leases -n capi-guard")["items"].as_array().unwrap().len(), 1);
    eventually("every claim is released", || held_claims(&cluster) == 0);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn nor_do_they_while_the_watches_of_one_are_two_seconds_behind() {
    let cluster = start(Crds::Own);
    let (setup, delay) = (cluster.guard_setup(""), WatchDelay::start(&cluster));
    let late = GuardSetup { kubeconfig: Some(delay.kubeconfig()), ..setup.clone() };
    let (replicas, _balancer) = replicas_with(&cluster, vec![setup, late], &[WITH_LEASE]);
    delay.set(Duration::from_secs(2));
    assert_no_twins(&cluster, TRIES);
    assert_one_member_goes(&cluster, TRIES);
    replicas[1].log_with("control-plane-quorum");
    replicas[1].log_with("name-collision");
    assert!(replicas[1].metric("index_fallbacks_total") > Some(0.0));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn one_process_needs_no_lease() {
    let cluster = start(Crds::Own);
    let _running = replicas(&cluster, 1, &[]);
    assert_one_member_goes(&cluster, 20);
    assert_no_twins(&cluster, 20);
    assert_eq!(cluster.api(PERSON).get(LEASE).code, 404);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_dry_run_claims_nothing_and_the_claim_of_a_crashed_replica_ends() {
    let cluster = start(Crds::Own);
    let _running = replicas(&cluster, 1, &[WITH_LEASE]);
    let (api, members) = (cluster.api(PERSON), three_members(&cluster, "lab"));
    api.send("DELETE", &format!("{}?dryRun=All", path_of(&members[0])), b"").ok();
    assert_eq!(api.get(LEASE).code, 404);

    let crashing = Guard::start(binary(), GuardSetup { flags: vec![WITH_LEASE.into()], ..cluster.guard_setup("") });
    let answer = crashing.client(None).call("POST", "/validate", &review(&members[0], &Value::Null));
    assert_eq!(answer.json()["response"]["allowed"], true);
    drop(crashing);
    assert_eq!(held_claims(&cluster), 1);
    let delete = || api.send("DELETE", &path_of(&members[1]), b"");
    api.send("DELETE", &path_of(&three_members(&cluster, "unrelated")[0]), b"").ok();
    assert_eq!(delete().code, 503);
    eventually("the claim has ended", || delete().code < 300);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_claim_outlasts_a_slow_webhook() {
    let cluster = start(Crds::Own);
    let _running = replicas(&cluster, 2, &[WITH_LEASE]);
    // It never answers, so kube-apiserver goes on after the timeout.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let clients = [(); 3].map(|()| cluster.api(PERSON));
    // Beside the first, those who wait see the delete land. Beside the second, they give up and "could not check".
    for seconds in [6, 10] {
        let rule = "{apiGroups: [cluster.x-k8s.io], apiVersions: ['*'], operations: [DELETE], resources: [machines]}";
        let hook = format!(
            "{{name: slow.example.com, clientConfig: {{url: 'https://{}'}}, timeoutSeconds: {seconds}, \
             failurePolicy: Ignore, sideEffects: None, admissionReviewVersions: [v1], rules: [{rule}]}}",
            silent.local_addr().unwrap()
        );
        let head = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration";
        cluster.apply(&format!("{head}\nmetadata: {{name: slow}}\nwebhooks: [{hook}]")).ok();
        let namespace = format!("slow-{seconds}");
        let members = three_members(&cluster, &namespace);
        eventually("the webhook is in force", || {
            let started = Instant::now();
            clients[0].send("DELETE", &format!("{}?dryRun=All", path_of(&members[0])), b"").ok();
            started.elapsed().as_secs() >= seconds
        });

        let deletes: Vec<_> = members.iter().map(|member| ("DELETE", path_of(member), json!({}))).collect();
        let replies = together(&clients, &deletes);
        let refused = replies.iter().filter(|reply| reply.code >= 403 && reply.text.contains("control-plane-quorum]"));
        assert_eq!(refused.count(), 2, "beside {seconds} s: {replies:?}");
        assert_eq!(
            cluster.get(&format!("machines -n {namespace}")).to_string().matches("deletionTimestamp").count(),
            1
        );
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_lease_that_cannot_be_written_gets_could_not_check_and_shows_in_doctor_and_a_gauge() {
    let cluster = start(Crds::Own);
    let (replicas, _balancer) = replicas(&cluster, 1, &["--lease-namespace=default"]);
    let members = three_members(&cluster, "lab");
    cluster
        .sh("kubectl delete machine m0 -n lab")
        .refused("control-plane-quorum", "writing a claim to the Lease default/capi-guard failed");
    cluster.api(CAPI).send("DELETE", &path_of(&members[0]), b"").ok();
    assert_finds(&cluster, "", "lease", "broken", "Lease default/capi-guard");
    assert_eq!(replicas[0].metric("lease_ok"), Some(0.0));

    cluster
        .sh("kubectl create role leases --verb get,create,patch,update --resource leases
             kubectl create rolebinding leases --role leases --serviceaccount capi-guard:capi-guard")
        .ok();
    eventually("the gauge shows the repair", || replicas[0].metric("lease_ok") == Some(1.0));
    assert_eq!(findings(&cluster, "", "lease"), [""; 0]);
}
