//! The rules: one record and a few pure functions each.
//!
//! A rule says only what is wrong. Exemptions, modes, overrides and "only what got worse" belong to
//! the engine.

mod delete_order;
mod finalizer_removal;
mod helm;
mod holds_clusters;
mod immutable_field;
mod immutable_template;
mod in_use;
mod invalid_value;
mod kept_value;
pub mod locks;
mod name_collision;
mod network_layout;
mod protected;
mod provisioned_subnet;
mod required_annotation;
mod unsafe_delete;

use std::borrow::Cow;

pub use {
    delete_order::RULE as DELETE_ORDER, holds_clusters::RULE as HOLDS_CLUSTERS,
    immutable_field::RULE as IMMUTABLE_FIELD, invalid_value::CIDR_FIELDS, invalid_value::RULE as INVALID_VALUE,
    name_collision::RULE as NAME_COLLISION, network_layout::RULE as NETWORK_LAYOUT, protected::RULE as PROTECTED,
    required_annotation::RULE as REQUIRED_ANNOTATION,
};

use crate::change::{Change, Operation};
use crate::facts::{Asked, Facts};
use crate::finding::Report;
use crate::object::{Kind, Object};
use crate::policy::Policy;

pub static ALL: &[&Rule] = &[
    &immutable_field::RULE,
    &immutable_template::RULE,
    &provisioned_subnet::RULE,
    &kept_value::RULE,
    &finalizer_removal::RULE,
    &required_annotation::RULE,
    &invalid_value::RULE,
    &network_layout::RULE,
    &name_collision::RULE,
    &protected::RULE,
    &delete_order::RULE,
    &in_use::RULE,
    &unsafe_delete::RULE,
    &holds_clusters::RULE,
];

pub fn find(id: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.id == id)
}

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
    pub hooks: &'static [(Operation, &'static [&'static Kind])],
    /// The kinds that it looks up by name. A Cluster's references can lead to others.
    pub reads: &'static [&'static Kind],
    pub repair: Option<Repair>,
    pub state: Option<StateCheck>,
    pub change: Option<ChangeCheck>,
    pub unchecked: Unchecked,
    /// Also runs when the stored object is terminating.
    pub binds_terminating: bool,
    /// Also runs for an AWSCluster that another controller manages.
    pub binds_externally_managed: bool,
    /// `/mutate` does not refuse for this rule alone.
    pub left_to_validate: bool,
}

impl Rule {
    /// What a rule is unless its record says otherwise.
    const BASE: Self = Self {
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

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
