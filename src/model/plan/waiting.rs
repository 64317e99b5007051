//! The work that a hold has kept waiting, as far as stored objects show it.
//!
//! A control plane or a pool is compared with a copy of itself that has what its machines were really made from.

use super::compare::{self, Subject};
use super::effect::{self, Action, Effect, Target};
use super::hold::Hold;
use super::planner::Planner;
use super::rendering::{Rendering, Topology, target_of};
use super::stored::{components, query};
use crate::model::facts::{LookupResult, Query, Select, try_all};
use crate::model::kinds;
use crate::model::kinds::shared::kubeadm::IN_CONTROL_PLANE;
use crate::model::object::{Json, Kind, Object, Path, Reference, Sides, marks, path};
use crate::model::topology::{Component, Part, Workers};

const REPLICAS: &Path = path!(spec.replicas);
const ROLLOUT_TIMES: [&Path; 2] = [path!(spec.rollout.after), path!(spec.rolloutAfter)];
/// The fields of a pool that its machines are made from.
const OF_POOL: [&Path; 4] = [
    path!(spec.template.spec.bootstrap),
    path!(spec.template.spec.failureDomain),
    path!(spec.template.spec.infrastructureRef),
    path!(spec.template.spec.version),
];

/// The effects that were waiting. `None` if stored objects do not show them.
pub type Work = Option<Vec<Effect>>;

/// The change's own effects, together with the work that the lifted hold lets go.
pub fn released(
    planner: &Planner<'_>,
    lifted: &Hold,
    target: &Target,
    work: Work,
    mut own: Vec<Effect>,
) -> Vec<Effect> {
    let unknown =
        || vec![Effect::new(Action::Unknown, target, []).because("any work that has been waiting starts now")];
    let mut work = work.unwrap_or_else(unknown);
    work.retain(|effect| match effect.action {
        Action::Replace | Action::Unknown => true,
        Action::Destroy | Action::Upgrade | Action::Scale | Action::Create => lifted.stops_everything,
        _ => false,
    });
    work.retain(planner.is_wanted);
    for effect in &mut work {
        effect.causes = vec![lifted.cause.clone()];
        if effect.action != Action::Unknown {
            effect.note("this has been waiting");
        }
    }
    // The waiting work comes first, since it counts from what really runs.
    work.append(&mut own);
    effect::merged(work)
}

/// `objects` are a stored part, and what the change makes of it.
pub fn of_stored(planner: &Planner<'_>, cluster: &str, objects: Sides<&Object>, target: &Target) -> LookupResult<Work> {
    let stored = objects.old;
    let members = |kind: &Kind, select: fn(String) -> Select| {
        let found = planner.facts.all_of([Query::new(kind, stored.namespace(), select(cluster.to_owned()))]);
        found.map(|found| found.into_iter().filter(|member| !member.is_terminating()))
    };
    let (running, is_complete) = if stored.kind == *kinds::MACHINE_DEPLOYMENT.kind {
        let is_its_own = |set: &&Object| {
            set.owner(&stored.kind).map(|owner| owner.name).as_deref().or(set.label(marks::DEPLOYMENT_NAME))
                == Some(stored.name())
        };
        (
            members(kinds::MACHINE_SET.kind, Select::InCluster)?
                .filter(is_its_own)
                .map(|set| as_in_set(stored, set))
                .collect(),
            true,
        )
    } else if stored.record().bootstrap_config.is_some() {
        let machines = members(kinds::MACHINE.kind, Select::InControlPlane)?;
        let (copies, are_known): (Vec<_>, Vec<_>) =
            try_all(machines.map(|machine| as_in_machine(planner, stored, machine)))?.into_iter().unzip();
        (copies, !are_known.contains(&false))
    } else {
        (Vec::new(), false)
    };

    let count = |copy: &Object| copy.field(REPLICAS).as_integer().unwrap_or(1);
    let total = running.iter().map(count).fold(0, i64::saturating_add);
    let of_copy = |copy: &Object| {
        let mut whole = copy.clone();
        whole.json.set_field(REPLICAS, total.into());
        let components = components(planner, Sides { old: Some(&whole), new: Some(objects.new) })?;
        Ok(compare::effects(Subject { target, components: components.borrowed(), holders: None }, planner.now))
    };
    let by_copy = try_all(running.iter().map(of_copy))?;
    let is_replacing = |effects: &[Effect]| effects.iter().any(|effect| effect.action == Action::Replace);
    let outdated =
        running.iter().zip(&by_copy).filter(|(_, effects)| is_replacing(effects)).map(|(copy, _)| count(copy));
    let outdated = outdated.fold(0, i64::saturating_add);
    // A MachineSet that has no machines left shows only the count.
    let by_copy = running.iter().zip(by_copy).flat_map(|(copy, effects)| {
        effects.into_iter().filter(move |effect| count(copy) > 0 || effect.action == Action::Scale)
    });
    let mut work = effect::merged(by_copy.collect());
    work.iter_mut()
        .filter(|effect| effect.action == Action::Replace)
        .for_each(|effect| effect.machines = Some(outdated));

    let group = stored.machines_ref().filter(|named| !named.kind.is_template());
    let group = planner.facts.all_of(group.map(|group| query(&group, stored)))?;
    let is_shown =
        outdated > 0 || (is_complete && !running.is_empty()) || group.into_iter().chain([stored]).all(is_settled);
    Ok(is_shown.then_some(work))
}

/// Whether the controller has done all that the spec asks. An object that a move has just created has had no edit.
fn is_settled(object: &Object) -> bool {
    let generation = object.metadata("generation").as_integer();
    let is_busy = |condition: &Json| match condition.get("type").text() {
        "RollingOut" | "ScalingUp" | "ScalingDown" => condition.get("status").text() == "True",
        "MachinesUpToDate" => condition.get("status").text() == "False",
        _ => false,
    };
    let is_seen = generation.is_some() && generation == object.field(path!(status.observedGeneration)).as_integer();
    (generation == Some(1) || is_seen) && !object.conditions().any(is_busy)
}

fn copy_fields(from: &Object, to: &mut Object, fields: &[&Path]) {
    for field in fields {
        match from.field(field) {
            Json::Null => to.json.remove_field(field),
            value => drop(to.json.set_field(field, value.clone())),
        }
    }
}

/// A copy of the owner without a rollout that was asked for after the member was made.
fn as_of(owner: &Object, member: &Object) -> Object {
    let mut copy = owner.clone();
    for field in ROLLOUT_TIMES {
        if member
            .created_at()
            .zip(owner.field(field).text().parse().ok())
            .is_some_and(|(created, asked)| created < asked)
        {
            copy.json.remove_field(field);
        }
    }
    copy
}

fn as_in_set(deployment: &Object, set: &Object) -> Object {
    let mut copy = as_of(deployment, set);
    copy_fields(set, &mut copy, &OF_POOL);
    copy_fields(set, &mut copy, &[REPLICAS]);
    copy
}

/// Also returns whether all that the Machine was made from is found.
fn as_in_machine(planner: &Planner<'_>, plane: &Object, machine: &Object) -> LookupResult<(Object, bool)> {
    let named = |field| {
        planner
            .facts
            .all_of(Reference::read(machine.field(field)).map(|named| Query::target(&named, machine.namespace())))
    };
    let (instance, config) = (named(path!(spec.infrastructureRef)), named(path!(spec.bootstrap.configRef)));
    let (template, config) =
        (instance?.pop().and_then(|instance| instance.annotation(marks::CLONED_FROM_NAME)), config?.pop());
    let mut copy = as_of(plane, machine);
    copy.json.set_field(REPLICAS, 1.into());
    let version = machine.field(path!(spec.version)).as_text();
    let names = plane.record().references.iter().map(|reference| (reference.key("name"), template));
    for (field, value) in names.chain([(path!(spec.version).clone(), version)]) {
        if let Some((slot, value)) = copy.json.field_mut(&field).zip(value) {
            *slot = value.into();
        }
    }
    if let Some(config) = config {
        let mut made_from = config.json.get("spec").clone();
        // A Machine's config has only the part that it started with, and its controller fills in the endpoint.
        let absent = [path!(initConfiguration), path!(joinConfiguration), path!(clusterConfiguration)].into_iter();
        let absent: Vec<_> = absent.filter(|part| made_from.field(part).is_blank()).collect();
        for part in absent.into_iter().chain([path!(clusterConfiguration.controlPlaneEndpoint)]) {
            made_from.set_field(part, plane.field(IN_CONTROL_PLANE).field(part).clone());
        }
        copy.json.set_field(IN_CONTROL_PLANE, made_from);
    }
    Ok((copy, version.is_some() && template.is_some() && config.is_some()))
}

/// The work between the stored objects and their machines, and that between them and what the class now renders.
pub fn of_rendered(topology: &Topology<'_>, part: Part<'_>, rendering: &Rendering) -> LookupResult<Work> {
    /// The fields whose edit is more than an update.
    const COMPARED: [&Path; 7] = [
        REPLICAS,
        IN_CONTROL_PLANE,
        path!(spec.addons),
        path!(spec.version),
        path!(spec.rollout.after),
        path!(spec.template.spec.failureDomain),
        path!(spec.template.spec.version),
    ];
    let (planner, target, cluster) = (topology.planner, target_of(part), topology.clusters.new);
    let (stored, plane) = (topology.stored(part), topology.stored(Part::ControlPlane));
    let holder =
        topology.states.new.holder().filter(|_| rendering.holder.is_some()).map(|holder| topology.stored(holder));
    let (stored, holder) = (stored?, holder.transpose()?.flatten().cloned());
    let (Some(stored), Some(rendered)) = (stored, &rendering.component) else {
        // With the control plane at hand, a pool that is not stored has yet to be created.
        let is_new = stored.is_none() && plane?.is_some();
        let absent = Rendering { component: None, holder: None };
        return Ok(is_new.then(|| topology.compare(&target, Sides { old: &absent, new: rendering }, None)));
    };
    let named = |reference: Option<Reference>| {
        planner.facts.all_of(reference.map(|named| Query::target(&named, cluster.namespace())))
    };
    let (machines, bootstrap) = (named(stored.machines_ref()), named(stored.bootstrap_ref()));
    let earlier = of_stored(planner, cluster.name(), Sides::unchanged(stored), &target);
    let (machines, bootstrap, earlier) = (machines?.pop().cloned(), bootstrap?.pop().cloned(), earlier?);

    let is_complete = [(&machines, &rendered.machines), (&bootstrap, &rendered.bootstrap)]
        .iter()
        .all(|(found, wanted)| found.is_some() == wanted.is_some());
    let mut running = Component {
        machines: machines.or(rendered.machines.clone()),
        bootstrap: bootstrap.or(rendered.bootstrap.clone()),
        ..rendered.clone()
    };
    let compared = COMPARED.into_iter().filter(|field| *field != REPLICAS || !rendered.object.field(field).is_null());
    copy_fields(stored, &mut running.object, &compared.collect::<Vec<_>>());
    running.apply_defaults();
    let running = Rendering { component: Some(running), holder };
    let mut work = topology.compare(&target, Sides { old: &running, new: rendering }, Some(stored));
    // What cannot be rendered has not changed either, if nothing has been edited since a move.
    let is_unedited = [topology.clusters.old, &topology.states.old.class]
        .iter()
        .all(|object| object.metadata("generation").as_integer() == Some(1));
    work.retain(|effect| effect.action != Action::Unknown || !is_unedited);
    let is_shown = work.iter().any(|effect| effect.action == Action::Replace)
        || (earlier.is_some() && (is_complete || is_unedited));
    Ok(is_shown.then(|| effect::merged(work.into_iter().chain(earlier.into_iter().flatten()).collect())))
}

/// The stored pools whose entries were removed while the topology was held.
pub fn removed_pools(topology: &Topology<'_>, lifted: &Hold) -> LookupResult<Vec<Effect>> {
    let mut effects = Vec::new();
    for (list, pools) in
        Workers::BOTH.iter().zip(try_all(Workers::BOTH.iter().map(|list| topology.stored_pools(list)))?)
    {
        for pool in pools.into_iter().filter(|pool| pool.is_rendered() && !pool.is_terminating()) {
            if topology.states.as_ref().each().all(|state| state.pool(list, pool.pool_name()).is_none()) {
                let (target, stored) = (Target::Pool(pool.pool_name().to_owned()), Component::alone(pool.clone()));
                let subject =
                    Subject { target: &target, components: Sides { old: Some(&stored), new: None }, holders: None };
                let work = compare::effects(subject, topology.planner.now);
                effects.extend(released(topology.planner, lifted, &target, Some(work), Vec::new()));
            }
        }
    }
    Ok(effects)
}
