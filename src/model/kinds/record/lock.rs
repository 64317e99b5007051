//! A built-in lock of `immutable-field`.

use std::borrow::Cow;

use crate::model::finding::Severity;
use crate::model::object::{Json, NULL, Object, Path, Reference, path};

/// Locks on the fields of some blocks. If a field has several locks, only the first that is broken is reported.
pub struct LockTable {
    pub blocks: &'static [Block],
    /// What the manual calls the blocks, if there are several.
    pub title: &'static str,
    pub locks: &'static [Lock],
}

pub struct Block {
    pub path: &'static Path,
    /// If set, the locks apply only when both the stored and the requested object have the block.
    pub is_optional: bool,
}

pub struct Lock {
    /// The field's path, relative to the table's block.
    pub field: &'static Path,
    /// Brings values that mean the same to one form, before they are compared.
    pub normalize: fn(&Json) -> Cow<'_, Json>,
    pub when: When,
    pub unless: Unless,
    /// `Firm` where upstream enforces the lock too, so that an override could not help.
    pub severity: Severity,
    pub why: &'static str,
    pub fix: &'static str,
    /// Words the problem, where the two values would not show it.
    pub describe: Option<fn(&LockedEdit<'_>, requested: &Object) -> String>,
}

/// The condition under which a change of the field breaks the lock.
pub struct When {
    pub doc: &'static str,
    pub holds: fn(&LockedEdit<'_>) -> bool,
}

/// An exception that admits a change although the lock's condition holds.
#[derive(Clone, Copy)]
pub enum Unless {
    Nothing,
    Requested(fn(&LockedEdit<'_>, requested: &Object) -> bool),
    /// The old and the new identity are roles of one AWS account.
    SameAccount,
    /// No built cluster has this identity.
    Unused,
    /// The stored reference names an object that does not exist, so it is a typo.
    Dangling,
}

/// A locked field whose value differs.
pub struct LockedEdit<'a> {
    pub stored: &'a Object,
    /// The stored map that the lock's table is about.
    pub block: &'a Json,
    pub was: &'a Json,
    pub now: &'a Json,
}

pub const SPEC: &[Block] = &[Block { path: path!(spec), is_optional: false }];
pub const METADATA: &[Block] = &[Block { path: path!(metadata), is_optional: false }];

pub const ALWAYS: When = When { doc: "always", holds: |_| true };
pub const ONCE_SET: When = When { doc: "once set", holds: |edit| !edit.was.is_null() };
pub const REMOVAL: When = When { doc: "cannot be removed", holds: |edit| edit.now.is_null() };
pub const PROVISIONED: When = When { doc: "once provisioned", holds: |edit| edit.stored.is_provisioned() };
pub const SET_AND_PROVISIONED: When =
    When { doc: "once set and provisioned", holds: |edit| !edit.was.is_null() && edit.stored.is_provisioned() };

impl Block {
    pub const fn optional(path: &'static Path) -> Self {
        Self { path, is_optional: true }
    }
}

impl LockTable {
    pub const fn new(blocks: &'static [Block], locks: &'static [Lock]) -> Self {
        Self { blocks, title: "", locks }
    }

    /// Each lock with its field's whole path, in each block.
    pub fn fields(&self) -> impl Iterator<Item = (Path, &'static Lock)> {
        self.blocks.iter().flat_map(|block| self.locks.iter().map(|lock| (block.path.join(lock.field), lock)))
    }
}

impl Lock {
    pub const fn new(field: &'static Path, when: When, severity: Severity, why: &'static str) -> Self {
        let fix = "Set it back. To use another value, create a new cluster.";
        Self { field, normalize: blank_as_null, when, unless: Unless::Nothing, severity, why, fix, describe: None }
    }

    pub const fn fix(self, fix: &'static str) -> Self {
        Self { fix, ..self }
    }

    pub const fn described_by(self, describe: fn(&LockedEdit<'_>, &Object) -> String) -> Self {
        Self { describe: Some(describe), ..self }
    }

    pub const fn unless(self, unless: Unless) -> Self {
        Self { unless, ..self }
    }

    pub const fn compared_by(self, normalize: fn(&Json) -> Cow<'_, Json>) -> Self {
        Self { normalize, ..self }
    }
}

fn blank_as_null(value: &Json) -> Cow<'_, Json> {
    Cow::Borrowed(if value.is_blank() { &NULL } else { value })
}

pub fn or_default(value: &Json, default: Json) -> Cow<'_, Json> {
    if value.is_blank() { Cow::Owned(default) } else { Cow::Borrowed(value) }
}

/// Compares only whether a value is present. It is for a block that has an effect even when it is empty.
pub fn presence(value: &Json) -> Cow<'_, Json> {
    Cow::Owned(if value.is_null() { Json::Null } else { Json::Map(Default::default()) })
}

/// Compares references, whose other fields differ between the API versions.
pub fn kind_group_and_name(value: &Json) -> Cow<'_, Json> {
    let shown = Reference::read(value).map(|Reference { kind, name }| format!("{}.{}/{name}", kind.name, kind.group));
    Cow::Owned(shown.as_deref().map_or(Json::Null, Json::from))
}
