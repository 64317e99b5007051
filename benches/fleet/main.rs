//! What the guard adds to requests, and how long `check` and `doctor` take, as a fleet grows.
//! With `CAPI_GUARD_SHARED` set, the CRDs are upstream's. An argument picks the parts whose name has it.
#![cfg(test)]

mod bursts;
mod commands;
mod objects;
mod plan;
mod requests;
mod rival;
mod topology;

use std::path::Path;
use std::time::Duration;

use testbed::{CAPI, Cluster, Crds};

use objects::{authority, create, objects};

const SIZE: usize = 2000;

fn median_ms(times: &mut [Duration]) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// Prints the part's name, unless an argument leaves the part out.
fn begin(name: &str) -> bool {
    let is_wanted = std::env::args().skip(1).all(|wanted| wanted.starts_with('-') || name.contains(&wanted));
    if is_wanted {
        println!("\n{name}");
    }
    is_wanted
}

/// Runs one part against a control plane and a guard of its own.
fn part(name: &str, run: impl FnOnce(&Cluster, &str)) {
    if !begin(name) {
        return;
    }
    let crds =
        std::env::var_os("CAPI_GUARD_SHARED").map_or(Crds::Own, |_| Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]));
    let cluster = Cluster::start(Path::new(env!("CARGO_BIN_EXE_capi-guard")), crds);
    let guard = cluster.guard("");
    run(&cluster, &cluster.through_service(&guard, guard.port));
    println!("the guard's peak: {:.0} MiB", guard.memory_mib("VmHWM"));
}

fn main() {
    let mut unchecked = 0;
    for (layout, per_namespace) in [("one namespace", SIZE), ("ten to a namespace", 10)] {
        part(&format!("{SIZE} clusters, {layout}"), |cluster, registration| {
            let numbered = |index| objects(&format!("c{index:04}"), &format!("n{:03}", index / per_namespace));
            let (fleet, controller) = ((0..SIZE).map(numbered).collect::<Vec<_>>(), cluster.api(CAPI));
            create(&controller, &fleet);
            create(&controller, &fleet.iter().map(|objects| vec![authority(&objects[0])]).collect::<Vec<_>>());
            requests::time_requests(cluster, registration, &requests::probes(&controller, &fleet[SIZE - 1]));
            commands::time_commands(cluster, &fleet);
            if per_namespace == SIZE {
                unchecked = bursts::time_bursts(cluster, registration, &fleet);
            }
        });
    }
    part("the rival", |cluster, registration| {
        let objects = objects("shop", "default");
        create(&cluster.api(CAPI), std::slice::from_ref(&objects));
        rival::time_rival(cluster, registration, &objects[1]);
    });
    part(&format!("{SIZE} Clusters of one class"), |cluster, registration| {
        topology::time_topology(cluster, registration, SIZE);
    });
    if begin("the plan") {
        plan::time_plans();
    }
    // This comes last, so that the other parts are still measured.
    assert_eq!(unchecked, 0, "some requests of the bursts were answered with \"could not check\"");
}
