//! The checks: one record each, beside the function that runs it.

mod check;
mod cluster_keys;
mod conditions;
mod holders;
mod hooks;
mod identities;
mod leftovers;
mod listing;
mod mismatches;
mod name_clash;
mod paused;
mod policy;
mod probe;
mod providers;
mod references;
mod secrets;
mod service;
mod stored_policy;
mod stuck;
mod topology;
mod unknown_cluster;
mod versions;

pub use check::Check;

use super::examiner::UNREADABLE;

/// The checks run in this order, which findings of one severity keep in the report.
pub const ALL: &[&Check] = &[
    &stuck::CHECK,
    &holders::CRDS,
    &holders::NAMESPACES,
    &leftovers::CHECK,
    &identities::CHECK,
    &secrets::CHECK,
    &references::TEMPLATES,
    &references::BOOTSTRAP_CONFIGS,
    &references::OTHERS,
    &paused::CHECK,
    &topology::CHECK,
    &versions::CHECK,
    &mismatches::CHECK,
    &hooks::CHECK,
    &cluster_keys::CHECK,
    &probe::CHECK,
    &probe::LEASE,
    &stored_policy::CHECK,
    &providers::CHECK,
    &policy::COMPLIANCE,
    &policy::IDLE_PARTS,
    &name_clash::CHECK,
    &unknown_cluster::CHECK,
    &Check { id: UNREADABLE, doc: "`doctor` could not read some objects. It still reports the rest.", run: None },
];
