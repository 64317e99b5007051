//! Installing as the manual says. No Pod runs here, and cert-manager is only its CRDs.

use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testbed::manual::blocks;
use testbed::{Cluster, Crds, Guard, GuardSetup, Kubelet, eventually};

use crate::{binary, crd, install_crds, start};

const PAGE: &str = "docs/install.md";
const HOOKS: &str = "validatingwebhookconfiguration,mutatingwebhookconfiguration";

const KEYS: &str = "kubectl get validatingadmissionpolicy,validatingadmissionpolicybinding -o name";

pub fn cert_manager() -> String {
    ["Issuer", "Certificate"].map(|kind| crd(kind, "cert-manager.io", "v1")).concat()
}

/// How many hooks the two configurations of the plain manifests have.
fn hook_count() -> usize {
    testbed::read("manifests/webhooks.yaml").matches("clientConfig:").count()
}

/// One value of every hook of both configurations.
fn of_each_hook(cluster: &Cluster, pointer: &str) -> Vec<Value> {
    let listed = cluster.get(HOOKS);
    let hooks = listed["items"].as_array().unwrap().iter().flat_map(|item| item["webhooks"].as_array().unwrap());
    hooks.map(|hook| hook.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// Writes into every hook's `clientConfig`, as cert-manager's injector does.
fn inject(cluster: &Cluster, fields: &[(&str, Value)]) {
    for configuration in cluster.get(HOOKS)["items"].as_array().unwrap() {
        let add = |index| {
            fields.iter().map(move |(field, value)| json!({"op": "add", "path": format!("/webhooks/{index}/clientConfig/{field}"), "value": value}))
        };
        let patch: Value = (0..configuration["webhooks"].as_array().unwrap().len()).flat_map(add).collect();
        let command = format!(
            "kubectl patch {} capi-guard --field-manager cainjector --type json --patch-file /dev/stdin",
            configuration["kind"]
        );
        cluster.sh_with(&command, &patch.to_string()).ok();
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn helm_rolls_out_keeps_the_injected_ca_and_leaves_no_hook() {
    let cluster = start(Crds::Own);
    let _kubelet = Kubelet::start(&cluster, binary());
    let monitoring = ["ServiceMonitor", "PrometheusRule"].map(|kind| crd(kind, "monitoring.coreos.com", "v1"));
    install_crds(&cluster, &(cert_manager() + &monitoring.concat()));
    let [warn, deny] = &blocks(PAGE, "Roll out with Helm", "sh")[..] else { panic!("expected two steps") };
    cluster.sh(warn).ok().hides("PodSecurity");
    assert_eq!(of_each_hook(&cluster, "/failurePolicy"), vec!["Ignore"; hook_count()]);
    assert_eq!(cluster.sh(KEYS).ok().stdout.lines().count(), 3);
    let bundle = BASE64_STANDARD.encode(testbed::Ca::default().pem());
    inject(&cluster, &[("caBundle", bundle.as_str().into())]);

    cluster.sh(deny).ok();
    let everything =
        "--set serviceMonitor.enabled=true,alerts.enabled=true,networkPolicy.enabled=true,tls.clientCASecretName=a";
    cluster.sh(&format!("helm upgrade capi-guard manifests/chart -n capi-guard -f values.yaml {everything}")).ok();
    cluster.sh("kubectl get servicemonitor,prometheusrule,networkpolicy,pdb capi-guard -n capi-guard").ok();
    let policies = of_each_hook(&cluster, "/name").into_iter().zip(of_each_hook(&cluster, "/failurePolicy"));
    let open = policies.filter(|(_, policy)| policy != "Fail").map(|(name, _)| name);
    let open: Vec<_> = open.collect();
    assert!(open.contains(&json!("installation.capi-guard.dev")) && !open.contains(&json!("writes.capi-guard.dev")));
    assert_eq!(open.len(), testbed::read("manifests/webhooks.yaml").matches("failurePolicy: Ignore").count());
    assert_eq!(of_each_hook(&cluster, "/clientConfig/caBundle"), vec![&*bundle; hook_count()]);

    let template = &cluster.get("deployment capi-guard -n capi-guard")["spec"]["template"];
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": template["spec"]});
    let create = |pod: &Value| cluster.sh_with("kubectl create -n capi-guard --dry-run=server -f -", &pod.to_string());
    create(&pod).quiet();
    pod["spec"]["securityContext"].take();
    create(&pod).exits(1).says("restricted");

    cluster.sh_with("helm upgrade capi-guard manifests/chart -n capi-guard -f -", crate::chart::PLATFORM_VALUES).ok();
    pod["spec"] = cluster.get("deployment capi-guard -n capi-guard")["spec"]["template"]["spec"].take();
    create(&pod).exits(1).says("hostNetwork");
    cluster.sh(&blocks(PAGE, "On the host network", "sh").concat()).ok();
    eventually("the namespace admits it", || create(&pod).code == 0);

    cluster.sh(&blocks(PAGE, "Uninstall", "sh").concat()).ok();
    assert_eq!(of_each_hook(&cluster, "/name"), [""; 0]);
    assert_eq!(cluster.sh(KEYS).ok().stdout, "");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn with_a_secret_of_the_users_an_upgrade_never_blanks_the_ca() {
    let cluster = start(Crds::Own);
    let _kubelet = Kubelet::start(&cluster, binary());
    cluster.sh(&format!("mkdir certs\n{}", blocks("certs/README.md", "A Secret of yours", "sh").concat())).ok();
    let bundle = BASE64_STANDARD.encode(std::fs::read(cluster.path("certs/own.crt")).unwrap());
    cluster.sh("helm upgrade capi-guard manifests/chart -n capi-guard --set tls.secretName=guard-tls").ok();
    assert_eq!(of_each_hook(&cluster, "/clientConfig/caBundle"), vec![&*bundle; hook_count()]);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_kind_script_installs_waits_and_shows_a_refusal() {
    let cluster = start(Crds::Own);
    let _kubelet = Kubelet::start(&cluster, binary());
    cluster.write("cert-manager.yaml", &cert_manager());
    thread::scope(|scope| {
        let script =
            r#"CAPI_GUARD_KIND=$PWD CERT_MANAGER_MANIFEST=$PWD/cert-manager.yaml "$REPO/scripts/kind" install"#;
        let script = scope.spawn(|| cluster.sh(script));
        // What the Pods, kube-proxy and cert-manager would do.
        eventually("the manifests are applied", || cluster.sh(&format!("kubectl get {HOOKS} capi-guard")).code == 0);
        let kubeconfig = Some(cluster.kubeconfig_of("capi-guard", "capi-guard"));
        let guard = Guard::start(binary(), GuardSetup { kubeconfig, ..GuardSetup::default() });
        cluster.through_service(&guard, guard.port);
        inject(
            &cluster,
            &[("caBundle", BASE64_STANDARD.encode(guard.ca.pem()).into()), ("service/port", guard.port.into())],
        );
        script.join().unwrap().ok().says("spec.region: cannot be changed");
    });
    cluster.write("policy.yaml", "labels: [{key: env}]");
    cluster.sh(&blocks(PAGE, "Plain manifests", "sh").concat()).ok().hides("PodSecurity");
    assert!(of_each_hook(&cluster, "/clientConfig/caBundle").iter().all(Value::is_string));
    assert_eq!(cluster.sh(KEYS).ok().stdout.lines().count(), 3);
    cluster.sh(&blocks(PAGE, "In an emergency", "sh").concat()).ok();
    assert_eq!(cluster.sh(KEYS).ok().stdout, "");
    cluster.sh("kubectl delete -k manifests --wait=false --ignore-not-found").ok();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn helm_installs_nothing_with_a_policy_that_does_not_load_but_minds_no_idle_part() {
    let cluster = start(Crds::Own);
    let _kubelet = Kubelet::start(&cluster, binary());
    install_crds(&cluster, &cert_manager());
    cluster.sh("kubectl apply -f manifests/namespace.yaml").ok();
    let install =
        |values| cluster.sh_with("helm upgrade --install capi-guard manifests/chart -n capi-guard -f -", values);
    install("policy: {immutable: [{kind: AWSCluster, path: 'spec.network.subnets[*].id'}]}").exits(1).says("preflight");
    assert_eq!(cluster.sh(&format!("kubectl get {HOOKS},deployment -A -o name")).ok().stdout, "");

    cluster.sh("helm uninstall capi-guard -n capi-guard").ok();
    install("policy: {scopes: [{namespaces: ['*']}, {namespaces: [never], mode: warn}]}").ok().hides("PodSecurity");
    assert_eq!(of_each_hook(&cluster, "/name").len(), hook_count());
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_output_of_helm_template_can_be_applied_again_with_other_values() {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &cert_manager());
    cluster.sh("kubectl apply -f manifests/namespace.yaml").ok();
    for values in ["image.tag=one", "image.tag=two", "image.tag=two,policy.mode=warn"] {
        cluster
            .sh(&format!("helm template capi-guard manifests/chart -n capi-guard --set {values} | kubectl apply -f -"))
            .quiet();
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_plain_manifests_register_no_hook_while_no_pod_is_ready() {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &cert_manager());
    let steps = blocks(PAGE, "Plain manifests", "sh")[0].replace("--timeout 5m", "--timeout 1s");
    cluster.sh(&steps).exits(1).says("deployment.apps/capi-guard created").says("timed out");
    assert_eq!(of_each_hook(&cluster, "/name"), [""; 0]);
}
