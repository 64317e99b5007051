//! Finds the Clusters that a request reaches, and reports the flaws that it brings about in them.

use std::collections::HashSet;

use super::flaw::Flaw;
use super::inspector::Inspector;
use crate::admission::rules::RuleContext;
use crate::model::change::Change;
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Key, Object, Path, Sides, path};
use crate::model::topology::fields::TOPOLOGY;
use crate::model::topology::{Part, State, Workers};
use crate::util::group::grouped;

const PLANE_REPLICAS: &Path = path!(spec.topology.controlPlane.replicas);

pub fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    match find(context) {
        Ok(findings) => findings.into_iter().for_each(report),
        Err(LookupError::Failed(_)) => {}
        Err(pending) => return Err(pending),
    }
    Ok(())
}

fn find(context: &RuleContext<'_>) -> LookupResult<Vec<Finding>> {
    let RuleContext { change, policy, facts } = *context;
    let (object, edit) = (change.object(), Sides { old: change.stored(), new: change.requested() });
    let mut clusters = match object.role() {
        Role::Cluster => Vec::from_iter(may_add_a_flaw(change).then_some(object)),
        _ if change.leaves_alone(path!(spec)) => Vec::new(),
        Role::ClusterClass => facts.clusters_of(object)?,
        _ => {
            let classes = facts.all_of([Query::naming(kinds::CLUSTER_CLASS.kind, object)])?;
            try_all(classes.into_iter().map(|class| facts.clusters_of(class)))?.concat()
        }
    };
    clusters.retain(|cluster| cluster.class_name().is_some() && !cluster.is_terminating());
    let state = |cluster, edited: Option<_>| edited.map_or(Ok(None), |edited| state_of(facts, cluster, edited));
    // Nothing is rendered until all lookups are answered.
    try_all(clusters.iter().map(|cluster| edit.map(|edited| state(cluster, edited).map(drop)).transpose()))?;

    let (inspector, mut found) = (Inspector::new(policy, facts.deadline()), Vec::new());
    for cluster in clusters.into_iter().take_while(|_| !inspector.is_out_of_time()) {
        let states = edit.map(|edited| state(cluster, edited)).transpose()?;
        let Some(new) = &states.new else { continue };
        found.extend(inspector.new_flaws(states.old.as_ref(), new).into_iter().map(|flaw| (cluster, flaw)));
    }
    // The old state may have been cut short, and then its flaws would seem new.
    if inspector.is_out_of_time() {
        return Ok(Vec::new());
    }
    let alike = grouped(found, |(_, flaw)| flaw.finding.fingerprints.clone());
    facts
        .confirm(alike.iter().filter_map(|alike| Some(alike.first()?.0)).filter(|_| object.role() != Role::Cluster))?;
    Ok(alike.into_iter().filter_map(|alike| finding(change, alike)).collect())
}

/// Whether the request changes a topology in more than its counts. Of those, only an even control plane is a flaw.
fn may_add_a_flaw(change: Change<'_>) -> bool {
    let without_counts = |cluster: &Object| {
        let mut json = Json::Null;
        json.set_field(TOPOLOGY, cluster.field(TOPOLOGY).clone());
        json.set_field(PLANE_REPLICAS, Json::Null);
        for list in Workers::BOTH {
            for entry in json.field_mut(list.in_cluster).map(Json::items_mut).unwrap_or_default() {
                // An autoscaler's sizes are annotations.
                ["replicas", "metadata"].into_iter().for_each(|key| entry.remove(key));
            }
        }
        json
    };
    let new = change.object();
    let is_even = new.field(PLANE_REPLICAS).as_integer().is_some_and(|count| count % 2 == 0);
    !change.leaves_alone(TOPOLOGY)
        && (change.is_simulated
            || (is_even && !change.leaves_alone(PLANE_REPLICAS))
            || change.stored().is_none_or(|old| without_counts(old) != without_counts(new)))
}

/// The Cluster's state with `edited` in place of its stored namesake. `None` if the class is not found.
fn state_of<'a>(facts: &'a Facts, cluster: &'a Object, edited: &'a Object) -> LookupResult<Option<State<'a>>> {
    let cluster = if edited.role() == Role::Cluster { edited } else { cluster };
    let is_edited = |key: &Key| key.name == edited.name() && *key == edited.key();
    let find = |key: &Key| if is_edited(key) { Ok(Some(edited)) } else { facts.get(Query::of(key)) };
    let Some(class) = cluster.class_key().map(|key| find(&key)).transpose()?.flatten() else { return Ok(None) };
    let mut state = State::new(cluster, Some(class));
    state.find_templates(Part::all_of(cluster), find)?;
    Ok(Some(state))
}

/// One finding for all the Clusters that have the flaw.
fn finding(change: Change<'_>, alike: Vec<(&Object, Flaw)>) -> Option<Finding> {
    let mut seen = HashSet::new();
    let names: Vec<_> =
        alike.iter().map(|(cluster, _)| cluster.full_name()).filter(|name| seen.insert(name.clone())).collect();
    let (_, Flaw { mut finding, in_cluster, in_class, needs_values }) = alike.into_iter().next()?;
    let role = change.object().role();
    finding.field = Some(match role {
        Role::Cluster => in_cluster,
        Role::ClusterClass => in_class,
        _ => path!(spec.template.spec).clone(),
    });
    if role != Role::Cluster {
        finding.affected_clusters = names;
        // Cluster API takes a new variable in a Cluster only after the class defines it.
        if needs_values && !change.is_simulated {
            finding.severity = Severity::Warning;
        }
    }
    Some(finding)
}
