//! Blocks of a spec that several kinds have, or that one kind has several times.

pub mod eks_addons;
pub mod eks_lockouts;
pub mod eks_ratchets;
pub mod eks_zones;
pub mod endpoint;
pub mod garbage_collection;
pub mod iam_role;
pub mod instance_metadata;
pub mod kubeadm;
pub mod launch_template;
pub mod load_balancer;
pub mod machine_spec;
pub mod machine_template;
pub mod nat_zones;
pub mod network;
pub mod node_group_values;
pub mod pool_loops;
pub mod template;
pub mod topology_conversion;
pub mod topology_settings;
