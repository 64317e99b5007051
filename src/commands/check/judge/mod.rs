//! Judges manifests as the webhook and the API server would.

pub mod apply;
mod checker;
pub mod delete;
pub mod dry_run;
pub mod effects;
pub mod gates;
mod keep_mark;
mod managed_fields;
mod merge;
pub mod prune;
pub mod references;
pub mod rendered_dry_run;
pub mod rendered_schema;
mod server_refusal;
pub mod topology;
pub mod unseen;

pub use checker::Checker;
