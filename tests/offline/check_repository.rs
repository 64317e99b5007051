//! `check` must not pass where the webhook or the cluster would refuse.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};
use testbed::read;

use crate::check::{against, documents, findings};
use crate::plan::World;
use crate::run;

#[test]
fn a_folder_that_must_be_rendered_is_an_error_that_says_how() {
    let cluster = read("examples/cluster.yaml");
    let check = |flags: &str, name: &str, text: &str| {
        run(
            &format!("check {flags}"),
            &[("c/prod/cluster.yaml", cluster.as_bytes()), (&format!("c/prod/{name}"), text.as_bytes())],
            "",
        )
    };
    for change in
        ["namespace: a", "namePrefix: a-", "patches: [{path: p.yaml}]", "components: [x]", "aKeyOfTomorrow: 1"]
    {
        for name in ["kustomization.yaml", "kustomization.yml", "Kustomization"] {
            let output = check("-f c", name, &format!("resources: [cluster.yaml]\n{change}"));
            output.exits(2).says("`capi-guard check -k c/prod`").says(&format!("{name}:2:"));
        }
    }
    let prefixed = "\u{feff}resources: [cluster.yaml]\r\nnamePrefix: a-\r\n";
    for flags in ["-f c/prod/cluster.yaml c/prod/kustomization.yaml", "-f c/prod/cluster.yaml --against c"] {
        check(flags, "kustomization.yaml", prefixed).exits(2).says("changes its objects with `namePrefix`");
    }
    check("-f c", "kustomization.yaml", "resources: [https://example.com/base]").exits(2).says("not a local file");
    check("-f c", "Chart.yaml", "name: a").exits(2).says("`helm template NAME c/prod | capi-guard check -f -`");
    let of_flux =
        "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, spec: {path: .}}";
    check("-f c", "kustomization.yaml", of_flux).quiet().says("Checked 7 objects");
}

#[test]
fn a_kustomization_that_only_lists_files_stands_for_those_files() {
    let protected = documents(&World::of("cluster").protected().all());
    let check = |flags: &str, listed: &str| {
        let kustomization = format!(
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: []\nresources: [{listed}]"
        );
        let files = [
            ("c/base/cluster.yaml", protected.as_bytes()),
            ("c/prod/kustomization.yaml", kustomization.as_bytes()),
            ("c/prod/own.yaml", protected.as_bytes()),
        ];
        run(&format!("check {flags}"), &files, "")
    };
    check("-f c/prod", "own.yaml").quiet().says("Checked 6 objects").hides("Skipped");
    for flags in ["-f c/prod", "-f c"] {
        check(flags, "../base, .")
            .quiet()
            .says("Checked 6 objects")
            .says("Skipped 1 file that no kustomization lists: c/prod/own.yaml.");
    }
    check("-f c/prod --against c/base --prune", "").refused("protected", "Cluster default/demo");
}

#[test]
fn files_with_no_object_get_one_closing_line() {
    let cluster = read("examples/cluster.yaml");
    let names = ["a", "b", "c", "d", "e"].map(|name| format!("c/{name}.yaml"));
    let files: Vec<_> =
        names.iter().map(|name| (&**name, &b"a: 1\n---\nb: 2"[..])).chain([("c/f.yaml", cluster.as_bytes())]).collect();
    let report = run("check -f c --strict", &files, "").quiet().stdout;
    assert_eq!(
        report.lines().skip(1).collect::<Vec<_>>(),
        ["Skipped 5 files with no Kubernetes object: c/a.yaml, c/b.yaml, c/c.yaml and 2 more."]
    );
}

#[test]
fn a_node_group_and_a_subnet_in_previous_manifests_exist() {
    let group = object("node-group");
    let resized = group.with("spec: {instanceType: m5.xlarge}");
    against(&[&group], &[&resized], "").refused("immutable-field", "spec.instanceType").says("assumes");
    against(&[&group, &group.with("metadata: {uid: a}")], &[&resized], "").quiet();

    let with = |subnets: &str| object("new-aws-cluster").with(&format!("spec: {{network: {{subnets: [{subnets}]}}}}"));
    let (first, second) = ("{id: a, cidrBlock: 10.0.0.0/24}", "{id: b, cidrBlock: 10.0.1.0/24}");
    let old = with(first);
    against(&[&old], &[&with("{id: a, cidrBlock: 10.0.0.0/20}")], "")
        .refused("provisioned-subnet", "subnets[0].cidrBlock")
        .says("assumes");
    against(&[&old], &[&with(second)], "").refused("provisioned-subnet", "cannot be removed");
    against(&[&old], &[&with(&format!("{second}, {first}"))], "").quiet();
    against(&[&old], &[&object("new-aws-cluster")], "").ok().says("warning[capi-guard/kept-value]");
}

#[test]
fn lookups_see_an_object_as_it_is_repaired() {
    let (role, user) = (object("role"), object("aws-cluster").with("spec: {identityRef: {name: team}}"));
    let dump = [&role, &user].map(|object| object.with("metadata: {uid: a}"));
    let moved = role.with("spec: {roleARN: 'arn:aws:iam::444455556666:role/capa'}");
    let blanked = user.with("spec: {network: {vpc: {id: ''}}}");
    for manifests in [[&moved, &blanked], [&blanked, &moved]] {
        against(&dump.each_ref(), &manifests, "").refused("immutable-field", "spec.roleARN");
    }
}

#[test]
fn a_patch_can_replace_what_capa_always_stores_in_a_template() {
    let replace = |path: &str, value: Value| json!({"op": "replace", "path": format!("/spec/template/spec/{path}"), "value": value});
    let mut world = World::of("clusterclass");
    let operations = world.0[0].pointer_mut("/spec/patches/0/definitions/0/jsonPatches").unwrap();
    operations.as_array_mut().unwrap().extend([
        replace("bastion/enabled", true.into()),
        replace("network/vpc/availabilityZoneUsageLimit", 1.into()),
        replace("identityRef/name", "team".into()),
    ]);
    let on_eks = world
        .replacing("AWSClusterTemplate", "AWSManagedControlPlaneTemplate")
        .replacing("infrastructureCluster", "controlPlane");
    let mut on_eks = on_eks.replacing(
        r#"infrastructure.cluster.x-k8s.io/v1beta2","kind":"AWSManagedControlPlaneTemplate"#,
        r#"controlplane.cluster.x-k8s.io/v1beta2","kind":"AWSManagedControlPlaneTemplate"#,
    );
    on_eks.0[0]["spec"]["controlPlane"] = on_eks.0[0]["spec"]["infrastructure"].take();
    for world in [world, on_eks] {
        let moved = world.replacing("us-east-1", "eu-west-1");
        for manifests in [moved.all(), vec![moved.get("Cluster")]] {
            let found = findings(&against(&world.all(), &manifests, "-o json").exits(1));
            assert_eq!(found, ["refused topology-lock spec.topology.variables[name=region]"]);
        }
    }
}

#[test]
fn a_mistyped_kind_or_group_gets_the_nearest_name() {
    let check = |api_version: &str, kind: &str| {
        run(
            "check -f - --strict",
            &[],
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}).to_string(),
        )
    };
    const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
    for (api_version, kind, meant) in [
        (INFRASTRUCTURE, "awscluster", "AWSCluster"),
        (INFRASTRUCTURE, "AWSMachineTempalte", "AWSMachineTemplate"),
        ("controlplane.cluster.x-k8s.io/v1beta2", "KubeAdmControlPlane", "KubeadmControlPlane"),
        ("cluster.k8s.io/v1beta2", "Cluster", "cluster.x-k8s.io"),
        ("cluster.x-k8s.io", "Cluster", "cluster.x-k8s.io"),
        ("cluster.x-k8s.io/v1beta2", "AWSCluster", "infrastructure.cluster.x-k8s.io"),
        ("infrastucture.cluster.x-k8s.io/v1beta2", "AWSCluster", "infrastructure.cluster.x-k8s.io"),
        ("bootstrap.cluster.x-k8s.oi/v1beta2", "KubeadmConfigTemplate", "bootstrap.cluster.x-k8s.io"),
    ] {
        check(api_version, kind).exits(1).says("warning: ").says(&format!("Did you mean \"{meant}\"?"));
    }
    for kind in [
        "AzureCluster",
        "GCPCluster",
        "OCICluster",
        "AROMachinePool",
        "DockerMachineTemplate",
        "AWSManagedMachinePoolTemplate",
    ] {
        check(INFRASTRUCTURE, kind).quiet();
    }
    for (api_version, kind) in [
        ("postgresql.cnpg.io/v1", "Cluster"),
        ("machine.openshift.io/v1", "Machine"),
        ("cluster.karmada.io/v1", "Cluster"),
    ] {
        check(api_version, kind).quiet();
    }
}

#[test]
fn every_sarif_result_has_a_location() {
    let files: [(&str, &[u8]); 3] =
        [("p.yaml", b"scopes: [{namespaces: ['*']}, {namespaces: [a]}]"), ("c/bad.yaml", b"\xff"), ("empty.yaml", b"")];
    for (flags, expected) in [
        ("-f c absent.yaml --policy p.yaml", &["p.yaml", "c/bad.yaml", "absent.yaml"][..]),
        ("-f empty.yaml", &["empty.yaml"]),
    ] {
        let log: Value =
            serde_json::from_str(&run(&format!("check -o sarif {flags}"), &files, "").exits(2).stdout).unwrap();
        let uri = |result: &Value| result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone();
        assert_eq!(log["runs"][0]["results"].as_array().unwrap().iter().map(uri).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_fix_is_an_edit_of_the_manifests() {
    let world = World::of("cluster").protected();
    let without = |kind: &str| World(world.0.iter().filter(|object| object["kind"] != kind).cloned().collect());
    for (new, rule, fix) in [
        (without("Cluster"), "protected", "remove the label in its manifest"),
        (without("MachineDeployment"), "protected", "in the manifest of MachineDeployment demo-workers"),
        (without("AWSMachineTemplate"), "in-use", "Keep it in the manifests"),
        (without("AWSCluster"), "delete-order", "apply that before the delete"),
        (
            world.with("Cluster", "spec: {infrastructureRef: {name: a}}"),
            "immutable-field",
            "add `capi-guard.dev/override: ",
        ),
    ] {
        against(&world.all(), &new.all(), "--prune").refused(rule, fix).hides("kubectl");
    }
}
