//! The shape of a rule's record.

use std::borrow::Cow;

use crate::internal::change::{Change, Operation};
use crate::internal::facts::{Asked, Facts};
use crate::internal::finding::Report;
use crate::internal::object::{Kind, Object};
use crate::internal::policy::Policy;

/// All that a rule may look at.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub change: Change<'a>,
    pub policy: &'a Policy,
    pub facts: &'a Facts,
}

/// Edits a copy of the requested object.
pub type Repair = fn(&Case<'_>, &mut Cow<'_, Object>, Report<'_>) -> Asked;
/// Finds the flaws of one object. The engine drops those that the stored object has too.
pub type StateCheck = fn(&Case<'_>, &Object, Report<'_>);
/// Judges the change as a whole.
pub type ChangeCheck = fn(&Case<'_>, Report<'_>) -> Asked;

/// What follows when a lookup of the rule fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unchecked {
    Warn,
    /// "Could not check", unless the object has an override.
    Refuse,
    /// The same even with an override, since the lookup decides whether that counts.
    AlwaysRefuse,
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    /// Markdown, for `explain` and the manual.
    pub doc: &'static str,
    /// Mostly `kinds_where!`, so that a new kind needs no edit here.
    pub hooks: &'static [(Operation, &'static [&'static Kind])],
    /// The kinds that it looks up by name. A Cluster's references can lead to others.
    pub reads: &'static [&'static Kind],
    pub repair: Option<Repair>,
    pub state: Option<StateCheck>,
    pub change: Option<ChangeCheck>,
    pub unchecked: Unchecked,
    /// Also runs when the stored object is terminating.
    pub binds_terminating: bool,
    /// Also runs for an object that another controller manages.
    pub binds_externally_managed: bool,
    /// `/mutate` does not refuse for this rule alone.
    pub left_to_validate: bool,
}

impl Rule {
    /// What a rule is unless its record says otherwise.
    pub const BASE: Self = Self {
        id: "",
        summary: "",
        doc: "",
        hooks: &[],
        reads: &[],
        repair: None,
        state: None,
        change: None,
        unchecked: Unchecked::Refuse,
        binds_terminating: false,
        binds_externally_managed: false,
        left_to_validate: false,
    };

    pub fn is_hooked(&self, operation: Operation, kind: &Kind) -> bool {
        self.hooks.iter().any(|(hooked, kinds)| *hooked == operation && kind.is_any(kinds))
    }
}
