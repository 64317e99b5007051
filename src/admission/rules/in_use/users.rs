//! Which users of a deleted object count, and how a message names them.

use crate::admission::rules::delivery::Owner;
use crate::admission::rules::{RuleContext, protected};
use crate::model::facts::{Facts, LookupResult, Query, try_all};
use crate::model::kinds::{self, Role};
use crate::model::object::{Object, marks};
use crate::util::text::FEW;

/// How many users have their Clusters looked up in one round.
const BATCH: usize = 16;

pub fn names(users: &[&Object]) -> String {
    let names: Vec<_> = users.iter().take(FEW).map(ToString::to_string).collect();
    names.join(", ") + if users.len() > FEW { " and others" } else { "" }
}

/// Whether the deleted object's owner can be trusted to repoint or delete this user of it next.
pub fn is_dropped_too(context: &RuleContext<'_>, owner: Owner<'_>, user: &Object) -> LookupResult<bool> {
    if !Owner::all_of(user, context.change.user).any(|other| other == owner) {
        return Ok(false);
    }
    // Only Argo CD prunes before it applies. Other tools have repointed the users that stay, so they will delete this
    // one.
    Ok(matches!(owner, Owner::Application(_))
        || (user.role() == Role::Pool && !protected::would_refuse(context, user)?))
}

/// As many users as a message names, without those whose Cluster is being deleted or moved.
pub fn first_of_live_clusters<'a>(
    facts: &'a Facts,
    deleted: &Object,
    users: &[&'a Object],
) -> LookupResult<Vec<&'a Object>> {
    let is_moved = deleted.annotation(marks::DELETE_FOR_MOVE).is_some();
    let mut live = Vec::new();
    for batch in users.chunks(BATCH) {
        let going = try_all(batch.iter().map(|user| is_cluster_going(facts, user, is_moved)))?;
        live.extend(batch.iter().zip(going).filter(|(_, is_going)| !is_going).map(|(user, _)| *user));
        if live.len() > FEW {
            break;
        }
    }
    Ok(live)
}

fn is_cluster_going(facts: &Facts, user: &Object, is_moved: bool) -> LookupResult<bool> {
    let clusters = match user.cluster_name() {
        Some(name) => facts.all_of([Query::named(kinds::CLUSTER.kind, user.namespace(), &name)])?,
        None if user.role() == Role::ControlPlane => match facts.clusters_naming(user)? {
            // A control plane with no Cluster counts as live, so none may be missed.
            none if none.is_empty() => facts.all_of([Query::naming(kinds::CLUSTER.kind, user).complete()])?,
            clusters => clusters,
        },
        None => Vec::new(),
    };
    Ok(!clusters.is_empty()
        && clusters.iter().all(|cluster| cluster.is_terminating() || (is_moved && cluster.is_paused())))
}
