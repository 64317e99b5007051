//! A fleet's objects, and their places in the API.

use std::thread;

use serde_json::{Value, json};
use testbed::Client;
use testbed::fixtures::{Edit, with_subnets};

/// One cluster's objects: those of the example, and two Machines.
pub fn objects(name: &str, namespace: &str) -> Vec<Value> {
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

/// The Secret of a Cluster's CA.
pub fn authority(cluster: &Value) -> Value {
    let name = format!("{}-ca", cluster["metadata"]["name"].as_str().unwrap());
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": cluster["metadata"]["namespace"]}})
}

pub fn collection(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).unwrap().as_str().unwrap();
    format!(
        "/{}/{}/namespaces/{}/{}s",
        if text("/apiVersion") == "v1" { "api" } else { "apis" },
        text("/apiVersion"),
        text("/metadata/namespace"),
        text("/kind").to_lowercase()
    )
}

pub fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

pub fn create(api: &Client, clusters: &[Vec<Value>]) {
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
