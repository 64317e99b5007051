//! Compares a component before and after a change. Each field that differs has the effect that its kind's record gives it.

use std::collections::HashMap;

use jiff::Timestamp;

use super::effect::{self, Action, Cause, Effect, Target};
use super::launch::{INHERITED, Launch};
use super::leaves::{self, Leaf};
use crate::model::kinds::record::reaction::Reaction;
use crate::model::object::{Json, Object, Path, Sides, Step, path};
use crate::model::topology::Component;

const SPEC: &Path = path!(spec);
const REPLICAS: &Path = path!(spec.replicas);
const ROLLOUT_AHEAD: &str = "the rollout is set for a later time";
const IN_PLACE: Reaction = Reaction::Defer("Cluster API does not replace machines when their template is edited");

/// One thing to compare.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub target: &'a Target,
    pub components: Sides<Option<&'a Component>>,
    /// For a MachinePool, its cluster's AWSCluster or EKS control plane.
    pub holders: Option<Sides<&'a Object>>,
}

struct Comparison<'a> {
    target: &'a Target,
    own: Sides<&'a Object>,
    launch: Option<Launch<'a>>,
    now: Timestamp,
    counts: Sides<Option<i64>>,
    effects: HashMap<(Action, Target), Effect>,
}

/// The effects if nothing holds them back.
pub fn effects(Subject { target, components, holders }: Subject<'_>, now: Timestamp) -> Vec<Effect> {
    let Some(components) = components.both() else {
        let action = if components.old.is_some() { Action::Destroy } else { Action::Create };
        let whole = |one: &Component| Effect {
            machines: counts(Sides::unchanged(&one.object)).old,
            ..Effect::new(action, target, [Cause::whole(&one.object)])
        };
        return components.latest().map(whole).into_iter().collect();
    };
    let own = components.map(|component| &component.object);
    let launch = Launch::of(components, holders);
    let mut comparison = Comparison { target, own, launch, now, counts: counts(own), effects: HashMap::new() };
    comparison.add_edits(own, None, true);
    comparison.add_machines(components.map(|component| component.machines.as_ref()));
    comparison.add_bootstrap(components.map(|component| component.bootstrap.as_ref()));
    comparison.add_health_check(components.map(|component| component.health_check.as_ref()));
    if let Some(holders) = holders {
        comparison.add_inherited(holders);
    }
    comparison.finish()
}

/// The effects of one object's own fields.
pub fn effects_alone(target: &Target, objects: Sides<&Object>, now: Timestamp) -> Vec<Effect> {
    let components = objects.map(|object| Component::alone(object.clone()));
    effects(Subject { target, components: components.as_ref().map(Some), holders: None }, now)
}

/// How many machines there are, where that is known.
fn counts(objects: Sides<&Object>) -> Sides<Option<i64>> {
    let (stated, autoscalers) = (objects.field(REPLICAS).map(Json::as_integer), objects.map(Object::autoscaler));
    let has_machines = matches!(objects.new.record().reaction_to(REPLICAS), Some((Reaction::Scale, _)));
    // Cluster API's defaulter sets a count that is left out to 1. With a class, anything may have scaled it since.
    let is_defaulted =
        has_machines && stated.new.is_none() && !autoscalers.old.owns_the_count() && !objects.new.is_rendered();
    let old = stated.old.or(is_defaulted.then_some(1));
    let new = match (stated.new, autoscalers.new.range) {
        _ if autoscalers.new.is_external => old,
        (Some(count), _) => Some(count),
        (None, Some((least, most))) => old.map(|count| count.min(most).max(least)),
        (None, None) => old.map(|_| 1),
    };
    Sides { old, new }
}

/// Both objects in one API version, and without the defaults that upstream does not compare.
fn comparable(objects: Sides<&Object>) -> Sides<Object> {
    let mut copies = objects.map(Object::clone);
    if objects.map(Object::is_v1beta1).differ() {
        copies.old.prepare_for_other_version();
    }
    if objects.new.record().bootstrap_config.is_some_and(|config| objects.field(config).differ()) {
        copies.old.drop_bootstrap_defaults();
        copies.new.drop_bootstrap_defaults();
    }
    copies
}

impl Comparison<'_> {
    /// `for_content` is the reaction to what a template or a config holds.
    fn add_edits(&mut self, objects: Sides<&Object>, for_content: Option<Reaction>, is_own: bool) {
        let copies = comparable(objects);
        let (objects, record) = (copies.as_ref(), objects.new.record());
        // A reaction that depends on the whole object is worked out once for all the leaves of its part.
        let mut by_part = HashMap::new();
        let mut visit = |leaf: Leaf<'_>| {
            let listed = record.reaction_to(leaf.field);
            let part = listed.map_or(leaf.field, |(_, part)| part);
            let reaction = match (listed.map(|(reaction, _)| reaction), for_content) {
                (None, _) if !leaf.field.starts_with(SPEC) => Reaction::Nothing,
                (Some(Reaction::Content), Some(Reaction::Defer(_))) if part.last_key() == "metadata" => {
                    Reaction::FOR_LATER_MACHINES
                }
                (Some(Reaction::Content) | None, Some(reaction)) => reaction,
                (Some(Reaction::ByValue(choose)), _) => choose(leaf.values),
                (Some(reaction), _) => *by_part.entry(part.clone()).or_insert_with(|| self.resolve(reaction, objects)),
                (None, None) => Reaction::UNLISTED,
            };
            self.add(reaction, leaf, Some(Cause::at(objects.new, part.up_to_list())), objects.new, is_own);
        };
        for root in [SPEC, path!(metadata.annotations)] {
            leaves::for_each(objects, root, &mut visit);
        }
    }

    fn resolve(&self, reaction: Reaction, objects: Sides<&Object>) -> Reaction {
        match (reaction, &self.launch) {
            (Reaction::ByObject(choose), _) => self.resolve(choose(objects), objects),
            (Reaction::Launch(input), Some(launch)) => launch.reaction(input),
            (Reaction::Infrastructure, Some(_)) => Reaction::Replace,
            (Reaction::Bootstrap, Some(launch)) => launch.on_other_bootstrap(),
            (Reaction::Infrastructure | Reaction::Bootstrap, None) => self.own.new.record().on_rotation,
            (Reaction::Launch(_), None) => Reaction::Unknown("the pool's group is not found, or is another provider's"),
            (Reaction::Scale, _) if self.counts.new.is_none() || !self.counts.differ() => Reaction::Update,
            _ => reaction,
        }
    }

    fn add(&mut self, reaction: Reaction, leaf: Leaf<'_>, cause: Option<Cause>, object: &Object, is_own: bool) {
        let mut target = self.target.clone();
        let (action, note) = match reaction {
            _ if leaf.doubt.is_some() => (Action::Unknown, leaf.doubt),
            Reaction::Replace => (Action::Replace, None),
            Reaction::Update => (Action::Update, None),
            Reaction::UpdateBut(remark) => (Action::Update, Some(remark)),
            Reaction::Upgrade => (Action::Upgrade, None),
            Reaction::Scale => (Action::Scale, None),
            Reaction::Defer(why) => (Action::Defer, Some(why)),
            Reaction::Ignore(why) => (Action::Ignore, Some(why)),
            Reaction::Unknown(why) => (Action::Unknown, Some(why)),
            Reaction::RolloutTime => match leaf.values.map(|time| time.text().parse::<Timestamp>().ok()) {
                Sides { new: Some(time), .. } if time > self.now => (Action::Defer, Some(ROLLOUT_AHEAD)),
                Sides { old, new: Some(time) } if old.is_none_or(|old| old < time || old > self.now) => {
                    (Action::Replace, None)
                }
                _ => (Action::Update, None),
            },
            Reaction::Addons => match leaf.field.steps() {
                [_, _, Step::Keyed { value: name, .. }, ..] if self.has_lost(leaf.field) => {
                    target = Target::Addon(name.clone());
                    (Action::Destroy, None)
                }
                _ => (Action::Update, None),
            },
            Reaction::Disables(name) if leaf.values.new.is_true() => {
                target = Target::Addon(name.to_owned());
                (Action::Destroy, None)
            }
            Reaction::Disables(_) => (Action::Update, None),
            // A pause and a rendering have effects of their own.
            _ => return,
        };
        let effect =
            self.effects.entry((action, target)).or_insert_with_key(|(_, target)| Effect::new(action, target, []));
        note.into_iter().for_each(|note| effect.note(note));
        cause.into_iter().for_each(|cause| effect.blame(cause));
        effect.list(|| leaf.change_of(object, is_own));
        match action {
            Action::Upgrade => (effect.from, effect.to) = (leaf.values.old.clone(), leaf.values.new.clone()),
            Action::Defer if note == Some(ROLLOUT_AHEAD) => {
                (effect.waiting, effect.starts_at) = (Some(Action::Replace), leaf.values.new.text().parse().ok());
            }
            _ => {}
        }
    }

    /// Whether the new object lacks the list item that the field is in.
    fn has_lost(&self, field: &Path) -> bool {
        self.own.new.field(&field.steps().iter().take(3).cloned().collect()).is_null()
    }

    fn add_whole(&mut self, action: Action, object: &Object, note: &str) {
        let effect = Effect::new(action, self.target, []);
        let effect = self.effects.entry((action, self.target.clone())).or_insert(effect);
        effect.blame(Cause::whole(object));
        effect.note(note);
    }

    fn add_machines(&mut self, named: Sides<Option<&Object>>) {
        let is_repointed = self.own.map(Object::machines_ref).differ();
        match named {
            Sides { old: Some(group), new: None } if !is_repointed && !group.kind.is_template() => {
                self.add_whole(Action::Destroy, group, "its group is removed");
            }
            _ => {
                let in_place = named.new.filter(|named| named.kind.is_template()).map(|_| IN_PLACE);
                self.add_named(named, is_repointed, Reaction::Infrastructure, in_place);
            }
        }
    }

    fn add_bootstrap(&mut self, named: Sides<Option<&Object>>) {
        let in_place = match &self.launch {
            Some(launch) => launch.on_edited_bootstrap(),
            None if self.own.new.record().uses_templates => IN_PLACE,
            None => Reaction::UNLISTED,
        };
        self.add_named(named, self.own.map(Object::bootstrap_ref).differ(), Reaction::Bootstrap, Some(in_place));
    }

    fn add_named(
        &mut self,
        named: Sides<Option<&Object>>,
        is_repointed: bool,
        rotation: Reaction,
        in_place: Option<Reaction>,
    ) {
        let rotation = self.resolve(rotation, self.own);
        match (named.both(), named.old) {
            // The reference is the cause, and the difference between the two is what changes.
            (Some(named), _) if is_repointed => {
                let copies = comparable(named);
                leaves::for_each(copies.as_ref(), SPEC, &mut |leaf| self.add(rotation, leaf, None, named.new, false));
            }
            // The topology controller gives a template a new name whenever its content changes.
            (Some(named), _) if named.new.is_rendered() && named.new.kind.is_template() => {
                self.add_edits(named, Some(rotation), false)
            }
            (Some(named), _) => self.add_edits(named, in_place, false),
            (None, Some(lost)) if !is_repointed => {
                self.add_whole(Action::Unknown, lost, "no machine can be made once this is removed")
            }
            (None, _) => {}
        }
    }

    fn add_health_check(&mut self, checks: Sides<Option<&Object>>) {
        let Some(present) = checks.latest() else { return };
        let blank = Object::with_kind(present.kind.clone(), Json::Null);
        let checks = checks.map(|check| check.unwrap_or(&blank));
        leaves::for_each(checks, SPEC, &mut |leaf| self.add(Reaction::Update, leaf, None, present, false));
    }

    fn add_inherited(&mut self, holders: Sides<&Object>) {
        let Some(launch) = &self.launch else { return };
        let reactions = INHERITED.map(|(field, input)| (field, launch.reaction(input)));
        leaves::for_each(holders, SPEC, &mut |leaf| {
            let found = reactions.iter().find(|(field, _)| field.covers(leaf.field) || leaf.field.covers(field));
            let reaches =
                |(_, reaction): &&(_, Reaction)| leaf.doubt.is_some() || !matches!(reaction, Reaction::Ignore(_));
            if let Some((field, reaction)) = found.filter(reaches) {
                self.add(*reaction, leaf, Some(Cause::at(holders.new, *field)), holders.new, false);
            }
        });
    }

    fn finish(mut self) -> Vec<Effect> {
        let Sides { old, new } = self.counts;
        if new.is_some() && old != new {
            // The autoscaler's sizes alone can move a count that is left out.
            let scaling = Effect::new(Action::Scale, self.target, [Cause::at(self.own.new, REPLICAS)]);
            self.effects.entry((Action::Scale, self.target.clone())).or_insert(scaling);
        }
        let staying = old.map(|old| old.min(new.unwrap_or(old))).or(new.filter(|count| *count == 0));
        let counted = |effect: Effect| match effect.action {
            Action::Scale => {
                let Sides { old: from, new: to } = self.counts.map(|count| count.map_or(Json::Null, Json::from));
                let machines = old.zip(new).map(|(old, new)| new.saturating_sub(old).saturating_abs());
                Effect { from, to, machines, ..effect }
            }
            Action::Replace | Action::Defer | Action::Unknown if staying == Some(0) => {
                Effect { action: Action::Update, waiting: None, notes: Vec::new(), ..effect }
                    .because("no machine runs that could be replaced")
            }
            Action::Replace | Action::Defer | Action::Unknown => Effect { machines: staying, ..effect },
            Action::Destroy if effect.target == *self.target => Effect { machines: old, ..effect },
            _ => effect,
        };
        let mut effects: Vec<_> = self.effects.into_values().collect();
        effects.sort_by_key(|effect| effect.action);
        effect::merged(effects.into_iter().map(counted).collect())
    }
}
