//! Where a Cluster and a ClusterClass keep what a rendering reads, in either API version.

use crate::model::object::{Path, path};

pub const TOPOLOGY: &Path = path!(spec.topology);
pub const VERSION: &Path = path!(spec.topology.version);
pub const VALUES: &Path = path!(spec.topology.variables);
pub const CONTROL_PLANE: &Path = path!(spec.topology.controlPlane);
pub const OVERRIDES: &Path = path!(spec.topology.controlPlane.variables.overrides);
/// The fields that name a Cluster's class: v1beta2's block, and then the two fields of v1beta1.
pub const CLASS: [&Path; 3] =
    [path!(spec.topology.classRef), path!(spec.topology.class), path!(spec.topology.classNamespace)];

pub const PATCHES: &Path = path!(spec.patches);
pub const DEFINITIONS: &Path = path!(spec.variables);
