//! Restarts and a key rotation under load.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use serde_json::json;
use testbed::{Balancer, Ca, Crds, Guard, GuardSetup, PERSON, eventually};

use crate::{binary, start};

const WRITES: usize = 10_000;
const WRITERS: usize = 4;
const AWS_CLUSTERS: &str = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/default/awsclusters";

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn no_write_fails_and_none_slips_through() {
    let (cluster, ca) = (start(Crds::Own), Ca::default());
    let certificate = Some((ca.pem(), ca.issue(2100)));
    let setup = GuardSetup { certificate, flags: vec!["--drain-delay=3s".into()], ..cluster.guard_setup("") };
    let mut replicas = [(); 2].map(|()| Guard::start(binary(), setup.clone()));
    let balancer = Balancer::start(&replicas);
    cluster.register(&cluster.through_service(&replicas[0], balancer.port));

    let done = AtomicUsize::new(0);
    let write = |name: String, is_over: &(dyn Fn() -> bool + Sync)| {
        let api = cluster.api(PERSON);
        let new = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "AWSCluster", "metadata": {"name": name}, "spec": {"region": "a"}});
        api.call("POST", AWS_CLUSTERS, &new).ok();
        let patch = |spec| api.call("PATCH", &format!("{AWS_CLUSTERS}/{name}"), &json!({"spec": spec}));
        while done.load(Relaxed) < WRITES || !is_over() {
            patch(json!({"sshKeyName": done.fetch_add(2, Relaxed).to_string()})).ok();
            let refused = patch(json!({"region": "b"}));
            assert!(
                refused.code == 403
                    && refused.text.contains("spec.region: ")
                    && refused.text.contains("immutable-field]"),
                "{refused:?}"
            );
        }
    };
    let roll = || {
        for (round, year) in [(0, 2050), (1, 2060)] {
            let pair = ca.issue(year);
            for (index, replica) in replicas.iter_mut().enumerate() {
                eventually("more writes are done", || done.load(Relaxed) >= (2 * round + index + 1) * WRITES / 6);
                let expiry = replica.metric("certificate_expiry_timestamp_seconds");
                replica.swap(&[("tls.crt", &pair.cert), ("tls.key", &pair.key)]);
                eventually("the key is rotated", || replica.metric("certificate_expiry_timestamp_seconds") != expiry);
                replica.signal("TERM");
                assert_eq!(replica.wait_for_exit(), Some(0));
                replica.restart();
                eventually("it is back in the Service", || balancer.uses(replica));
            }
        }
    };
    thread::scope(|scope| {
        let rolling = scope.spawn(roll);
        let is_over = || rolling.is_finished();
        thread::scope(|writers| {
            for index in 0..WRITERS {
                let (write, is_over) = (&write, &is_over);
                writers.spawn(move || write(format!("writer-{index}"), is_over));
            }
        });
    });
    for replica in &replicas {
        replica.log_with(r#""message":"refused""#);
    }
    println!("{} writes", done.into_inner());
}
