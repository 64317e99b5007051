//! Two replicas behind a Service, with the flags that the chart gives them.

use std::time::Instant;

use serde_json::json;
use testbed::{Balancer, Ca, Cluster, Guard, GuardSetup, PERSON};

pub struct Replicas {
    guards: [Guard; 2],
    _balancer: Balancer,
    pub registration: String,
}

impl Replicas {
    /// Returns once their indexes are synced.
    pub fn start(cluster: &Cluster) -> Self {
        let node = json!({"metadata": {"name": "own"}, "spec": {"providerID": "aws:///eu-west-1a/i-own"}});
        cluster.api(PERSON).call("POST", "/api/v1/nodes", &node).ok();
        let ca = Ca::default();
        let flags = ["--lease-namespace=capi-guard", "--node=own"].map(String::from).into();
        let setup = GuardSetup { certificate: Some((ca.pem(), ca.issue(2100))), flags, ..cluster.guard_setup("") };
        let started = Instant::now();
        let guards = [(); 2].map(|()| Guard::start(&crate::binary(), setup.clone()));
        guards.iter().for_each(Guard::wait_until_synced);
        println!(
            "both replicas are synced after {:.1?}, in {:.0} MiB",
            started.elapsed(),
            guards[0].memory_mib("VmHWM")
        );
        let balancer = Balancer::start(&guards);
        Self { registration: cluster.through_service(&guards[0], balancer.port), guards, _balancer: balancer }
    }

    pub fn print_peak(&self) {
        let peaks = self.guards.each_ref().map(|guard| guard.memory_mib("VmHWM").round());
        let fallbacks = self.guards.each_ref().map(|guard| guard.metric("index_fallbacks_total").unwrap_or_default());
        println!("the replicas' peaks: {peaks:?} MiB; lookups that fell back to a list: {fallbacks:?}");
    }
}
