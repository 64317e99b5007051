//! Blocks of a spec that several kinds have, or that one kind has several times.

pub mod endpoint;
pub mod garbage_collection;
pub mod load_balancer;
pub mod network;
