//! Where Cluster API 1.11 moved the fields of a Cluster's topology.

use crate::model::kinds::record::Converted::{self, Moved, Reshaped, Seconds};
use crate::model::object::path;

macro_rules! within {
    (@path ($($part:tt)*) $($field:ident).+) => { path!(spec.topology.$($part)*.$($field).+) };
    ($part:tt $($how:ident($($old:ident).+ => $($new:ident).+),)*) => {
        &[$($how(within!(@path $part $($old).+), within!(@path $part $($new).+))),*]
    };
}

macro_rules! health_check {
    ($($part:tt)*) => {
        within! { ($($part)*)
            Moved(machineHealthCheck.enable => healthCheck.enabled),
            Moved(machineHealthCheck.maxUnhealthy => healthCheck.remediation.triggerIf.unhealthyLessThanOrEqualTo),
            Moved(machineHealthCheck.unhealthyRange => healthCheck.remediation.triggerIf.unhealthyInRange),
            Seconds(machineHealthCheck.nodeStartupTimeout => healthCheck.checks.nodeStartupTimeoutSeconds),
            Reshaped(machineHealthCheck.unhealthyConditions => healthCheck.checks.unhealthyNodeConditions),
            Reshaped(machineHealthCheck.remediationTemplate => healthCheck.remediation.templateRef),
        }
    };
}

macro_rules! timeouts {
    ($($part:tt)*) => {
        within! { ($($part)*)
            Seconds(nodeDrainTimeout => deletion.nodeDrainTimeoutSeconds),
            Seconds(nodeVolumeDetachTimeout => deletion.nodeVolumeDetachTimeoutSeconds),
            Seconds(nodeDeletionTimeout => deletion.nodeDeletionTimeoutSeconds),
        }
    };
}

pub const ALL: &[&[Converted]] = &[
    &[
        Moved(path!(spec.topology.class), path!(spec.topology.classRef.name)),
        Moved(path!(spec.topology.classNamespace), path!(spec.topology.classRef.namespace)),
        Moved(
            path!(spec.topology.workers.machineDeployments[].strategy.rollingUpdate.deletePolicy),
            path!(spec.topology.workers.machineDeployments[].deletion.order),
        ),
        Moved(
            path!(spec.topology.workers.machineDeployments[].strategy.remediation.maxInFlight),
            path!(spec.topology.workers.machineDeployments[].healthCheck.remediation.maxInFlight),
        ),
        Moved(
            path!(spec.topology.workers.machineDeployments[].strategy),
            path!(spec.topology.workers.machineDeployments[].rollout.strategy),
        ),
    ],
    health_check!(controlPlane),
    health_check!(workers.machineDeployments[]),
    timeouts!(controlPlane),
    timeouts!(workers.machineDeployments[]),
    timeouts!(workers.machinePools[]),
];
