use super::record::Converted::{self, Moved, Seconds};
use super::record::reaction::Reaction::{
    self, ByValue, Infrastructure, Nothing, Replace, RolloutTime, Scale, Unknown, Update,
};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use super::shared::kubeadm;
use crate::model::object::kind::CONTROL_PLANE_GROUP;
use crate::model::object::{Kind, path};

pub static KUBEADM_CONTROL_PLANE: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "KubeadmControlPlane", "kubeadmcontrolplanes"),
    role: Role::ControlPlane,
    references: &[path!(spec.machineTemplate.infrastructureRef), path!(spec.machineTemplate.spec.infrastructureRef)],
    uses_templates: true,
    reactions: &[REACTIONS, kubeadm::REACTIONS],
    bootstrap_config: Some(kubeadm::IN_CONTROL_PLANE),
    on_rotation: Replace,
    conversion: &[CONVERSION],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Scale, spec![replicas]),
    (Replace, spec![version]),
    (
        Infrastructure,
        spec![
            machineTemplate.infrastructureRef.kind,
            machineTemplate.infrastructureRef.name,
            machineTemplate.spec.infrastructureRef.kind,
            machineTemplate.spec.infrastructureRef.name,
        ],
    ),
    (Nothing, spec![machineTemplate.infrastructureRef, machineTemplate.spec.infrastructureRef]),
    (RolloutTime, spec![rollout.after, rolloutAfter]),
    (
        ByValue(|days| match days.new.as_integer() > days.old.as_integer() {
            true => Unknown("the machines whose certificates end within that time are replaced"),
            false => Update,
        }),
        spec![rollout.before.certificatesExpiryDays, rolloutBefore.certificatesExpiryDays],
    ),
    (Reaction::FOR_LATER_MACHINES, spec![machineNaming, machineNamingStrategy]),
    (
        Update,
        spec![
            machineTemplate.metadata,
            machineTemplate.nodeDeletionTimeout,
            machineTemplate.nodeDrainTimeout,
            machineTemplate.nodeVolumeDetachTimeout,
            machineTemplate.readinessGates,
            machineTemplate.spec.deletion,
            machineTemplate.spec.readinessGates,
            machineTemplate.spec.taints,
            machineTemplate.taints,
            remediation,
            remediationStrategy,
            rollout.strategy,
            rolloutStrategy,
        ],
    ),
];

const CONVERSION: &[Converted] = &[
    Moved(path!(spec.machineNamingStrategy), path!(spec.machineNaming)),
    Moved(path!(spec.machineTemplate.infrastructureRef), path!(spec.machineTemplate.spec.infrastructureRef)),
    Moved(path!(spec.machineTemplate.readinessGates), path!(spec.machineTemplate.spec.readinessGates)),
    Moved(path!(spec.machineTemplate.taints), path!(spec.machineTemplate.spec.taints)),
    Moved(path!(spec.remediationStrategy.maxRetry), path!(spec.remediation.maxRetry)),
    Moved(path!(spec.rolloutAfter), path!(spec.rollout.after)),
    Moved(path!(spec.rolloutBefore), path!(spec.rollout.before)),
    Moved(path!(spec.rolloutStrategy), path!(spec.rollout.strategy)),
    Seconds(path!(spec.remediationStrategy.minHealthyPeriod), path!(spec.remediation.minHealthyPeriodSeconds)),
    Seconds(path!(spec.remediationStrategy.retryPeriod), path!(spec.remediation.retryPeriodSeconds)),
    Seconds(
        path!(spec.machineTemplate.nodeDeletionTimeout),
        path!(spec.machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds),
    ),
    Seconds(
        path!(spec.machineTemplate.nodeDrainTimeout),
        path!(spec.machineTemplate.spec.deletion.nodeDrainTimeoutSeconds),
    ),
    Seconds(
        path!(spec.machineTemplate.nodeVolumeDetachTimeout),
        path!(spec.machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds),
    ),
    Seconds(
        path!(spec.kubeadmConfigSpec.joinConfiguration.discovery.timeout),
        path!(spec.kubeadmConfigSpec.joinConfiguration.timeouts.tlsBootstrapSeconds),
    ),
];
