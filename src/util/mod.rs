//! Plumbing that knows nothing of Kubernetes.

pub mod files;
pub mod group;
pub mod text;

pub mod program;
pub mod yaml;
