//! A template that is deleted.

use std::collections::HashSet;

use super::users::{first_of_live_clusters, is_dropped_too, names};
use crate::admission::rules::RuleContext;
use crate::admission::rules::delivery::{self, Owner};
use crate::model::facts::{Facts, LookupResult, Query, Select, try_all};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object};

/// MachineSets come last, since a refusal names only the first few users and a MachineSet is the least helpful.
const TEMPLATE_USERS: &[&Kind] =
    kinds_where!(|kind| kind.uses_templates && !matches!(kind.role, Role::MachineSet), |kind| kind.uses_templates);
const USUAL_USERS: &[&Kind] =
    kinds_where!(|kind| kind.uses_templates && matches!(kind.role, Role::ControlPlane | Role::Pool));

pub fn judge_delete(context: &RuleContext<'_>, template: &Object, report: Report<'_>) -> LookupResult {
    let (facts, user) = (context.facts, context.change.user);
    let mut named_by = live_users_in_own_cluster(context, template)?;
    if named_by.is_empty() {
        let known = facts.all_of(TEMPLATE_USERS.iter().map(|kind| Query::naming(kind, template)));
        named_by = [other_control_planes(facts, template)?, known?].concat();
    }
    let (users, mut old_sets): (Vec<_>, Vec<_>) = named_by.into_iter().partition(|user| user.needs_its_templates());
    let live = first_of_live_clusters(facts, template, &users)?;
    if live.is_empty() {
        old_sets.retain(|set| set.is_deployments_set() && !set.is_terminating() && !set.is_scaled_to_zero());
        if let Some(set) = first_of_live_clusters(facts, template, &old_sets)?.first() {
            report(
                Finding::on_object(format!("is still used by {set}"))
                    .reason(", which ", "can no longer replace a machine")
                    .fix("Let the rollout finish.")
                    .with_severity(Severity::Warning),
            );
        }
        return Ok(());
    }

    // The refusal names only the users that the delivery tool would not repoint or delete next.
    let mut in_the_way = live.clone();
    for owner in Owner::sending(context.change) {
        let follows = try_all(users.iter().map(|user| is_dropped_too(context, owner, user)))?;
        let others = users.iter().zip(follows).filter(|(_, follows)| !follows).map(|(user, _)| *user);
        in_the_way = first_of_live_clusters(facts, template, &others.collect::<Vec<_>>())?;
        if in_the_way.is_empty() {
            report(
                Finding::on_object(format!("is still in use by {}", names(&live)))
                    .reason(", which ", "cannot add or replace machines without it")
                    .fix(format!(
                        "The {} that manages them must now point them at another template, or delete them.",
                        owner.noun()
                    ))
                    .with_severity(Severity::Warning),
            );
            return Ok(());
        }
    }
    let control_planes: Vec<_> = users.iter().copied().filter(|user| user.role() == Role::ControlPlane).collect();
    let is_to_be_kept = !first_of_live_clusters(facts, template, &control_planes)?.is_empty();
    if let Some(first) = in_the_way.first() {
        let users = names(&in_the_way);
        report(
            Finding::on_object(Problem::cannot_be("deleted"))
                .because(format!("it is in use by {users}, and without it no machine can be added or replaced"))
                .fix_by("First point the objects that use it at another template:", first.kubectl("edit"))
                .or_in_manifests("Keep it in the manifests, or point the objects that use it at another template.")
                .fixes(delivery::keep_fixes(template, Owner::all_of(template, user).filter(|_| is_to_be_kept))),
        );
    }
    Ok(())
}

/// The template's users in its own cluster. A label finds these without a scan, and one is enough to refuse. The result
/// is empty if all users must be known: when the template is shared, or a delivery tool deletes it.
fn live_users_in_own_cluster<'a>(context: &RuleContext<'a>, template: &Object) -> LookupResult<Vec<&'a Object>> {
    let is_shared = template.owners().count() > 1;
    let is_pruned = Owner::sending(context.change).next().is_some();
    let Some(cluster) = template.cluster_name().filter(|_| !is_shared && !is_pruned) else { return Ok(Vec::new()) };
    let members = |kind: &&Kind| Query::new(kind, template.namespace(), Select::InCluster(cluster.clone()));
    let mut users = context.facts.all_of(USUAL_USERS.iter().map(members))?;
    users.retain(|user| user.needs_its_templates() && user.references().any(|named| named == template.reference()));
    Ok(if first_of_live_clusters(context.facts, template, &users)?.is_empty() { Vec::new() } else { users })
}

/// Other providers' control planes that name the template. Only the Clusters show which kinds to look for.
fn other_control_planes<'a>(facts: &'a Facts, template: &Object) -> LookupResult<Vec<&'a Object>> {
    let clusters = facts.all_of([Query::new(kinds::CLUSTER.kind, template.namespace(), Select::OtherControlPlane)])?;
    let referred: HashSet<_> = clusters.into_iter().filter_map(Object::other_control_plane).collect();
    let kinds: HashSet<_> = referred.iter().map(|plane| &plane.kind).collect();
    let mut planes = facts.all_of(kinds.into_iter().map(|kind| Query::naming(kind, template)))?;
    planes.retain(|plane| referred.contains(&plane.reference()));
    planes.sort_by_key(|plane| (&plane.kind.name, plane.name()));
    Ok(planes)
}
