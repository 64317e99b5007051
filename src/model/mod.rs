//! What the guard knows: objects and their kinds, a request, a finding, the policy, what a ClusterClass renders, and
//! what a change will do.

// Each module imports only those before it.
pub mod object;

pub mod finding;
pub mod refusal;

pub mod kinds;

pub mod action;
pub mod change;
pub mod facts;
pub mod overrides;
pub mod policy;
pub mod topology;

pub mod plan;
