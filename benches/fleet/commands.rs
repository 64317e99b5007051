//! How long `check` and `doctor` take.

use std::time::Instant;

use serde_json::Value;
use testbed::{Cluster, PERSON};

use crate::objects::is_written;

pub fn time_commands(cluster: &Cluster, fleet: &[Vec<Value>]) {
    let manifests: Vec<_> = fleet.iter().flatten().filter(|object| is_written(object)).collect();
    cluster.write("fleet.yaml", &serde_saphyr::to_string_multiple(&manifests).unwrap());
    let api = cluster.api(PERSON);
    let reads = || -> usize {
        let metrics = api.get("/metrics").text;
        let is_read = |line: &&str| line.contains(r#"verb="LIST""#) || line.contains(r#"verb="GET""#);
        let counts = metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")).filter(is_read);
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
    };
    for command in ["check -f fleet.yaml", "check -f fleet.yaml --against fleet.yaml", "doctor"] {
        let (before, started) = (reads(), Instant::now());
        let summary = cluster.sh(&format!("capi-guard {command}")).stdout;
        println!(
            "{command}: {:.2?}, {} API reads. {}",
            started.elapsed(),
            reads() - before,
            summary.lines().last().unwrap()
        );
    }
}
