//! A fleet's objects, and their places in the API.

use std::thread;

use serde_json::{Value, json};
use testbed::Client;
use testbed::fixtures::{Edit, with_subnets};

/// One cluster's objects: those of the example, a MachineSet, two workers and a control plane Machine.
pub fn objects(name: &str, namespace: &str) -> Vec<Value> {
    let text = testbed::read("examples/cluster.yaml").replace("demo", name).replace("us-east-1", "eu-west-1");
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    objects[0] = objects[0].annotated("capi-guard.dev/owner", "retail");
    objects[1]["spec"] = with_subnets(6).with("spec: {secondaryControlPlaneLoadBalancer: null}")["spec"].take();
    objects[0]["spec"]["controlPlaneEndpoint"] = objects[1]["spec"]["controlPlaneEndpoint"].clone();
    let owner = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, uid: a, name: NAME-workers}";
    let set = format!("{{kind: MachineSet, metadata: {{name: NAME-set, ownerReferences: [{owner}]}}}}");
    objects.push(objects[4].with(&set.replace("NAME", name)));
    for index in 0..3 {
        let metadata = format!("{{name: {name}-{index}, labels: null}}");
        let mut machine = objects[4].with(&format!("{{kind: Machine, metadata: {metadata}}}"));
        machine["spec"] = machine["spec"]["template"]["spec"].take();
        machine["spec"]["providerID"] = format!("aws:///eu-west-1a/i-{name}-{index}").into();
        objects.push(if index == 2 { machine.labelled("cluster.x-k8s.io/control-plane", "") } else { machine });
    }
    let placed = |object: &Value| object.with(&format!("metadata: {{namespace: {namespace}}}"));
    objects.iter().map(|object| placed(object).labelled("cluster.x-k8s.io/cluster-name", name)).collect()
}

/// Whether a person would have a manifest of the object.
pub fn is_written(object: &Value) -> bool {
    !["Machine", "MachineSet"].contains(&object["kind"].as_str().unwrap())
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

/// Stores the object as `kubectl apply` and the controllers would leave it, with a status and `managedFields`.
pub fn store(api: &Client, object: &Value) {
    let applied = object.annotated("kubectl.kubernetes.io/last-applied-configuration", &object.to_string());
    api.call("POST", &collection(object), if is_written(object) { &applied } else { object }).ok();
    if let Some(status) = crate::status::of(object).map(|status| json!({"status": status})) {
        // Some of the stand-in CRDs have no status subresource.
        let reply = api.call("PATCH", &format!("{}/status", path(object)), &status);
        if reply.code == 404 { api.call("PATCH", &path(object), &status) } else { reply }.ok();
    }
}

pub fn create(api: &Client, clusters: &[Vec<Value>]) {
    thread::scope(|scope| {
        for share in clusters.chunks(clusters.len().div_ceil(4)) {
            scope.spawn(move || {
                for objects in share {
                    let namespace = json!({"metadata": {"name": objects[0]["metadata"]["namespace"]}});
                    api.call("POST", "/api/v1/namespaces", &namespace);
                    objects.iter().for_each(|object| store(api, object));
                }
            });
        }
    });
}
