//! The rules: one record and a few pure functions each.
//!
//! A rule says only what is wrong. Exemptions, modes, overrides and "only what got worse" belong to
//! the engine.

mod allowed_namespaces;
pub mod change_gate;
pub mod change_notice;
pub mod cluster_keys;
mod control_plane_quorum;
pub mod delete_order;
mod delivery;
mod finalizer_removal;
mod holds_clusters;
mod identities;
mod immutable_field;
mod immutable_template;
pub mod in_use;
mod invalid_policy;
mod invalid_topology;
pub mod invalid_value;
mod kept_value;
pub mod missing_reference;
pub mod name_collision;
pub mod network_layout;
mod omitted_replicas;
pub mod own_namespace;
pub mod part_mismatch;
pub mod policy_change;
mod protected;
mod provisioned_subnet;
pub mod required_metadata;
mod rule;
mod scaling;
pub mod topology_lock;
mod unsafe_delete;
pub mod version_skew;
pub mod webhook;

pub use allowed_namespaces::AllowedNamespaces;
pub use rule::{EffectsCheck, Enforcer, Hook, Rule, RuleContext, StateCheck};
pub use webhook::Webhook;

/// Messages, the webhook configurations and the manual list the rules in this order.
pub const ALL: &[&Rule] = &[
    &immutable_field::RULE,
    &immutable_template::RULE,
    &provisioned_subnet::RULE,
    &topology_lock::RULE,
    &kept_value::RULE,
    &omitted_replicas::RULE,
    &finalizer_removal::RULE,
    &required_metadata::ANNOTATIONS,
    &required_metadata::LABELS,
    &invalid_value::RULE,
    &network_layout::RULE,
    &part_mismatch::RULE,
    &invalid_topology::RULE,
    &name_collision::RULE,
    &version_skew::RULE,
    &protected::RULE,
    &delete_order::RULE,
    &in_use::RULE,
    &unsafe_delete::RULE,
    &holds_clusters::RULE,
    &control_plane_quorum::RULE,
    &cluster_keys::RULE,
    &missing_reference::RULE,
    &invalid_policy::RULE,
    &policy_change::RULE,
    &own_namespace::RULE,
    &change_gate::RULE,
    &change_notice::RULE,
];

pub fn find(id: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.id == id)
}

pub fn ids() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|rule| rule.id)
}

pub fn exists(id: &str) -> bool {
    find(id).is_some()
}
