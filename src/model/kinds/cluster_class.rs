use super::record::reaction::Reaction::{Nothing, Render, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use super::shared::topology_settings;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static CLUSTER_CLASS: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "ClusterClass", "clusterclasses"),
    role: Role::ClusterClass,
    references: &[
        path!(spec.infrastructure.ref),
        path!(spec.infrastructure.templateRef),
        path!(spec.controlPlane.ref),
        path!(spec.controlPlane.templateRef),
        path!(spec.controlPlane.machineInfrastructure.ref),
        path!(spec.controlPlane.machineInfrastructure.templateRef),
        path!(spec.workers.machineDeployments[].template.infrastructure.ref),
        path!(spec.workers.machineDeployments[].template.bootstrap.ref),
        path!(spec.workers.machineDeployments[].infrastructure.templateRef),
        path!(spec.workers.machineDeployments[].bootstrap.templateRef),
        path!(spec.workers.machinePools[].template.infrastructure.ref),
        path!(spec.workers.machinePools[].template.bootstrap.ref),
        path!(spec.workers.machinePools[].infrastructure.templateRef),
        path!(spec.workers.machinePools[].bootstrap.templateRef),
    ],
    uses_templates: true,
    reactions: &[REACTIONS, topology_settings::OF_CLASS],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Render, spec![infrastructure, patches, variables, workers.machineDeployments, workers.machinePools]),
    (Update, spec![availabilityGates]),
    // These shape only what a later edit does.
    (Nothing, spec![infrastructureNamingStrategy, kubernetesVersions, upgrade]),
];
