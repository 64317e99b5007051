//! A Cluster with a class, before and after a change: what is rendered, what is stored, and which edit is to blame.

use std::collections::HashSet;

use super::compare::{self, Subject};
use super::effect::{Cause, Effect, Target};
use super::planner::Planner;
use super::stored;
use crate::model::facts::{LookupResult, Query};
use crate::model::object::{Object, Path, Sides, path};
use crate::model::topology::{Component, Part, Revert, State, Workers};

const REPLICAS: &Path = path!(spec.replicas);

pub struct Topology<'a> {
    pub planner: &'a Planner<'a>,
    pub clusters: Sides<&'a Object>,
    pub classes: Sides<Option<&'a Object>>,
    pub states: Sides<State<'a>>,
    pub reverts: Vec<Revert>,
}

/// What a class renders for one part.
#[derive(Clone, PartialEq)]
pub struct Rendering {
    pub component: Option<Component>,
    /// For a MachinePool, the AWSCluster or control plane that its group inherits from.
    pub holder: Option<Object>,
}

pub fn target_of(part: Part<'_>) -> Target {
    match part {
        Part::Infrastructure => Target::Cluster,
        Part::ControlPlane => Target::ControlPlane,
        Part::Pool(_, name) => Target::Pool(name.to_owned()),
    }
}

fn has_group(part: Part<'_>) -> bool {
    matches!(part, Part::Pool(list, _) if !list.kind.record().uses_templates)
}

impl<'a> Topology<'a> {
    pub fn new(planner: &'a Planner<'a>, clusters: Sides<&'a Object>) -> LookupResult<Self> {
        let found = clusters
            .map(|cluster| cluster.class_key().map_or(Ok(Sides::default()), |key| planner.find(&key)))
            .transpose()?;
        let classes = Sides { old: found.old.old, new: found.new.new };
        let mut states = clusters.zip(classes).map(|(cluster, class)| State::new(cluster, class));
        // A patch can read the control plane's name, which the topology controller fills in after the rendering.
        states
            .old
            .cluster
            .json
            .set_field(path!(spec.controlPlaneRef), clusters.new.field(path!(spec.controlPlaneRef)).clone());
        let of_old = states.old.find_templates(Part::all_of(clusters.old), |key| Ok(planner.find(key)?.old));
        states.new.find_templates(Part::all_of(clusters.new), |key| Ok(planner.find(key)?.new)).and(of_old)?;
        let reverts = planner.renderer.reverts(states.as_ref());
        Ok(Self { planner, clusters, classes, states, reverts })
    }

    /// The parts of both sides, each once.
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> {
        let mut seen = HashSet::new();
        self.clusters.each().flat_map(Part::all_of).filter(move |part| seen.insert(part.field_in_cluster()))
    }

    pub fn reverts_for(&self, part: Part<'_>) -> Vec<&Revert> {
        let holder = self.states.new.holder().filter(|_| has_group(part));
        let reaches = |revert: &&Revert| {
            holder.into_iter().chain([part]).any(|part| revert.may_reach(part, self.states.as_ref()))
        };
        self.reverts.iter().filter(reaches).collect()
    }

    pub fn render(&self, state: &State<'_>, part: Part<'_>, stored: Option<&Object>) -> Rendering {
        let render = |part, stored| {
            let mut component = self.planner.renderer.render(state, part, stored)?;
            component.apply_defaults();
            Some(component)
        };
        let holder = state.holder().filter(|_| has_group(part)).and_then(|holder| render(holder, None));
        Rendering { component: render(part, stored), holder: holder.map(|holder| holder.object) }
    }

    /// What the topology controller has made of the part, if stored objects show that.
    pub fn stored(&self, part: Part<'_>) -> LookupResult<Option<&'a Object>> {
        let (facts, cluster) = (self.planner.facts, self.clusters.new);
        let found = match part {
            Part::Pool(list, name) => {
                self.stored_pools(list)?.into_iter().find(|pool| pool.label(list.label) == Some(name))
            }
            Part::ControlPlane => {
                facts.all_of(cluster.control_plane_ref().map(|named| stored::query(&named, cluster)))?.pop()
            }
            Part::Infrastructure => {
                facts.all_of(cluster.infrastructure_ref().map(|named| stored::query(&named, cluster)))?.pop()
            }
        };
        Ok(found.filter(|object| !object.is_assumed_running && !object.is_terminating()))
    }

    pub fn stored_pools(&self, list: &Workers) -> LookupResult<Vec<&'a Object>> {
        self.planner.facts.all_of([Query::members(list.kind, self.clusters.new).with(stored::FIELDS)])
    }

    /// For each of `count` outcomes, the edits that cause it. `outcomes_in` says which are left after one is taken back.
    pub fn blame(
        &self,
        part: Part<'_>,
        count: usize,
        outcomes_in: impl Fn(&State<'_>) -> Vec<bool>,
    ) -> Vec<Vec<Cause>> {
        let reverts = self.reverts_for(part);
        let mut causes = vec![Vec::new(); count];
        for revert in
            reverts.iter().filter(|_| reverts.len() > 1 && count > 0 && !self.planner.renderer.is_out_of_time())
        {
            let left = outcomes_in(&revert.apply(self.states.as_ref()));
            causes
                .iter_mut()
                .zip(left)
                .filter(|(_, is_left)| !is_left)
                .for_each(|(causes, _)| causes.push(Cause::from(*revert)));
        }
        // Where either of two edits would do, taking back one shows nothing.
        causes
            .iter_mut()
            .filter(|causes| causes.is_empty())
            .for_each(|causes| causes.extend(reverts.iter().copied().map(Cause::from)));
        causes
    }

    pub fn compare(&self, target: &Target, renderings: Sides<&Rendering>, stored: Option<&Object>) -> Vec<Effect> {
        if !renderings.differ() {
            return Vec::new();
        }
        let mut components = renderings.map(|rendering| rendering.component.clone());
        // Where the topology states no count, the stored one stands.
        let is_unstated = components.borrowed().map(|one| one.is_some_and(|one| one.object.field(REPLICAS).is_null()));
        if let Some(count) =
            stored.map(|stored| stored.field(REPLICAS)).filter(|count| is_unstated.old && !count.is_null())
        {
            for component in components.old.iter_mut().chain(components.new.iter_mut().filter(|_| is_unstated.new)) {
                component.object.json.set_field(REPLICAS, count.clone());
            }
        }
        let holders = renderings.map(|rendering| rendering.holder.as_ref()).both();
        // With a class that is not found, the Cluster's own edits are still known.
        if self.classes.both().is_none() {
            for component in components.old.iter_mut().chain(&mut components.new) {
                *component = Component::alone(component.object.clone());
            }
            if *target == Target::Cluster || self.classes.latest().is_some() {
                return Vec::new();
            }
        }
        compare::effects(Subject { target, components: components.borrowed(), holders }, self.planner.now)
    }
}
