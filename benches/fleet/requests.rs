//! What the guard adds to one request at a time.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::fixtures::Edit;
use testbed::{CAPI, Client, Cluster, PERSON, eventually};

use crate::median_ms;
use crate::objects::{collection, objects, path, store};

const ROUNDS: usize = 4;
/// The guard waits for its watches during a run of writes, so a request is alone only after a pause.
const AFTER_WRITES: Duration = Duration::from_secs(1);
const SCALING: &str = "update MachineDeployment";
const SECRET: &str = "update Secret as a controller";
const FOR_REAL: &str = "create Cluster, no dry-run";

pub struct Probe {
    name: &'static str,
    method: &'static str,
    path: String,
    body: Value,
    guarded_code: u16,
    repeats: usize,
}

/// Most are dry-runs, so that they can be repeated.
pub fn probes(api: &Client, fleet: &[Vec<Value>]) -> Vec<Probe> {
    let last = fleet.last().unwrap();
    // The first cluster gets three members, and half of the pools get its template.
    for name in ["second", "third"] {
        store(api, &fleet[0][9].with(&format!("metadata: {{name: {name}}}")));
    }
    let shared =
        json!({"spec": {"template": {"spec": {"infrastructureRef": {"name": fleet[0][5]["metadata"]["name"]}}}}});
    for objects in &fleet[..fleet.len() / 2] {
        api.call("PATCH", &path(&objects[4]), &shared).ok();
    }
    let namespace = last[0]["metadata"]["namespace"].as_str().unwrap();
    let [new, spare] = ["new", "spare"].map(|name| objects(name, namespace));
    let identities = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/awsclusterroleidentities";
    for name in ["retail", "spare"] {
        let identity = testbed::fixtures::object("identity")
            .with(&format!("{{metadata: {{name: {name}}}, spec: {{roleARN: a, allowedNamespaces: {{}}}}}}"));
        api.call("POST", identities, &identity);
    }
    for unused in [&spare[1], &spare[3]] {
        api.call("POST", &collection(unused), &unused.with("metadata: {labels: null}"));
    }
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    let key = format!("{}-ca", last[0]["metadata"]["name"].as_str().unwrap());
    api.call("POST", &secrets, &json!({"metadata": {"name": "unrelated"}})).ok();
    let labels = &last[0]["metadata"]["labels"];
    api.call("POST", &secrets, &json!({"metadata": {"name": "kubeconfig", "labels": labels}})).ok();
    let probe = |name, method, path: String, body: &Value, guarded_code, repeats| Probe {
        name,
        method,
        path: path + "?dryRun=All",
        body: body.clone(),
        guarded_code,
        repeats,
    };
    let delete = |name, path, code| probe(name, "DELETE", path, &json!({"dryRun": ["All"]}), code, 10);
    vec![
        Probe { path: path(&last[1]), ..probe("update AWSCluster", "PATCH", String::new(), &json!({}), 200, 100) },
        Probe { path: path(&last[4]), ..probe(SCALING, "PATCH", String::new(), &json!({}), 200, 100) },
        probe("create Cluster", "POST", collection(&new[0]), &new[0].with("metadata: {annotations: null}"), 201, 10),
        probe("create AWSCluster", "POST", collection(&new[1]), &new[1], 201, 10),
        probe(
            "create MachineDeployment",
            "POST",
            collection(&last[4]),
            &last[4].with("metadata: {name: new}"),
            201,
            10,
        ),
        Probe { path: format!("{secrets}/kubeconfig"), ..probe(SECRET, "PATCH", String::new(), &json!({}), 200, 5) },
        delete("delete one of three members", path(&fleet[0][9]), 200),
        delete("delete the only member", path(&last[9]), 403),
        delete("delete template, much shared", path(&fleet[0][5]), 403),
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
        Probe { path: collection(&new[0]), ..probe(FOR_REAL, "POST", String::new(), &new[0], 201, 10) },
    ]
}

impl Probe {
    fn is_answered(&self, api: &Client, is_guarded: bool) -> bool {
        let now = jiff::Timestamp::now().as_microsecond();
        let body = match self.name {
            SCALING => json!({"spec": {"replicas": 1 + now % 1_000_000}}),
            SECRET => json!({"stringData": {"value": now.to_string()}}),
            FOR_REAL => {
                let name = format!("{{name: n{now}}}");
                self.body.with(&format!("{{metadata: {name}, spec: {{infrastructureRef: {name}}}}}"))
            }
            _ if self.method == "PATCH" => json!({"spec": {"sshKeyName": now.to_string()}}),
            _ => self.body.clone(),
        };
        let code = api.call(self.method, &self.path, &body).code;
        if is_guarded { code == self.guarded_code } else { code < 300 }
    }

    fn time(&self, api: &Client, is_guarded: bool) -> Duration {
        // Lets the guard finish with the request before, so that this one is alone.
        thread::sleep(Duration::from_millis(if self.name == FOR_REAL { 30 } else { 0 }));
        let started = Instant::now();
        assert!(self.is_answered(api, is_guarded), "{}", self.name);
        started.elapsed()
    }
}

pub fn time_requests(cluster: &Cluster, registration: &str, probes: &[Probe]) {
    let (person, controller) = (cluster.api(PERSON), cluster.api(CAPI));
    let api = |probe: &Probe| if probe.name == SECRET { &controller } else { &person };
    let mut times = vec![[Vec::new(), Vec::new()]; probes.len()];
    for is_guarded in [false, true].repeat(ROUNDS) {
        if is_guarded {
            cluster.register(registration)
        } else {
            cluster.unregister()
        }
        // kube-apiserver takes up a ValidatingAdmissionPolicy later than a webhook.
        eventually("the registration is in force", || {
            probes.iter().all(|probe| probe.is_answered(api(probe), is_guarded))
        });
        thread::sleep(AFTER_WRITES);
        for (probe, times) in probes.iter().zip(&mut times) {
            times[usize::from(is_guarded)].extend((0..probe.repeats).map(|_| probe.time(api(probe), is_guarded)));
            if !probe.path.contains("dryRun") {
                thread::sleep(AFTER_WRITES);
            }
        }
    }
    println!("{:30}{:>10}{:>12}{:>8}{:>12}", "request", "bare ms", "guarded ms", "ratio", "slowest ms");
    for (probe, times) in probes.iter().zip(&mut times) {
        let [bare, guarded] = times.each_mut().map(|times| median_ms(times));
        let slowest = times[1].iter().max().unwrap().as_millis();
        println!("{:30}{bare:10.1}{guarded:12.1}{:8.2}{slowest:12}", probe.name, guarded / bare);
    }
}
