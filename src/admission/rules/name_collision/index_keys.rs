//! Keys for an index of namesakes, for a caller that cannot compare a cluster with every one of them.

use super::account_holder;
use super::site::Site;
use crate::model::facts::{Query, Select};
use crate::model::kinds::Role;
use crate::model::object::Object;

pub fn asks_for_namesakes(query: &Query) -> bool {
    query.namespace.is_empty()
        && match &query.select {
            Select::Named(_) => query.kind.record().role == Role::Cluster,
            Select::EksCluster(_) => true,
            _ => false,
        }
}

/// Finds what holds a Cluster's region and identity.
pub fn holder_query(cluster: &Object) -> Option<Query> {
    account_holder::reference_of(cluster).map(|holder| Query::target(&holder, cluster.namespace()))
}

/// Finds the role identity that names the holder's account.
pub fn role_query(holder: &Object) -> Option<Query> {
    Site::of(holder).role_query()
}

/// The keys of a cluster with this holder and role, from the widest to the narrowest. Two clusters that collide share a key
/// that few others have, unless those collide too.
pub fn of(holder: &Object, role: Option<&Object>) -> Vec<String> {
    let Some(network) = holder.record().network else { return vec![String::new()] };
    let site = Site::of(holder);
    let (region, account, vpc) = (site.region(), site.account_key(role), network.vpc_id_of(holder));
    let sort = (&holder.kind.name, network.is_users_own_vpc(holder), holder.has_own_finalizer());
    vec![
        String::new(),
        format!("{region:?}"),
        format!("{region:?} {vpc:?}"),
        format!("{region:?} {account:?}"),
        format!("{region:?} {account:?} {vpc:?}"),
        format!("{region:?} {account:?} {sort:?}"),
    ]
}
