//! `render`, with no cluster.

use serde_json::{Value, json};
use testbed::fixtures::Edit;
use testbed::{Output, read};

use crate::check::documents;
use crate::plan::{World, class_with_a_worker_patch, sized};
use crate::run;

fn render(world: &World, names: &str) -> Output {
    run(&format!("render -f - {names}"), &[], &documents(&world.all()))
}

fn objects(output: Output) -> Vec<Value> {
    serde_saphyr::from_multiple(&output.quiet().stdout).unwrap()
}

#[test]
fn it_prints_each_object_with_a_stable_name_and_the_patched_values() {
    let rendered = objects(render(&class_with_a_worker_patch().with("Cluster", &sized("'1e3'")), ""));
    let names: Vec<_> = rendered.iter().map(|object| json!([object["kind"], object["metadata"]["name"]])).collect();
    let expected = json!([
        ["AWSCluster", "shop"],
        ["KubeadmControlPlane", "shop"],
        ["AWSMachineTemplate", "shop"],
        ["MachineDeployment", "shop-web"],
        ["AWSMachineTemplate", "shop-web"],
        ["KubeadmConfigTemplate", "shop-web"],
    ]);
    assert_eq!(json!(names), expected);
    assert_eq!(rendered[0]["spec"]["controlPlaneLoadBalancer"]["name"], "shop-api");
    assert_eq!(rendered[0]["spec"]["sshKeyName"], "ops");
    let instance_types = [2, 4].map(|index| &rendered[index]["spec"]["template"]["spec"]["instanceType"]);
    assert_eq!(instance_types, ["t3.large", "1e3"]);
}

#[test]
fn names_pick_clusters_and_a_glob_reads_every_file() {
    let world = World::of("clusterclass");
    let two = world.and(world.get("Cluster").with("metadata: {name: lab}"));
    assert_eq!(objects(render(&two, "")).len(), 12);
    render(&two, "lab").quiet().says("name: lab-web").hides("shop");
    render(&two, "lab other").exits(2).says("found no Cluster named other");

    let (class, cluster) = (documents(&world.without("Cluster").all()), world.get("Cluster").to_string());
    let files = [("a.yaml", class.as_bytes()), ("b.yaml", cluster.as_bytes())];
    assert_eq!(run("render -f a.yaml b.yaml", &files, "").quiet().stdout, render(&world, "").stdout);
    let saved_on_windows = format!("\u{feff}{}", read("examples/clusterclass.yaml").replace('\n', "\r\n"));
    assert_eq!(run("render -f -", &[], &saved_on_windows).quiet().stdout, render(&world, "").stdout);
}

#[test]
fn what_cannot_be_rendered_is_an_error_and_prints_nothing() {
    let world = World::of("clusterclass");
    let external = "spec: {patches: [{name: hook, external: {generatePatchesExtension: a}}]}";
    for (broken, cause) in [
        (world.replacing(".builtin.cluster.name", "sha1sum .region"), "the patch basics of ClusterClass"),
        (world.with("Cluster", "spec: {topology: {variables: null}}"), "the patch basics of ClusterClass"),
        (world.with("ClusterClass", external), "the patch hook of ClusterClass"),
        (world.without("KubeadmConfigTemplate"), "KubeadmConfigTemplate standard is not found"),
        (world.without("ClusterClass"), "its ClusterClass is not found"),
        (World::of("cluster"), "found no Cluster that has a class"),
    ] {
        assert_eq!(render(&broken, "").exits(2).says(cause).stdout, "");
    }
}
