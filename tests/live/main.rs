//! Tests with real kubectl, Helm and control plane. Each starts its own.
#![cfg(test)]

mod apply;
mod chart;
mod check;
mod demo;
mod doctor;
mod gitops;
mod install;
mod outage;
mod proxy;
mod rollout;
mod teardown;
mod upstream;
mod ways_out;

use std::path::Path;

use testbed::stand_in::StandIn;
use testbed::{Cluster, Crds, Guard, repo};

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_capi-guard"))
}

/// A control plane whose shell starts in what looks like the root of a clone.
fn start(crds: Crds) -> Cluster {
    let cluster = Cluster::start(binary(), crds);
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
