//! Upgrades from the last release. That with Helm is under load, with the release's own binary as the old Pods.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, thread};

use serde_json::json;
use testbed::fixtures::{Edit, collection_of, object, placed};
use testbed::{Balancer, Ca, Client, Cluster, Crds, Guard, GuardSetup, Kubelet, PERSON, eventually, free_port};

use crate::install::cert_manager;
use crate::{binary, install_crds, start};

const NAMESPACES: [&str; 2] = ["one", "two"];
/// Of each kind that this release hooks, in the order of creation.
const OBJECTS: [&str; 12] = [
    "role",
    "template",
    "new-aws-cluster",
    "new-eks-plane",
    "node-group",
    "class-template",
    "class",
    "control-plane",
    "deployment",
    "machine-pool",
    "machine",
    "cluster",
];

fn released() -> PathBuf {
    std::env::var_os("CAPI_GUARD_RELEASED").expect("scripts/released prints its folder").into()
}

/// Creates, edits and deletes each object. One edit must be refused throughout.
fn write_everything(api: &Client, namespace: &str) {
    for name in OBJECTS {
        let object = placed(&object(name), namespace).with("metadata: {finalizers: null, ownerReferences: null}");
        let object = object.with(&format!("metadata: {{name: {namespace}-{name}}}"));
        let path = format!("{}/{namespace}-{name}", collection_of(&object));
        api.call("POST", &collection_of(&object), &object).ok();
        api.call("PATCH", &path, &json!({"metadata": {"labels": {"edited": "yes"}}})).ok();
        if name == "new-aws-cluster" {
            let refused = api.call("PATCH", &path, &json!({"spec": {"region": "other"}}));
            assert!(refused.text.contains("spec.region: ") && refused.text.contains("immutable-field]"), "{refused:?}");
        }
        api.call("DELETE", &path, &json!({})).ok();
    }
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    api.call("POST", &secrets, &json!({"metadata": {"name": "shop-ca"}})).ok();
    api.call("DELETE", &format!("{secrets}/shop-ca"), &json!({})).ok();
}

/// Runs Helm on a copy of the chart whose Service leads to a port on loopback.
fn helm(cluster: &Cluster, command: &str, chart: &str, port: u16) {
    let script = format!(
        "rm -rf chart; cp -r '{chart}' chart
         sed -i 's/port: 443/port: {port}/' chart/templates/webhooks.yaml
         sed -i '0,/^spec:$/s//spec:\\n  type: ExternalName\\n  externalName: localhost/' chart/templates/server.yaml
         helm {command} capi-guard chart -n capi-guard"
    );
    cluster.sh(&script).ok();
}

#[test]
#[ignore = "needs CAPI_GUARD_RELEASED and the Kubernetes binaries: run scripts/test"]
fn no_write_fails_while_the_chart_and_then_the_pods_are_upgraded() {
    let released = released();
    let (cluster, ca, old_chart) = (start(Crds::Own), Ca::default(), released.join("manifests/chart"));
    let _kubelet = Kubelet::start(&cluster, binary());
    cluster.write("ca.pem", &ca.pem());
    cluster
        .sh("kubectl create namespace one; kubectl create namespace two; kubectl apply -f manifests/namespace.yaml")
        .ok();
    let install = "install --set tls.secretName=own --set-file tls.caBundle=ca.pem";
    helm(&cluster, install, old_chart.to_str().unwrap(), free_port());

    let image = cluster.path("image");
    symlink(released.join("capi-guard"), &image).unwrap();
    let setup = GuardSetup {
        policy: cluster.get("configmap capi-guard -n capi-guard")["data"]["policy.yaml"].as_str().unwrap().to_owned(),
        kubeconfig: Some(cluster.kubeconfig_of("capi-guard", "capi-guard")),
        certificate: Some((ca.pem(), ca.issue(2100))),
        flags: vec!["--drain-delay=3s".into()],
        ..GuardSetup::default()
    };
    let mut replicas = [(); 2].map(|()| Guard::start(&image, setup.clone()));
    let balancer = Balancer::start(&replicas);
    helm(&cluster, "upgrade --reuse-values", old_chart.to_str().unwrap(), balancer.port);
    eventually("the old release answers", || {
        cluster.sh("kubectl apply --dry-run=server -f examples/cluster.yaml").code == 0
    });

    let rounds = AtomicUsize::new(0);
    let some_more = || {
        let before = rounds.load(Relaxed);
        eventually("more writes are done", || rounds.load(Relaxed) >= before + 10);
    };
    let upgrade = || {
        some_more();
        helm(&cluster, "upgrade --reuse-values", "manifests/chart", balancer.port);

        some_more();
        fs::remove_file(&image).and_then(|()| symlink(binary(), &image)).unwrap();
        for replica in &mut replicas {
            replica.signal("TERM");
            assert_eq!(replica.wait_for_exit(), Some(0));
            replica.restart();
            eventually("it is back in the Service", || balancer.uses(replica));
            some_more();
        }
    };
    thread::scope(|scope| {
        let upgrading = scope.spawn(upgrade);
        thread::scope(|writers| {
            for namespace in NAMESPACES {
                let (api, upgrading, rounds) = (cluster.api(PERSON), &upgrading, &rounds);
                writers.spawn(move || {
                    while !upgrading.is_finished() {
                        write_everything(&api, namespace);
                        rounds.fetch_add(1, Relaxed);
                    }
                });
            }
        });
    });
    cluster.sh("capi-guard doctor").quiet().says("0 warnings");
    println!("{} writes", rounds.into_inner() * (3 * OBJECTS.len() + 3));
}

#[test]
#[ignore = "needs CAPI_GUARD_RELEASED and the Kubernetes binaries: run scripts/test"]
fn applying_the_plain_manifests_keeps_the_users_policy() {
    const POLICY: &str = "protect: {selector: {matchLabels: {env: prod}}}";
    let cluster = start(Crds::Own);
    install_crds(&cluster, &cert_manager());
    cluster.sh(&format!("kubectl apply -k '{}'", released().join("manifests").display())).ok();
    let edit = json!({"data": {"policy.yaml": POLICY}});
    cluster.sh(&format!("kubectl patch configmap capi-guard -n capi-guard -p '{edit}'")).ok();
    for flags in ["", "--server-side --force-conflicts"] {
        cluster.sh(&format!("kubectl apply -k manifests {flags}")).ok();
        assert_eq!(cluster.get("configmap capi-guard -n capi-guard")["data"], edit["data"]);
    }
    let pod = &cluster.get("deployment capi-guard -n capi-guard")["spec"]["template"]["spec"];
    assert!(pod["volumes"].as_array().unwrap().iter().any(|volume| volume["configMap"]["name"] == "capi-guard"));
}
