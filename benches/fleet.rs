//! What the guard adds to requests, and how long `check` and `doctor` take, as a fleet grows.
//! With `CAPI_GUARD_SHARED` set, the CRDs are upstream's.
#![cfg(test)]

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::fixtures::{Edit, with_subnets};
use testbed::{CAPI, Client, Cluster, Crds, PERSON, eventually};

const SIZES: [usize; 2] = [200, 2000];
const ROUNDS: usize = 4;

/// One cluster's objects: those of the example, and two Machines.
fn objects(name: &str, namespace: &str) -> Vec<Value> {
    let text = testbed::read("examples/cluster.yaml").replace("demo", name).replace("us-east-1", "eu-west-1");
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    objects[0] = objects[0].annotated("capi-guard.dev/owner", "retail");
    objects[1]["spec"] = with_subnets(6).with("spec: {secondaryControlPlaneLoadBalancer: null}")["spec"].take();
    objects[0]["spec"]["controlPlaneEndpoint"] = objects[1]["spec"]["controlPlaneEndpoint"].clone();
    for index in 0..2 {
        let metadata = format!("{{name: {name}-{index}, labels: null}}");
        let mut machine = objects[4].with(&format!("{{kind: Machine, metadata: {metadata}}}"));
        machine["spec"] = machine["spec"]["template"]["spec"].take();
        objects.push(machine);
    }
    let placed = |object: &Value| object.with(&format!("metadata: {{namespace: {namespace}}}"));
    objects.iter().map(|object| placed(object).labelled("cluster.x-k8s.io/cluster-name", name)).collect()
}

fn collection(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).unwrap().as_str().unwrap();
    format!(
        "/apis/{}/namespaces/{}/{}s",
        text("/apiVersion"),
        text("/metadata/namespace"),
        text("/kind").to_lowercase()
    )
}

fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

fn create(api: &Client, clusters: &[Vec<Value>]) {
    thread::scope(|scope| {
        for share in clusters.chunks(clusters.len().div_ceil(4)) {
            scope.spawn(move || {
                for objects in share {
                    let namespace = json!({"metadata": {"name": objects[0]["metadata"]["namespace"]}});
                    api.call("POST", "/api/v1/namespaces", &namespace);
                    objects.iter().for_each(|object| drop(api.call("POST", &collection(object), object).ok()));
                }
            });
        }
    });
}

struct Probe {
    name: &'static str,
    method: &'static str,
    path: String,
    body: Value,
    guarded_code: u16,
    repeats: usize,
}

/// All but the update are dry-runs, so that they can be repeated.
fn probes(api: &Client, last: &[Value]) -> Vec<Probe> {
    let namespace = last[0]["metadata"]["namespace"].as_str().unwrap();
    let [new, spare] = ["new", "spare"].map(|name| objects(name, namespace));
    let identities = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/awsclusterroleidentities";
    for name in ["retail", "spare"] {
        let identity = testbed::fixtures::object("identity")
            .with(&format!("{{metadata: {{name: {name}}}, spec: {{roleARN: a}}}}"));
        api.call("POST", identities, &identity);
    }
    for unused in [&spare[1], &spare[3]] {
        api.call("POST", &collection(unused), &unused.with("metadata: {labels: null}"));
    }
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    let key = format!("{}-ca", last[0]["metadata"]["name"].as_str().unwrap());
    for name in ["unrelated", &key] {
        api.call("POST", &secrets, &json!({"metadata": {"name": name}}));
    }
    let probe = |name, method, path: String, body: &Value, guarded_code, repeats| Probe {
        name,
        method,
        path: path + "?dryRun=All",
        body: body.clone(),
        guarded_code,
        repeats,
    };
    let delete = |name, path, code| probe(name, "DELETE", path, &json!({"dryRun": ["All"]}), code, 3);
    vec![
        Probe { path: path(&last[1]), ..probe("update AWSCluster", "PATCH", String::new(), &json!({}), 200, 100) },
        probe("create Cluster", "POST", collection(&new[0]), &new[0].with("metadata: {annotations: null}"), 201, 5),
        probe("create AWSCluster", "POST", collection(&new[1]), &new[1], 201, 5),
        delete("delete Cluster", path(&last[0]), 200),
        delete("delete MachineDeployment", path(&last[4]), 200),
        delete("delete AWSCluster in use", path(&last[1]), 403),
        delete("delete AWSCluster unused", path(&spare[1]), 200),
        delete("delete control plane in use", path(&last[2]), 403),
        delete("delete template in use", path(&last[5]), 403),
        delete("delete template unused", path(&spare[3]), 200),
        delete("delete identity in use", format!("{identities}/retail"), 403),
        delete("delete identity unused", format!("{identities}/spare"), 200),
        delete("delete unrelated Secret", format!("{secrets}/unrelated"), 200),
        delete("delete a cluster's key", format!("{secrets}/{key}"), 403),
        delete("delete Namespace", format!("/api/v1/namespaces/{namespace}"), 403),
        delete(
            "delete CRD",
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusters.cluster.x-k8s.io".into(),
            403,
        ),
    ]
}

impl Probe {
    fn is_answered(&self, api: &Client, is_guarded: bool) -> bool {
        let edit = json!({"spec": {"sshKeyName": jiff::Timestamp::now().as_nanosecond().to_string()}});
        let code = api.call(self.method, &self.path, if self.method == "PATCH" { &edit } else { &self.body }).code;
        if is_guarded { code == self.guarded_code } else { code < 300 }
    }

    fn time(&self, api: &Client, is_guarded: bool) -> Duration {
        let started = Instant::now();
        assert!(self.is_answered(api, is_guarded), "{}", self.name);
        started.elapsed()
    }
}

fn time_requests(cluster: &Cluster, registration: &str, probes: &[Probe]) {
    let api = cluster.api(PERSON);
    let mut times = vec![[Vec::new(), Vec::new()]; probes.len()];
    for is_guarded in [false, true].repeat(ROUNDS) {
        if is_guarded {
            cluster.register(registration)
        } else {
            cluster.unregister()
        }
        // kube-apiserver takes up a ValidatingAdmissionPolicy later than a webhook.
        eventually("the registration is in force", || probes.iter().all(|probe| probe.is_answered(&api, is_guarded)));
        for (probe, times) in probes.iter().zip(&mut times) {
            times[usize::from(is_guarded)].extend((0..probe.repeats).map(|_| probe.time(&api, is_guarded)));
        }
    }
    println!("{:30}{:>10}{:>12}{:>8}{:>12}", "request", "bare ms", "guarded ms", "ratio", "slowest ms");
    for (probe, times) in probes.iter().zip(&mut times) {
        times.iter_mut().for_each(|times| times.sort());
        let [bare, guarded] = times.each_ref().map(|times| times[times.len() / 2].as_secs_f64() * 1e3);
        let slowest = times[1].last().unwrap().as_millis();
        println!("{:30}{bare:10.1}{guarded:12.1}{:8.2}{slowest:12}", probe.name, guarded / bare);
    }
}

fn time_commands(cluster: &Cluster, fleet: &[Vec<Value>]) {
    let manifests: Vec<_> = fleet.iter().flatten().filter(|object| object["kind"] != "Machine").collect();
    cluster.write("fleet.yaml", &serde_saphyr::to_string_multiple(&manifests).unwrap());
    let api = cluster.api(PERSON);
    let reads = || -> usize {
        let metrics = api.get("/metrics").text;
        let is_read = |line: &&str| line.contains(r#"verb="LIST""#) || line.contains(r#"verb="GET""#);
        let counts = metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")).filter(is_read);
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
    };
    for command in ["check -f fleet.yaml", "check -f fleet.yaml --against fleet.yaml", "doctor"] {
        let (before, started) = (reads(), Instant::now());
        let summary = cluster.sh(&format!("capi-guard {command}")).ok().stdout;
        println!("{command}: {:.2?}, {} API reads. {}", started.elapsed(), reads() - before, summary.trim());
    }
}

fn main() {
    let crds =
        std::env::var_os("CAPI_GUARD_SHARED").map_or(Crds::Own, |_| Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]));
    for (layout, per_namespace) in [("one namespace", usize::MAX), ("ten to a namespace", 10)] {
        let cluster = Cluster::start(Path::new(env!("CARGO_BIN_EXE_capi-guard")), crds);
        let guard = cluster.guard("");
        let registration = cluster.through_service(&guard, guard.port);
        let mut fleet = Vec::new();
        for size in SIZES {
            println!("\n{size} clusters, {layout}");
            let known = fleet.len();
            fleet.extend(
                (known..size).map(|index| objects(&format!("c{index:04}"), &format!("n{:03}", index / per_namespace))),
            );
            create(&cluster.api(CAPI), &fleet[known..]);
            time_requests(&cluster, &registration, &probes(&cluster.api(CAPI), &fleet[size - 1]));
            println!("the guard's peak: {:.0} MiB", guard.memory_mib("VmHWM"));
            time_commands(&cluster, &fleet);
        }
    }
}
