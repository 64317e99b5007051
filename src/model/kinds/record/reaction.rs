//! What upstream does when a part of a spec is edited. The plan takes a part that no record lists for unknown.

use super::Record;
use crate::model::object::{Json, Object, Path, Sides};

pub const SET_ONCE: &str = "the field is meant to be set once";

/// A text says why, as a clause.
#[derive(Clone, Copy)]
pub enum Reaction {
    /// It replaces the running machines.
    Replace,
    /// It changes what runs in place.
    Update,
    /// The same, with a remark.
    UpdateBut(&'static str),
    /// It upgrades a managed control plane in place.
    Upgrade,
    /// Only machines that are made later get it.
    Defer(&'static str),
    /// It is stored and never applied.
    Ignore(&'static str),
    Unknown(&'static str),
    /// This is no edit, as when a value that a controller wrote is left out.
    Nothing,
    /// It depends on the value of the field that changed.
    ByValue(fn(Sides<&Json>) -> Reaction),
    /// It depends on other parts of the object.
    ByObject(fn(Sides<&Object>) -> Reaction),

    // The plan works out the rest, since they depend on the time or on other objects.
    /// The number of machines.
    Scale,
    /// A pause, which holds back other work.
    Pause,
    /// A time at which all older machines are replaced.
    RolloutTime,
    /// It names another machine template or group.
    Infrastructure,
    /// It names another bootstrap template, config or Secret.
    Bootstrap,
    /// The list of EKS add-ons.
    Addons,
    /// When the flag is turned on, CAPA deletes the add-on of this name.
    Disables(&'static str),
    /// It goes into a MachinePool's group, together with fields of other objects.
    Launch(LaunchInput),
    /// It goes into the objects that a class renders.
    Render,
    /// It is what machines are made from, so the object that names this one decides.
    Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchInput {
    Version,
    Image,
    Tags,
    SecurityGroups,
    Placement,
}

/// Each reaction with its fields, in both API versions. The longest path that covers a field decides.
pub type Reactions = &'static [(Reaction, &'static [&'static Path])];

/// Paths below `spec`, as in `spec![replicas, network.subnets[].id]`.
macro_rules! spec {
    ($($($key:ident $([$($inside:expr)?])*).+),+ $(,)?) => {
        &[$($crate::model::object::path!(spec.$($key $([$($inside)?])*).+)),+]
    };
}
pub(crate) use spec;

impl Reaction {
    /// For a field that is set once. Only an override or `mode: warn` lets a change of it through.
    pub const FIXED: Self = Self::ByValue(|value| match (value.old.is_blank(), value.new.is_blank()) {
        (true, true) => Self::Nothing,
        (true, false) => Self::Update,
        (false, _) => Self::Unknown(SET_ONCE),
    });
    /// For a field that a controller fills in if it is left out.
    pub const REFILLED: Self = Self::ByValue(|value| if value.new.is_blank() { Self::Nothing } else { Self::Update });
    /// For a field that a controller writes, whatever it holds.
    pub const OVERWRITTEN: Self = Self::ByValue(|value| match value.new.is_blank() {
        true => Self::Nothing,
        false => Self::Ignore("the controller writes this field itself"),
    });
    pub const UNLISTED: Self = Self::Unknown("the guard does not know what upstream does with this change");
    pub const FOR_LATER_MACHINES: Self = Self::UpdateBut("it applies to machines that are made later");
}

impl Record {
    /// The reaction to an edit of the field, and the part of the spec that the record lists it under.
    pub fn reaction_to(&self, field: &Path) -> Option<(Reaction, &'static Path)> {
        let all = self.reactions.iter().copied().flatten();
        let all = all.flat_map(|(reaction, parts)| parts.iter().map(|part| (*reaction, *part)));
        all.filter(|(_, part)| part.covers(field)).max_by_key(|(_, part)| part.steps().len())
    }
}
