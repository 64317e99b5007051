//! Tests that need no Kubernetes.
#![cfg(test)]

mod admission;
mod advice;
mod api_errors;
mod bursts;
mod changes;
mod check;
mod check_base;
mod check_gate;
mod check_input;
mod check_repository;
mod check_schema;
mod cli;
mod deletes;
mod delivery;
mod doctor;
mod effects;
mod eks;
mod exemptions;
mod fixtures;
mod gates;
mod generated;
mod holds;
mod k8s_tools;
mod kinds;
mod later;
mod layers;
mod manual;
mod messages;
mod overrides;
mod own_objects;
mod parts;
mod plan;
mod policy;
mod properties;
mod reload;
mod render;
mod repairs;
mod rollout;
mod rules;
mod server;
mod survival;
mod topology;
mod twins;
mod unappliable;
mod wording;
mod writes;

use std::path::Path;
use std::process::Command;

use testbed::Output;

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_capi-guard"))
}

/// Runs the guard in a folder that holds these files, with no cluster in reach.
fn run(arguments: &str, files: &[(&str, &[u8])], input: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let mut command = Command::new(binary());
    command.args(arguments.split_whitespace()).current_dir(&folder).env_clear().env("KUBECONFIG", "no-kubeconfig");
    Output::of(&mut command, input)
}
