//! What holds work back, and what the end of a hold lets go.

use testbed::fixtures::{Edit, yaml};

use crate::admission::update;
use crate::plan::{API_SERVER_FLAG, NOTHING, World};

const PAUSED: &str = "metadata: {annotations: {cluster.x-k8s.io/paused: ''}}";
const UPGRADE: &str = "spec: {template: {spec: {version: v1.33.5}}}";

#[test]
fn each_kinds_own_pause_defers_its_work() {
    let world = World::of("cluster");
    for (paused, kind, patch, effect) in [
        ("KubeadmControlPlane", "KubeadmControlPlane", API_SERVER_FLAG, "defer control-plane 1"),
        ("MachineDeployment", "MachineDeployment", "spec: {replicas: 5}", "defer pool/demo-workers 3"),
        ("AWSCluster", "AWSCluster", "spec: {bastion: {enabled: true}}", "defer cluster null"),
        ("KubeadmControlPlane", "MachineDeployment", "spec: {replicas: 5}", "scale pool/demo-workers 3"),
        // On a Cluster, the annotation stops only the topology controller.
        ("Cluster", "KubeadmControlPlane", API_SERVER_FLAG, "replace control-plane 1"),
    ] {
        let world = world.with(paused, PAUSED);
        assert_eq!(world.effects(&world.with(kind, patch)), [effect], "{paused}: {patch}");
    }
    let class = World::of("clusterclass").with("Cluster", PAUSED);
    assert_eq!(class.effects(&class.replacing("v1.33.4", "v1.33.5")), ["defer control-plane 3", "defer pool/web 2"]);
}

#[test]
fn defer_upgrade_holds_only_its_pool() {
    let marked = r#""name":"web","metadata":{"annotations":{"topology.cluster.x-k8s.io/defer-upgrade":""}}"#;
    let world = World::of("clusterclass").replacing(r#""name":"web""#, marked);
    assert_eq!(world.effects(&world.replacing("v1.33.4", "v1.34.1")), ["replace control-plane 3", "defer pool/web 2"]);
}

/// The example, with the MachineSet that its pool's two machines belong to.
fn with_a_set() -> World {
    let world = World::of("cluster");
    let owner = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: demo-workers, uid: a}";
    let set = format!("{{kind: MachineSet, metadata: {{name: demo-workers-1, uid: b, ownerReferences: [{owner}]}}}}");
    world.and(world.get("MachineDeployment").with(&set))
}

#[test]
fn lifting_a_hold_shows_the_waiting_work_where_stored_objects_do() {
    for hold in ["spec: {paused: true}", PAUSED, "spec: {rollout: {strategy: {type: OnDelete}}}"] {
        let lifting = |stored: World| {
            let mut effects = stored.with("MachineDeployment", hold).effects(&stored.without("MachineSet"));
            // The strategy itself is an edit of the spec.
            if hold.contains("OnDelete") {
                assert_eq!(effects.pop().unwrap(), "update pool/demo-workers null");
            }
            effects
        };
        let waiting = with_a_set().with("MachineDeployment", UPGRADE);
        assert_eq!(lifting(waiting), ["replace pool/demo-workers 2"], "{hold}");
        assert_eq!(lifting(with_a_set()), NOTHING, "{hold}");
        assert_eq!(lifting(World::of("cluster")), ["unknown pool/demo-workers null"], "{hold}");
    }
}

#[test]
fn kubectl_tells_of_waiting_work_and_is_quiet_at_the_end_of_a_move() {
    let unpausing = |world: &World| {
        let cluster = world.get("Cluster");
        update(&cluster.with("spec: {paused: true}"), cluster).among(&world.all()).send()
    };
    let moved = World(with_a_set().0.iter().map(|object| object.with("metadata: {generation: 1}")).collect());
    unpausing(&moved).admitted();
    unpausing(&moved.with("MachineDeployment", UPGRADE))
        .warned("change-notice", "spec.paused")
        .says("replaces 2 machines of pool demo-workers")
        .hides("v1.33.5");
    let edited = moved.with("KubeadmControlPlane", "{metadata: {generation: 3}, status: {observedGeneration: 2}}");
    unpausing(&edited).warned("change-notice", "spec.paused").says("unknown effect on the control plane");
    let machine = yaml(
        "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, spec: {clusterName: demo, version: v1.33.3},
          metadata: {name: a, labels: {cluster.x-k8s.io/cluster-name: demo, cluster.x-k8s.io/control-plane: ''}}}",
    );
    unpausing(&edited.and(machine)).says("replaces 1 machine of the control plane");
}
