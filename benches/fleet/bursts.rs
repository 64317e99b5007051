//! Many requests at once in one namespace, as a prune or a first sync sends them.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::fixtures::Edit;
use testbed::{CAPI, Client, Cluster, PERSON};

use crate::median_ms;
use crate::objects::{collection, objects, path, store};

const AT_ONCE: usize = 200;
const ROUNDS: usize = 3;
const NEW_CLUSTERS: usize = 300;

struct Burst {
    name: &'static str,
    method: &'static str,
    objects: Vec<Value>,
    /// The rule that refuses each, if one does.
    rule: Option<&'static str>,
    /// How many requests were answered with "could not check".
    unchecked: AtomicUsize,
}

impl Burst {
    /// One dry-run, which must get the true verdict or none.
    fn send(&self, api: &Client, object: &Value, is_guarded: bool) -> Duration {
        let started = Instant::now();
        let reply = match self.method {
            "DELETE" => api.call("DELETE", &path(object), &json!({"dryRun": ["All"]})),
            _ => api.call("POST", &(collection(object) + "?dryRun=All"), object),
        };
        let is_true = match self.rule.filter(|_| is_guarded) {
            Some(rule) => [403, 422].contains(&reply.code) && reply.text.contains(&format!("[capi-guard/{rule}]")),
            None => reply.code < 300,
        };
        let is_unchecked = reply.code == 503 && reply.text.contains("could not check");
        assert!(is_true || is_unchecked, "{}: {reply:?}", self.name);
        self.unchecked.fetch_add(is_unchecked.into(), Relaxed);
        started.elapsed()
    }

    /// The median over some rounds of the slowest request's time.
    fn slowest_ms(&self, clients: &[Client], is_guarded: bool) -> f64 {
        let start = Barrier::new(AT_ONCE);
        let send = |(api, object)| {
            // Opens the connection.
            Client::get(api, "/version").ok();
            start.wait();
            self.send(api, object, is_guarded)
        };
        let round = |()| {
            thread::scope(|scope| {
                let senders: Vec<_> =
                    clients.iter().zip(&self.objects).map(|one| scope.spawn(move || send(one))).collect();
                senders.into_iter().map(|sender| sender.join().unwrap()).max().unwrap()
            })
        };
        median_ms(&mut [(); ROUNDS].map(round))
    }
}

fn bursts(controller: &Client, fleet: &[Vec<Value>]) -> Vec<Burst> {
    let namespace = fleet[0][0]["metadata"]["namespace"].as_str().unwrap();
    let last = || fleet.iter().rev().take(AT_ONCE);
    let renamed = |object: &Value, prefix: &str| {
        let name = object["metadata"]["name"].as_str().unwrap();
        object.with(&format!("metadata: {{name: {prefix}-{name}}}"))
    };
    let outdated: Vec<_> = last().map(|objects| renamed(&objects[5], "old")).collect();
    outdated.iter().for_each(|template| store(controller, template));
    controller.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": "twins"}})).ok();
    let twin = |objects: &Vec<Value>| {
        let [cluster, aws_cluster] = [0, 1].map(|index| objects[index].with("metadata: {namespace: twins}"));
        controller.call("POST", &collection(&aws_cluster), &aws_cluster).ok();
        cluster
    };
    let new = |index| objects(&format!("new{index}"), namespace).swap_remove(1);
    let burst = |name, method, objects, rule| Burst { name, method, objects, rule, unchecked: AtomicUsize::new(0) };
    vec![
        burst("delete templates in use", "DELETE", last().map(|objects| objects[5].clone()).collect(), Some("in-use")),
        burst("delete unused templates", "DELETE", outdated, None),
        burst("create AWSClusters", "POST", (0..AT_ONCE).map(new).collect(), None),
        burst("create Clusters of taken names", "POST", last().map(twin).collect(), Some("name-collision")),
    ]
}

/// Really creates the Cluster and the AWSCluster of many clusters, all at once. Returns the slowest time, and how many
/// requests were answered with "could not check".
fn create_clusters(cluster: &Cluster, prefix: &str) -> (Duration, usize) {
    let start = &Barrier::new(2 * NEW_CLUSTERS);
    let new = (0..NEW_CLUSTERS).flat_map(|index| objects(&format!("{prefix}{index}"), "fleet").into_iter().take(2));
    let send = |object: Value| {
        let api = cluster.api(PERSON);
        api.get("/version").ok();
        start.wait();
        let (started, reply) = (Instant::now(), api.call("POST", &collection(&object), &object));
        assert!(reply.code == 201 || reply.text.contains("could not check"), "{reply:?}");
        (started.elapsed(), usize::from(reply.code != 201))
    };
    thread::scope(|scope| {
        let senders: Vec<_> = new.map(|object| scope.spawn(move || send(object))).collect();
        let results = senders.into_iter().map(|sender| sender.join().unwrap());
        results.fold((Duration::ZERO, 0), |all, one| (all.0.max(one.0), all.1 + one.1))
    })
}

/// Returns how many requests were answered with "could not check".
pub fn time_bursts(cluster: &Cluster, registration: &str, fleet: &[Vec<Value>]) -> usize {
    let clients: Vec<_> = (0..AT_ONCE).map(|_| cluster.api(PERSON)).collect();
    let bursts = bursts(&cluster.api(CAPI), fleet);
    cluster.unregister();
    let bare: Vec<_> = bursts.iter().map(|burst| burst.slowest_ms(&clients, false)).collect();
    let (bare_creates, _) = create_clusters(cluster, "bare");
    cluster.register(registration);
    println!(
        "{AT_ONCE} at once{:21}{:>10}{:>12}{:>8}{:>20}{:>18}",
        "", "lone ms", "slowest ms", "ratio", "slowest bare ms", "could not check"
    );
    for (burst, bare) in bursts.iter().zip(bare) {
        let lone = median_ms(&mut [(); 5].map(|()| burst.send(&clients[0], &burst.objects[0], true)));
        let slowest = burst.slowest_ms(&clients, true);
        let unchecked = burst.unchecked.load(Relaxed);
        println!("{:32}{lone:10.0}{slowest:12.0}{:8.1}{bare:20.0}{unchecked:18}", burst.name, slowest / lone);
    }
    let rounds = ["a", "b", "c"].map(|prefix| create_clusters(cluster, prefix));
    println!("{NEW_CLUSTERS} new clusters: the slowest and how many unchecked {rounds:.1?}; bare {bare_creates:.1?}");
    bursts.iter().map(|burst| burst.unchecked.load(Relaxed)).chain(rounds.map(|round| round.1)).sum()
}
