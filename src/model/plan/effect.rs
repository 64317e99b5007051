//! One thing that a change does to one cluster. Its JSON form is documented in `docs/plan.md`, and stable.

use std::fmt;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

pub use crate::model::action::Action;
use crate::model::object::{Json, Key, Object, Path, Sides};
use crate::model::policy::Policy;
use crate::model::topology::Revert;
use crate::util::text;

/// An effect lists this many changes and causes, so that a huge object cannot fill the memory with them.
const MOST_LISTED: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Cluster,
    ControlPlane,
    Pool(String),
    Addon(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ClusterId {
    pub namespace: String,
    pub name: String,
    /// Whether it is protected before the change.
    pub protected: bool,
    /// Unset if only its parts say that there is such a Cluster.
    #[serde(skip)]
    pub is_found: bool,
    /// The positions of the policy's gates that cover it before or after the change.
    #[serde(skip)]
    pub gates: Vec<usize>,
}

/// An edit behind an effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub object: Key,
    /// `None` if the whole object comes or goes.
    pub field: Option<Path>,
}

/// A field that changes, in an object that is written or that a class renders.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct FieldChange {
    pub kind: String,
    pub field: Path,
    /// Both are null if they are hidden.
    #[serde(flatten)]
    pub values: Sides<Json>,
    pub hidden: Option<Hidden>,
    /// Whether the object is the target's own, and not one that it names.
    #[serde(skip)]
    pub is_own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Hidden {
    Sensitive,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub action: Action,
    pub cluster: ClusterId,
    pub target: Target,
    /// `None` if the number is not known, or the effect is not on machines.
    pub machines: Option<i64>,
    /// The counts of a scaling, or the versions of an upgrade.
    pub from: Json,
    pub to: Json,
    /// For a deferred effect, the action that waits.
    pub waiting: Option<Action>,
    /// For a rollout that is set for a later time, that time.
    #[serde(skip)]
    pub starts_at: Option<Timestamp>,
    #[serde(skip)]
    pub causes: Vec<Cause>,
    pub changes: Vec<FieldChange>,
    pub omitted_changes: usize,
    /// Clauses on why the effect is what it is, or what it depends on.
    #[serde(rename = "note", serialize_with = "joined")]
    pub notes: Vec<String>,
}

fn joined<S: Serializer>(notes: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    (!notes.is_empty()).then(|| notes.join("; ")).serialize(serializer)
}

impl ClusterId {
    pub(super) fn of(clusters: Sides<&Object>, policy: &Policy) -> Self {
        let (namespace, name) = (clusters.old.namespace().to_owned(), clusters.old.name().to_owned());
        let gates = policy.gates_where(|gate| clusters.each().any(|cluster| gate.covers(cluster)));
        Self { namespace, name, protected: policy.protect.covers(clusters.old), is_found: true, gates }
    }

    /// Its labels are not known, so only a gate with no selector covers it.
    pub(super) fn not_found(namespace: &str, name: String, policy: &Policy) -> Self {
        let gates = policy.gates_where(|gate| gate.selector.is_none() && gate.has_namespace(namespace));
        Self { namespace: namespace.to_owned(), name, protected: false, is_found: false, gates }
    }

    pub(super) fn place(&self, effects: Vec<Effect>) -> Vec<Effect> {
        effects.into_iter().map(|effect| Effect { cluster: self.clone(), ..effect }).collect()
    }
}

impl Cause {
    pub fn at(object: &Object, field: impl Into<Path>) -> Self {
        Self { field: Some(field.into()), ..Self::whole(object) }
    }

    pub fn whole(object: &Object) -> Self {
        Self { object: object.key(), field: None }
    }
}

impl From<&Revert> for Cause {
    fn from(revert: &Revert) -> Self {
        Self { object: revert.object.clone(), field: Some(revert.field.clone()) }
    }
}

impl Effect {
    pub(super) fn new(action: Action, target: &Target, causes: impl IntoIterator<Item = Cause>) -> Self {
        Self {
            action,
            cluster: ClusterId::default(),
            target: target.clone(),
            machines: None,
            from: Json::Null,
            to: Json::Null,
            waiting: None,
            starts_at: None,
            causes: causes.into_iter().collect(),
            changes: Vec::new(),
            omitted_changes: 0,
            notes: Vec::new(),
        }
    }

    pub(super) fn because(mut self, note: &str) -> Self {
        self.note(note);
        self
    }

    pub(super) fn note(&mut self, note: &str) {
        if self.notes.len() < text::FEW && !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub(super) fn blame(&mut self, cause: Cause) {
        if self.causes.len() < MOST_LISTED && !self.causes.contains(&cause) {
            self.causes.push(cause);
        }
    }

    pub(super) fn list(&mut self, change: impl FnOnce() -> FieldChange) {
        if self.changes.len() < MOST_LISTED {
            self.changes.push(change());
        } else {
            self.omitted_changes += 1;
        }
    }

    /// Takes over the other's causes and changes.
    pub(super) fn absorb(&mut self, other: Self) {
        other.causes.into_iter().for_each(|cause| self.blame(cause));
        self.omitted_changes += other.omitted_changes;
        self.starts_at = self.starts_at.or(other.starts_at);
        for change in other.changes {
            if !self.changes.contains(&change) {
                self.list(|| change);
            }
        }
    }
}

/// Leaves one effect for each action on a target. A replacement also brings what was deferred or unknown.
pub(super) fn merged(mut effects: Vec<Effect>) -> Vec<Effect> {
    effects.sort_by(|a, b| {
        (&a.target, a.action, a.waiting.is_none(), a.waiting).cmp(&(
            &b.target,
            b.action,
            b.waiting.is_none(),
            b.waiting,
        ))
    });
    let mut kept: Vec<Effect> = Vec::new();
    for effect in effects {
        let is_brought_along = effect.waiting.is_none() && matches!(effect.action, Action::Defer | Action::Unknown);
        let takes_it = |known: &&mut Effect| match known.action {
            Action::Destroy => true,
            Action::Replace if is_brought_along => true,
            action => action == effect.action,
        };
        match kept.iter_mut().rev().take_while(|known| known.target == effect.target).find(takes_it) {
            Some(known) => {
                if known.action == effect.action {
                    effect.notes.iter().for_each(|note| known.note(note));
                    known.machines = known.machines.max(effect.machines);
                }
                known.absorb(effect);
            }
            None => kept.push(effect),
        }
    }
    kept
}

/// As a sentence names it.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => out.write_str("the cluster"),
            Self::ControlPlane => out.write_str("control plane"),
            Self::Pool(name) => write!(out, "pool {}", text::name(name)),
            Self::Addon(name) => write!(out, "add-on {}", text::name(name)),
        }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Cluster => serializer.serialize_str("cluster"),
            Self::ControlPlane => serializer.serialize_str("control-plane"),
            Self::Pool(name) => serializer.collect_str(&format_args!("pool/{name}")),
            Self::Addon(name) => serializer.collect_str(&format_args!("addon/{name}")),
        }
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", text::name(&self.namespace), text::name(&self.name))
    }
}
