//! The effects of an edit of anything else that belongs to a cluster, or that clusters use.

use super::compare;
use super::effect::{Action, Cause, ClusterId, Effect, Target};
use super::hold::Holds;
use super::planner::{Edit, Owner, Planner};
use crate::model::facts::{LookupResult, Query, try_all};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object, Path, marks, path};
use crate::model::policy::LabelSelector;

/// An add-on provider's objects, such as a ClusterResourceSet, pick their Clusters with this.
pub const CLUSTER_SELECTOR: &Path = path!(spec.clusterSelector);
const USERS_OF_IDENTITIES: &[&Kind] = kinds_where!(|kind| kind.reaches_aws());

pub fn effects(planner: &Planner<'_>, edit: Edit<'_>) -> LookupResult<Vec<Effect>> {
    let Some(object) = edit.latest() else { return Ok(Vec::new()) };
    let target = target_of(object);
    let whole = |action, note| vec![Effect::new(action, &target, [Cause::whole(object)]).because(note)];
    let mut effects = match (edit.both(), edit.old.is_some(), object.role()) {
        (Some(objects), ..) => compare::effects_alone(&target, objects, planner.now),
        (None, false, Role::Identity) => Vec::new(),
        (None, false, _) => whole(Action::Update, &format!("a {} is added", object.kind)),
        (None, true, Role::HealthCheck) => whole(Action::Update, "a MachineHealthCheck is removed"),
        (None, true, Role::Machine) if object.is_control_plane_machine() || object.owners().next().is_some() => {
            vec![Effect { machines: Some(1), ..Effect::new(Action::Replace, &target, [Cause::whole(object)]) }]
        }
        (None, true, Role::Machine | Role::MachineSet | Role::OtherPart) if !object.is_deployments_set() => {
            vec![Effect::new(Action::Destroy, &target, [Cause::whole(object)])]
        }
        (None, true, _) => {
            whole(Action::Unknown, &format!("the guard does not know what removing a {} does", object.kind))
        }
    };
    effects.retain(planner.is_wanted);
    if effects.is_empty() {
        return Ok(effects);
    }
    let for_owner = |owner: Owner<'_>| {
        let mut holds = Holds::default();
        owner.cluster.into_iter().for_each(|clusters| holds.add_cluster(clusters));
        owner.id.place(holds.apply(effects.clone()))
    };
    Ok(owners(planner, edit, object)?.into_iter().flat_map(for_owner).collect())
}

fn target_of(object: &Object) -> Target {
    match object.role() {
        Role::Machine if object.is_control_plane_machine() => Target::ControlPlane,
        Role::Machine | Role::MachineSet | Role::OtherPart => {
            let deployment = object.label(marks::TOPOLOGY_DEPLOYMENT).or(object.label(marks::DEPLOYMENT_NAME));
            Target::Pool(deployment.unwrap_or(object.name()).to_owned())
        }
        _ if object.field(CLUSTER_SELECTOR).is_map() => Target::Addon(object.name().to_owned()),
        _ => Target::Cluster,
    }
}

fn owners<'a>(planner: &Planner<'a>, edit: Edit<'_>, object: &Object) -> LookupResult<Vec<Owner<'a>>> {
    let selector =
        |side: &Object| serde_json::from_value::<LabelSelector>(side.field(CLUSTER_SELECTOR).to_value()).ok();
    if object.field(CLUSTER_SELECTOR).is_map() {
        let selectors: Vec<_> = edit.each().flatten().filter_map(selector).collect();
        let clusters = planner.facts.all_of([Query::all(kinds::CLUSTER.kind, object.namespace()).cached()])?;
        let mut clusters: Vec<_> = clusters.into_iter().filter_map(|cluster| planner.edit_of(cluster).both()).collect();
        clusters.retain(|sides| {
            !sides.old.is_terminating() && selectors.iter().any(|selector| selector.matches(sides.new))
        });
        return Ok(clusters
            .into_iter()
            .map(|sides| Owner { id: ClusterId::of(sides, planner.policy), cluster: Some(sides) })
            .collect());
    }
    let parts = match object.role() {
        Role::Identity => planner.facts.all_of(USERS_OF_IDENTITIES.iter().map(|kind| Query::naming(kind, object)))?,
        _ => vec![object],
    };
    Ok(try_all(parts.into_iter().map(|part| planner.owner_of(part)))?.into_iter().flatten().collect())
}
