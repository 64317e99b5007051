//! The settings of a control plane or a pool, in a Cluster's topology or in its class.

use crate::model::kinds::record::reaction::Reaction::{self, Render};
use crate::model::kinds::record::reaction::{Reactions, spec};

macro_rules! settings {
    ($([$($part:tt)*])*) => {
        &[$(
            (Reaction::UNLISTED, spec![$($part)*]),
            (Render, spec![
                $($part)*.bootstrap,
                $($part)*.class,
                $($part)*.deletion,
                $($part)*.failureDomain,
                $($part)*.failureDomains,
                $($part)*.healthCheck,
                $($part)*.infrastructure,
                $($part)*.machineHealthCheck,
                $($part)*.machineInfrastructure,
                $($part)*.metadata,
                $($part)*.minReadySeconds,
                $($part)*.name,
                $($part)*.naming,
                $($part)*.namingStrategy,
                $($part)*.nodeDeletionTimeout,
                $($part)*.nodeDrainTimeout,
                $($part)*.nodeVolumeDetachTimeout,
                $($part)*.readinessGates,
                $($part)*.ref,
                $($part)*.replicas,
                $($part)*.rollout,
                $($part)*.strategy,
                $($part)*.taints,
                $($part)*.template,
                $($part)*.templateRef,
                $($part)*.variables,
            ]),
        )*]
    };
}

pub const OF_CLUSTER: Reactions =
    settings!([topology.controlPlane] [topology.workers.machineDeployments[]] [topology.workers.machinePools[]]);
pub const OF_CLASS: Reactions = settings!([controlPlane] [workers.machineDeployments[]] [workers.machinePools[]]);
