//! A template that is deleted.

use std::collections::HashSet;

use super::users::{first_of_live_clusters, is_dropped_too, names};
use crate::admission::rules::RuleContext;
use crate::admission::rules::delivery::{self, Owner};
use crate::model::facts::{Facts, LookupResult, Query, Select, try_all};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object};
use crate::util::text::FEW;

/// The others are MachineSets, which are the least helpful in a refusal.
const MAIN_USERS: &[&Kind] = kinds_where!(|kind| kind.uses_templates && !matches!(kind.role, Role::MachineSet));

pub fn judge_delete(context: &RuleContext<'_>, template: &Object, report: Report<'_>) -> LookupResult {
    let (facts, user) = (context.facts, context.change.user);
    let named_by = users_of(context, template)?;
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

/// The objects that name the template, or as many of them as a refusal needs.
fn users_of<'a>(context: &RuleContext<'a>, template: &Object) -> LookupResult<Vec<&'a Object>> {
    let facts = context.facts;
    let first = try_all(MAIN_USERS.iter().map(|kind| facts.all_of([Query::naming(kind, template).first(FEW + 1)])));
    let (others, first) = (other_control_planes(facts, template)?, first?);
    let has_more = first.iter().any(|users| users.len() > FEW);
    let mut users = [others.clone(), first.concat()].concat();

    // A delivery tool may be about to drop some users, so for its delete all must be known.
    let needing: Vec<_> = users.iter().copied().filter(|user| user.needs_its_templates()).collect();
    let live = first_of_live_clusters(facts, template, &needing)?.len();
    let are_enough = if has_more { live > FEW } else { live > 0 };
    if are_enough && Owner::sending(context.change).next().is_none() {
        return Ok(users);
    }
    let all_of = |kinds: &[&Kind]| facts.all_of(kinds.iter().map(|kind| Query::naming(kind, template)));
    let sets = all_of(&[kinds::MACHINE_SET.kind]);
    if has_more {
        users = [others, all_of(MAIN_USERS)?].concat();
    }
    Ok([users, sets?].concat())
}

/// Other providers' control planes that name the template. Only the Clusters show which kinds to look for.
fn other_control_planes<'a>(facts: &'a Facts, template: &Object) -> LookupResult<Vec<&'a Object>> {
    let query = Query::new(kinds::CLUSTER.kind, template.namespace(), Select::OtherControlPlane);
    let clusters = facts.all_of([query.cached()])?;
    let referred: HashSet<_> = clusters.iter().filter_map(|cluster| cluster.other_control_plane()).collect();
    let kinds: HashSet<_> = referred.iter().map(|plane| &plane.kind).collect();
    let mut planes = facts.all_of(kinds.into_iter().map(|kind| Query::naming(kind, template)))?;
    planes.retain(|plane| referred.contains(&plane.reference()));
    planes.sort_by_key(|plane| (&plane.kind.name, plane.name()));
    let named: HashSet<_> = planes.iter().take(FEW + 1).map(|plane| Some(plane.reference())).collect();
    facts.confirm(clusters.into_iter().filter(|cluster| named.contains(&cluster.other_control_plane())))?;
    Ok(planes)
}
