//! `spec.controlPlaneEndpoint`.

use crate::model::finding::Severity;
use crate::model::kinds::record::lock::{Lock, When};
use crate::model::kinds::record::reaction::{Reaction, Reactions};
use crate::model::object::{Path, path};

pub const BLOCK: &Path = path!(spec.controlPlaneEndpoint);
pub const FIELDS: &[&Path] = &[path!(spec.controlPlaneEndpoint.host), path!(spec.controlPlaneEndpoint.port)];

pub const fn lock(field: &'static Path, when: When, severity: Severity) -> Lock {
    Lock::new(field, when, severity, "every node and kubeconfig reaches the cluster at that address")
        .fix("Set it back. To use another address, create a new cluster.")
}

pub const REACTIONS: Reactions = &[(Reaction::FIXED, &[BLOCK])];
