//! The plan that `check` prints.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};
use testbed::{Output, read};

use crate::check::{against, documents, findings};
use crate::run;

/// The objects of an example, in the namespace `default`.
#[derive(Clone)]
pub struct World(pub Vec<Value>);

impl World {
    pub fn of(example: &str) -> Self {
        let objects: Vec<Value> = serde_saphyr::from_multiple(&read(&format!("examples/{example}.yaml"))).unwrap();
        Self(objects.iter().map(|object| object.with("metadata: {namespace: default}")).collect())
    }

    /// The first object of the kind.
    pub fn get(&self, kind: &str) -> &Value {
        self.0.iter().find(|object| object["kind"] == kind).unwrap()
    }

    /// Patches the first object of the kind.
    pub fn with(&self, kind: &str, patch: &str) -> Self {
        let mut objects = self.0.clone();
        let object = objects.iter_mut().find(|object| object["kind"] == kind).unwrap();
        *object = object.with(patch);
        Self(objects)
    }

    pub fn and(&self, more: Value) -> Self {
        Self(self.0.iter().cloned().chain([more.with("metadata: {namespace: default}")]).collect())
    }

    pub fn without(&self, kind: &str) -> Self {
        Self(self.0.iter().filter(|object| object["kind"] != kind).cloned().collect())
    }

    pub fn replacing(&self, from: &str, to: &str) -> Self {
        Self(serde_json::from_str(&json!(self.0).to_string().replace(from, to)).unwrap())
    }

    pub fn protected(&self) -> Self {
        self.with("Cluster", "metadata: {labels: {capi-guard.dev/protected: 'true'}}")
    }

    pub fn all(&self) -> Vec<&Value> {
        self.0.iter().collect()
    }

    pub fn check(&self, new: &Self, flags: &str) -> Output {
        against(&self.all(), &new.all(), &format!("--prune {flags}"))
    }

    /// The action, the target and the machines of each effect.
    #[track_caller]
    pub fn effects(&self, new: &Self) -> Vec<String> {
        let report: Value = serde_json::from_str(&self.check(new, "-o json").ok().stdout).unwrap();
        let shown = |effect: &Value| format!("{} {} {}", effect["action"], effect["target"], effect["machines"]);
        report["effects"].as_array().unwrap().iter().map(|effect| shown(effect).replace('"', "")).collect()
    }
}

pub const API_SERVER_FLAG: &str =
    "spec: {kubeadmConfigSpec: {clusterConfiguration: {apiServer: {extraArgs: [{name: v, value: '2'}]}}}}";
pub const NOTHING: [&str; 0] = [];

/// The kubeadm example, with a bootstrap template for its pool.
pub fn bootstrapped() -> World {
    let reference = "{apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: standard}";
    let bootstrap =
        format!("spec: {{template: {{spec: {{bootstrap: {{dataSecretName: null, configRef: {reference}}}}}}}}}");
    World::of("cluster")
        .with("MachineDeployment", &bootstrap)
        .and(World::of("clusterclass").get("KubeadmConfigTemplate").clone())
}

/// The class's example, with a patch that gives its workers the instance type in a variable.
pub fn class_with_a_worker_patch() -> World {
    let world = World::of("clusterclass");
    let mut class = world.get("ClusterClass").clone();
    let variable = json!({"name": "size", "schema": {"openAPIV3Schema": {"type": "string", "default": "t3.large"}}});
    let selector = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2",
        "kind": "AWSMachineTemplate",
        "matchResources": {"machineDeploymentClass": {"names": ["general"]}},
    });
    let operation = json!({"op": "add", "path": "/spec/template/spec/instanceType", "valueFrom": {"variable": "size"}});
    class["spec"]["variables"].as_array_mut().unwrap().push(variable);
    let patch = json!({"name": "size", "definitions": [{"selector": selector, "jsonPatches": [operation]}]});
    class["spec"]["patches"].as_array_mut().unwrap().push(patch);
    world.with("ClusterClass", &class.to_string())
}

pub fn sized(size: &str) -> String {
    format!("spec: {{topology: {{variables: [{{name: region, value: us-east-1}}, {{name: size, value: {size}}}]}}}}")
}

#[test]
fn a_kubeadm_control_plane_is_replaced_for_most_of_its_config_but_not_all() {
    let world = World::of("cluster").with("KubeadmControlPlane", "spec: {replicas: 3}");
    let after = |patch| world.effects(&world.with("KubeadmControlPlane", patch));
    for patch in [API_SERVER_FLAG, "spec: {version: v1.33.5}", "spec: {rollout: {after: '2020-01-01T00:00:00Z'}}"] {
        assert_eq!(after(patch), ["replace control-plane 3"], "{patch}");
    }
    for (patch, effect) in [
        ("spec: {kubeadmConfigSpec: {clusterConfiguration: {dns: {imageTag: v2}}}}", "update control-plane null"),
        ("spec: {rollout: {after: '2999-01-01T00:00:00Z'}}", "defer control-plane 3"),
        ("spec: {kubeadmConfigSpec: {joinConfiguration: {nodeRegistration: {taints: []}}}}", "replace control-plane 3"),
        ("spec: {kubeadmConfigSpec: {ntp: {enabled: false}}}", "replace control-plane 3"),
    ] {
        assert_eq!(after(patch), [effect], "{patch}");
    }
    for patch in
        ["spec: {kubeadmConfigSpec: {format: cloud-config}}", "spec: {version: 1.33.4}", "metadata: {labels: {a: b}}"]
    {
        assert_eq!(after(patch), NOTHING, "{patch}");
    }
}

#[test]
fn flags_as_a_map_and_as_a_list_are_the_same() {
    let world = World::of("cluster");
    let as_map = "spec: {kubeadmConfigSpec: {clusterConfiguration: {apiServer: {extraArgs: {v: '2'}}}}}";
    let mut old = world.with("KubeadmControlPlane", as_map);
    let plane = &mut old.0[2];
    plane["spec"]["machineTemplate"] = plane["spec"]["machineTemplate"]["spec"].take();
    *plane = plane.as_v1beta1();
    assert_eq!(old.effects(&world.with("KubeadmControlPlane", API_SERVER_FLAG)), NOTHING);
}

#[test]
fn a_pool_is_replaced_deferred_scaled_or_destroyed() {
    let world = bootstrapped();
    let rotated = |world: &World| world.replacing(r#"Template","name":"demo-workers""#, r#"Template","name":"next""#);
    assert_eq!(world.effects(&rotated(&world)), ["replace pool/demo-workers 2"]);
    for (held, effects) in [
        ("spec: {rollout: {strategy: {type: OnDelete}}}", &["defer pool/demo-workers 2"][..]),
        ("spec: {paused: true}", &["defer pool/demo-workers 2"]),
        ("spec: {replicas: 0}", &["update pool/demo-workers null"]),
    ] {
        let world = world.with("MachineDeployment", held);
        assert_eq!(world.effects(&rotated(&world)), effects, "{held}");
    }
    let paused = world.with("Cluster", "spec: {paused: true}");
    assert_eq!(paused.effects(&rotated(&paused)), ["defer pool/demo-workers 2"]);
    let in_place = world.with("KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [date]}}}");
    assert_eq!(world.effects(&in_place), ["defer pool/demo-workers 2"]);
    assert_eq!(world.effects(&world.with("MachineDeployment", "spec: {replicas: 5}")), ["scale pool/demo-workers 3"]);
    assert_eq!(world.effects(&world.without("MachineDeployment")), ["destroy pool/demo-workers 2"]);
    assert_eq!(world.without("MachineDeployment").effects(&world), ["create pool/demo-workers 2"]);
}

#[test]
fn a_refused_change_has_no_effects_and_a_repaired_one_counts_as_repaired() {
    let world = World::of("cluster");
    let output = world.check(&world.replacing("m5.large", "m5.xlarge"), "");
    output.refused("immutable-template", "instanceType").hides("Plan:");
    let omitted = world.with("MachineDeployment", "spec: {replicas: null}");
    assert_eq!(world.effects(&omitted), NOTHING);
    world.check(&omitted, "--validating-only").ok().says("pool demo-workers, 2 to 1");
}

#[test]
fn eks_upgrades_in_place_and_loses_add_ons() {
    let world =
        World::of("eks").with("AWSManagedControlPlane", "spec: {addons: [{name: aws-ebs-csi-driver, version: v1}]}");
    let upgraded = world.with("AWSManagedControlPlane", "spec: {version: v1.34.1, addons: null}");
    assert_eq!(world.effects(&upgraded), ["destroy addon/aws-ebs-csi-driver null", "upgrade control-plane null"]);
    let after = |patch| world.effects(&world.with("AWSManagedMachinePool", patch));
    assert_eq!(after("spec: {amiVersion: 1.33.4-20300101}"), ["replace pool/demo-eks-nodes 2"]);
    assert_eq!(after("spec: {scaling: {maxSize: 9}, labels: {a: b}}"), ["update pool/demo-eks-nodes null"]);
}

/// The kubeadm example, with a MachinePool of four machines in an Auto Scaling group.
pub fn with_a_group() -> World {
    let group = "{apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachinePool, name: spot}";
    let pool = object("pool").with(&format!(
        "spec: {{clusterName: demo, replicas: 4, template: {{spec: {{clusterName: demo, infrastructureRef: {group}}}}}}}"
    ));
    World::of("cluster").and(pool).and(object("machine-pool"))
}

#[test]
fn a_clusters_tags_refresh_its_auto_scaling_groups() {
    let world = with_a_group();
    let tagged = |world: &World| world.effects(&world.with("AWSCluster", "spec: {additionalTags: {a: b}}"));
    assert_eq!(tagged(&world), ["replace pool/nodes 4", "update cluster null"]);
    assert_eq!(
        tagged(&world.with("AWSMachinePool", "spec: {refreshPreferences: {disable: true}}")),
        ["update cluster null", "defer pool/nodes 4"]
    );
    assert_eq!(tagged(&world.with("AWSMachinePool", "spec: {additionalTags: {a: own}}")), ["update cluster null"]);
}

#[test]
fn with_a_class_the_rendered_content_counts() {
    let world = class_with_a_worker_patch();
    let resized = world.with("Cluster", &sized("m5.large"));
    assert_eq!(world.effects(&resized), ["replace pool/web 2"]);
    world.check(&resized, "").says("spec.topology.variables[name=size]");
    assert_eq!(world.effects(&world.with("Cluster", &sized("t3.large"))), NOTHING);
    let unread = world.with("ClusterClass", "spec: {patches: null}");
    assert_eq!(unread.effects(&unread.with("Cluster", &sized("m5.large"))), ["ignore cluster null"]);
    let renamed = world.replacing(r#""AWSMachineTemplate","name":"standard""#, r#""AWSMachineTemplate","name":"next""#);
    assert_eq!(world.effects(&renamed.with("AWSMachineTemplate", "metadata: {name: next}")), NOTHING);
    let in_place = world.with("KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [date]}}}");
    assert_eq!(world.effects(&in_place), ["replace pool/web 2"]);
    assert_eq!(
        world.effects(&world.replacing("v1.33.4", "v1.34.1")),
        ["replace control-plane 3", "replace pool/web 2"]
    );
    let new_default = world.replacing(r#""default":"t3.large""#, r#""default":"m5.large""#);
    world.check(&new_default, "").ok().says("replace  pool web").says("applied client-side");
}

#[test]
fn what_cannot_be_predicted_is_unknown() {
    let world = World::of("cluster").replacing("KubeadmControlPlane", "RKE2ControlPlane");
    assert_eq!(world.effects(&world.with("RKE2ControlPlane", "spec: {version: v1.33.5}")), ["unknown control-plane 1"]);
    let class = class_with_a_worker_patch()
        .with("ClusterClass", "spec: {patches: [{name: a, external: {generatePatchesExtension: b}}]}");
    assert_eq!(
        class.effects(&class.with("Cluster", &sized("m5.large"))),
        ["unknown cluster null", "unknown control-plane 3", "unknown pool/web 2"]
    );
}

#[test]
fn only_a_destroyed_cluster_and_lost_protection_are_warnings() {
    let (world, nothing) = (World::of("cluster"), World(Vec::new()));
    assert_eq!(world.effects(&nothing), ["destroy cluster null"]);
    assert_eq!(nothing.effects(&world), ["create cluster null"]);
    assert_eq!(findings(&world.check(&nothing, "-o json --strict").exits(1)), ["warning change-notice -"]);
    let label = r#"warning change-notice metadata.labels["capi-guard.dev/protected"]"#;
    assert_eq!(findings(&world.protected().check(&world, "-o json --strict").exits(1)), [label]);

    let replaced = world.with("KubeadmControlPlane", API_SERVER_FLAG);
    world.check(&replaced, "--strict --fail-on destroy,unprotect").quiet();
    world.check(&replaced, "--fail-on destroy,replace").exits(1).says("--fail-on");
    run("check -f - --fail-on destroy", &[], "").exits(2).says("--against");
    run("check -f - --delete", &[], &documents(&[world.get("Cluster")])).ok().says("destroy  the cluster");
}

#[test]
fn a_pruned_helm_release_is_told_of_keep_marks() {
    let release = "metadata: {annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: default}, labels: {app.kubernetes.io/managed-by: Helm}}";
    let world = World(World::of("cluster").0.iter().map(|object| object.with(release)).collect());
    world.check(&World(Vec::new()), "").ok().says("warning[capi-guard/delete-order]").says("helm.sh/resource-policy");
}

fn fleet(size: usize) -> World {
    let one = World::of("cluster").with("KubeadmControlPlane", "spec: {replicas: 3}");
    World((0..size).flat_map(|index| one.replacing("demo", &format!("c{index:04}")).0).collect())
}

#[test]
fn clusters_with_the_same_causes_are_one_group_and_the_worst_comes_first() {
    let old = fleet(15).protected();
    let mut new = old.replacing("v1.33.4", "v1.33.5").with("MachineDeployment", "spec: {replicas: 6}");
    new.0.truncate(new.0.len() - 6);
    let output = old.check(&new, "").ok().stdout;
    insta::assert_snapshot!(output.split_once("Plan:").unwrap().1);
    let report: Value = serde_json::from_str(&old.check(&new, "-o json").stdout).unwrap();
    assert_eq!(report["effects"].as_array().unwrap().len(), 14 * 2 + 2);
    insta::assert_snapshot!(serde_json::to_string_pretty(&report["effects"].as_array().unwrap()[..3]).unwrap());
}

#[test]
fn markdown_fits_a_comment_and_keeps_users_text_in_code_blocks() {
    let old = fleet(600);
    let scaled = old.0.iter().enumerate().map(|(index, object)| match object["kind"].as_str().unwrap() {
        "MachineDeployment" => object.with(&format!("spec: {{replicas: {}}}", index + 3)),
        "AWSCluster" => object.with(r#"spec: {region: "\n```\n@team <b>"}"#),
        _ => object.clone(),
    });
    let comment = old.check(&World(scaled.collect()), "-o markdown").exits(1).stdout;
    assert!(comment.chars().count() < 65_536 && comment.contains("This leaves out"), "{}", comment.len());
    assert!(comment.contains("600 of 600 clusters change") && comment.contains("@team"));
    let mut is_in_a_block = false;
    for line in comment.lines() {
        is_in_a_block ^= line.trim_start().starts_with("```");
        assert!(is_in_a_block || !(line.contains("@team") || line.contains("c00")), "{line}");
    }
    assert!(!is_in_a_block);
}
