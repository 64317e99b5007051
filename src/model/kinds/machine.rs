use super::record::reaction::Reaction::{self, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static MACHINE: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "Machine", "machines"),
    role: Role::Machine,
    references: &[path!(spec.infrastructureRef)],
    reactions: &[REACTIONS],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Reaction::FIXED, spec![bootstrap, clusterName, failureDomain, infrastructureRef, version]),
    (Reaction::OVERWRITTEN, spec![providerID]),
    (
        Update,
        spec![
            deletion,
            minReadySeconds,
            nodeDeletionTimeout,
            nodeDrainTimeout,
            nodeVolumeDetachTimeout,
            readinessGates,
            taints
        ],
    ),
];
