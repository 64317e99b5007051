//! A class that cannot be applied to one of its Clusters.

use crate::admission::{Answer, Request, create, update};
use crate::check::findings;
use crate::plan::{World, class_with_a_worker_patch, sized};

const RULE: &str = "invalid-topology";
const SIZE: &str = "spec.topology.variables[name=size]";

fn request(old: &World, new: &World, kind: &str) -> Request {
    update(old.get(kind), new.get(kind)).among(&old.all()).under("rules: {change-notice: off, topology-lock: off}")
}

fn send(old: &World, new: &World, kind: &str) -> Answer {
    request(old, new, kind).send()
}

fn checked(old: &World, new: &World) -> Vec<String> {
    findings(&old.check(new, "-o json"))
}

fn with_schema(schema: &str) -> World {
    class_with_a_worker_patch().replacing(r#"{"default":"t3.large","type":"string"}"#, schema)
}

#[test]
fn a_patch_with_a_wrong_path_is_refused_once_for_all_clusters() {
    let one = class_with_a_worker_patch();
    let old = one.and(one.replacing("shop", "lab").get("Cluster").clone());
    let new = old.replacing("/spec/template/spec/instanceType", "/spec/template/spek/instanceType");
    send(&old, &new, "ClusterClass").refused(RULE, "spec.patches[name=size]").says("2 Clusters: default/");
    assert_eq!(checked(&old, &new), ["refused invalid-topology spec.patches[name=size]"]);
    assert!(
        checked(&new, &new.with("Cluster", "spec: {topology: {version: v1.33.5}}"))
            .iter()
            .all(|line| !line.contains(RULE))
    );
}

#[test]
fn a_path_that_a_webhook_may_fill_in_only_warns() {
    let old = class_with_a_worker_patch()
        .replacing("infrastructure.cluster.x-k8s.io/v1beta2", "infrastructure.cluster.x-k8s.io/v1beta1");
    let new = old.replacing("/spec/template/spec/instanceType", "/spec/template/spec/a/b");
    assert_eq!(checked(&old, &new), ["warning invalid-topology spec.patches[name=size]"]);
}

#[test]
fn a_patch_may_read_the_uid_that_a_manifest_lacks() {
    let world = World::of("clusterclass").replacing(".builtin.cluster.name", "substr 0 8 .builtin.cluster.uid");
    assert!(checked(&World(Vec::new()), &world).iter().all(|line| !line.starts_with("refused")));
}

#[test]
fn a_worker_class_must_exist_while_it_is_in_use() {
    let old = World::of("clusterclass");
    let misspelt = old.with(
        "Cluster",
        "spec: {topology: {workers: {machineDeployments: [{class: generl, name: web, replicas: 2}]}}}",
    );
    send(&old, &misspelt, "Cluster")
        .refused(RULE, "spec.topology.workers.machineDeployments[name=web].class")
        .says(r#"Did you mean "general"?"#);
    let renamed = old.replacing("general", "common");
    send(&old, &renamed, "ClusterClass").refused(RULE, "spec.workers.machineDeployments").hides("18446744073709551615");
    assert!(checked(&old, &renamed).is_empty());
}

#[test]
fn a_variable_must_be_defined_set_and_valid() {
    let old = with_schema(r#"{"type":"string","default":"t3.large","pattern":"^[[:alpha:]]\\d\\.","maxLength":12}"#);
    send(&old, &old.with("Cluster", &sized("m5.large")), "Cluster").admitted();
    for (value, problem) in
        [("5", "Put it in quotes"), ("secret", "does not match"), ("m5.secret-secret", "more than 12")]
    {
        send(&old, &old.with("Cluster", &sized(value)), "Cluster").refused(RULE, SIZE).says(problem).hides("secret");
    }
    let misspelt = old.with("Cluster", &sized("m5.large").replace("size", "szie"));
    send(&old, &misspelt, "Cluster")
        .refused(RULE, "spec.topology.variables[name=szie]")
        .says(r#"Did you mean "size"?"#);
    let discovering = |world: &World| {
        world.replacing(r#""name":"basics""#, r#""name":"basics","external":{"discoverVariablesExtension":"a"}"#)
    };
    send(&discovering(&old), &discovering(&misspelt), "Cluster").admitted();
    send(&old, &old.with("Cluster", "spec: {topology: {variables: []}}"), "Cluster")
        .refused(RULE, "spec.topology.variables")
        .says("required");
    let overridden = "spec: {topology: {workers: {machineDeployments: [{class: general, name: web, replicas: 2, variables: {overrides: [{name: size, value: 5}]}}]}}}";
    send(&old, &old.with("Cluster", overridden), "Cluster")
        .refused(RULE, "spec.topology.workers.machineDeployments[name=web].variables.overrides[name=size]");
}

#[test]
fn the_webhook_waits_for_what_may_be_applied_next() {
    let old = class_with_a_worker_patch();
    let cluster = old.with("Cluster", "metadata: {annotations: {capi-guard.dev/owner: a}}").get("Cluster").clone();
    create(&cluster).send().admitted();
    create(&cluster).among(&[old.get("ClusterClass")]).send().admitted();

    // Cluster API takes the Cluster's value only after the class defines the variable.
    let required = with_schema(r#"{"type":"string"}"#)
        .replacing(r#""name":"size","schema""#, r#""name":"size","required":true,"schema""#);
    send(&old, &required, "ClusterClass").warned(RULE, "spec.variables[name=size]");
    assert_eq!(checked(&old, &required), ["refused invalid-topology spec.variables[name=size]"]);
    assert!(checked(&old, &required.with("Cluster", &sized("t3.large"))).is_empty());
}

#[test]
fn a_rendering_gets_the_checks_of_a_stored_object() {
    let old = class_with_a_worker_patch()
        .replacing("spec/instanceType", "spec/marketType")
        .replacing(r#""default":"t3.large""#, r#""default":"Spot""#);
    send(&old, &old.with("Cluster", &sized("CapacityBlock")), "Cluster")
        .refused(RULE, "spec.topology.workers.machineDeployments[name=web]")
        .says("capacityReservationId");
    let misplaced = "spec: {topology: {workers: {machineDeployments: [{class: general, name: web, replicas: 2, failureDomain: eu-west-1a}]}}}";
    send(&old, &old.with("Cluster", misplaced), "Cluster")
        .refused(RULE, "spec.topology.workers.machineDeployments[name=web]")
        .says("us-east-1");
    let scaled = |count: u8| {
        request(
            &old,
            &old.with("Cluster", &format!("spec: {{topology: {{controlPlane: {{replicas: {count}}}}}}}")),
            "Cluster",
        )
    };
    scaled(4).send().refused(RULE, "spec.topology").says("even");
    scaled(4).under("rules: {part-mismatch: off}").send().admitted();
    assert_eq!(scaled(5).queries(), []);
}

#[test]
fn check_warns_of_a_class_whose_clusters_are_elsewhere() {
    let whole = World::of("clusterclass");
    let edited =
        |world: &World| world.with("KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [a]}}}");
    assert!(checked(&whole, &edited(&whole)).is_empty());
    let alone = whole.without("Cluster");
    assert_eq!(checked(&alone, &edited(&alone)), ["warning change-notice spec"]);
    assert_eq!(checked(&alone, &alone.replacing("-api", "-lb")), ["warning change-notice spec"]);
    assert!(checked(&alone, &alone.with("ClusterClass", "metadata: {labels: {a: b}}")).is_empty());
}
