//! The effects on a control plane.

use std::collections::HashSet;

use super::edits::{Planner, Sides};
use super::effect::{Action, Cause, Effect, Target};
use super::kubeadm;
use super::pool::{edited_in_place, repointed};
use super::rollout::{self, Rollout};
use crate::model::kinds;
use crate::model::object::{Json, Kind, Object, Path, diff, path, version};

const VERSION: &Path = path!(spec.version);
const REPLICAS: &Path = path!(spec.replicas);
const CONFIG: &Path = path!(spec.kubeadmConfigSpec);
const TEMPLATE: [&Path; 2] =
    [path!(spec.machineTemplate.infrastructureRef), path!(spec.machineTemplate.spec.infrastructureRef)];
const ROLLOUT_AFTER: [&Path; 2] = [path!(spec.rolloutAfter), path!(spec.rollout.after)];

pub enum Provider {
    Kubeadm,
    Eks,
    Other,
}

impl Provider {
    pub fn of(kind: &Kind) -> Self {
        match kind.record().eks_name {
            Some(_) => Self::Eks,
            None if kind == kinds::KUBEADM_CONTROL_PLANE.kind => Self::Kubeadm,
            None => Self::Other,
        }
    }
}

pub fn effects(planner: &Planner<'_>, sides: Sides<'_>) -> Vec<Effect> {
    let [Some(old), Some(new)] = sides else { return Vec::new() };
    let at = |field: &Path| [old.field(field), new.field(field)];
    let cause = |field: &Path| Cause::at(new, field);
    let mut rollout = Rollout::new(Default::default(), at(REPLICAS), Some(1), cause(REPLICAS));
    match Provider::of(&new.kind) {
        Provider::Eks => {
            let lost = lost_addons(at(path!(spec.addons)), &[cause(path!(spec.addons))]);
            return upgrade(at(VERSION), cause(VERSION)).into_iter().chain(lost).collect();
        }
        Provider::Kubeadm => {
            let [(_, was_after), (after_field, after)] = [old, new].map(|side| side.versioned(ROLLOUT_AFTER));
            let [(_, was_named), (template_field, named)] = [old, new].map(|side| side.versioned(TEMPLATE));
            let edited = [
                (VERSION, version::differs(old.field(VERSION), new.field(VERSION))),
                (template_field, repointed([was_named, named])),
                (after_field, rollout::is_requested([was_after, after])),
            ];
            rollout
                .replacing
                .extend(edited.into_iter().filter(|(_, is_edited)| *is_edited).map(|(field, _)| cause(field)));
            rollout
                .replacing
                .extend(kubeadm::replacing_fields(at(CONFIG)).iter().map(|field| cause(&CONFIG.join(field))));
            rollout.deferring.extend(edited_in_place(planner, new, named));
        }
        Provider::Other => {
            let fields = changed_keys([old, new]);
            rollout.unknown =
                (!fields.is_empty()).then(|| (not_predicted(&new.kind), fields.iter().map(cause).collect()));
        }
    }
    rollout.into_effects(&Target::ControlPlane)
}

pub fn not_predicted(kind: &Kind) -> String {
    format!("the guard does not know how a {kind} reacts to this change")
}

fn changed_keys([old, new]: [&Object; 2]) -> Vec<Path> {
    let mut fields: Vec<Path> = Vec::new();
    diff::changed_leaves(path!(spec), &old.json, &new.json, &mut |leaf, _, _| {
        fields.push(leaf.steps().iter().take(2).cloned().collect());
        fields.dedup();
    });
    fields.retain(|field| field != REPLICAS);
    fields
}

/// EKS goes by the minor version alone.
pub fn upgrade([old, new]: [&Json; 2], cause: Cause) -> Option<Effect> {
    let is_upgrade = version::major_and_minor(new).is_some_and(|now| Some(now) != version::major_and_minor(old));
    let from_and_to = Some([old.clone(), new.clone()]);
    is_upgrade.then(|| Effect { from_and_to, ..Effect::new(Action::Upgrade, Target::ControlPlane, vec![cause]) })
}

pub fn lost_addons([old, new]: [&Json; 2], causes: &[Cause]) -> Vec<Effect> {
    let staying: HashSet<_> = new.items().iter().map(|addon| addon.get("name").text()).collect();
    let lost = old.items().iter().map(|addon| addon.get("name").text()).filter(|name| !staying.contains(name));
    lost.map(|name| Effect::new(Action::Destroy, Target::Addon(name.to_owned()), causes.to_vec())).collect()
}
