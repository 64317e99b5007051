//! What the guard knows of each kind: one file and one [`Record`] a kind.

mod aws_cluster;
mod aws_cluster_template;
mod aws_fargate_profile;
mod aws_machine;
mod aws_machine_pool;
mod aws_machine_template;
mod aws_managed_cluster;
mod aws_managed_cluster_template;
mod aws_managed_control_plane;
mod aws_managed_machine_pool;
mod cluster;
mod cluster_class;
mod config_map;
mod controller_identity;
mod crd;
pub mod families;
mod kubeadm_control_plane;
mod machine;
mod machine_deployment;
mod machine_health_check;
mod machine_pool;
mod machine_set;
mod namespace;
mod node;
pub mod record;
mod role_identity;
mod rosa_cluster;
mod rosa_control_plane;
mod rosa_machine_pool;
mod rosa_network;
mod rosa_role_config;
pub mod shared;
mod static_identity;
mod webhook_configuration;

pub use record::{Record, Role};

use crate::model::object::Kind;

macro_rules! kinds {
    ($($file:ident::$record:ident,)*) => {
        $(pub use $file::$record;)*
        pub const ALL: &[&Record] = &[$(&$record),*];
    };
}

// Hooks, the manual and reports list kinds in this order.
kinds! {
    cluster::CLUSTER,
    aws_cluster::AWS_CLUSTER,
    aws_machine_template::AWS_MACHINE_TEMPLATE,
    aws_managed_cluster::AWS_MANAGED_CLUSTER,
    rosa_cluster::ROSA_CLUSTER,
    aws_cluster_template::AWS_CLUSTER_TEMPLATE,
    aws_managed_cluster_template::AWS_MANAGED_CLUSTER_TEMPLATE,
    kubeadm_control_plane::KUBEADM_CONTROL_PLANE,
    aws_managed_control_plane::AWS_MANAGED_CONTROL_PLANE,
    rosa_control_plane::ROSA_CONTROL_PLANE,
    machine_deployment::MACHINE_DEPLOYMENT,
    machine_pool::MACHINE_POOL,
    machine_set::MACHINE_SET,
    machine::MACHINE,
    machine_health_check::MACHINE_HEALTH_CHECK,
    aws_machine::AWS_MACHINE,
    aws_machine_pool::AWS_MACHINE_POOL,
    aws_managed_machine_pool::AWS_MANAGED_MACHINE_POOL,
    rosa_machine_pool::ROSA_MACHINE_POOL,
    aws_fargate_profile::AWS_FARGATE_PROFILE,
    rosa_network::ROSA_NETWORK,
    rosa_role_config::ROSA_ROLE_CONFIG,
    cluster_class::CLUSTER_CLASS,
    controller_identity::CONTROLLER_IDENTITY,
    role_identity::ROLE_IDENTITY,
    static_identity::STATIC_IDENTITY,
    namespace::NAMESPACE,
    crd::CRD,
    config_map::CONFIG_MAP,
    node::NODE,
    webhook_configuration::WEBHOOK_CONFIGURATION,
}

/// The kinds whose records meet a condition, as a constant: `kinds_where!(|kind| kind.is_guarded)`.
/// With several conditions, those that meet the first come first.
macro_rules! kinds_where {
    ($(|$record:ident| $condition:expr),+ $(,)?) => {{
        use $crate::model::kinds::{ALL, Selection};
        const SELECTION: &Selection = &{
            let mut selection = Selection::EMPTY;
            $(
                let mut rest = ALL;
                while let [$record, others @ ..] = rest {
                    if $condition {
                        selection.add(ALL.len() - rest.len());
                    }
                    rest = others;
                }
            )+
            selection
        };
        SELECTION.kinds()
    }};
}
pub(crate) use kinds_where;

/// The kinds whose creates and updates are judged, and that a policy can name.
pub const GUARDED: &[&Kind] = kinds_where!(|kind| kind.is_guarded);

/// What [`kinds_where`] builds at compile time.
pub struct Selection {
    kinds: [&'static Kind; ALL.len()],
    is_selected: [bool; ALL.len()],
    count: usize,
}

impl Selection {
    pub const EMPTY: Self = Self { kinds: [Record::BASE.kind; _], is_selected: [false; _], count: 0 };

    #[expect(clippy::indexing_slicing, reason = "runs at compile time")]
    pub const fn add(&mut self, position: usize) {
        if !self.is_selected[position] {
            self.is_selected[position] = true;
            self.kinds[self.count] = ALL[position].kind;
            self.count += 1;
        }
    }

    pub const fn kinds(&self) -> &[&'static Kind] {
        self.kinds.split_at(self.count).0
    }
}

fn find(group: &str, name: &str) -> Option<&'static Record> {
    ALL.iter().copied().find(|record| record.kind.name == name && record.kind.group == group)
}

impl Kind {
    /// An unknown kind gets the plural that Cluster API's provider contract requires of its CRD.
    pub fn new(group: &str, name: &str) -> Self {
        find(group, name).map_or_else(|| Self::with_usual_plural(group, name), |record| record.kind.clone())
    }

    pub fn of_api_version(api_version: &str, name: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), name)
    }

    pub fn record(&self) -> &'static Record {
        find(&self.group, &self.name).or_else(|| families::find(self)).unwrap_or(&record::UNKNOWN)
    }

    /// The kind's name, if the guard has a record for it.
    pub fn known_name(&self) -> Option<&'static str> {
        find(&self.group, &self.name).map(|record| &*record.kind.name)
    }

    /// A kind that the guard does not know counts as namespaced.
    pub fn is_cluster_scoped(&self) -> bool {
        self.record().is_cluster_scoped
    }
}
