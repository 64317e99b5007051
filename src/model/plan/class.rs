//! The effects on a Cluster with a class: compares the renderings of each part, and applies the topology's holds.

use super::compare;
use super::effect::{self, Action, Cause, Effect, Target};
use super::hold::{Hold, Holds};
use super::rendering::{Rendering, Topology, target_of};
use super::{leaves, secrets, waiting};
use crate::model::facts::{LookupResult, try_all};
use crate::model::kinds::Role;
use crate::model::object::{Json, Sides, marks, path, version};
use crate::model::topology::fields::{DEFINITIONS, TOPOLOGY, VERSION};
use crate::model::topology::{Component, Part, Revert};

const DEPENDS_ON_APPLY: &str =
    "a new default reaches only a Cluster whose manifest leaves the variable out and is applied client-side";

impl Topology<'_> {
    pub fn effects(&self) -> LookupResult<Vec<Effect>> {
        let parts = self.parts().take_while(|_| !self.planner.renderer.is_out_of_time());
        let mut effects: Vec<_> = try_all(parts.map(|part| self.effects_on(part)))?.into_iter().flatten().collect();
        if let Some(lifted) = self.cluster_holds().lifted() {
            effects.extend(waiting::removed_pools(self, lifted)?);
        }
        let own_edits = self.reverts.iter().filter(|revert| revert.field.starts_with(TOPOLOGY));
        let mut on_cluster = match self.classes.both() {
            None if !self.reverts.is_empty() => {
                vec![self.of_edits(Action::Unknown, self.reverts.iter()).because("its class is not found")]
            }
            Some(_) if effects.is_empty() && own_edits.clone().next().is_some() => {
                vec![self.of_edits(Action::Ignore, own_edits).because("the class renders the same objects as before")]
            }
            _ => Vec::new(),
        };
        if let Some(classes) = self.classes.both() {
            on_cluster.extend(compare::effects_alone(&Target::Cluster, classes, self.planner.now));
        }
        effects.extend(on_cluster.into_iter().filter(self.planner.is_wanted));
        secrets::hide_variables(&mut effects, self.clusters);
        Ok(effects)
    }

    /// An effect on the cluster that shows the edits themselves.
    fn of_edits<'r>(&self, action: Action, reverts: impl Iterator<Item = &'r Revert>) -> Effect {
        let mut effect = Effect::new(action, &Target::Cluster, []);
        for revert @ Revert { object, field } in reverts {
            effect.blame(revert.into());
            if object.kind.record().role == Role::Cluster {
                leaves::for_each(self.clusters, field, &mut |leaf| {
                    effect.list(|| leaf.change_of(self.clusters.new, true))
                });
            }
        }
        effect
    }

    fn cluster_holds(&self) -> Holds {
        let mut holds = Holds::default();
        holds.add_cluster(self.clusters);
        holds.add_topology(self.clusters, "the Cluster's topology is paused");
        // The topology controller waits for a class only while that has an edit which it has not taken up.
        if let Some(classes) =
            self.classes.both().filter(|classes| classes.field(path!(spec)).differ() || !classes.new.is_paused())
        {
            holds.add_topology(classes, "the class is paused");
        }
        holds
    }

    /// The hold of `defer-upgrade` or `hold-upgrade-sequence`. It counts only while an upgrade waits for the pool.
    fn upgrade_hold(&self, part: Part<'_>) -> LookupResult<Option<Hold>> {
        let Part::Pool(list, name) = part else { return Ok(None) };
        let is_marked = self.clusters.map(|cluster| {
            let marks = list.pools_of(cluster).scan(false, |is_behind_a_hold, pool| {
                let has = |key| pool.entry.field(path!(metadata.annotations)).entry(key).is_some();
                *is_behind_a_hold |= has(marks::HOLD_UPGRADE_SEQUENCE);
                Some((pool.name(), *is_behind_a_hold || has(marks::DEFER_UPGRADE)))
            });
            marks.into_iter().find(|(other, _)| *other == name).map(|(_, is_marked)| is_marked)
        });
        let Some(is_marked) = is_marked.both().filter(|sides| sides.old || sides.new) else { return Ok(None) };
        let versions = self.clusters.field(VERSION);
        let running = self.stored(part)?.map_or(versions.old, |pool| pool.field(path!(spec.template.spec.version)));
        let is_on = Sides {
            old: is_marked.old && !is_marked.new,
            new: is_marked.new && version::differs(running, versions.new),
        };
        let cause = Cause::at(self.clusters.new, part.field_in_cluster().join(path!(metadata.annotations)));
        Ok(Some(Hold { is_on, stops_everything: true, why: "an annotation holds back the pool's upgrade", cause }))
    }

    fn effects_on(&self, part: Part<'_>) -> LookupResult<Vec<Effect>> {
        let (planner, target) = (self.planner, target_of(part));
        let mut holds = self.cluster_holds();
        self.upgrade_hold(part)?.into_iter().for_each(|hold| holds.add(hold));
        let is_lifted = holds.lifted().is_some() && part != Part::Infrastructure;
        if self.reverts_for(part).is_empty() && !is_lifted {
            return Ok(Vec::new());
        }
        let stored = if planner.is_thorough || is_lifted { self.stored(part)? } else { None };
        let old = self.render(&self.states.old, part, stored);
        let compare_with = |new: &Rendering| self.compare(&target, Sides { old: &old, new }, stored);
        let new = self.render(&self.states.new, part, stored);
        let mut effects = compare_with(&new);
        effects.retain(planner.is_wanted);

        let causes = self.blame(part, effects.len(), |state| {
            let left = compare_with(&self.render(state, part, stored));
            let is_left =
                |effect: &Effect| left.iter().any(|one| (one.action, &one.changes) == (effect.action, &effect.changes));
            effects.iter().map(is_left).collect()
        });
        for (effect, causes) in effects.iter_mut().zip(causes) {
            effect.causes = causes;
            self.add_notes(effect);
        }

        holds.add_own(Sides { old: old.component.as_ref(), new: new.component.as_ref() });
        // Someone may have paused the object itself.
        holds.add_own(
            Sides::unchanged(
                stored.map(|object| Component::alone(object.clone())).filter(|one| one.object.is_paused()),
            )
            .borrowed(),
        );
        if let Some(lifted) = holds.lifted().filter(|_| part != Part::Infrastructure) {
            let work = waiting::of_rendered(self, part, &new)?;
            effects = waiting::released(planner, lifted, &target, work, effects);
            effects
                .iter_mut()
                .flat_map(|effect| &mut effect.causes)
                .for_each(|cause| self.point_at_the_entry(cause, part));
        }
        Ok(effect::merged(holds.apply(effects)))
    }

    /// A hold of a rendered object is set in the Cluster or its class.
    fn point_at_the_entry(&self, cause: &mut Cause, part: Part<'_>) {
        if matches!(cause.object.kind.record().role, Role::Pool | Role::ControlPlane) {
            *cause = Cause::at(
                self.clusters.new,
                if part == Part::ControlPlane { TOPOLOGY.clone() } else { part.field_in_cluster() },
            );
        }
    }

    fn add_notes(&self, effect: &mut Effect) {
        // A variable's first default reaches every Cluster at once.
        let had_a_default = |cause: &Cause| {
            let field = cause.field.as_ref().filter(|field| field.starts_with(DEFINITIONS));
            field.is_some_and(|field| has_default(self.states.old.class.field(field)))
        };
        if effect.causes.iter().any(had_a_default) {
            effect.note(DEPENDS_ON_APPLY);
        }
        let versions = self.clusters.field(VERSION);
        let is_rolled =
            effect.target == Target::ControlPlane && matches!(effect.action, Action::Replace | Action::Upgrade);
        if let Some(steps @ 2..) = version::minors_ahead(versions.new, versions.old).filter(|_| is_rolled) {
            effect.note(&format!("this happens {steps} times, once for each minor version"));
        }
    }
}

fn has_default(schema: &Json) -> bool {
    schema.entries().iter().any(|(key, value)| key == "default" || has_default(value))
}
