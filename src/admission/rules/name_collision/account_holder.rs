//! The object that holds a Cluster's region and identity: its AWSCluster, or on EKS its control plane.

use std::borrow::Cow;

use crate::admission::rules::topology_lock;
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::object::{Object, Reference};

pub enum AccountHolder<'a> {
    /// The stored object, or the one that the Cluster's class renders.
    Known(Cow<'a, Object>),
    Unknown,
    NotOnAws,
}

/// If both of the Cluster's parts have a region and an identity, this is the control plane.
pub fn reference_of(cluster: &Object) -> Option<Reference> {
    cluster.references().filter(|reference| reference.record().network.is_some()).last()
}

fn is_on_aws(cluster: &Object) -> bool {
    cluster.references().any(|reference| reference.record().is_aws_infrastructure)
}

/// Whether the Cluster is on AWS, or its class has not made its infrastructure yet.
pub fn may_be_on_aws(cluster: &Object) -> bool {
    is_on_aws(cluster) || (cluster.infrastructure_ref().is_none() && cluster.class_name().is_some())
}

impl<'a> AccountHolder<'a> {
    pub fn of(facts: &'a Facts, cluster: &Object) -> LookupResult<Self> {
        if let Some(reference) = reference_of(cluster)
            && let Some(stored) = facts.get(Query::target(&reference, cluster.namespace()))?
        {
            return Ok(Self::Known(Cow::Borrowed(stored)));
        }
        let Some(class) = facts.class_of(cluster)? else { return Ok(Self::Unknown) };
        Ok(match topology_lock::would_create(facts, cluster, class)? {
            Some(new) if new.has_known_account => Self::Known(Cow::Owned(new.holder)),
            None if !is_on_aws(cluster) => Self::NotOnAws,
            _ => Self::Unknown,
        })
    }

    pub fn known(&self) -> Option<&Object> {
        match self {
            Self::Known(holder) => Some(holder),
            Self::Unknown | Self::NotOnAws => None,
        }
    }
}
