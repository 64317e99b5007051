//! The effects of an edit of a Cluster, or of its class.

use super::effect::{self, Action, Cause, ClusterId, Effect, Target};
use super::planner::{Edit, Planner};
use super::rendering::Topology;
use super::{compare, hold, leaves};
use crate::model::facts::LookupResult;
use crate::model::object::{Object, Path, Sides, marks, path};
use crate::model::policy::{Policy, Protection};
use crate::model::topology::fields::TOPOLOGY;

pub fn effects<'a>(planner: &Planner<'a>, edit: Edit<'a>) -> LookupResult<Vec<Effect>> {
    let Some(cluster) = edit.old.or(edit.new) else { return Ok(Vec::new()) };
    let id = ClusterId::of(edit.both().unwrap_or(Sides::unchanged(cluster)), planner.policy);
    let Some(clusters) = edit.both() else {
        let action = if edit.old.is_some() { Action::Destroy } else { Action::Create };
        return Ok(id.place(vec![Effect::new(action, &Target::Cluster, [Cause::whole(cluster)])]));
    };
    let mut effects = compare::effects_alone(&Target::Cluster, clusters, planner.now);
    effects.extend(unprotection(planner.policy, clusters).into_iter().chain(hold::pausing(clusters, &Target::Cluster)));
    if clusters.map(|cluster| cluster.class_name().is_some()).differ() {
        let why = "the cluster's objects are handed to a class, or taken from one";
        effects.push(Effect::new(Action::Unknown, &Target::Cluster, [Cause::at(clusters.new, TOPOLOGY)]).because(why));
    }
    effects.retain(planner.is_wanted);

    // Few patches read a Cluster's labels or annotations.
    let is_metadata_edit = || !std::ptr::eq(clusters.old, clusters.new) && !clusters.field(path!(spec)).differ();
    if clusters.each().all(|cluster| cluster.class_name().is_some())
        && (planner.is_thorough || hold::ends_a_pause(clusters) || !is_metadata_edit())
    {
        effects.extend(Topology::new(planner, clusters)?.effects()?);
    }
    Ok(id.place(effect::merged(effects)))
}

/// The effect, if the Cluster was protected and no longer is.
pub fn unprotection(policy: &Policy, clusters: Sides<&Object>) -> Option<Effect> {
    let reasons = policy.protect.reasons(clusters.old);
    if reasons.is_empty() || policy.protect.covers(clusters.new) {
        return None;
    }
    let fields = reasons.into_iter().flat_map(|reason| match reason {
        Protection::Label(key) => vec![path!(metadata.labels).key(key)],
        Protection::Annotation(key) => vec![Path::annotation(key)],
        Protection::Selector => {
            let keys = policy.protect.selector().into_iter().flat_map(|selector| selector.keys());
            let fields = keys.map(|key| path!(metadata.labels).key(key)).chain([Path::annotation(marks::RETIRE)]);
            fields.filter(|field| clusters.field(field).differ()).collect()
        }
    });
    let mut effect =
        Effect { cluster: ClusterId::of(clusters, policy), ..Effect::new(Action::Unprotect, &Target::Cluster, []) };
    for field in fields {
        leaves::for_each(clusters, &field, &mut |leaf| effect.list(|| leaf.change_of(clusters.new, true)));
        effect.blame(Cause::at(clusters.new, field));
    }
    Some(effect)
}
