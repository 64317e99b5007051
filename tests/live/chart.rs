//! What Helm renders from the chart.

use std::process::Command;

use capi_guard::testing::{Address, Cli, Policy, RULES, Registration};
use clap::Parser;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, yaml};
use testbed::manual::blocks;
use testbed::{Output, repo};

fn template(namespace: &str, values: &Value, flags: &[&str]) -> Output {
    let mut helm = Command::new("helm");
    helm.args(["template", "capi-guard", "-n", namespace, "-f", "-"]).arg(repo("manifests/chart")).args(flags);
    Output::of(helm.env("KUBECONFIG", "no-kubeconfig"), values.to_string())
}

const HAS_POLICIES: &str = "--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy";
const HAS_V1BETA1: &str = "--api-versions=cluster.x-k8s.io/v1beta1/Cluster";
const HAS_V1BETA2: &str = "--api-versions=cluster.x-k8s.io/v1beta2/Cluster";

fn rendered(values: &Value) -> impl Fn(&str) -> Value + use<> {
    let objects: Vec<Value> = serde_saphyr::from_multiple(&template("guard", values, &[]).ok().stdout).unwrap();
    let is_hook = |object: &Value| object["metadata"]["annotations"]["helm.sh/hook"].is_string();
    move |kind| {
        objects
            .iter()
            .find(|object| object["kind"] == kind && (kind == "Job" || !is_hook(object)))
            .cloned()
            .unwrap_or_default()
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_plain_manifests_are_its_defaults_without_the_policy() {
    for file in ["certificate.yaml", "cluster-keys.yaml", "rbac.yaml", "server.yaml", "webhooks.yaml"] {
        let values = json!({"policyConfigMap": {"create": false}});
        let text = template("capi-guard", &values, &[HAS_POLICIES, HAS_V1BETA2, "-s", &format!("templates/{file}")])
            .ok()
            .stdout;
        // Releases of Helm differ in their blank lines.
        let lines: String = text.split_inclusive('\n').filter(|line| *line != "\n").collect();
        testbed::assert_generated(&format!("manifests/{file}"), &lines);
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn its_hooks_are_those_of_webhook_config() {
    let all_off = json!({"rules": RULES.iter().map(|rule| (rule.id, "off")).collect::<Value>()});
    for (policy, validating_only) in [
        (json!({}), false),
        (json!({"mode": "warn"}), true),
        (yaml(&blocks("docs/policy.md", "", "yaml").concat()), false),
        (yaml("rules: {holds-clusters: off, delete-order: 'off', in-use: warn}"), false),
        (json!({"controllers": ["o'brien <\"&\\> zoë: #x"]}), false),
        (yaml(&blocks("docs/gates.md", "", "yaml").concat()), false),
        (yaml("{gates: [{name: a, windows: []}], rules: {change-gate: off, holds-clusters: off}}"), false),
        (all_off, false),
    ] {
        let of_kind = rendered(&json!({"policy": policy, "validatingOnly": validating_only}));
        let mounted = Policy::parse(of_kind("ConfigMap")["data"]["policy.yaml"].as_str().unwrap()).unwrap();
        assert_eq!(format!("{mounted:?}"), format!("{:?}", Policy::parse(&policy.to_string()).unwrap()));
        let target = Address::Service { namespace: "guard".into(), name: "capi-guard".into() };
        let mut expected = Registration { target, ca_pem: None, validating_only }.configurations(&mounted);
        expected.resize(2, Value::Null);
        assert_eq!(["Validating", "Mutating"].map(|kind| of_kind(&format!("{kind}WebhookConfiguration"))), *expected);
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn its_service_leads_to_a_server_that_understands_its_flags() {
    let of_kind = rendered(&yaml("{tls: {clientCASecretName: callers}, ipv6: true}"));
    let pod = &of_kind("Deployment")["spec"]["template"];
    let container = &pod["spec"]["containers"][0];
    let arguments: Vec<_> = container["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    Cli::try_parse_from([&["capi-guard"], &arguments[..]].concat()).unwrap();
    let service = &of_kind("Service")["spec"];
    assert_eq!(service["selector"], pod["metadata"]["labels"]);
    assert_eq!(
        service["ports"][0],
        json!({"name": "webhook", "port": 443, "targetPort": container["ports"][0]["name"]})
    );
    assert!(arguments.contains(&&*format!("--listen=[::]:{}", container["ports"][0]["containerPort"])));
    let mounts = container["volumeMounts"].as_array().unwrap();
    for (_, file) in arguments.iter().filter_map(|word| word.split_once("=/")) {
        assert!(
            mounts.iter().any(|mount| mount["mountPath"] == format!("/{}", file.rsplit_once('/').unwrap().0)),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn its_role_reads_what_the_rules_read_and_no_more() {
    let role = rendered(&yaml("policy: {protect: {crds: [widgets.example.com]}}"))("ClusterRole");
    let grants = role["rules"].as_array().unwrap();
    let has = |list: &Value, item: &str| list.as_array().unwrap().iter().any(|one| one == item || one == "*");
    let may_list = |group: &str, plural: &str| {
        grants.iter().any(|grant| has(&grant["apiGroups"], group) && has(&grant["resources"], plural))
    };

    let mut read = RULES.iter().flat_map(|rule| rule.reads);
    assert!(read.all(|kind| may_list(&kind.group, &kind.plural)));
    assert!(may_list("example.com", "widgets") && !may_list("", "secrets"));
    let mut verbs = grants.iter().flat_map(|grant| grant["verbs"].as_array().unwrap());
    assert!(verbs.all(|verb| ["get", "list", "watch"].contains(&verb.as_str().unwrap())));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_mistake_in_the_values_is_refused_and_clusterctl_is_not_invited() {
    for (values, said) in [
        ("replica: 3", "replica"),
        ("policy: {rules: {in-uze: warn}}", "in-uze"),
        ("tls: {secretName: own}", "needs a CA"),
        ("policy: {annotations: [{key: a, pattern: '('}]}", "pattern"),
        ("policy: {labels: [{key: a, pattern: '(?!x)'}]}", "pattern"),
        ("policy: {labels: [{key: a, default: {fromUser: true}}]}", "fromUser"),
        ("policy: {annotations: [{key: a b}]}", "key"),
        ("policy: {immutable: [{kind: Cluster, path: status.phase}]}", "path"),
        ("policy: {scopes: [{namespaces: [\"a'\"]}]}", "namespaces"),
        ("timeoutSeconds: 31", "timeoutSeconds"),
    ] {
        template("guard", &yaml(values), &[]).exits(1).says(said);
    }
    template("guard", &yaml("policy: {annotations: [{key: a, pattern: '(?x) ^ a'}]}"), &[]).ok();
    template("guard", &json!({}), &[]).ok().hides("cluster.x-k8s.io/provider").hides("clusterctl.cluster.x-k8s.io:");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn its_cluster_keys_are_those_of_webhook_config_where_they_can_work() {
    let policies_in = |output: Output| {
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&output.ok().stdout).unwrap();
        objects.retain(|object| object["kind"].as_str().unwrap().contains("AdmissionPolicy"));
        // As Helm orders them.
        objects.sort_by_key(|object| object["kind"].to_string());
        objects
    };
    for (policy, served, version, count) in [
        (json!({}), &[HAS_V1BETA1, HAS_V1BETA2][..], "v1beta2", 3),
        (json!({"mode": "warn", "controllers": ["o'brien <\"&\\> zoë: #x"]}), &[HAS_V1BETA1], "v1beta1", 3),
        (
            json!({"rules": {"cluster-keys": "warn"}, "overrides": {"requireReason": true}}),
            &[HAS_V1BETA2],
            "v1beta2",
            3,
        ),
        (json!({"rules": {"cluster-keys": false}}), &[HAS_V1BETA2], "v1beta2", 0),
        (yaml("scopes: [{namespaces: [a], rules: {in-use: warn}}]"), &[HAS_V1BETA2], "v1beta2", 3),
        (yaml("{mode: warn, scopes: [{namespaces: [a], rules: {cluster-keys: off}}]}"), &[HAS_V1BETA2], "v1beta2", 3),
        (yaml("scopes: [{namespaces: [ab]}, {namespaces: [a*, c], mode: warn}]"), &[HAS_V1BETA2], "v1beta2", 6),
    ] {
        let mut print = Command::new(crate::binary());
        print.args(["webhook-config", "--service=a/b", "--policy=/dev/stdin", &format!("--cluster-keys={version}")]);
        let expected = policies_in(Output::of(&mut print, policy.to_string()));
        assert_eq!(expected.len(), count);
        assert_eq!(
            policies_in(template("guard", &json!({"policy": policy}), &[&[HAS_POLICIES], served].concat())),
            expected
        );
    }
    for (values, served, count) in [
        ("clusterKeys: null", &[HAS_POLICIES, HAS_V1BETA2][..], 3),
        ("clusterKeys: {enabled: false}", &[HAS_POLICIES, HAS_V1BETA2], 0),
        ("{}", &[HAS_POLICIES], 0),
        ("{}", &[HAS_V1BETA2], 0),
    ] {
        assert_eq!(policies_in(template("guard", &yaml(values), served)).len(), count, "{values} {served:?}");
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_released_values_render_as_todays_defaults() {
    let (chart, expected) = (tempfile::tempdir().unwrap(), template("guard", &json!({}), &[]).ok().stdout);
    assert_eq!(
        template("guard", &yaml(&testbed::read("tests/released/915ce70/values.yaml")), &[]).ok().stdout,
        expected
    );
    // With --reuse-values they take the place of the chart's own.
    let script = r#"cp -r manifests/chart/. "$0" && cp tests/released/915ce70/values.yaml "$0" && helm template capi-guard -n guard "$0""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(chart.path()).current_dir(repo("")).env("KUBECONFIG", "no-kubeconfig");
    assert_eq!(Output::of(&mut shell, "").ok().stdout, expected);
    for release in testbed::RELEASES {
        for name in ["default", "example", "manual"] {
            let policy = yaml(&testbed::read(&format!("tests/released/{release}/{name}-policy.yaml")));
            template("guard", &json!({"policy": policy}), &[]).ok();
        }
    }
}

pub const PLATFORM_VALUES: &str = "
image: {repository: example.com/guard, digest: 'sha256:0a'}
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
podLabels: {team: platform, app.kubernetes.io/name: other}
extraEnv: [{name: TZ, value: UTC}]
serviceAccount: {annotations: {a: b}}
hostNetwork: true
securePort: 10260
opsPort: 10261
timeoutSeconds: 4
grafana: {enabled: true}";

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn each_platform_value_reaches_its_place() {
    let values = yaml(PLATFORM_VALUES);
    let (of_kind, pod) = (rendered(&values), "/spec/template/spec");
    for (kind, pointer, expected) in [
        ("Deployment", format!("{pod}/containers/0/image"), json!("example.com/guard@sha256:0a")),
        ("Deployment", format!("{pod}/affinity"), values["affinity"].clone()),
        ("Deployment", format!("{pod}/topologySpreadConstraints"), values["topologySpreadConstraints"].clone()),
        ("Deployment", format!("{pod}/containers/0/env/3"), values["extraEnv"][0].clone()),
        ("Deployment", format!("{pod}/hostNetwork"), json!(true)),
        ("Deployment", format!("{pod}/containers/0/args/1"), json!("--listen=0.0.0.0:10260")),
        ("Deployment", format!("{pod}/containers/0/args/2"), json!("--ops-listen=0.0.0.0:10261")),
        (
            "Deployment",
            format!("{pod}/containers/0/ports"),
            yaml("[{name: webhook, containerPort: 10260}, {name: ops, containerPort: 10261}]"),
        ),
        (
            "Deployment",
            "/spec/template/metadata/labels".into(),
            yaml("{team: platform, app.kubernetes.io/name: capi-guard}"),
        ),
        ("ServiceAccount", "/metadata/annotations/a".into(), json!("b")),
        ("MutatingWebhookConfiguration", "/webhooks/0/timeoutSeconds".into(), json!(4)),
    ] {
        assert_eq!(of_kind(kind).pointer(&pointer), Some(&expected), "{pointer}");
    }
    let dashboard = yaml(&template("guard", &values, &["-s", "templates/monitoring.yaml"]).ok().stdout);
    assert_eq!(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
    assert_eq!(dashboard["data"]["capi-guard.json"], testbed::read("manifests/chart/dashboard.json"));
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_lost_node_is_tolerated_for_30_seconds_unless_the_values_say_otherwise() {
    let seconds = |values: &str| {
        let deployment = rendered(&yaml(values))("Deployment");
        let tolerations = deployment["spec"]["template"]["spec"]["tolerations"].as_array().unwrap().iter();
        let limited = tolerations.filter(|one| one["tolerationSeconds"].is_number());
        limited.map(|one| format!("{} {}", one["key"].as_str().unwrap(), one["tolerationSeconds"])).collect::<Vec<_>>()
    };
    let usual = ["node.kubernetes.io/not-ready 30", "node.kubernetes.io/unreachable 30"];
    for values in ["{}", "tolerations: null", "tolerations: [{operator: Exists, effect: NoSchedule}]"] {
        assert_eq!(seconds(values), usual, "{values}");
    }
    assert_eq!(seconds("tolerations: [{operator: Exists}]"), [""; 0]);
    let own = "tolerations: [{key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 9}]";
    assert_eq!(seconds(own), ["node.kubernetes.io/unreachable 9", usual[0]]);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_preflight_runs_where_the_server_would_and_is_not_behind_its_service() {
    let values = yaml(PLATFORM_VALUES).with("{imagePullSecrets: [{name: login}], nodeSelector: {pool: system}}");
    let of_kind = rendered(&values);
    let [job, server] = ["Job", "Deployment"].map(|kind| of_kind(kind)["spec"]["template"].take());
    for field in ["containers/0/image", "imagePullSecrets", "nodeSelector", "affinity", "securityContext"] {
        let pointer = format!("/spec/{field}");
        assert_eq!(job.pointer(&pointer).unwrap(), server.pointer(&pointer).unwrap(), "{field}");
    }
    assert_eq!(job["metadata"]["labels"], yaml("{team: platform, app.kubernetes.io/name: capi-guard-preflight}"));
    assert_eq!(rendered(&yaml("preflight: {enabled: false}"))("Job"), Value::Null);
}
