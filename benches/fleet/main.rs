//! What the guard adds to requests, and how long `check` and `doctor` take, as a fleet grows.
//! With `CAPI_GUARD_SHARED` set, the CRDs are upstream's. Arguments pick the parts whose name has one of them.
#![cfg(test)]

mod bursts;
mod commands;
mod memory;
mod objects;
mod plan;
mod replicas;
mod requests;
mod rival;
mod status;
mod topology;

use std::path::PathBuf;
use std::time::Duration;

use testbed::{CAPI, Cluster, Crds};

use objects::{authority, create, objects};
use replicas::Replicas;

const SIZE: usize = 2000;

fn median_ms(times: &mut [Duration]) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// `CAPI_GUARD_BINARY` names another build to measure.
fn binary() -> PathBuf {
    std::env::var_os("CAPI_GUARD_BINARY").unwrap_or(env!("CARGO_BIN_EXE_capi-guard").into()).into()
}

/// Prints the part's name, unless the arguments leave the part out.
fn begin(name: &str) -> bool {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|wanted| !wanted.starts_with('-')).collect();
    let is_wanted = wanted.is_empty() || wanted.iter().any(|wanted| name.contains(wanted));
    if is_wanted {
        println!("\n{name}");
    }
    is_wanted
}

/// Runs one part against a control plane of its own.
fn part(name: &str, run: impl FnOnce(&Cluster)) {
    let upstream = Crds::Upstream(["capi-v1.14.0", "capa-v2.11.1"]);
    if begin(name) {
        run(&Cluster::start(&binary(), std::env::var_os("CAPI_GUARD_SHARED").map_or(Crds::Own, |_| upstream)));
    }
}

fn main() {
    let mut unchecked = 0;
    for size in [10, SIZE] {
        part(&format!("{size} clusters in one namespace"), |cluster| {
            let fleet: Vec<_> = (0..size).map(|index| objects(&format!("c{index:04}"), "fleet")).collect();
            let controller = cluster.api(CAPI);
            create(&controller, &fleet);
            create(&controller, &fleet.iter().map(|objects| vec![authority(&objects[0])]).collect::<Vec<_>>());
            let probes = requests::probes(&controller, &fleet);
            let replicas = Replicas::start(cluster);
            if size == SIZE {
                cluster.register(&replicas.registration);
                commands::time_commands(cluster, &fleet);
            }
            requests::time_requests(cluster, &replicas.registration, &probes);
            if size == SIZE {
                unchecked = bursts::time_bursts(cluster, &replicas.registration, &fleet);
            }
            replicas.print_peak();
        });
    }
    part("the rival", |cluster| {
        let objects = objects("shop", "default");
        create(&cluster.api(CAPI), std::slice::from_ref(&objects));
        rival::time_rival(cluster, &Replicas::start(cluster).registration, &objects[1]);
    });
    part(&format!("{SIZE} Clusters of one class"), |cluster| topology::time_topology(cluster, SIZE));
    part("the index's memory", memory::measure);
    if begin("the plan") {
        plan::time_plans();
    }
    // This comes last, so that the other parts are still measured.
    assert_eq!(unchecked, 0, "some requests of the bursts were answered with \"could not check\"");
}
