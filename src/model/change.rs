//! What is being done, to which object, by whom and when.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::object::{Object, Path};

/// Stands for whoever will apply a manifest, where that is not known yet.
pub const UNKNOWN_USER: &str = "<the user who applies it>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Connect => "connect",
        }
    }
}

/// What happens to the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cascade {
    Background,
    Foreground,
    Orphan,
}

#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Create(&'a Object),
    Update {
        old: &'a Object,
        new: &'a Object,
    },
    Delete {
        old: &'a Object,
        cascade: Cascade,
        /// One request deletes a whole collection, and kube-apiserver reviews its objects side by side.
        is_collection: bool,
    },
}

impl<'a> Action<'a> {
    /// What a plain `kubectl delete` of the object sends.
    pub fn delete(old: &'a Object) -> Self {
        Self::Delete { old, cascade: Cascade::Background, is_collection: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub action: Action<'a>,
    pub user: &'a str,
    /// The name that the client gives itself in an update, such as `kubectl-patch`. Often empty.
    pub field_manager: &'a str,
    pub dry_run: bool,
    /// Set by `check` and `doctor`. Their facts already show all else that the change does.
    pub is_simulated: bool,
    pub time: Timestamp,
}

impl<'a> Change<'a> {
    /// A change that a command judges as if it were made now.
    pub fn simulated(action: Action<'a>, user: &'a str) -> Self {
        Self { action, user, field_manager: "", dry_run: false, is_simulated: true, time: Timestamp::now() }
    }

    pub fn operation(&self) -> Operation {
        match self.action {
            Action::Create(_) => Operation::Create,
            Action::Update { .. } => Operation::Update,
            Action::Delete { .. } => Operation::Delete,
        }
    }

    pub fn stored(&self) -> Option<&'a Object> {
        match self.action {
            Action::Create(_) => None,
            Action::Update { old, .. } | Action::Delete { old, .. } => Some(old),
        }
    }

    pub fn requested(&self) -> Option<&'a Object> {
        match self.action {
            Action::Create(new) | Action::Update { new, .. } => Some(new),
            Action::Delete { .. } => None,
        }
    }

    /// The requested object, or the stored one that is to be deleted.
    pub fn object(&self) -> &'a Object {
        match self.action {
            Action::Create(object) | Action::Update { new: object, .. } | Action::Delete { old: object, .. } => object,
        }
    }

    /// Whether the user is not a service account. Kubernetes' own users are exempt before any rule asks this.
    pub fn is_by_person(&self) -> bool {
        !self.user.starts_with("system:serviceaccount:")
    }

    /// Whether this is an update that does not touch the field, and so cannot add a flaw to it.
    pub fn leaves_alone(&self, field: &Path) -> bool {
        matches!(self.action, Action::Update { old, new } if !field.differs_between(&old.json, &new.json))
    }

    /// The same change, with `new` as the requested object.
    pub fn requesting(self, new: &'a Object) -> Self {
        let action = match self.action {
            Action::Create(_) => Action::Create(new),
            Action::Update { old, .. } => Action::Update { old, new },
            delete @ Action::Delete { .. } => delete,
        };
        Self { action, ..self }
    }
}
