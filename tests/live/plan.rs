//! The plan and `render`, where they depend on what a real API server stores.

use testbed::stand_in::StandIn;
use testbed::{Cluster, Crds};

use crate::start;

const NO_OLD_KEYS: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keys}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [awsclusters]}
  validations:
    - {expression: "object.spec.sshKeyName != 'retired'", message: that key is retired}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: keys}
spec: {policyName: keys, validationActions: [Deny]}
"#;

pub fn assert_a_rendering_is_valid_and_meets_the_policies(cluster: &Cluster) {
    let _guard = cluster.guard("");
    cluster.sh("kubectl apply -f examples/clusterclass.yaml").quiet();
    for arguments in ["-f examples/clusterclass.yaml", "--live", "--live shop", "--live -f examples/clusterclass.yaml"]
    {
        let rendered = cluster.sh(&format!("capi-guard render {arguments}")).quiet().says("name: shop-api").stdout;
        let created = cluster.sh_with("kubectl create --dry-run=server --validate=strict -f -", &rendered).ok();
        assert_eq!(created.stdout.lines().count(), 6, "{arguments}");
    }

    StandIn::new(cluster, "default").provision_topology();
    cluster.apply(NO_OLD_KEYS).ok();
    let check = |key: &str, edit: &str, flags: &str| {
        let variable = format!("$a\\      - {{name: sshKeyName, value: {key}}}");
        cluster.sh(&format!(
            "sed -e '{variable}' -e '{edit}' examples/clusterclass.yaml | capi-guard check --live -f - {flags}"
        ))
    };
    testbed::eventually("the policy is in force", || check("retired", "", "").code == 1);
    for (edit, name) in [("", "shop"), ("s/name: shop/name: lab/", "lab")] {
        check("retired", edit, "")
            .exits(1)
            .says(&format!("Cluster default/{name}: spec.topology.variables[name=sshKeyName]"))
            .says("that key is retired");
        check("fresh", edit, "").ok().says("0 refusals, 0 warnings");
    }
    check("retired", "", "--no-dry-run").ok().says("spec.sshKeyName: ops -> retired");
    assert_eq!(cluster.get("awsclusters")["items"][0]["spec"]["sshKeyName"], "ops");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_rendering_is_valid_and_meets_the_policies() {
    assert_a_rendering_is_valid_and_meets_the_policies(&start(Crds::Own));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_field_that_server_side_apply_would_remove_is_in_the_plan() {
    let cluster = start(Crds::Own);
    let placed = "sed 's/^      version: .*/&\\n      failureDomain: us-east-1a/' examples/cluster.yaml";
    cluster.sh(&format!("{placed} | kubectl apply --server-side --field-manager gitops -f -")).ok();
    cluster.sh(r#"kubectl patch machinedeployment demo-workers --type merge -p '{"spec":{"paused":false}}'"#).ok();
    cluster.sh("kubectl get clusters,machinedeployments -o yaml --show-managed-fields >dump.yaml").ok();
    for flags in ["--live", "--against dump.yaml"] {
        cluster.sh(&format!("{placed} | capi-guard check -f - {flags}")).ok().hides("Plan:");
        cluster
            .sh(&format!("capi-guard check -f examples/cluster.yaml {flags}"))
            .ok()
            .says("replace  pool demo-workers, 2 machines")
            .says("failureDomain: us-east-1a -> (unset)")
            .hides("paused");
    }
    cluster.sh("kubectl apply --server-side --field-manager gitops -f examples/cluster.yaml").ok();
    assert!(cluster.get("machinedeployment demo-workers")["spec"]["template"]["spec"]["failureDomain"].is_null());
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn kubectl_tells_of_a_class_that_comes_before_its_template_and_of_waiting_work() {
    let (cluster, _guard, _) = crate::guarded_example();
    cluster.sh("kubectl apply -f examples/clusterclass.yaml").quiet();
    let rotation = r#"{"spec":{"controlPlane":{"machineInfrastructure":{"templateRef":{"name":"next"}}}}}"#;
    cluster
        .sh(&format!("kubectl patch clusterclass standard --type merge -p '{rotation}'"))
        .noticed()
        .says("unknown effect on the control plane");

    let patch = |object: &str, spec: &str| {
        cluster.sh(&format!(r#"kubectl patch {object} --type merge -p '{{"spec":{spec}}}'"#))
    };
    let pause = |is_on: bool| patch("clusters.cluster.x-k8s.io demo", &format!(r#"{{"paused":{is_on}}}"#));
    pause(true).quiet();
    pause(false).quiet();
    pause(true).quiet();
    patch("kubeadmcontrolplane demo-control-plane", r#"{"version":"v1.33.5"}"#).noticed().says("the Cluster is paused");
    pause(false).noticed().says("spec.paused").says("the control plane");
}
