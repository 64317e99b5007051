//! Every edit that reaches a cluster is in the plan, with what it changes.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, yaml};

use crate::admission::update;
use crate::plan::{NOTHING, World, bootstrapped, class_with_a_worker_patch, sized, with_a_group};

fn changes(old: &World, new: &World) -> Vec<Value> {
    let report: Value = serde_json::from_str(&old.check(new, "-o json").ok().stdout).unwrap();
    let effects = report["effects"].as_array().unwrap();
    effects.iter().flat_map(|effect| effect["changes"].as_array().unwrap().clone()).collect()
}

#[test]
fn a_label_with_an_empty_value_reaches_a_patch_that_reads_it() {
    let reading =
        r#""template":"{{ if hasKey .builtin.cluster.metadata.labels \"big\" }}m5.large{{ else }}t3.large{{ end }}""#;
    let world = crate::plan::class_with_a_worker_patch()
        .replacing(r#""variable":"size""#, reading)
        .with("Cluster", "metadata: {labels: {a: b}}");
    assert_eq!(world.effects(&world.with("Cluster", "metadata: {labels: {big: ''}}")), ["replace pool/web 2"]);
}

#[test]
fn an_edit_is_an_update_is_ignored_or_is_unknown_but_never_silent() {
    let (eks, kubeadm) = (World::of("eks"), World::of("cluster"));
    for (world, kind, patch, effect) in [
        (&eks, "AWSManagedControlPlane", "{endpointAccess: {publicCIDRs: [0.0.0.0/0]}}", "update control-plane null"),
        (&eks, "AWSManagedControlPlane", "{notInAnySchema: 1}", "unknown control-plane null"),
        (&eks, "AWSManagedMachinePool", "{lifecycleHooks: [{name: a}]}", "ignore pool/demo-eks-nodes null"),
        (&kubeadm, "AWSCluster", "{bastion: {enabled: true}}", "update cluster null"),
        (&kubeadm, "MachineDeployment", "{template: {metadata: {labels: {a: b}}}}", "update pool/demo-workers null"),
        (&kubeadm, "MachineDeployment", "{notInAnySchema: 1}", "unknown pool/demo-workers 2"),
    ] {
        assert_eq!(world.effects(&world.with(kind, &format!("spec: {patch}"))), [effect], "{patch}");
        assert_eq!(world.effects(&world.with(kind, "metadata: {labels: {a: b}, annotations: {a: b}}")), NOTHING);
    }
}

#[test]
fn the_order_of_flags_counts_and_a_map_converts_in_sorted_order() {
    let with = |flags: &str| {
        let patch =
            format!("spec: {{kubeadmConfigSpec: {{clusterConfiguration: {{apiServer: {{extraArgs: {flags}}}}}}}}}");
        World::of("cluster").with("KubeadmControlPlane", &patch)
    };
    let sorted = with("[{name: a, value: '1'}, {name: b, value: '2'}]");
    let swapped = with("[{name: b, value: '2'}, {name: a, value: '1'}]");
    sorted.check(&swapped, "--fail-on replace").exits(1).says(r#"extraArgs: ["a", "b"] -> ["b", "a"]"#);

    let mut as_map = with("{b: '2', a: '1'}");
    let plane = &mut as_map.0[2];
    plane["spec"]["machineTemplate"] = plane["spec"]["machineTemplate"]["spec"].take();
    *plane = plane.as_v1beta1();
    assert_eq!(as_map.effects(&sorted), NOTHING);
    assert_eq!(as_map.effects(&swapped), ["replace control-plane 1"]);
    assert_eq!(as_map.effects(&as_map.replacing(r#""b":"2""#, r#""b":"2","c":"""#)), ["replace control-plane 1"]);
}

#[test]
fn a_class_shows_the_rendered_field_and_a_rotation_the_difference() {
    let instance_type = |old: &str, new: &str| {
        let field = "spec.template.spec.instanceType";
        json!({"kind": "AWSMachineTemplate", "field": field, "old": old, "new": new, "hidden": null})
    };
    let class = class_with_a_worker_patch();
    let resized = class.with("Cluster", &sized("m5.large"));
    assert_eq!(changes(&class, &resized), [instance_type("t3.large", "m5.large")]);
    class.check(&resized, "").says("AWSMachineTemplate spec.template.spec.instanceType: t3.large -> m5.large");

    let world = World::of("cluster");
    let rotated = world.replacing(r#"Template","name":"demo-workers""#, r#"Template","name":"next""#);
    let next = world.0[5].with("{metadata: {name: next}, spec: {template: {spec: {instanceType: c5.large}}}}");
    assert!(changes(&world, &rotated.and(next)).contains(&instance_type("m5.large", "c5.large")));
}

#[test]
fn a_label_in_a_classs_template_replaces_machines() {
    let world = World::of("clusterclass");
    for metadata in ["{labels: {a: b}}", "{labels: {a: ''}}", "{annotations: {a: ''}}"] {
        let labelled = world.with("AWSMachineTemplate", &format!("spec: {{template: {{metadata: {metadata}}}}}"));
        assert_eq!(world.effects(&labelled), ["replace control-plane 3", "replace pool/web 2"], "{metadata}");
    }
}

#[test]
fn an_empty_tag_or_command_is_an_edit_and_an_empty_field_is_none() {
    let world = with_a_group();
    let plane = |config: &str| world.with("KubeadmControlPlane", &format!("spec: {{kubeadmConfigSpec: {config}}}"));
    let after = |config| plane("{preKubeadmCommands: [date]}").effects(&plane(config));
    assert_eq!(after("{preKubeadmCommands: [date, '']}"), ["replace control-plane 1"]);
    assert_eq!(after("{preKubeadmCommands: [date], clusterConfiguration: {imageRepository: ''}}"), NOTHING);
    let tagged = world.with("AWSMachinePool", "spec: {additionalTags: {a: ''}}");
    assert_eq!(world.effects(&tagged), ["replace pool/nodes 4"]);
}

#[test]
fn moving_a_patch_is_seen_beside_an_edit_of_another() {
    let mut world = class_with_a_worker_patch();
    let patches = world.0[0]["spec"]["patches"].as_array_mut().unwrap();
    let mut pin = patches[1].with("name: pin");
    pin["definitions"][0]["jsonPatches"] = yaml("[{op: add, path: /spec/template/spec/instanceType, value: c5.large}]");
    patches.push(pin);
    let mut edited = world.replacing("}}-api", "}}-{{ `api` }}");
    edited.0[0]["spec"]["patches"].as_array_mut().unwrap().swap(1, 2);
    assert_eq!(world.effects(&edited), ["replace pool/web 2"]);
}

#[test]
fn file_contents_passwords_and_tokens_are_left_out_of_every_report() {
    let world = bootstrapped();
    for config in [
        "{files: [{path: /etc/a, content: hunter2}]}",
        "{users: [{name: a, passwd: hunter2}]}",
        "{preKubeadmCommands: ['export TOKEN=hunter2']}",
        "{preKubeadmCommands: ['curl https://a:hunter2@example.com']}",
        "{joinConfiguration: {discovery: {bootstrapToken: {token: hunter2}}}}",
        "{clusterConfiguration: {apiServer: {extraArgs: [{name: oidc-client-secret, value: hunter2}]}}}",
    ] {
        let edited = world.with("KubeadmControlPlane", &format!("spec: {{kubeadmConfigSpec: {config}}}"));
        for (old, new) in [(&world, &edited), (&edited, &world)] {
            for (format, mark) in [("text", "(not shown)"), ("markdown", "(not shown)"), ("json", "\"sensitive\"")] {
                old.check(new, &format!("-o {format}")).ok().says(mark).hides("hunter2");
            }
        }
    }
    let class = class_with_a_worker_patch().replacing(r#""size""#, r#""password""#);
    let edited = class.with("Cluster", &sized("hunter2").replace("size", "password"));
    class.check(&edited, "").ok().says("instanceType: (not shown)").hides("hunter2");
}

#[test]
fn what_capa_writes_into_a_spec_is_no_edit() {
    let world = with_a_group();
    let written =
        "spec: {providerID: 'aws:///a', providerIDList: ['aws:///i-1'], awsLaunchTemplate: {marketType: OnDemand}}";
    let (stored, manifest) = (world.get("AWSMachinePool").with(written), world.get("AWSMachinePool"));
    let replaced_by = |new: &Value| update(&stored, new).among(&world.all()).send();
    replaced_by(manifest).admitted();
    replaced_by(&manifest.with("spec: {awsLaunchTemplate: {instanceType: c5.metal}}"))
        .warned("change-notice", "spec.awsLaunchTemplate.instanceType")
        .says("replaces 4 machines");
}

#[test]
fn a_class_edit_whose_template_does_not_exist_yet_is_unknown() {
    let world = World::of("clusterclass");
    let ahead =
        world.with("ClusterClass", "spec: {controlPlane: {machineInfrastructure: {templateRef: {name: next}}}}");
    assert_eq!(world.effects(&ahead), ["unknown control-plane 3"]);
    update(world.get("ClusterClass"), ahead.get("ClusterClass"))
        .among(&world.all())
        .send()
        .warned("change-notice", "spec.controlPlane.machineInfrastructure.templateRef")
        .says("unknown effect on the control plane")
        .says("AWSMachineTemplate next is not found");
}

#[test]
fn a_dump_gives_the_count_of_a_classs_autoscaled_pool() {
    let world = class_with_a_worker_patch().replacing(r#","replicas":2"#, "");
    let resized = world.with("Cluster", &sized("m5.large"));
    assert_eq!(world.effects(&resized), ["replace pool/web null"]);
    let stored = yaml(
        "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, spec: {clusterName: shop, replicas: 17},
          metadata: {name: shop-web-x7k, uid: a, labels: {cluster.x-k8s.io/cluster-name: shop,
            topology.cluster.x-k8s.io/owned: '', topology.cluster.x-k8s.io/deployment-name: web}}}",
    );
    assert_eq!(world.and(stored).effects(&resized), ["replace pool/web 17"]);
}

#[test]
fn one_class_edit_is_one_group_for_each_protection_whatever_the_counts() {
    let mut world = class_with_a_worker_patch();
    let cluster = world.0.pop().unwrap();
    for index in 0..90 {
        let mut one = cluster.with(&format!("metadata: {{name: c{index:02}}}"));
        one["spec"]["topology"]["workers"]["machineDeployments"][0]["replicas"] = (1 + index % 10).into();
        world.0.push(if index < 10 { one.labelled("capi-guard.dev/protected", "true") } else { one });
    }
    let edited = world.with("KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [date]}}}");
    let output = world.check(&edited, "").ok();
    assert_eq!(output.stdout.matches(" clusters: ").count(), 2, "{}", output.stdout);
    output.says("10 clusters: ").says("pool web, 55 machines").says("80 clusters: ").says("pool web, 440 machines");
}
