use super::record::{Record, Role};
use crate::model::object::autoscaler::Autoscaling;
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Kind, path};

pub static MACHINE_DEPLOYMENT: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "MachineDeployment", "machinedeployments"),
    role: Role::Pool,
    references: &[path!(spec.template.spec.infrastructureRef), path!(spec.template.spec.bootstrap.configRef)],
    uses_templates: true,
    autoscaling: Autoscaling::BySizes,
    ..Record::BASE
};
