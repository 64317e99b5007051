//! `check` in a team's repository and pipeline.

use serde_json::Value;
use testbed::fixtures::{Edit, yaml};
use testbed::manual::blocks;
use testbed::{Cluster, Crds, Output, eventually};

use crate::own_objects::{STORE, installed};
use crate::{guarded_example, run_example, start};

const REPOSITORY: &str = r#"
cd "$(mktemp -d -p "$HOME")" && export TMPDIR=$HOME
git init -q . && git config user.name test && git config user.email test@example.com
mkdir -p base overlays/prod && cp "$REPO/examples/cluster.yaml" base && cp -r "$REPO/examples/chart" chart
echo 'resources: [cluster.yaml]' > base/kustomization.yaml
cat > overlays/prod/kustomization.yaml <<'END'
resources: [../../base]
labels: [{pairs: {env: prod}}]
patches: [{target: {kind: AWSCluster}, patch: '[{"op": "replace", "path": "/spec/region", "value": "us-west-2"}]'}]
END
echo 'protect: {selector: {matchLabels: {env: prod}}}' > policy.yaml
echo 'region: us-west-2' > values.yaml
git add . && git commit -qm one && git update-ref refs/remotes/origin/main HEAD
"#;

fn after(cluster: &Cluster, edit: &str, heading: &str) -> Output {
    cluster.sh(&format!("{REPOSITORY}{edit}\n{}", blocks("docs/check.md", heading, "sh").concat()))
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn the_recipes_render_both_sides_and_take_the_policy_from_main() {
    let cluster = start(Crds::Own);
    for (heading, if_broken) in [("In CI", 2), ("With Helm", 1)] {
        after(&cluster, "", heading).quiet().says("0 refusals");
        after(&cluster, "sed -i s/us-west-2/eu-west-1/ values.yaml overlays/prod/*", heading)
            .refused("immutable-field", "spec.region");
        let broken = after(&cluster, "echo '[' | tee values.yaml > base/kustomization.yaml", heading);
        broken.exits(if_broken).hides("capi-guard/protected");
    }
    for removal in ["echo 'resources: []' > overlays/prod/kustomization.yaml", "rm -r overlays"] {
        after(&cluster, &format!("echo '{{}}' > policy.yaml; {removal}"), "In CI")
            .refused("protected", "Cluster default/demo")
            .says("--> base/cluster.yaml:5:")
            .says("1 refusal,");
    }
}

/// A class in one overlay, and a Cluster of it in each of two others. One of those includes the class again.
const FLEET: &str = r#"
git rm -qr overlays && mkdir -p class shop overlays/{class,east,west}
csplit -s -f part "$REPO/examples/clusterclass.yaml" '/^kind: Cluster$/-1' && mv part00 class/all.yaml && mv part01 shop/all.yaml
echo 'resources: [all.yaml]' | tee class/kustomization.yaml > shop/kustomization.yaml
echo 'resources: [../../class]' > overlays/class/kustomization.yaml
echo '{resources: [../../shop], namePrefix: east-}' > overlays/east/kustomization.yaml
echo 'resources: [../../shop, ../../class]' > overlays/west/kustomization.yaml
git add . && git commit -qm fleet && git update-ref refs/remotes/origin/main HEAD
"#;

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn overlays_are_checked_together_and_findings_point_at_their_sources() {
    let cluster = start(Crds::Own);
    let check = |edit: &str, flags: &str| {
        cluster.sh(&format!("{REPOSITORY}{FLEET}{edit}\ncapi-guard check --base origin/main {flags}"))
    };
    let roll = "sed -i 's/spec: {format: cloud-config}/spec: {format: ignition}/' class/all.yaml";
    check(roll, "-k 'overlays/*' --strict").quiet().says("2 of 2 clusters change: 4 machines replaced");
    check(roll, "-k overlays/class --strict").exits(1).says("none of its Clusters is in view");
    check("git mv class/all.yaml class/a.yaml; sed -i s/all/a/ class/kustomization.yaml", "-k 'overlays/*'")
        .quiet()
        .hides("Plan:");

    check("sed -i s/general/generl/ shop/all.yaml", "-k overlays/class overlays/east -o github")
        .exits(1)
        .says("::error file=shop/all.yaml,line=12,col=19,title=capi-guard/invalid-topology::Cluster default/east-shop");
    check("echo 'labels: [{pairs: {a: b}}]' >> overlays/west/kustomization.yaml", "-k 'overlays/*'")
        .exits(2)
        .says("overlays/class and overlays/west render it differently");
    check("mkdir overlays/empty", "-k 'overlays/*'").exits(2).says("cannot render overlays/empty");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn kube_apiserver_agrees_with_the_cases_for_schemas() {
    let (cluster, cases) = (start(Crds::Own), yaml(&testbed::read("tests/schemas/cases.yaml")));
    cluster.sh_with("kubectl create -f -", &cases["crd"].to_string()).ok();
    let send = |object: &Value| cluster.sh_with("kubectl apply --dry-run=server -f -", &object.to_string());
    eventually("the CRD is served", || send(&cases["valid"]).code == 0);
    for case in cases["cases"].as_array().unwrap() {
        let output = send(&cases["valid"].with(&case["edit"].to_string()));
        assert_eq!(output.code != 0, case["field"].is_string(), "{case}: {}", output.text());
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_read_only_account_is_told_once_of_no_dry_run() {
    let (cluster, _guard, _) = guarded_example();
    cluster
        .sh("kubectl create serviceaccount ci
             kubectl create clusterrole reader --verb get,list --resource '*.*'
             kubectl create clusterrolebinding reader --clusterrole reader --serviceaccount default:ci")
        .ok();
    let check =
        format!("capi-guard check --live -f - --kubeconfig {}", cluster.kubeconfig_of("default", "ci").display());
    let with = |edit: &str, flags: &str| cluster.sh(&format!("sed '{edit}' examples/cluster.yaml | {check} {flags}"));
    eventually("the role is in force", || with("", "--no-dry-run").code == 0);
    let output = with("", "").exits(2).says("could not check 6 objects").says(", 1 error.");
    assert_eq!(output.stdout.matches("--no-dry-run").count(), 1);
    with("s/us-east-1/eu-west-1/", "--no-dry-run").refused("immutable-field", "spec.region");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_live_prune_goes_by_what_the_cluster_holds() {
    let (cluster, _guard, _) = guarded_example();
    let prune =
        || cluster.sh("mkdir -p empty; capi-guard check --live --against examples/cluster.yaml --prune -f empty");
    prune().ok().says("destroy  the cluster");
    cluster.sh("kubectl label cluster demo capi-guard.dev/protected=true").ok();
    prune().refused("protected", "Cluster default/demo").hides("destroy  the cluster");
    let never_applied =
        "sed s/demo/other/ examples/cluster.yaml | capi-guard check --live --against - --prune -f empty";
    cluster.sh(never_applied).quiet().hides("Plan:");
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn without_a_policy_file_the_installed_policy_is_used() {
    const USED: &str = "Used the policy in ConfigMap capi-guard/capi-guard.";
    let (cluster, guard) = installed();
    run_example(&cluster, "default");
    let policy = "{mode: warn, labels: [{key: env}]}";
    cluster.sh_with(STORE, policy).ok();
    let check = "sed s/demo/other/ examples/cluster.yaml | capi-guard check --live -f -";
    eventually("the guard only warns", || cluster.sh(check).code == 0);
    cluster.sh(check).says(USED).says("warning[capi-guard/required-label]");
    cluster.sh(&format!("{check} --policy <(echo '{{}}')")).quiet().hides("Used");

    // The hooks are still those of the old policy. The suggested command prints the right ones.
    let stale = cluster.sh("capi-guard doctor").exits(1).says("broken[registration]").says(USED).stdout;
    let next = stale.lines().find_map(|line| line.strip_prefix("  next: ")).unwrap();
    cluster.sh(next).ok().hides("failurePolicy: Fail");
    guard.swap(&[("policy.yaml", policy)]);
    cluster.register(&cluster.through_service(&guard, guard.port));
    cluster.sh("capi-guard doctor").ok().says(USED).says("0 broken");

    cluster.sh("kubectl create serviceaccount nobody").ok();
    let nobody = cluster.kubeconfig_of("default", "nobody");
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    cluster
        .sh_with(&format!("capi-guard check --live --no-dry-run --strict -f - --kubeconfig {}", nobody.display()), map)
        .exits(1)
        .says("you may not get ConfigMap capi-guard/capi-guard");
}
