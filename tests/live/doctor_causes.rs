//! `doctor` where its permissions or its suggested commands matter, and on a fleet.

use testbed::Crds;
use testbed::fixtures::{Edit, object};

use crate::doctor::{assert_finds, findings};
use crate::{run_example, start, store};

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_finds_nothing_lost_in_the_example_until_a_key_goes_or_it_is_paused() {
    let cluster = start(Crds::Own);
    run_example(&cluster, "default");
    let finds = |check, severity, said| assert_finds(&cluster, "", check, severity, said);
    for check in ["identity", "missing-secret", "missing-bootstrap-config", "missing-reference", "paused"] {
        assert_eq!(findings(&cluster, "", check), [""; 0]);
    }
    cluster.sh("kubectl delete secret demo-ca").ok();
    assert_eq!(findings(&cluster, "", "missing-secret"), [finds("missing-secret", "broken", "demo-ca")]);
    cluster.sh(r#"kubectl patch cluster demo --type merge -p '{"spec":{"paused":true}}'"#).ok();
    cluster.sh(finds("paused", "warning", "is paused")["next"].as_str().unwrap()).ok();
    assert_eq!(findings(&cluster, "", "paused"), [""; 0]);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_reader_who_may_not_list_secrets_gets_a_warning_and_exits_with_0() {
    let (cluster, _guard, _) = crate::guarded_example();
    let role = "---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, rules: [
  {apiGroups: [''], resources: [namespaces, serviceaccounts], verbs: [list]},
  {apiGroups: [apps, admissionregistration.k8s.io, apiextensions.k8s.io], resources: ['*'], verbs: [list]},
  {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [create]}]}";
    cluster.apply(role).ok();
    cluster
        .sh("kubectl create serviceaccount reader
             for role in reader capi-guard; do
               kubectl create clusterrolebinding reader-$role --clusterrole $role --serviceaccount default:reader
             done")
        .ok();
    let output =
        cluster.sh(&format!("capi-guard doctor --kubeconfig {}", cluster.kubeconfig_of("default", "reader").display()));
    output.ok().says("warning[missing-secret]: could not look for missing Secrets");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn like_findings_are_one_group_with_one_command() {
    let cluster = start(Crds::Own);
    let bare = |name: String| {
        object("cluster").with(&format!("{{metadata: {{name: {name}, annotations: null}}, spec: null}}"))
    };
    for namespace in ["one", "two"] {
        store(&cluster, namespace, &(0..10).map(|index| bare(format!("{namespace}{index}"))).collect::<Vec<_>>());
    }
    let next = || {
        let report = cluster.sh("capi-guard doctor").exits(1).hides("refused[policy]").stdout;
        let group = report.split("\n\n").find(|group| group.starts_with("warning[policy]")).unwrap().to_owned();
        assert!(group.lines().count() < 10 && group.contains("similar findings"), "{group}");
        group.rsplit_once("next: ").unwrap().1.to_owned()
    };
    assert_eq!(next(), "kubectl annotate --overwrite clusters.cluster.x-k8s.io --all -A 'capi-guard.dev/owner=VALUE'");
    assert_eq!(cluster.sh("capi-guard doctor --all --validating-only").stdout.matches("refused[policy]").count(), 20);
    assert_eq!(findings(&cluster, "", "policy").len(), 20);

    cluster.sh("kubectl annotate namespace one capi-guard.dev/owner='the $hop'; kubectl annotate cluster -n two two0 capi-guard.dev/owner=kept").ok();
    assert_finds(&cluster, "", "policy", "warning", r#"capi-guard.dev/owner: \"the $hop\""#);
    cluster.sh(&next()).ok();
    let owner = |object| cluster.get(object)["metadata"]["annotations"]["capi-guard.dev/owner"].clone();
    assert_eq!(
        ["cluster one9 -n one", "cluster two0 -n two", "cluster two9 -n two"].map(owner),
        ["the $hop", "kept", "VALUE"]
    );
    assert_eq!(findings(&cluster, "", "policy"), [""; 0]);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn check_live_names_a_crds_kind_and_a_reference_that_the_cluster_lacks() {
    let cluster = start(Crds::Own);
    run_example(&cluster, "default");
    let output = cluster.sh(
        "kubectl get crd awsclusters.infrastructure.cluster.x-k8s.io -o yaml | capi-guard check --live --delete -f -",
    );
    output.refused("holds-clusters", "1 AWSCluster object (default/demo)");
    let typo = "sed -n '/^kind: MachineDeployment/,/^---/p' examples/cluster.yaml | sed '1i apiVersion: cluster.x-k8s.io/v1beta2
        s/name: demo-workers}/name: demo-wrokers}/' | capi-guard check -f -";
    cluster.sh(typo).quiet();
    cluster
        .sh(&format!("{typo} --live"))
        .ok()
        .says("warning[capi-guard/missing-reference]")
        .says("mean \"demo-workers\"");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_suggested_registration_keeps_the_policy_and_the_ca() {
    let (cluster, _guard, _) = crate::guarded_example();
    cluster.write("my policy.yaml", "controllers: [a]");
    let flags = "--policy 'my policy.yaml'";
    for check in ["registration", "cluster-keys"] {
        let next = findings(&cluster, flags, check).remove(0)["next"].take();
        cluster.sh(&format!("{} | kubectl apply -f -", next.as_str().unwrap())).ok();
    }
    cluster.sh(&format!("capi-guard doctor {flags}")).quiet();
}
