//! The effect of a new or changed override, by which a review sees it before anything uses it.

use super::effect::{Action, Cause, ClusterId, Effect, Target};
use super::parts::target_of;
use super::planner::{Edit, Planner};
use crate::model::facts::{LookupResult, Query, try_all};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object, Path, Reference, Sides, marks};
use crate::model::overrides;
use crate::util::text;

const USERS: &[&Kind] =
    kinds_where!(|kind| matches!(kind.role, Role::Pool | Role::ClusterClass) || kind.bootstrap_config.is_some());

/// If no cluster is found for the object, it stands for itself.
pub fn overrides_in<'a>(planner: &Planner<'a>, edit: Edit<'a>) -> Vec<Effect> {
    let Some(object) = edit.new else { return Vec::new() };
    let set = overrides::newly_set(edit.old, object, planner.now);
    let shown = set.iter().filter_map(|entry| Some(format!("{} until {}", text::name(entry.id), entry.end()?)));
    let shown: Vec<_> = shown.collect();
    if shown.is_empty() {
        return Vec::new();
    }
    let reason = overrides::reason(object).map_or("no reason".to_owned(), |reason| format!("the reason \"{reason}\""));
    let note = format!("{}, with {reason}", text::first_of(shown.iter().cloned(), 10, shown.len()));
    let mut places = places_of(planner, object).unwrap_or_default();
    if places.is_empty() {
        places.push((
            ClusterId::not_found(object.namespace(), object.name().to_owned(), planner.policy),
            Target::Cluster,
        ));
    }
    let effect = |(cluster, target)| {
        let cause = Cause::at(object, Path::annotation(marks::OVERRIDE));
        Effect { cluster, ..Effect::new(Action::Override, &target, [cause]).because(&note) }
    };
    places.into_iter().map(effect).collect()
}

/// The clusters, control planes or pools that the object is, or that use it.
fn places_of<'a>(planner: &Planner<'a>, object: &'a Object) -> LookupResult<Vec<(ClusterId, Target)>> {
    let (facts, policy) = (planner.facts, planner.policy);
    let id = |edit: Edit<'_>| Some(ClusterId::of(edit.both().or(edit.latest().map(Sides::unchanged))?, policy));
    let users = match object.role() {
        Role::Cluster => return Ok(id(planner.edit_of(object)).map(|id| (id, Target::Cluster)).into_iter().collect()),
        Role::ClusterClass => facts.clusters_of(object)?,
        Role::Namespace => facts.all_of([Query::all(kinds::CLUSTER.kind, object.name())])?,
        Role::Template | Role::PoolInfrastructure => {
            facts.all_of(USERS.iter().map(|kind| Query::naming(kind, object)))?
        }
        _ => {
            let name =
                object.cluster_name().or(facts.clusters_naming(object)?.first().map(|one| one.name().to_owned()));
            let Some(name) = name else { return Ok(Vec::new()) };
            let cluster = planner.find(&Reference::new(kinds::CLUSTER.kind, &name).in_namespace(object.namespace()))?;
            let id = id(cluster).unwrap_or_else(|| ClusterId::not_found(object.namespace(), name, policy));
            return Ok(vec![(id, target_of(object))]);
        }
    };
    Ok(try_all(users.into_iter().map(|user| places_of(planner, user)))?.concat())
}
