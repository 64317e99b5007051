//! Sorts a plan for reading. Clusters with the same causes and protection are one group, whose like effects are added up.

use std::collections::BTreeSet;
use std::mem::discriminant;

use crate::commands::check::plan::Plan;
use crate::model::kinds::Role;
use crate::model::plan::{Action, Cause, ClusterId, Effect};
use crate::util::group::grouped;

pub struct Group<'a> {
    pub clusters: Vec<&'a ClusterId>,
    /// The effects that each line of the report stands for. The worst come first.
    pub lines: Vec<Vec<&'a Effect>>,
}

/// A cluster's own objects go by their kind, so that the same edit of each is one cause.
fn likeness(Cause { object, field }: &Cause) -> (&str, Option<(&str, &str)>, String) {
    let is_shared = matches!(object.kind.record().role, Role::ClusterClass | Role::Identity);
    let field = field.as_ref().map(ToString::to_string).unwrap_or_default();
    (&object.kind.name, is_shared.then_some((&object.namespace, &object.name)), field)
}

pub fn of(plan: &Plan) -> Vec<Group<'_>> {
    let effects: Vec<_> = plan.all().collect();
    let key = |effects: &&[&'_ Effect]| {
        let causes = effects.iter().flat_map(|effect| effect.causes.iter().map(move |cause| (effect, cause)));
        // An object that is added is another cause than one that is removed.
        let causes = causes.map(|(effect, cause)| {
            (format!("{:?}", likeness(cause)), effect.waiting.unwrap_or(effect.action) == Action::Create)
        });
        (effects.first().map(|effect| effect.cluster.protected), causes.collect::<BTreeSet<_>>())
    };
    let mut groups: Vec<_> =
        grouped(effects.chunk_by(|a, b| a.cluster == b.cluster), key).iter().map(|members| group_of(members)).collect();
    groups.sort_by_key(|group| {
        let worst = group.lines.iter().flatten().next().map(|effect| effect.action);
        (worst, group.clusters.first().map(|cluster| (!cluster.protected, *cluster)))
    });
    groups
}

fn group_of<'a>(members: &[&[&'a Effect]]) -> Group<'a> {
    let clusters: Vec<_> = members.iter().filter_map(|effects| Some(&effects.first()?.cluster)).collect();
    let line_key = |effect: &&'a Effect| {
        let (from, to) = (effect.from.as_integer(), effect.to.as_integer());
        let direction = (to > from, to == Some(0));
        // A cluster that is alone has a line for each of its pools.
        let target = (discriminant(&effect.target), (clusters.len() == 1).then_some(&effect.target));
        (effect.action, target, direction, &effect.notes, effect.causes.iter().map(likeness).collect::<Vec<_>>())
    };
    let mut lines = grouped(members.iter().copied().flatten().copied(), line_key);
    lines.sort_by_key(|line| line.first().map(|effect| (effect.action, &effect.target)));
    Group { clusters, lines }
}
