//! `check --live`.

use std::collections::BTreeSet;

use serde_json::Value;
use testbed::fixtures::{Edit, Fixture, placed};
use testbed::{Crds, eventually, read};

use crate::apply::provision;
use crate::{guarded_example, start, store};

/// Each finding's rule and field, and whether it refuses.
type Findings = BTreeSet<(bool, String, String)>;

fn of_check(report: &str) -> Findings {
    let report: Value = serde_json::from_str(report).unwrap();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    // The webhook does not have this rule.
    let findings = report["findings"].as_array().unwrap().iter().filter(|found| found["rule"] != "missing-reference");
    findings.map(|finding| (finding["level"] != "warning", text(&finding["rule"]), text(&finding["field"]))).collect()
}

fn of_kubectl(stderr: &str) -> Findings {
    let finding = |line: &str| {
        let (text, rule) = line.strip_suffix(']')?.rsplit_once(" [capi-guard/")?;
        let field = text
            .trim_start_matches("* ")
            .split(": ")
            .flat_map(|place| place.split(" (").next())
            .find(|part| part.starts_with("spec.") || part.starts_with("metadata."));
        Some((!line.starts_with("Warning"), rule.to_owned(), field.unwrap_or_default().to_owned()))
    };
    stderr.lines().filter_map(finding).collect()
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_agrees_with_a_real_apply_on_every_fixture() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard("rules: {name-collision: off}");
    cluster.write("policy.yaml", "rules: {name-collision: off}");
    for (index, fixture) in Fixture::all().iter().enumerate() {
        let namespace = format!("n{index}");
        store(&cluster, &namespace, &fixture.others().into_iter().chain(fixture.old()).collect::<Vec<_>>());
        cluster.write("m.json", &placed(&fixture.requested(), &namespace).to_string());
        let checked = cluster.sh("capi-guard check --live -o json --policy policy.yaml -f m.json");
        let applied = cluster.sh("kubectl apply --validate=false --openapi-patch=false -f m.json");
        let context = format!("{}: {}", fixture.case, applied.text());
        let (mut found, shown) = (of_check(&checked.stdout), of_kubectl(&applied.stderr));
        found.retain(|finding @ (refuses, _, field)| *refuses || shown.contains(finding) || !fixture.is_advice(field));
        assert_eq!((checked.code, found), (applied.code, shown), "{context}");
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_catches_a_retried_create_before_anything_is_applied() {
    let cluster = start(Crds::OwnV1beta1);
    provision(&cluster, "v1beta1", "");
    let template = testbed::fixtures::object("template").as_v1beta1().with("metadata: {namespace: default}");
    cluster.apply(&template.to_string()).ok();
    cluster.write("template.json", &template.with("spec: {template: {spec: {instanceType: m5.xlarge}}}").to_string());
    let before = cluster.get("awscluster,awsmachinetemplate");
    cluster.sh("kubectl get awscluster,awsmachinetemplate -o yaml >dump.yaml").ok();
    for flags in ["--live", "--against dump.yaml"] {
        let output = cluster.sh(&format!("capi-guard check -f aws.json template.json {flags}"));
        output.refused("immutable-template", "spec.template.spec.instanceType").says("warning[capi-guard/kept-value]");
    }
    assert_eq!(cluster.get("awscluster,awsmachinetemplate"), before);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_judges_deletes_and_new_namespaces_and_changes_nothing() {
    let (cluster, _guard, watcher) = guarded_example();
    let whole = watcher.remaining();
    let output = cluster.sh("capi-guard check --live --delete -f examples/cluster.yaml");
    output
        .refused("delete-order", "AWSCluster default/demo")
        .says("  kubectl delete clusters.cluster.x-k8s.io demo -n default\n");
    cluster
        .sh("capi-guard check --live --delete -f examples/crds.yaml")
        .refused("holds-clusters", "machines.cluster.x-k8s.io");

    let other = read("examples/cluster.yaml").replace("demo", "other");
    let manifests = format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: lab}}}}\n---\n{other}");
    cluster.sh_with("capi-guard check --live -n lab -f -", &manifests).ok().says("its namespace does not exist yet");
    cluster.sh_with("capi-guard check --live -f -", &other).quiet().says("0 refusals, 0 warnings");
    cluster
        .sh_with("capi-guard check --live -f -", &other.replace("v1beta2", "v9"))
        .exits(1)
        .says("does not serve this kind");
    assert_eq!(watcher.remaining(), whole);
    cluster.sh("kubectl get namespace lab").exits(1);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_tells_a_missing_permission_from_a_refusal_by_admission() {
    let cluster = start(Crds::Own);
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {x: z}}}";
    cluster.sh("kubectl create serviceaccount nobody && kubectl create quota full --hard configmaps=0").ok();
    let nobody = cluster.kubeconfig_of("default", "nobody");
    let output = cluster.sh_with(&format!("capi-guard check --live -f - --kubeconfig {}", nobody.display()), map);
    output.exits(2).says("could not check").says("you may not patch ConfigMap default/a");

    let used = r#"{"status":{"hard":{"configmaps":"0"},"used":{"configmaps":"0"}}}"#;
    cluster.sh(&format!("kubectl patch quota full --subresource status -p '{used}'")).ok();
    eventually("the quota is in force", || cluster.sh("kubectl create configmap b --dry-run=server").code == 1);
    cluster
        .sh_with("capi-guard check --live -f -", map)
        .exits(1)
        .says("the API server refuses it")
        .says("exceeded quota");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_hides_what_the_api_server_quotes_of_a_secret() {
    let cluster = start(Crds::Own);
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
    for broken in [
        "stringData: {key: [hunter2]}",
        "data: {key: hunter2!}",
        "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hunter2}",
    ] {
        cluster
            .sh_with("capi-guard check --live -f -", &format!("{head}{broken}"))
            .exits(1)
            .says("Secret default/a")
            .hides("hunter2");
    }
}
