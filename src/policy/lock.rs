//! An entry of the policy's `immutable`.

use serde::Deserialize;

use super::lock_path::{FieldPath, LockPath};
use super::names::{GuardedKind, LockedField};
use super::{Policy, PolicyLock};
use crate::internal::object::{Kind, Path};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub kind: GuardedKind,
    pub path: LockedField,
    pub why: Option<String>,
}

impl Lock {
    /// The public form, which cannot pick an item by a key.
    pub(super) fn to_public(&self) -> Option<PolicyLock> {
        let path = FieldPath::from_path(&self.path.0);
        (path.0.len() == self.path.0.steps().len()).then_some(PolicyLock { kind: self.kind, path: LockPath(path) })
    }

    /// Its field, as each API version spells it.
    pub fn fields(&self) -> Vec<Path> {
        self.kind.0.record().spellings(&self.path.0)
    }
}

impl Policy {
    /// Those of the public `immutable`, which a caller may have edited, and those that it cannot hold.
    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        let public = self.immutable.iter().map(|PolicyLock { kind, path }| {
            let path = LockedField(path.0.to_path());
            let stated = self.stated_locks.iter().find(|lock| lock.kind == *kind && lock.path.0 == path.0);
            Lock { kind: *kind, path, why: stated.and_then(|lock| lock.why.clone()) }
        });
        public.chain(self.stated_locks.iter().filter(|lock| lock.to_public().is_none()).cloned())
    }

    pub(crate) fn locks_of(&self, kind: &Kind) -> impl Iterator<Item = Lock> {
        self.locks().filter(move |lock| lock.kind.0 == kind)
    }
}
