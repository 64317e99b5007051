//! The guard's own ConfigMap and Namespace, with the manifests installed and a process in place of their Pods.

use testbed::manual::blocks;
use testbed::{Cluster, Crds, Guard, GuardSetup, eventually};

use crate::install::cert_manager;
use crate::{binary, install_crds, start};

const BAD_LOCK: &str = "immutable: [{kind: AWSCluster, path: 'spec.network.subnets[*].id'}]";
const FIELD: &str = r#"data["policy.yaml"]"#;
pub const STORE: &str = "kubectl create configmap capi-guard -n capi-guard --from-file policy.yaml=/dev/stdin \
                     --dry-run=client -o yaml | kubectl apply -f -";

pub fn installed() -> (Cluster, Guard) {
    let cluster = start(Crds::Own);
    install_crds(&cluster, &cert_manager());
    cluster.sh("kubectl apply -k manifests -l 'app.kubernetes.io/component!=webhooks'").ok();
    cluster.sh_with(STORE, "kind: Policy").ok();
    let setup = GuardSetup { flags: vec!["--namespace=capi-guard".into()], ..cluster.guard_setup("{}") };
    let guard = Guard::start(binary(), setup);
    guard.log_with("reloaded");
    cluster.register(&cluster.through_service(&guard, guard.port));
    (cluster, guard)
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_policy_that_loads_is_in_force_without_the_file_and_one_that_does_not_is_refused() {
    let (cluster, guard) = installed();
    cluster.sh_with(STORE, BAD_LOCK).refused("invalid-policy", FIELD).says("line 1: expected an index");
    cluster
        .sh("KUBE_EDITOR='sed -i s/kind:.Policy/mdoe:\\ warn/' kubectl edit configmap capi-guard -n capi-guard")
        .refused("invalid-policy", FIELD)
        .says("did you mean \"mode\"?");
    cluster.sh_with(&STORE.replace("-n capi-guard", "-n default"), BAD_LOCK).quiet();

    cluster.sh_with(STORE, "labels: [{key: env}]").quiet();
    let create = || cluster.sh("kubectl apply --dry-run=server -f examples/cluster.yaml");
    eventually("the policy is in force", || create().code == 1);
    create().refused("required-label", "env");

    // The kubelet is late with an earlier edit.
    guard.swap(&[("policy.yaml", "mode: warn")]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    create().refused("required-label", "env");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_guard_that_may_not_watch_its_config_map_follows_the_file() {
    let cluster = start(Crds::Own);
    let setup = GuardSetup { flags: vec!["--namespace=default".into()], ..cluster.guard_setup("{}") };
    let guard = Guard::start(binary(), setup);
    assert!(guard.log_with("following the file").contains("forbidden"));
    guard.swap(&[("policy.yaml", "mode: warn")]);
    guard.log_with("reloaded");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn an_overlay_can_bring_a_new_key_with_a_new_image_and_doctor_reports_what_is_stored() {
    let (cluster, guard) = installed();
    let overlay = |policy: &str, more: &str| {
        let metadata = "{name: capi-guard, namespace: capi-guard, annotations: {capi-guard.dev/image: capi-guard}}";
        let policy =
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}\ndata: {{policy.yaml: '{policy}'}}");
        cluster.write("overlay/policy.yaml", &policy);
        cluster.write("overlay/kustomization.yaml", &format!("resources: [../manifests, policy.yaml]\n{more}"));
        let all = cluster.sh("kubectl kustomize overlay").ok().stdout;
        cluster.apply(all.split("---\n").find(|object| object.contains("kind: ConfigMap")).unwrap())
    };
    overlay("{}", "").ok();
    overlay("newKey: 1", "").refused("invalid-policy", FIELD);
    overlay("newKey: 1", "images: [{name: capi-guard, newName: example.com/guard, newTag: next}]")
        .ok()
        .says("Warning: ")
        .says("newKey");
    assert!(guard.log_with("keeping the last good files").contains("newKey"));
    cluster.sh("capi-guard doctor").exits(1).says(
        "broken[stored-policy]: ConfigMap capi-guard/capi-guard: its policy.yaml does not load: line 1: unknown key",
    );
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_policy_is_weakened_only_aloud_and_can_go_only_after_the_hooks() {
    let (cluster, guard) = installed();
    cluster.sh_with(STORE, "protect: {selector: {matchLabels: {env: prod}}}").quiet();
    cluster.sh_with(STORE, "{}").ok().says("weakens protect.selector").says("[capi-guard/policy-change]");
    guard.log_with("policy-weakened");

    let delete = || cluster.sh("kubectl delete configmap capi-guard -n capi-guard");
    let refusal = delete().refused("policy-change", "cannot be deleted");
    cluster.sh(refusal.suggested_commands()[0]).ok();
    delete().quiet();

    // The chart's Pods, unlike these, do not start without it.
    cluster.register(&cluster.through_service(&guard, guard.port));
    let report = || cluster.sh("capi-guard doctor");
    report().hides("stored-policy");
    cluster.sh("sed 's/, optional: true//' manifests/server.yaml | kubectl apply -f -").ok();
    report().exits(1).says("broken[stored-policy]: the ConfigMap capi-guard/capi-guard is gone");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_namespace_can_go_only_after_the_hooks() {
    let (cluster, _guard) = installed();
    let delete = || cluster.sh("kubectl delete namespace capi-guard --wait=false");
    let refusal =
        delete().refused("own-namespace", "cannot be deleted").says("helm uninstall capi-guard -n capi-guard");
    let suggested = refusal.suggested_commands()[1];
    let emergency = blocks("docs/install.md", "In an emergency", "sh").concat();
    assert!(emergency.split_whitespace().filter(|word| *word != "\\").eq(suggested.split(' ')));
    cluster.sh(&format!("{suggested}\nkubectl delete -k manifests --ignore-not-found --wait=false")).quiet();
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_guard_that_is_gone_holds_up_no_repair_and_doctor_gives_the_emergency_command() {
    let (cluster, guard) = installed();
    drop(guard);
    cluster.sh_with(STORE, "mode: deny").quiet();
    let doctor =
        || cluster.sh("capi-guard doctor").exits(1).says("broken[probe]: the API server cannot reach the guard");
    let next = "next: kubectl delete --ignore-not-found validatingwebhookconfiguration,";
    doctor().says("next: kubectl describe pods").hides(next);

    cluster.sh("kubectl delete service capi-guard -n capi-guard").ok();
    doctor().says("its Service capi-guard/capi-guard is gone").says(next);
    cluster.sh("kubectl apply -f manifests/server.yaml").ok();
    let report = doctor().says("its Service capi-guard/capi-guard has no Pods").says(next).stdout;
    cluster.sh("kubectl delete namespace capi-guard --wait=false").quiet();

    let command = report.lines().find(|line| line.contains(next)).unwrap().trim().trim_start_matches("next: ");
    cluster.sh(command).ok();
    eventually("writes pass", || cluster.sh("kubectl apply -f examples/cluster.yaml").code == 0);
}
