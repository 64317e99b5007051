use super::record::Converted::{self, Moved};
use super::record::reaction::Reaction::{self, Ignore, Replace, RolloutTime, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Record, Role};
use super::shared::machine_template;
use crate::model::object::autoscaler::Autoscaling;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static MACHINE_DEPLOYMENT: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachineDeployment", "machinedeployments"),
    role: Role::Pool,
    references: &[path!(spec.template.spec.infrastructureRef), path!(spec.template.spec.bootstrap.configRef)],
    uses_templates: true,
    autoscaling: Autoscaling::BySizes,
    reactions: &[machine_template::REACTIONS, REACTIONS],
    on_rotation: Replace,
    conversion: &[machine_template::CONVERSION, CONVERSION],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (Replace, spec![template.spec.failureDomain, template.spec.version]),
    (RolloutTime, spec![rollout.after, rolloutAfter]),
    (Update, spec![deletion, remediation, rollout.strategy, strategy]),
    (Reaction::REFILLED, spec![selector]),
    (Reaction::FOR_LATER_MACHINES, spec![machineNaming, machineNamingStrategy]),
    (Ignore("Cluster API no longer reads it"), spec![progressDeadlineSeconds, revisionHistoryLimit]),
];

const CONVERSION: &[Converted] = &[
    Moved(path!(spec.machineNamingStrategy), path!(spec.machineNaming)),
    Moved(path!(spec.rolloutAfter), path!(spec.rollout.after)),
    Moved(path!(spec.strategy.remediation), path!(spec.remediation)),
    Moved(path!(spec.strategy.rollingUpdate.deletePolicy), path!(spec.deletion.order)),
    Moved(path!(spec.strategy), path!(spec.rollout.strategy)),
];
