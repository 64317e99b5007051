//! Which requests the rules leave alone, so that the guard never blocks a cluster's lifecycle.

pub mod controllers;

use crate::model::change::{Action, Change};
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Object, Reference, marks};
use crate::model::policy::Policy;
use controllers::is_controller;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exemption {
    Controller,
    GarbageCollector,
    NamespaceController,
    /// `clusterctl move` is taking the object away.
    Leaving,
    /// A move or a restore is bringing the object.
    Arriving,
}

pub const KUBERNETES_USERS: [(&str, Exemption); 3] = [
    ("system:serviceaccount:kube-system:generic-garbage-collector", Exemption::GarbageCollector),
    ("system:kube-controller-manager", Exemption::GarbageCollector),
    ("system:serviceaccount:kube-system:namespace-controller", Exemption::NamespaceController),
];

impl Exemption {
    pub fn of_user(user: &str, policy: &Policy) -> Option<Self> {
        let built_in = KUBERNETES_USERS.iter().find(|(name, _)| *name == user).map(|(_, exemption)| *exemption);
        let is_controller = || is_controller(user) || policy.controllers.iter().any(|name| name == user);
        built_in.or_else(|| is_controller().then_some(Self::Controller))
    }

    pub fn of(change: &Change<'_>, policy: &Policy, facts: &Facts) -> LookupResult<Option<Self>> {
        let by_user = Self::of_user(change.user, policy);
        Ok(match change.action {
            Action::Create(_) | Action::Update { .. } if by_user.is_some() => by_user,
            Action::Create(new) => is_arriving(new, facts)?.then_some(Self::Arriving),
            _ if is_leaving(change, facts)? => Some(Self::Leaving),
            _ => by_user,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::GarbageCollector => "garbage-collector",
            Self::NamespaceController => "namespace-controller",
            Self::Leaving => "move-leaving",
            Self::Arriving => "move-arriving",
        }
    }
}

fn is_paused_by_a_move(owner: &Reference) -> bool {
    matches!(owner.record().role, Role::Cluster | Role::ClusterClass)
}

fn is_arriving(new: &Object, facts: &Facts) -> LookupResult<bool> {
    Ok((new.role() == Role::Cluster && new.is_paused() && new.has_own_finalizer())
        || new.owner(kinds::CLUSTER_CLASS.kind).is_some()
        || (new.role() == Role::PoolInfrastructure && new.owner(kinds::MACHINE_POOL.kind).is_some())
        || is_restored_by_velero(new)
        || has_its_cluster(new, facts)?)
}

/// The label stays on an object for good, so a later copy has it too. Velero drops the owners, and a copy keeps them.
fn is_restored_by_velero(new: &Object) -> bool {
    new.label(marks::VELERO_RESTORE).is_some() && new.owner(kinds::CLUSTER.kind).is_none()
}

/// A move gives each object the uid of its new Cluster. A copy still has the uid of the original's.
fn has_its_cluster(new: &Object, facts: &Facts) -> LookupResult<bool> {
    let is_present = |entry: &Json| {
        let Some(owner) = Reference::read(entry).filter(|owner| owner.record().role == Role::Cluster) else {
            return Ok(false);
        };
        let cluster = facts.get(Query::target(&owner, new.namespace()).metadata())?;
        Ok(cluster.is_some_and(|cluster| cluster.metadata("uid") == entry.get("uid")))
    };
    Ok(try_all(new.metadata("ownerReferences").items().iter().map(is_present))?.contains(&true))
}

/// Anyone can set the move's annotation, so it counts only together with a stored pause.
fn is_leaving(change: &Change<'_>, facts: &Facts) -> LookupResult<bool> {
    let is_marked = |object: &Object| object.annotation(marks::DELETE_FOR_MOVE).is_some();
    let Some(stored) = change.stored().filter(|stored| is_marked(stored) || is_marked(change.object())) else {
        return Ok(false);
    };
    if stored.role() == Role::Cluster && stored.is_paused() {
        return Ok(true);
    }
    let labelled = stored.label(marks::CLUSTER_NAME).map(|name| Reference::new(kinds::CLUSTER.kind, name));
    let owners = stored.owners().filter(is_paused_by_a_move).chain(labelled);
    let answers: Vec<_> = owners.map(|owner| facts.get(Query::target(&owner, stored.namespace()))).collect();
    if answers.iter().flatten().flatten().any(|owner| owner.is_paused()) {
        return Ok(true);
    }
    answers.into_iter().collect::<Result<Vec<_>, LookupError>>().map(|_| false)
}
