//! Edits of a Cluster's variable and of its ClusterClass, among many Clusters of that class.

use std::time::Instant;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, with_subnets};
use testbed::stand_in::StandIn;
use testbed::{CAPI, Cluster, PERSON};

use crate::median_ms;
use crate::objects::{create, path};
use crate::replicas::Replicas;

const CLASS: &str = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/clusterclasses/standard?dryRun=All";
const REPLACING: &str = "class edit, replacing machines";

/// Copies of the example's Cluster and of the AWSCluster that is made for it. Returns the last Cluster.
fn create_fleet(cluster: &Cluster, size: usize) -> Value {
    cluster.apply(&testbed::read("examples/clusterclass.yaml")).ok();
    StandIn::new(cluster, "default").provision_topology();
    let pair = ["clusters.cluster.x-k8s.io shop", "awsclusters shop-x7k"].map(|name| {
        let unstored = "metadata: {resourceVersion: null, uid: null, ownerReferences: null, annotations: null}";
        let mut object = cluster.get(name).with(unstored);
        if object["kind"] == "AWSCluster" {
            object["spec"]["network"] = with_subnets(6)["spec"]["network"].take();
        }
        object.to_string()
    });
    let copy =
        |index| pair.iter().map(move |text| serde_json::from_str(&text.replace("shop", &format!("c{index:04}"))));
    let fleet: Vec<_> = (1..size).map(|index| copy(index).map(Result::unwrap).collect::<Vec<Value>>()).collect();
    create(&cluster.api(CAPI), &fleet);
    fleet[size - 2][0].clone()
}

pub fn time_topology(cluster: &Cluster, size: usize) {
    let (last, api) = (create_fleet(cluster, size), cluster.api(PERSON));
    let replicas = Replicas::start(cluster);
    let variables = |region| {
        let variables = json!([{"name": "region", "value": region}, {"name": "sshKeyName", "value": "other"}]);
        json!({"spec": {"topology": {"variables": variables}}})
    };
    let patches = |from: &str, to: &str| {
        let patches = api.get(CLASS).json()["spec"]["patches"].to_string().replace(from, to);
        json!({"spec": {"patches": serde_json::from_str::<Value>(&patches).unwrap()}})
    };
    let mut with_workers = patches("", "");
    with_workers["spec"]["patches"].as_array_mut().unwrap().push(json!({"name": "size", "definitions": [{
        "selector": {
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2",
            "kind": "AWSMachineTemplate",
            "matchResources": {"controlPlane": true, "machineDeploymentClass": {"names": ["general"]}},
        },
        "jsonPatches": [{"op": "add", "path": "/spec/template/spec/sshKeyName", "valueFrom": {"template": "{{ .builtin.cluster.name }}"}}],
    }]}));
    let of_cluster = path(&last) + "?dryRun=All";
    let all = format!("{size} Clusters");
    let edits = [
        ("variable edit, admitted", &*of_cluster, variables("us-east-1"), None, 100),
        ("variable edit, refused", &of_cluster, variables("eu-west-1"), Some("[capi-guard/topology-lock]"), 100),
        ("class edit, admitted", CLASS, patches(r#"{"variable":"sshKeyName"}"#, r#"{"variable":"region"}"#), None, 5),
        (REPLACING, CLASS, with_workers, None, 5),
        ("class edit, refused", CLASS, patches("-api", "-lb"), Some(&*all), 5),
    ];
    let time = |is_guarded: bool| {
        edits.each_ref().map(|(name, path, edit, refusal, repeats)| {
            let once = |_| {
                let (started, reply) = (Instant::now(), api.call("PATCH", path, edit));
                let is_true = match refusal.filter(|_| is_guarded) {
                    Some(refusal) => reply.code == 403 && reply.text.contains(refusal),
                    None if is_guarded && *name == REPLACING => {
                        reply.code == 200 && reply.warnings.concat().contains(&all)
                    }
                    None => reply.code == 200,
                };
                assert!(is_true, "{name}: {reply:?}");
                started.elapsed()
            };
            median_ms(&mut (0..*repeats).map(once).collect::<Vec<_>>())
        })
    };
    let bare = time(false);
    cluster.register(&replicas.registration);
    println!("{:30}{:>10}{:>12}{:>8}", "request", "bare ms", "guarded ms", "ratio");
    for ((edit, bare), guarded) in edits.iter().zip(bare).zip(time(true)) {
        println!("{:30}{bare:10.1}{guarded:12.1}{:8.2}", edit.0, guarded / bare);
    }
    replicas.print_peak();
}
