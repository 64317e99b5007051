//! Records that stand for every kind of a group that has none of its own, such as other providers' control planes.

use super::record::reaction::{Reaction, spec};
use super::record::{Record, Role};
use super::shared::{endpoint, template};
use crate::model::object::kind::{BOOTSTRAP_GROUP, CONTROL_PLANE_GROUP};
use crate::model::object::{Kind, path};

pub static OTHER_CONTROL_PLANES: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "*", "*"),
    role: Role::ControlPlane,
    alternative_references: &[
        path!(spec.machineTemplate.spec.infrastructureRef),
        path!(spec.machineTemplate.infrastructureRef),
        // Talos, and older RKE2.
        path!(spec.infrastructureTemplate),
        path!(spec.infrastructureRef),
    ],
    endpoint: Some(endpoint::BLOCK),
    uses_templates: true,
    reactions: &[&[(Reaction::Scale, spec![replicas]), (Reaction::OVERWRITTEN, &[endpoint::BLOCK])]],
    ..FAMILY
};

pub static CONTROL_PLANE_TEMPLATES: Record = Record {
    kind: &Kind::fixed(CONTROL_PLANE_GROUP, "*Template", "*"),
    role: Role::Template,
    reactions: &[template::REACTIONS],
    ..FAMILY
};

pub static BOOTSTRAP_TEMPLATES: Record = Record {
    kind: &Kind::fixed(BOOTSTRAP_GROUP, "*Template", "*"),
    role: Role::Template,
    reactions: &[template::REACTIONS],
    bootstrap_config: Some(path!(spec.template.spec)),
    ..FAMILY
};

pub static BOOTSTRAP_CONFIGS: Record = Record {
    kind: &Kind::fixed(BOOTSTRAP_GROUP, "*", "*"),
    reactions: &[&[(Reaction::Content, &[path!(spec)])]],
    bootstrap_config: Some(path!(spec)),
    ..FAMILY
};

const FAMILY: Record = Record { versions: &["*"], has_unlisted_controllers: true, ..Record::BASE };

pub fn find(kind: &Kind) -> Option<&'static Record> {
    let fits = |family: &&Record| {
        family.kind.group == kind.group && kind.name.ends_with(family.kind.name.trim_start_matches('*'))
    };
    [&CONTROL_PLANE_TEMPLATES, &BOOTSTRAP_TEMPLATES, &OTHER_CONTROL_PLANES, &BOOTSTRAP_CONFIGS].into_iter().find(fits)
}

impl Kind {
    pub fn is_family(&self) -> bool {
        self.plural == "*"
    }
}
