//! An AWSCluster update with no guard, under a ValidatingAdmissionPolicy of a few locks, and under the guard.

use std::time::Instant;

use serde_json::{Value, json};
use testbed::{Cluster, PERSON, eventually};

use crate::median_ms;
use crate::objects::path;

const ROUNDS: usize = 8;
const UPDATES: usize = 100;
const LOCKS: [&str; 8] = [
    "region",
    "network.vpc.id",
    "network.vpc.cidrBlock",
    "controlPlaneEndpoint.host",
    "controlPlaneEndpoint.port",
    "identityRef",
    "controlPlaneLoadBalancer.scheme",
    "controlPlaneLoadBalancer.loadBalancerType",
];

fn policy() -> String {
    let validations = LOCKS.map(|lock| {
        let field = format!("?spec.?{}", lock.replace('.', ".?"));
        let expression = format!("dyn(oldObject.{field}).orValue('') == '' || oldObject.{field} == object.{field}");
        json!({"expression": expression, "message": format!("spec.{lock} is locked by the rival")})
    });
    let rule =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["awsclusters"]});
    let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "rival"}, "spec": spec});
    let items = [
        object(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
        ),
        object("ValidatingAdmissionPolicyBinding", json!({"policyName": "rival", "validationActions": ["Deny"]})),
    ];
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

pub fn time_rival(cluster: &Cluster, registration: &str, aws_cluster: &Value) {
    let (api, path) = (cluster.api(PERSON), path(aws_cluster));
    let is_rival_in_force = || {
        let reply = api.call("PATCH", &format!("{path}?dryRun=All"), &json!({"spec": {"region": "elsewhere"}}));
        reply.text.contains("spec.region is locked by the rival")
    };
    let update = |()| {
        let (edit, started) = (json!({"spec": {"sshKeyName": jiff::Timestamp::now().to_string()}}), Instant::now());
        api.call("PATCH", &path, &edit).ok();
        started.elapsed()
    };
    let (mut bare, mut rival, mut guarded) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        cluster.unregister();
        bare.extend([(); UPDATES].map(update));
        cluster.apply(&policy()).ok();
        eventually("the rival is in force", is_rival_in_force);
        rival.extend([(); UPDATES].map(update));
        cluster.sh_with("kubectl delete -f -", &policy()).ok();
        eventually("the rival is gone", || !is_rival_in_force());
        cluster.register(registration);
        guarded.extend([(); UPDATES].map(update));
    }
    let [bare, rival, guarded] = [bare, rival, guarded].map(|mut times| median_ms(&mut times));
    println!(
        "update AWSCluster: {bare:.1} ms bare; policy {:.2} times that, guard {:.2}",
        rival / bare,
        guarded / bare
    );
}
