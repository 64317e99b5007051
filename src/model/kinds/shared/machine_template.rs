//! The `spec.template` of a MachineDeployment, a MachineSet or a MachinePool.

use crate::model::kinds::record::Converted::{self, Moved, Seconds};
use crate::model::kinds::record::reaction::Reaction::{
    self, Bootstrap, ByObject, Infrastructure, Nothing, Pause, Scale, Update,
};
use crate::model::kinds::record::reaction::{Reactions, spec};
use crate::model::object::{marks, path};

pub const CONVERSION: &[Converted] = &[
    Moved(path!(spec.minReadySeconds), path!(spec.template.spec.minReadySeconds)),
    Seconds(path!(spec.template.spec.nodeDrainTimeout), path!(spec.template.spec.deletion.nodeDrainTimeoutSeconds)),
    Seconds(
        path!(spec.template.spec.nodeDeletionTimeout),
        path!(spec.template.spec.deletion.nodeDeletionTimeoutSeconds),
    ),
    Seconds(
        path!(spec.template.spec.nodeVolumeDetachTimeout),
        path!(spec.template.spec.deletion.nodeVolumeDetachTimeoutSeconds),
    ),
];

/// Each kind adds the version and the failure domain.
pub const REACTIONS: Reactions = &[
    (Scale, spec![replicas]),
    (Pause, spec![paused]),
    (Infrastructure, spec![template.spec.infrastructureRef.kind, template.spec.infrastructureRef.name]),
    (Bootstrap, spec![template.spec.bootstrap.configRef.kind, template.spec.bootstrap.configRef.name]),
    (Nothing, spec![template.spec.infrastructureRef, template.spec.bootstrap.configRef]),
    // Beside a config, the controller writes the Secret's name itself.
    (
        ByObject(|pool| if pool.new.bootstrap_ref().is_some() { Nothing } else { Bootstrap }),
        spec![template.spec.bootstrap.dataSecretName],
    ),
    (Reaction::FIXED, spec![clusterName, template.spec.clusterName]),
    (Reaction::OVERWRITTEN, spec![template.spec.providerID]),
    (
        Update,
        spec![
            minReadySeconds,
            template.metadata,
            template.spec.deletion,
            template.spec.minReadySeconds,
            template.spec.nodeDeletionTimeout,
            template.spec.nodeDrainTimeout,
            template.spec.nodeVolumeDetachTimeout,
            template.spec.readinessGates,
            template.spec.taints,
        ],
    ),
    (
        Update,
        &[
            path!(metadata.annotations[marks::AUTOSCALER_MIN_SIZE]),
            path!(metadata.annotations[marks::AUTOSCALER_MAX_SIZE]),
        ],
    ),
];
