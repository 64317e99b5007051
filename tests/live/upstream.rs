//! With upstream's own CRDs and CAPA's cluster templates.

use std::fs;
use std::process::Command;

use capi_guard::testing::{Object, Path, Step};
use serde_json::{Value, json};
use testbed::fixtures::{Edit, yaml};
use testbed::{Crds, Output, shared};

use crate::{apply, binary, eks, plan, start, topology};

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn capas_templates_are_admitted_twice_and_warned_of_only_where_they_are_out_of_date() {
    // At Kubernetes 1.33, two of them ask for Amazon Linux 2, and a class has `cloud-provider: aws` in three places.
    let assert_only_those = |output: Output| {
        let stdout = output.ok().says("0 refusals, 5 warnings, 0 errors").stdout;
        assert_eq!(["Amazon Linux 2 (AL2)", "--cloud-provider=aws"].map(|flaw| stdout.matches(flaw).count()), [2, 3]);
    };
    let cluster = start(Crds::Upstream(["capi-v1.10.10", "capa-v2.11.1"]));
    let _guard = cluster.guard("");
    std::os::unix::fs::symlink(shared("manifests"), cluster.path("templates")).unwrap();
    let crds = ["capi-v1.10.10", "capa-v2.11.1"].map(|name| shared("crds").join(name).display().to_string()).join(" ");
    for flags in [&format!("--crds {crds}"), "--live"] {
        assert_only_those(cluster.sh(&format!("capi-guard check -f templates {flags}")));
    }
    for _ in 0..2 {
        cluster.sh("kubectl apply -f templates/").quiet();
        cluster.sh("capi-guard check --live -f templates").quiet().says("0 refusals, 0 warnings, 0 errors");
    }
    let owners =
        cluster.sh(r"kubectl get clusters -A -o jsonpath='{.items[*].metadata.annotations.capi-guard\.dev/owner}'");
    assert_eq!(owners.ok().stdout, ["dev"; 8].join(" "));
    cluster.sh("kubectl get awsclusters,awsmachinetemplates,awsmanagedcontrolplanes,awsmanagedmachinepools,clusters -A -o yaml >dump.yaml").ok();
    cluster
        .sh("capi-guard check -f templates --against dump.yaml")
        .ok()
        .says("0 refusals, 1 warning, 0 errors")
        .says("AL2");
    cluster.sh("capi-guard doctor").ok().says("2 warnings").says("warning[part-mismatch]");

    for (edit, rule, field) in [
        ("s/region: .*/region: ap-south-1/", "immutable-field", "spec.region"),
        ("s/instanceType: .*/instanceType: c5.metal/", "immutable-template", "spec.template.spec.instanceType"),
    ] {
        cluster.sh(&format!("sed '{edit}' templates/default.yaml >edited.yaml")).ok();
        cluster.sh("kubectl apply -f edited.yaml").refused(rule, field);
        cluster.sh("capi-guard check --live -f edited.yaml").refused(rule, field).hides("the API server refuses");
    }
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn check_live_reports_the_schemas_refusals_once() {
    let cluster = start(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]));
    let check = |spec: &str| {
        let head =
            "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSCluster\nmetadata: {name: shop}\nspec:\n  ";
        cluster.sh_with("capi-guard check --live -f -", &format!("{head}{spec}\n")).exits(1).says("1 refusal,")
    };
    check("controlPlaneLoadBalancer: {scheme: sideways}")
        .says("spec.controlPlaneLoadBalancer.scheme")
        .says("<stdin>:5:38");
    check("regoin: eu-west-1").says(r#"unknown field "spec.regoin""#);
    cluster
        .apply("---\n{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: shop}}")
        .ok();
    // The API server places this refusal of a patch at a field that is none.
    check("regoin: eu-west-1")
        .says(r#"shop: the API server refuses it: unknown field "spec.regoin""#)
        .says("<stdin>:3:18");
    check("network: {subnets: [{cidrBlock: 10.0.0.0/24}]}").refused("invalid-value", "spec.network.subnets[0].id");
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn a_retried_create_is_harmless() {
    apply::assert_a_retry_is_harmless_on_v1beta1(&start(Crds::Upstream(["capi-v1.10.10", "capa-v1.5.5"])));
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn forced_server_side_applies_settle() {
    apply::assert_forced_applies_settle_on_v1beta2(&start(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"])));
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn accidents_on_eks_are_refused() {
    eks::assert_accidents_are_refused(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]));
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn edits_are_judged_through_a_class() {
    topology::assert_edits_are_judged_through_the_class(&start(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"])));
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn kinds_whose_crds_are_not_installed_draw_no_error() {
    let cluster = start(Crds::Upstream(["capi-v1.10.10", "capa-v1.5.5"]));
    let _guard = cluster.guard("");
    let role = |account: &str, allowed: &str| {
        let spec = format!("{{roleARN: 'arn:aws:iam::{account}:role/capa', allowedNamespaces: {allowed}}}");
        format!(
            "---\n{{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AWSClusterRoleIdentity, metadata: {{name: a}}, spec: {spec}}}"
        )
    };
    cluster.apply(&role("111122223333", "{}")).quiet();
    cluster.apply(&role("444455556666", "{list: [lab]}")).quiet();
    cluster.sh("capi-guard doctor").quiet().says("0 broken, 0 refused, 0 unchecked, 0 warnings");
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn a_lock_on_a_field_that_the_crd_lacks_is_named_with_the_nearest() {
    let cluster = start(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]));
    let policy = |locks: &[(&str, &str)]| {
        let locks: Vec<_> = locks.iter().map(|(kind, path)| serde_json::json!({"kind": kind, "path": path})).collect();
        let policy = serde_json::json!({"immutable": locks}).to_string();
        cluster.write("policy.yaml", &policy);
        policy
    };
    policy(&[
        ("AWSCluster", r#"spec.additionalTags["a.b/c"]"#),
        ("AWSCluster", "spec.network.subnets[id=a].cidrBlock"),
        ("AWSCluster", "metadata.labels.a"),
        ("AWSManagedControlPlane", "spec.disableVPCCNI"),
        ("Cluster", "spec.topology.class"),
        ("Cluster", "spec.topology.variables[name=tier].value.any[0].thing"),
    ]);
    cluster.sh("capi-guard check-policy --live policy.yaml").quiet();
    for (wrong, meant) in [
        ("spec.network.subnets.cidrBlock", "spec.network.subnets[0].cidrBlock"),
        ("spec.network.subnets[ID=a]", "spec.network.subnets[id=a]"),
        ("spec.region.name", "spec.region"),
    ] {
        policy(&[("AWSCluster", wrong)]);
        cluster.sh("capi-guard check-policy --live policy.yaml").exits(1).says(&format!("did you mean {meant}?"));
    }
    let (guard, said) =
        (cluster.guard(&policy(&[("AWSCluster", "spec.netwrok.vpc.id")])), "did you mean spec.network.vpc.id?");
    guard.log_with(said);
    for command in ["doctor", "check --live -f examples/cluster.yaml"] {
        cluster.sh(&format!("capi-guard {command} --policy policy.yaml")).ok().says(said);
    }
    guard.swap(&[("policy.yaml", &policy(&[("Cluster", "spec.pasued")]))]);
    guard.log_with("did you mean spec.paused?");
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED and the Kubernetes binaries: run scripts/test"]
fn a_rendering_is_valid_and_meets_the_policies() {
    plan::assert_a_rendering_is_valid_and_meets_the_policies(&start(Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"])));
}

/// An object with no spec, and the schema of its spec, for each kind and version that upstream serves.
fn schemas() -> Vec<(Value, Value)> {
    let folders = fs::read_dir(shared("crds")).unwrap().flatten().filter_map(|folder| fs::read_dir(folder.path()).ok());
    let mut schemas = Vec::new();
    for file in folders.flatten().flatten() {
        let crd = yaml(&fs::read_to_string(file.path()).unwrap())["spec"].take();
        for version in crd["versions"].as_array().unwrap().iter().filter(|version| version["served"] == true) {
            let api_version = format!("{}/{}", crd["group"].as_str().unwrap(), version["name"].as_str().unwrap());
            let object = json!({"apiVersion": api_version, "kind": crd["names"]["kind"], "metadata": {"name": "a"}});
            schemas.push((object, version["schema"]["openAPIV3Schema"]["properties"]["spec"].clone()));
        }
    }
    schemas
}

fn leaves(schema: &Value, path: &Path) -> Vec<Path> {
    match (schema["properties"].as_object(), &schema["items"]) {
        (Some(fields), _) => fields.iter().flat_map(|(key, field)| leaves(field, &path.key(key))).collect(),
        (None, Value::Null) => vec![path.clone()],
        (None, items) => leaves(items, &path.index(0)),
    }
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED: run scripts/test"]
fn a_record_says_what_an_edit_of_each_field_of_the_schemas_does() {
    let (mut uncovered, mut covered) = (Vec::new(), 0);
    for (object, schema) in
        schemas().into_iter().filter(|(object, _)| object["apiVersion"].to_string().contains("/v1beta"))
    {
        let record = Object::new(serde_json::from_value(object.clone()).unwrap()).record();
        for field in leaves(&schema, &Path::from_iter([Step::key("spec")])) {
            match record.reaction_to(&field) {
                Some(_) => covered += 1,
                None => uncovered.push(format!("{} {} {field}", object["apiVersion"], object["kind"])),
            }
        }
    }
    assert!(uncovered.is_empty() && covered > 0, "{}", uncovered.join("\n"));
}

/// A value with every field of the schema. `any` stands in where the schema takes several types.
fn filled(schema: &Value, any: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") if schema["additionalProperties"].is_object() => {
            json!({"name": filled(&schema["additionalProperties"], any)})
        }
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            Value::Object(fields.map(|(key, field)| (key.clone(), filled(field, any))).collect())
        }
        Some("array") => json!([filled(&schema["items"], any)]),
        Some("string") => json!("a"),
        Some("integer") => json!(1),
        Some("number") => json!(1.5),
        Some("boolean") => json!(true),
        _ => any.clone(),
    }
}

#[test]
#[ignore = "needs CAPI_GUARD_SHARED: run scripts/test"]
fn check_takes_every_type_that_the_schemas_take() {
    const WRONG_TYPE: &str = "but the API server takes only";
    let check = |object: &Value| Output::of(Command::new(binary()).args(["check", "-f", "-"]), object.to_string());
    let mut counts = 0;
    for (mut object, schema) in schemas() {
        for any in [json!(1), json!("a")] {
            object["spec"] = filled(&schema, &any);
            check(&object).hides(WRONG_TYPE);
            if object["spec"]["replicas"] == 1 {
                check(&object.with("spec: {replicas: '1'}")).exits(2).says(WRONG_TYPE);
                counts += 1;
            }
        }
    }
    assert!(counts > 0);
}
