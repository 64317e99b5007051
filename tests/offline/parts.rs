//! Deletes of control plane Machines, other providers' kinds, other templates and namesakes.

use capi_guard::testing::FailureKind;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};

use crate::admission::{Request, delete, edit};

const QUORUM: &str = "control-plane-quorum";
const PIPELINE: &str = "system:serviceaccount:ci:pipeline";
const CONTROLLERS: [&str; 4] = [
    testbed::KCP,
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
    "lifecycle-bot",
];

fn member(index: usize) -> Value {
    let machine = object("machine").labelled("cluster.x-k8s.io/control-plane", "");
    machine.with(&format!("{{metadata: {{name: shop-{index}}}, status: {{nodeRef: {{name: node}}}}}}"))
}

/// The delete of a live member, beside this many others and a few Machines that are no members.
fn delete_member(live: usize, terminating: usize, others: &[&Value]) -> Request {
    let mut all: Vec<_> = (0..=live).map(member).collect();
    all.extend((0..terminating).map(|index| member(10 + index).terminating()));
    all.push(member(20).with("status: null"));
    all.push(member(21).with("metadata: {labels: {cluster.x-k8s.io/control-plane: null}}"));
    all.push(member(22).labelled("cluster.x-k8s.io/cluster-name", "store"));
    delete(&member(0)).among(&all.iter().chain(others.iter().copied()).collect::<Vec<_>>())
}

#[test]
fn a_member_goes_only_if_a_majority_stays() {
    let cluster = object("cluster");
    let [three, one] = [3, 1].map(|count| object("control-plane").with(&format!("spec: {{replicas: {count}}}")));
    let external =
        three.with("spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {external: {endpoints: [a]}}}}}");
    for (live, terminating, plane, is_admitted) in [
        (0, 0, &one, false),
        (0, 1, &one, false),
        (0, 2, &external, false),
        (1, 0, &three, false),
        (1, 0, &one, true),
        (1, 1, &one, false),
        (1, 1, &external, true),
        (1, 0, &object("template"), false),
        (2, 0, &three, true),
        (2, 1, &three, false),
        (3, 1, &three, true),
        (2, 2, &three, false),
    ] {
        let answer = delete_member(live, terminating, &[&cluster, plane]).send();
        if is_admitted {
            answer.admitted();
        } else {
            let answer = answer.refused(QUORUM, "").code(403).says("Cluster team/shop").says("To override");
            assert_eq!(answer.text().contains("Machine shop-10"), terminating > 0);
        }
    }
    delete_member(4, 0, &[&cluster, &external]).set("name", Value::Null).send().refused(QUORUM, "").says("all at once");
}

#[test]
fn only_the_delete_of_a_live_member_of_a_live_cluster_is_judged() {
    let cluster = object("cluster");
    delete_member(0, 0, &[&cluster.terminating()]).set("name", Value::Null).send().admitted();
    delete_member(0, 0, &[]).send().admitted();
    for user in CONTROLLERS {
        delete(&member(0)).by(user).under("controllers: [lifecycle-bot]").without_api().send().admitted();
    }
    for other in [member(0).terminating(), member(0).with("status: {nodeRef: null}"), object("machine")] {
        delete(&other).without_api().send().admitted();
    }
    delete(&member(0)).without_api().send().refused(QUORUM, "").code(503);
}

fn with_condition(machine: &Value, name: &str, status: &str) -> Value {
    machine.with(&format!("status: {{conditions: [{{type: {name}, status: '{status}'}}]}}"))
}

#[test]
fn a_healthy_member_goes_only_if_most_of_the_others_are_healthy() {
    let (cluster, plane) = (object("cluster"), object("control-plane"));
    let external =
        plane.with("spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {external: {endpoints: [a]}}}}}");
    let failing = "conditions: [{type: NodeReady, status: Unknown}]";
    let sick = ["EtcdMemberHealthy", "EtcdPodHealthy", "NodeReady", "NodeHealthy"]
        .map(|name| with_condition(&member(1), name, "False"));
    let nested =
        [format!("status: {{v1beta2: {{{failing}}}}}"), format!("status: {{deprecated: {{v1beta1: {{{failing}}}}}}}")];
    for sick in sick.into_iter().chain(nested.map(|patch| member(1).with(&patch))) {
        let three = [&cluster, &plane, &member(0), &sick, &member(2)];
        delete(&member(0)).among(&three).send().refused(QUORUM, "").says("These are unhealthy: Machine shop-1.");
        delete(&sick).among(&three).send().admitted();
        delete(&member(0)).among(&[&three[..], &[&member(3)]].concat()).send().admitted();
        delete(&member(0)).among(&[&cluster, &external, &sick, &member(2)]).send().admitted();
        delete(&member(0)).among(&[&cluster, &plane.with("spec: {replicas: 1}"), &sick]).send().refused(QUORUM, "");
    }
    for fine in [with_condition(&member(1), "NodeReady", "True"), with_condition(&member(1), "UpToDate", "False")] {
        delete(&member(0)).among(&[&cluster, &fine, &member(2)]).send().admitted();
    }
}

#[test]
fn disk_pressure_alone_does_not_make_a_member_unhealthy() {
    let reporting = |etcd: &str| {
        let conditions =
            format!("{{type: NodeHealthy, status: 'False'}}, {{type: EtcdMemberHealthy, status: '{etcd}'}}");
        member(1).with(&format!("status: {{conditions: [{conditions}]}}"))
    };
    let beside = |other: Value| delete(&member(0)).among(&[&object("cluster"), &other, &member(2)]).by(PIPELINE).send();
    beside(reporting("True")).admitted();
    beside(reporting("False")).refused(QUORUM, "");
}

#[test]
fn a_member_that_is_still_joining_is_waited_for() {
    let made_at = |time: &str, reason: &str| {
        let condition = format!("{{type: EtcdPodHealthy, status: 'False', reason: {reason}}}");
        let other = member(1)
            .with(&format!("{{metadata: {{creationTimestamp: '{time}'}}, status: {{conditions: [{condition}]}}}}"));
        delete(&member(0)).among(&[&object("cluster"), &other, &member(2)]).send().refused(QUORUM, "")
    };
    made_at("2030-01-01T11:57:00Z", "Provisioning")
        .says("still joining: Machine shop-1")
        .says("Wait until")
        .hides("Repair");
    made_at("2030-01-01T11:57:00Z", "Failed").says("Repair");
    made_at("2030-01-01T11:00:00Z", "Provisioning").says("Repair");
}

#[test]
fn a_restored_machine_is_a_member_and_one_that_is_still_joining_is_not() {
    let restored = |index| member(index).with("{status: null, spec: {providerID: 'aws:///a/i-1'}}");
    let cluster = object("cluster");
    delete(&restored(0)).among(&[&cluster]).send().refused(QUORUM, "");
    delete(&member(0)).among(&[&cluster, &restored(1), &restored(2)]).send().admitted();
    delete(&restored(0).with("status: {phase: Provisioned}")).among(&[&cluster]).send().admitted();
}

#[test]
fn a_service_account_is_judged_but_can_do_a_providers_work() {
    let (cluster, plane) = (object("cluster"), object("control-plane").with("spec: {replicas: 3}"));
    delete_member(1, 1, &[&cluster, &plane]).by(PIPELINE).send().refused(QUORUM, "");
    delete_member(1, 0, &[&cluster, &plane]).by(PIPELINE).send().refused(QUORUM, "");
    let marked = with_condition(&member(0), "OwnerRemediated", "False");
    for work in [
        delete(&marked).among(&[&cluster, &plane, &member(1)]),
        delete_member(0, 0, &[&cluster, &plane.terminating()]),
        delete_member(1, 0, &[&cluster]).failing("KubeadmControlPlane", FailureKind::Forbidden),
    ] {
        work.send().refused(QUORUM, "");
        work.by(PIPELINE).send().admitted();
    }
}

#[test]
fn an_aws_machine_goes_by_its_machine() {
    let owned = "{kind: AWSMachine, metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: shop-0}]}}";
    let instance = object("template")
        .with(owned)
        .annotated("meta.helm.sh/release-name", "a")
        .annotated("meta.helm.sh/release-namespace", "a");
    let (cluster, command) = (object("cluster"), "kubectl delete machines.cluster.x-k8s.io shop-0 -n team");
    let beside = |others: &[&Value]| delete(&instance).among(others);
    beside(&[&cluster, &member(0)]).send().refused("delete-order", "").says(command).hides("keep");
    beside(&[&cluster, &member(0)]).by(PIPELINE).send().refused("delete-order", "");
    beside(&[&cluster, &object("machine")]).send().warned("delete-order", "").says(command);
    for others in [[&cluster, &member(0).terminating()], [&cluster.terminating(), &member(0)], [&cluster, &member(1)]] {
        beside(&others).send().admitted();
    }
    for user in CONTROLLERS {
        beside(&[&cluster, &member(0)]).by(user).under("controllers: [lifecycle-bot]").send().admitted();
    }
}

fn on_other_plane(spec: Value) -> [Value; 2] {
    let mut plane = object("control-plane").with("kind: OtherControlPlane");
    plane["spec"] = spec;
    [object("cluster").with("spec: {controlPlaneRef: {kind: OtherControlPlane}}"), plane]
}

#[test]
fn other_control_planes_and_a_rosa_cluster_go_in_order() {
    let [cluster, plane] = on_other_plane(json!({}));
    let (cluster, rosa) = (
        cluster.with("spec: {infrastructureRef: {kind: ROSACluster}}"),
        object("new-aws-cluster").with("kind: ROSACluster"),
    );
    let (going, pool) = (cluster.terminating(), object("deployment"));
    for part in [&plane, &rosa] {
        delete(part).among(&[&cluster]).by("system:kube-controller-manager").send().refused("delete-order", "");
        delete(part).among(&[&object("cluster")]).send().admitted();
    }
    delete(&plane).among(&[&going, &pool]).send().refused("delete-order", "").says("MachineDeployment shop-workers");
    delete(&plane).among(&[&going]).send().admitted();
    delete(&rosa).among(&[&going, &plane]).send().refused("delete-order", "").says("OtherControlPlane shop-masters");
    delete(&rosa).among(&[&going]).send().admitted();
}

#[test]
fn another_control_plane_holds_the_first_template_that_it_names() {
    let named = |name: &str| json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "AWSMachineTemplate", "name": name});
    let template = object("template");
    for spec in [
        json!({"machineTemplate": {"spec": {"infrastructureRef": named("large")}, "infrastructureRef": named("small")}}),
        json!({"machineTemplate": {"infrastructureRef": named("large")}, "infrastructureTemplate": named("small")}),
        json!({"infrastructureTemplate": named("large"), "infrastructureRef": named("small")}),
        json!({"machineTemplate": {"infrastructureRef": named("")}, "infrastructureRef": named("large")}),
    ] {
        let [cluster, plane] = on_other_plane(spec);
        delete(&template)
            .among(&[&cluster, &plane])
            .send()
            .refused("in-use", "")
            .says("OtherControlPlane team/shop-masters");
        delete(&template.with("metadata: {name: small}")).among(&[&cluster, &plane]).send().admitted();
        delete(&template).among(&[&cluster.terminating(), &plane]).send().admitted();
        delete(&template).among(&[&cluster, &plane.with("metadata: {name: stray}")]).send().admitted();

        let (paused, marked) = (
            cluster.with("spec: {paused: true}"),
            template.annotated("clusterctl.cluster.x-k8s.io/delete-for-move", ""),
        );
        delete(&template).among(&[&paused, &plane]).send().refused("in-use", "");
        delete(&marked).among(&[&cluster, &plane]).send().refused("in-use", "");
        delete(&marked).among(&[&paused, &plane]).send().admitted();
    }
}

#[test]
fn a_class_holds_its_templates_of_every_group() {
    for (group, kind, place) in [
        ("infrastructure", "AWSClusterTemplate", "{infrastructure: {templateRef: REF}}"),
        ("infrastructure", "AWSManagedClusterTemplate", "{infrastructure: {ref: REF}}"),
        ("controlplane", "OtherControlPlaneTemplate", "{controlPlane: {templateRef: REF}}"),
        ("bootstrap", "EKSConfigTemplate", "{workers: {machinePools: [{bootstrap: {templateRef: REF}}]}}"),
    ] {
        let head = format!("apiVersion: {group}.cluster.x-k8s.io/v1beta2, kind: {kind}");
        let template = object("template").with(&format!("{{{head}}}"));
        let spec = place.replace("REF", &format!("{{{head}, name: large}}"));
        let class =
            object("machine").with(&format!("{{kind: ClusterClass, metadata: {{labels: null}}, spec: {spec}}}"));
        delete(&template).among(&[&class]).send().refused("in-use", "").says("ClusterClass team/shop-0");
        delete(&template).among(&[&class.terminating(), &object("deployment")]).send().admitted();
    }
    let config = object("template").with("{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig}");
    delete(&config).without_api().send().admitted();
}

#[test]
fn a_namesake_is_not_torn_down_with_the_others_resources() {
    let aws = object("aws-cluster").with("metadata: {finalizers: [awscluster.infrastructure.cluster.x-k8s.io]}");
    let plane =
        object("eks-plane").with("metadata: {finalizers: [awsmanagedcontrolplane.controlplane.cluster.x-k8s.io]}");
    let (cluster, eks) = (object("cluster"), object("eks-cluster"));
    let beside = |their_cluster: &Value, theirs: &Value| {
        let [their_cluster, theirs] = [their_cluster, theirs].map(|object| object.with("metadata: {namespace: lab}"));
        delete(&cluster).among(&[&aws, &their_cluster, &theirs]).send()
    };
    let (other_vpc, other_identity) = ("spec: {network: {vpc: {id: vpc-0b2}}}", "spec: {identityRef: null}");
    for (their_cluster, theirs) in [
        (&cluster, aws.with(other_vpc)),
        (&cluster.with("spec: {paused: true}"), aws.with(other_identity)),
        (&eks, plane.clone()),
    ] {
        beside(their_cluster, &theirs).refused("name-collision", "").code(403).says("Cluster lab/shop").says("Pause");
    }
    beside(&cluster, &aws.with(other_vpc).with(other_identity)).warned("name-collision", "");
    beside(&eks, &plane.with(other_vpc)).warned("name-collision", "");
    beside(&cluster.terminating(), &aws).admitted();
    beside(&cluster, &aws.with("spec: {region: us-east-1}")).admitted();
    beside(&cluster, &object("aws-cluster")).admitted();
    delete(&cluster).under("rules: {unsafe-delete: off}").without_api().send().refused("name-collision", "").code(503);
}

#[test]
fn a_rosa_control_plane_goes_before_its_pools() {
    let cluster = object("cluster").with("spec: {controlPlaneRef: {kind: ROSAControlPlane}}");
    let (plane, pool) = (
        object("control-plane").with("{kind: ROSAControlPlane, spec: null}"),
        object("deployment").with("kind: MachinePool"),
    );
    delete(&plane).among(&[&cluster, &pool]).send().refused("delete-order", "");
    delete(&plane).among(&[&cluster.terminating(), &pool]).send().admitted();
}

#[test]
fn rosas_objects_use_their_identity() {
    let used = "{metadata: {finalizers: [a.b/c]}, spec: {identityRef: {kind: AWSClusterRoleIdentity, name: team}}}";
    for (like, kind) in
        [("control-plane", "ROSAControlPlane"), ("template", "ROSANetwork"), ("template", "ROSARoleConfig")]
    {
        let (role, user) = (object("role"), object(like).with(used).with(&format!("kind: {kind}")));
        delete(&role).among(&[&user]).send().refused("in-use", "").says(kind);
        let edited = |patch| edit(&role, patch).among(&[&user]).send();
        edited("spec: {allowedNamespaces: null}").refused("in-use", "spec.allowedNamespaces");
        edited("spec: {roleARN: 'arn:aws:iam::444455556666:role/capa'}").refused("immutable-field", "spec.roleARN");
    }
}

#[test]
fn a_fargate_profile_that_would_be_left_behind_draws_a_warning() {
    let (cluster, profile) =
        (object("eks-cluster"), object("template").with("{kind: AWSFargateProfile, spec: {clusterName: shop}}"));
    delete(&cluster).among(&[&profile]).send().warned("unsafe-delete", "").says("kubectl delete awsfargateprofiles");
    delete(&cluster)
        .among(&[&profile.terminating(), &profile.with("{metadata: {name: b}, spec: {clusterName: b}}")])
        .send()
        .admitted();
    delete(&cluster).failing("AWSFargateProfile", FailureKind::Other).send().admitted();
}
