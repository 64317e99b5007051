//! `check --base`, and what a report on a whole repository leaves out.

use testbed::Output;
use testbed::fixtures::{Edit, object};

use crate::check::{against, findings};
use crate::manual::{REPOSITORY, sh};
use crate::plan::{World, with_a_group};

const CHECK: &str = "capi-guard check --base origin/main --policy policy.yaml";
const LAND: &str = "git add -A ':!examples' && git commit -qm more && git update-ref refs/remotes/origin/main HEAD";
const PROTECT: &str = r#"sed -i '5a\  labels: {capi-guard.dev/protected: "true"}' clusters/cluster.yaml"#;
const MOVE: &str = "sed -i s/us-east-1/eu-west-1/ clusters/cluster.yaml";

fn after(steps: &[&str]) -> Output {
    sh(&format!("{REPOSITORY}{}", steps.join("\n")))
}

#[test]
fn the_objects_come_from_the_merge_base_and_the_policy_from_the_revision() {
    let others = "git branch ours && cp examples/eks.yaml clusters && echo 'mode: warn' > policy.yaml";
    after(&[others, LAND, "git checkout -q ours", MOVE, &format!("{CHECK} -f clusters")])
        .ok()
        .says("warning[capi-guard/immutable-field]")
        .hides("removal");
}

#[test]
fn a_policy_that_the_change_brings_does_not_check_it() {
    after(&["git rm -q policy.yaml", LAND, "echo 'mode: warn' > policy.yaml", MOVE, &format!("{CHECK} -f clusters")])
        .refused("immutable-field", "spec.region")
        .says("origin/main does not have policy.yaml yet");
    after(&["capi-guard check --base origin/main --policy polcy.yaml -f clusters"]).exits(2).says("polcy.yaml");
}

#[test]
fn a_path_may_be_new_or_removed_but_must_be_on_one_side() {
    let more = "mkdir more && cp examples/eks.yaml more";
    after(&[more, &format!("{CHECK} -f clusters more")]).ok().says("create");
    for paths in ["clusters", "'clu*'", "'clusters/*.yaml'", r#""$PWD/clusters""#] {
        after(&[
            PROTECT,
            "echo 'clusters export-ignore' > .gitattributes",
            LAND,
            "rm -r clusters",
            &format!("{CHECK} -f {paths}"),
        ])
        .refused("protected", "Cluster default/demo")
        .says("--> clusters/cluster.yaml:5:")
        .says(": 1 refusal, 0 warnings");
    }
    after(&[&format!("{CHECK} -f clustres")]).exits(2).says("cannot read clustres");
    after(&[&format!("{CHECK} -f 'clustres/*'")]).exits(2).says("nothing matches");
}

#[test]
fn it_works_from_any_folder_and_leaves_the_repository_alone() {
    let state = "find . -type f -exec cksum {} + | sort";
    let check = "(cd clusters && capi-guard check --base origin/main --policy ../policy.yaml -f . >&2)";
    after(&[
        MOVE,
        "git add -A; echo '# more' >> clusters/cluster.yaml",
        &format!(r#"was=$({state}); {check} || [ "$was" = "$({state})" ]"#),
    ])
    .ok()
    .says("spec.region")
    .says("--> ./cluster.yaml:17:");
}

#[test]
fn a_merge_base_that_cannot_be_read_is_an_error_and_gives_no_plan() {
    after(&[
        "echo '[' > clusters/cluster.yaml",
        LAND,
        "cp examples/cluster.yaml clusters",
        &format!("{CHECK} -f clusters"),
    ])
    .exits(2)
    .says("at the merge base with origin/main, this is not valid YAML")
    .hides("Plan:");
}

#[test]
fn a_submodule_is_read_at_its_former_commit() {
    let add = "git -c protocol.file.allow=always submodule add -q \"$PWD\" fleet";
    after(&[
        add,
        LAND,
        "sed -i s/us-east-1/eu-west-1/ fleet/clusters/cluster.yaml",
        &format!("{CHECK} -f fleet/clusters"),
    ])
    .refused("immutable-field", "spec.region");
}

#[test]
fn what_git_cannot_answer_is_an_error_that_says_why() {
    for (command, cause) in [
        ("capi-guard check --base origin/mian -f clusters", r#"no revision "origin/mian""#),
        ("capi-guard check --base=--help -f clusters", r#"no revision "--help""#),
        (
            "git checkout -q --orphan a && git commit -qm a && capi-guard check --base origin/main -f clusters",
            "--unshallow",
        ),
        ("capi-guard check --base HEAD -f ../elsewhere", "outside the git repository"),
        ("capi-guard check --base HEAD -f - < clusters/cluster.yaml", "standard input"),
        (
            "rm -rf .git; GIT_CEILING_DIRECTORIES=$(dirname $PWD) capi-guard check --base HEAD -f clusters",
            "needs a git repository",
        ),
    ] {
        after(&[command]).exits(2).says(cause);
    }
}

#[test]
fn a_refused_delete_hides_only_the_refusals_that_follow_from_it() {
    let checked = |old: &World, new: &World| findings(&old.check(new, "-o json"));
    let nothing = World(Vec::new());
    for world in [with_a_group(), World::of("eks"), World::of("clusterclass")] {
        let world = world.protected().and(object("namespace").with("metadata: {name: default}"));
        assert_eq!(checked(&world, &nothing), ["refused protected -"]);
        world.check(&nothing, "").hides("destroy");
    }
    let world = World::of("cluster").protected();
    let without_workers =
        World(world.0.iter().filter(|object| object["metadata"]["name"] != "demo-workers").cloned().collect());
    assert_eq!(checked(&world, &without_workers), ["refused protected -"]);

    let sharing =
        world.get("MachineDeployment").with("{metadata: {name: lab, labels: null}, spec: {clusterName: lab}}");
    assert_eq!(
        checked(&world.and(sharing.clone()), &World(vec![sharing])),
        ["refused protected -", "refused in-use -"]
    );
}

#[test]
fn a_flaw_that_the_change_does_not_touch_is_not_repeated() {
    let world = World::of("cluster");
    let dangling = "spec: {machineTemplate: {spec: {infrastructureRef: {name: gone}}}}";
    for flawed in [
        world.with("AWSCluster", "spec: {region: '${REGION}'}"),
        world.with("KubeadmControlPlane", "spec: {replicas: '1'}"),
        world.with("KubeadmControlPlane", dangling),
        world.and(object("pool").with("apiVersion: exp.cluster.x-k8s.io/v1alpha3")),
    ] {
        against(&[], &flawed.all(), "").hides("0 warnings, 0 errors");
        flawed.check(&flawed.with("MachineDeployment", "spec: {replicas: 3}"), "--strict").quiet();
    }
    let mistyped = world.with("KubeadmControlPlane", "spec: {replicas: '1'}");
    mistyped.check(&mistyped, "").says("Left out the flaws of KubeadmControlPlane default/demo-control-plane");
    mistyped
        .check(&mistyped.with("KubeadmControlPlane", "spec: {version: v1.33.5}"), "")
        .exits(2)
        .says("spec.replicas");
}

#[test]
fn a_former_group_is_no_typo() {
    against(&[], &[&object("pool").with("apiVersion: exp.cluster.x-k8s.io/v1alpha3")], "")
        .says("a former group")
        .hides("Did you mean");
}

#[test]
fn with_prune_a_new_reference_to_nothing_is_a_warning() {
    let old = World::of("cluster");
    let new = old
        .with("AWSCluster", "spec: {identityRef: {kind: AWSClusterRoleIdentity, name: prod}}")
        .replacing("demo", "lab");
    let both = World([old.0.clone(), new.0.clone()].concat());
    assert_eq!(findings(&old.check(&both, "-o json")), ["warning missing-reference spec.identityRef.name"]);
    against(&old.all(), &both.all(), "--strict").quiet();
    // The previous side shows that this one is installed from elsewhere.
    both.check(&World([both.0.clone(), new.replacing("lab", "shop").0].concat()), "--strict").quiet();
}

#[test]
fn local_configuration_is_not_applied() {
    let local = r#"sed -i '5a\  annotations: {config.kubernetes.io/local-config: "true"}' clusters/cluster.yaml"#;
    after(&[local, "capi-guard check -f clusters"]).says("Checked 6 objects");
    after(&[local, "echo 'resources: [cluster.yaml]' > clusters/kustomization.yaml", "capi-guard check -f clusters"])
        .says("Checked 5 objects");
}
