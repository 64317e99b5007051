//! An admission webhook, and a command line over the same rules, that guards the lifecycle of
//! Cluster API clusters on AWS. `docs/contributing.md` describes the architecture.

// Pure: nothing here knows tokio, axum or the kube client.
pub mod change;
pub mod engine;
pub mod facts;
pub mod files;
pub mod finding;
pub mod object;
pub mod policy;
pub mod rules;
pub mod text;
pub mod yaml;

// The edge.
pub mod check;
pub mod cli;
pub mod doctor;
pub mod explain;
pub mod lookup;
pub mod registration;
pub mod serve;
mod terminal;
