//! The server over TLS on loopback: its memory over a million reviews, and its time for huge ones.
#![cfg(test)]

use std::path::Path;
use std::thread;
use std::time::Instant;

use testbed::fixtures::{Edit, review, with_subnets};
use testbed::{Guard, GuardSetup};

const CALLERS: usize = 8;
const ROUND: usize = 200_000;

fn main() {
    let start = || Guard::start(Path::new(env!("CARGO_BIN_EXE_capi-guard")), GuardSetup::default());
    let (guard, usual) = (start(), with_subnets(6));
    let bodies = ["spec: {sshKeyName: ops}", "spec: {network: {vpc: {id: x}}}", "spec: {network: {vpc: {id: ''}}}"]
        .map(|patch| review(&usual, &usual.with(patch)).to_string());
    for round in 1..=5 {
        thread::scope(|scope| {
            for client in [(); CALLERS].map(|()| guard.client(None)) {
                let share = bodies.iter().cycle().take(ROUND / CALLERS);
                scope.spawn(move || share.for_each(|body| drop(client.send("POST", "/mutate", body.as_bytes()).ok())));
            }
        });
        println!("peak after {} reviews: {:.1} MiB", round * ROUND, guard.memory_mib("VmHWM"));
    }

    let old = with_subnets(20_000);
    for (name, from, to) in [("refused", "eu-west-1a", "eu-west-1b"), ("repaired", "resourceID", "unknown")] {
        let new = serde_json::from_str(&old.to_string().replace(from, to)).unwrap();
        let (guard, body) = (start(), review(&old, &new).to_string());
        let started = Instant::now();
        let answer = guard.client(None).send("POST", "/mutate", body.as_bytes()).ok().text;
        println!("20,000 subnets, each {name}: {:.0?}, an answer of {} bytes", started.elapsed(), answer.len());
        thread::scope(|scope| {
            for client in [(); 64].map(|()| guard.client(None)) {
                let body = &body;
                scope.spawn(move || client.send("POST", "/mutate", body.as_bytes()));
            }
        });
        println!("peak after 64 of those at once: {:.0} MiB", guard.memory_mib("VmHWM"));
    }
}
