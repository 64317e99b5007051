//! What keeps the controllers from acting on a change for now.

use super::effect::{self, Action, Cause, Effect, Target};
use super::leaves;
use crate::model::kinds::Role;
use crate::model::object::{Json, Object, Path, Sides, marks, path};
use crate::model::topology::Component;

const FIELD: &Path = path!(spec.paused);
const ANNOTATION: &Path = path!(metadata.annotations[marks::PAUSED]);
const STRATEGIES: [&Path; 2] = [path!(spec.rollout.strategy.type), path!(spec.strategy.type)];

pub struct Hold {
    pub is_on: Sides<bool>,
    /// If not, it holds back only the replacement of machines.
    pub stops_everything: bool,
    pub why: &'static str,
    /// The field that sets it.
    pub cause: Cause,
}

#[derive(Default)]
pub struct Holds(Vec<Hold>);

fn is_set(object: &Object, pause: &Path) -> bool {
    if pause == FIELD { object.field(pause).is_true() } else { !object.field(pause).is_null() }
}

impl Holds {
    pub fn add(&mut self, hold: Hold) {
        if hold.is_on.each().any(|is_on| is_on) {
            self.0.push(hold);
        }
    }

    fn add_pause(&mut self, objects: Sides<&Object>, pause: &Path, why: &'static str) {
        let is_on = objects.map(|object| is_set(object, pause));
        if is_on.old || is_on.new {
            self.add(Hold { is_on, stops_everything: true, why, cause: Cause::at(objects.new, pause) });
        }
    }

    /// Those of the component's own objects.
    pub fn add_own(&mut self, components: Sides<Option<&Component>>) {
        let Some(components) = components.both().or(components.latest().map(Sides::unchanged)) else { return };
        let objects = components.map(|component| &component.object);
        let groups =
            components.map(|component| component.machines.as_ref().filter(|named| !named.kind.is_template())).both();
        // CAPA runs a MachinePool's machines, and heeds only the group's own pause.
        let is_machine_pool = objects.new.role() == Role::Pool && !objects.new.record().uses_templates;
        let why = if objects.new.role() == Role::Pool { "the pool is paused" } else { "it is paused" };
        for paused in groups.into_iter().chain((!is_machine_pool).then_some(objects)) {
            [FIELD, ANNOTATION].into_iter().for_each(|pause| self.add_pause(paused, pause, why));
        }

        let strategy = |object: &Object| STRATEGIES.into_iter().find(|field| object.field(field).text() == "OnDelete");
        if let Some(field) = objects.map(strategy).latest() {
            let (is_on, cause) = (objects.map(|object| strategy(object).is_some()), Cause::at(objects.new, field));
            self.add(Hold { is_on, stops_everything: false, why: "the strategy is OnDelete", cause });
        }
        const NO_REFRESH: &Path = path!(spec.refreshPreferences.disable);
        if let Some(groups) = groups.filter(|groups| groups.new.field(NO_REFRESH).is_true()) {
            // Lifting this one starts nothing, since CAPA refreshes a group only when its launch template changes.
            let (is_on, cause) = (Sides::unchanged(true), Cause::at(groups.new, NO_REFRESH));
            self.add(Hold { is_on, stops_everything: false, why: "refreshPreferences.disable is set", cause });
        }
    }

    pub fn add_cluster(&mut self, clusters: Sides<&Object>) {
        self.add_pause(clusters, FIELD, "the Cluster is paused");
    }

    /// The annotation on a Cluster or a class stops only the topology controller.
    pub fn add_topology(&mut self, objects: Sides<&Object>, why: &'static str) {
        self.add_pause(objects, ANNOTATION, why);
    }

    /// The strongest hold that the change lifts, unless one that is as strong stays.
    pub fn lifted(&self) -> Option<&Hold> {
        let strongest =
            |is_on: fn(&&Hold) -> bool| self.0.iter().filter(is_on).max_by_key(|hold| hold.stops_everything);
        let staying = strongest(|hold| hold.is_on.new).map(|hold| hold.stops_everything);
        strongest(|hold| hold.is_on.old && !hold.is_on.new).filter(|lifted| Some(lifted.stops_everything) > staying)
    }

    pub fn apply(&self, effects: Vec<Effect>) -> Vec<Effect> {
        let held = |effect: Effect| {
            let stops = |hold: &&Hold| match effect.action {
                Action::Unprotect | Action::Unknown | Action::Defer | Action::Ignore => false,
                action => hold.is_on.new && (hold.stops_everything || action == Action::Replace),
            };
            let Some(hold) = self.0.iter().find(stops) else { return effect };
            let (waiting, from, to) = (Some(effect.action), Json::Null, Json::Null);
            Effect { action: Action::Defer, waiting, from, to, ..effect }.because(hold.why)
        };
        effect::merged(effects.into_iter().map(held).collect())
    }
}

/// Whether the edit ends a pause, so that it can reach objects which it does not change.
pub fn ends_a_pause(objects: Sides<&Object>) -> bool {
    [FIELD, ANNOTATION].into_iter().any(|pause| is_set(objects.old, pause) && !is_set(objects.new, pause))
}

/// The effect of an edit that pauses the object.
pub fn pausing(objects: Sides<&Object>, target: &Target) -> Option<Effect> {
    let pause =
        [FIELD, ANNOTATION].into_iter().find(|pause| !is_set(objects.old, pause) && is_set(objects.new, pause))?;
    let mut effect = Effect::new(Action::Update, target, [Cause::at(objects.new, pause)]);
    leaves::for_each(objects, pause, &mut |leaf| effect.list(|| leaf.change_of(objects.new, true)));
    Some(effect.because("later changes wait for the end of the pause"))
}
