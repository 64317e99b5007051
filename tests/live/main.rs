//! Tests with real kubectl, Helm and control plane. Each has a control plane to itself while it runs.
#![cfg(test)]

mod apply;
mod audit;
mod changes;
mod chart;
mod check;
mod demo;
mod doctor;
mod doctor_causes;
mod eks;
mod fixes;
mod gates;
mod gitops;
mod index;
mod install;
mod keys;
mod lookups;
mod on_kind;
mod outage;
mod own_objects;
mod parts;
mod plan;
mod proxy;
mod races;
mod repository;
mod rollout;
mod teardown;
mod topology;
mod upgrade;
mod upstream;

use std::path::Path;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, collection_of, placed};
use testbed::stand_in::StandIn;
use testbed::{CAPA, Cluster, Crds, Guard, repo};

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_capi-guard"))
}

/// A control plane whose shell starts in what looks like the root of a clone.
fn start(crds: Crds) -> Cluster {
    let cluster = Cluster::reuse(binary(), crds);
    for folder in ["examples", "manifests"] {
        std::os::unix::fs::symlink(repo(folder), cluster.path(folder)).unwrap();
    }
    cluster
}

/// Applies `examples/cluster.yaml`, and writes what the controllers would.
fn run_example(cluster: &Cluster, namespace: &str) -> StandIn {
    cluster.sh(&format!("kubectl apply -n {namespace} -f examples/cluster.yaml")).quiet();
    let stand_in = StandIn::new(cluster, namespace);
    stand_in.provision();
    stand_in
}

/// The example running in `default`, under the built-in policy.
fn guarded_example() -> (Cluster, Guard, StandIn) {
    let cluster = start(Crds::Own);
    let guard = cluster.guard("");
    let stand_in = run_example(&cluster, "default");
    (cluster, guard, stand_in)
}

/// A namespace of its own with these objects, made by a controller so that nothing is judged.
fn store(cluster: &Cluster, namespace: &str, objects: &[Value]) {
    let controller = cluster.api(CAPA);
    controller.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).ok();
    for object in objects {
        let object = placed(object, namespace);
        let applied = object.annotated("kubectl.kubernetes.io/last-applied-configuration", &object.to_string());
        controller.call("POST", &collection_of(&object), &applied).ok();
    }
}

/// A CRD with no schema.
fn crd(kind: &str, group: &str, version: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.{group}, annotations: {{api-approved.kubernetes.io: unapproved}}}}
spec:
  group: {group}
  names: {{kind: {kind}, plural: {plural}}}
  scope: Namespaced
  versions:
    - name: {version}
      served: true
      storage: true
      schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}
"
    )
}

fn install_crds(cluster: &Cluster, crds: &str) {
    cluster.sh_with("kubectl apply -f - && kubectl wait --for=condition=Established crd --all", crds).ok();
}
