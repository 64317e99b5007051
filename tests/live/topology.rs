//! `examples/clusterclass.yaml` through kubectl, `check --live` and `doctor`.

use serde_json::json;
use testbed::stand_in::StandIn;
use testbed::{CAPI, Cluster, Crds};

use crate::start;

const RULE: &str = "topology-lock";
const REGION: &str = "spec.topology.variables[name=region]";
const PATCH: &str = "spec.patches[name=basics]";

pub fn assert_edits_are_judged_through_the_class(cluster: &Cluster) {
    let _guard = cluster.guard("");
    cluster.sh("kubectl apply -f examples/clusterclass.yaml").quiet();
    StandIn::new(cluster, "default").provision_topology();
    let edited =
        |edit: &str, command: &str| cluster.sh(&format!("sed '{edit}' examples/clusterclass.yaml | {command}"));
    for command in ["kubectl apply -f -", "kubectl apply --force -f -", "capi-guard check --live -f -"] {
        edited("s/us-east-1/eu-west-1/", command).refused(RULE, REGION).says("AWSCluster shop-x7k");
        edited("s/-api/-lb/", command).refused(RULE, PATCH).says("1 Cluster: default/shop");
    }
    edited("s/v1.33.4/v1.34.1/; s/default: ops/default: other/", "kubectl apply -f -").noticed();
    cluster.sh("kubectl label clusters.cluster.x-k8s.io shop capi-guard.dev/protected=true").quiet();
    edited("s/name: web/name: api/", "kubectl apply -f -")
        .refused("protected", "spec.topology.workers.machineDeployments");
    cluster.sh("capi-guard doctor").ok().hides("[topology]");

    // As if it had been edited before the guard came.
    let moved = json!({"spec": {"topology": {"variables": [{"name": "region", "value": "eu-west-1"}]}}});
    cluster.api(CAPI).call("PATCH", "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/clusters/shop", &moved).ok();
    let report = cluster.sh("capi-guard doctor").says("broken[topology]: Cluster default/shop: its topology is stuck");
    assert_eq!(report.says(r#"spec.region of AWSCluster shop-x7k from "us-east-1" to "eu-west-1""#).code, 1);
    edited("s/v1.33.4/v1.34.1/", "kubectl apply -f -").quiet();
    cluster.sh("capi-guard doctor").ok().hides("[topology]");

    edited("s/v1.33.4/v1.34.1/; s/.builtin.cluster.name/sha1sum .region/", "kubectl apply -f -")
        .ok()
        .says("calls \"sha1sum\"");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn edits_are_judged_through_the_class() {
    assert_edits_are_judged_through_the_class(&start(Crds::Own));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn what_would_fail_later_is_refused_by_kubectl_and_by_check() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard("");
    cluster.sh("kubectl apply -f examples/clusterclass.yaml -f examples/cluster.yaml").quiet();
    let in_zone = "s/^      version: v1.33.4/&\\n      failureDomain: us-east-1/";
    for (example, edit, rule, field) in [
        ("clusterclass", "s/{class: general/{class: gpu/", "invalid-topology", "machineDeployments[name=web].class"),
        ("clusterclass", "s/- class: general/- class: common/", "invalid-topology", "spec.workers.machineDeployments"),
        ("clusterclass", "s/{name: region, value/{name: regoin, value/", "invalid-topology", "variables[name=regoin]"),
        ("clusterclass", "s,controlPlaneLoadBalancer/name,loadBalancer/name,", "invalid-topology", PATCH),
        ("clusterclass", "s/{replicas: 3}/{replicas: 4}/", "invalid-topology", "spec.topology"),
        ("cluster", "s/replicas: 1/replicas: 2/", "part-mismatch", "spec.replicas"),
        ("cluster", in_zone, "part-mismatch", "spec.template.spec.failureDomain"),
    ] {
        for command in ["kubectl apply -f -", "capi-guard check --live -f -"] {
            cluster.sh(&format!("sed '{edit}' examples/{example}.yaml | {command}")).refused(rule, field);
        }
    }
}
