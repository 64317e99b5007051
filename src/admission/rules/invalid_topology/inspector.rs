//! Renders one Cluster, and finds its flaws.

use std::time::Instant;

use super::flaw::Flaw;
use super::variables::Definitions;
use crate::admission::rules::part_mismatch::{self, Mismatch, Parts};
use crate::admission::rules::{Rule, invalid_value};
use crate::model::finding::{Finding, Severity};
use crate::model::object::{Object, Path, Sides, path};
use crate::model::policy::{Level, Policy};
use crate::model::topology::fields::{PATCHES, TOPOLOGY};
use crate::model::topology::{BrokenPatch, Component, Fault, Part, Renderer, State, Workers, unknown};
use crate::util::text::{self, quoted};

/// Keeps parsed templates and schemas from one Cluster to the next.
pub struct Inspector<'a> {
    policy: &'a Policy,
    renderer: Renderer,
    definitions: Definitions,
}

impl<'a> Inspector<'a> {
    pub fn new(policy: &'a Policy, deadline: Instant) -> Self {
        Self { policy, renderer: Renderer::new(deadline), definitions: Definitions::new(deadline) }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.renderer.is_out_of_time()
    }

    /// The flaws that the old state does not have.
    pub fn new_flaws(&self, old: Option<&State<'_>>, new: &State<'_>) -> Vec<Flaw> {
        let mut flaws = self.flaws(old, new);
        if let Some(old) = old.filter(|_| !flaws.is_empty()) {
            let before = self.flaws(Some(old), old);
            flaws.retain(|flaw| !before.iter().any(|known| known.finding.fingerprints == flaw.finding.fingerprints));
        }
        flaws
    }

    fn flaws(&self, old: Option<&State<'_>>, state: &State<'_>) -> Vec<Flaw> {
        let mut flaws = missing_worker_classes(state);
        flaws.extend(self.definitions.flaws(state));
        // A patch may fail only for want of the right variable.
        let has_values = flaws.iter().all(|flaw| !flaw.needs_values);
        let mut rendered = Vec::new();
        for part in Part::all_of(&state.cluster) {
            let (component, broken) = self.renderer.try_render(state, part);
            let broken = broken.into_iter().filter(|patch| has_values || patch.fault != Fault::Value);
            flaws.extend(broken.map(|patch| of_patch(patch, part)));
            rendered.extend(component.map(|component| (part, with_defaults(component))));
        }
        let holder = rendered.iter().find(|(part, _)| state.holder() == Some(*part)).map(|(_, holder)| &holder.object);
        for (part, component) in rendered.iter().filter(|_| has_values) {
            flaws.extend(self.of_values(old, *part, component));
            let [owner, machines, bootstrap, _] = component.slots().map(|slot| slot.filter(is_known));
            let parts =
                Parts { cluster: Some(&state.cluster), holder: holder.filter(is_known), owner, machines, bootstrap };
            // The Cluster's own flaws are reported on it, and the holder's once.
            let is_of_the_part = |found: &Mismatch<'_>| {
                let own = component.slots().into_iter().flatten();
                own.chain((*part == Part::Infrastructure).then_some(&state.cluster))
                    .any(|own| std::ptr::eq(own, found.object))
            };
            let mismatches = part_mismatch::mismatches(parts).into_iter().filter(is_of_the_part);
            flaws.extend(mismatches.filter_map(|found| self.of_rendering(&part_mismatch::RULE, *part, found)));
        }
        flaws
    }

    /// For a new Cluster, `check` has its own look at the holder.
    fn of_values(&self, old: Option<&State<'_>>, part: Part<'_>, component: &Component) -> Vec<Flaw> {
        let mut found = Vec::new();
        let slots =
            component.slots().into_iter().enumerate().filter_map(|(slot, one)| Some((slot, one.filter(is_known)?)));
        for (slot, new) in slots.filter(|(_, one)| old.is_some() || one.record().network.is_none()) {
            let report = &mut |finding| found.push(Mismatch::new(new, finding));
            new.record().value_checks.iter().for_each(|check| check(new, report));
            let edits = new.record().edit_checks;
            let before = old.filter(|_| !edits.is_empty()).and_then(|old| self.renderer.render(old, part, None));
            let before = before.map(with_defaults);
            if let Some(old) = before.as_ref().and_then(|before| *before.slots().get(slot)?).filter(is_known) {
                let old = &Object { is_assumed_running: true, ..old.clone() };
                edits.iter().for_each(|check| check(Sides { old, new }, report));
            }
        }
        found.into_iter().filter_map(|found| self.of_rendering(&invalid_value::RULE, part, found)).collect()
    }

    /// A finding of another rule, at that rule's level.
    fn of_rendering(&self, rule: &Rule, part: Part<'_>, found: Mismatch<'_>) -> Option<Flaw> {
        let severity = match self.policy.level_at_deny(rule.id) {
            Level::Off => return None,
            Level::Warn => Severity::Warning,
            Level::Deny => found.finding.severity,
        };
        let (in_cluster, kind) = (field_of(part), &found.object.kind);
        let subject = match part {
            _ if !found.object.is_rendered() => format!("the {kind}"),
            Part::Pool(_, name) => format!("the {kind} that the class renders for the pool {}", text::name(name)),
            _ => format!("the {kind} that the class renders"),
        };
        let flaw = format!("{} {:?}", found.finding.label(), found.finding.fingerprints);
        let finding = Finding { fingerprints: Vec::new(), severity, ..found.restated(&in_cluster, &subject) };
        let finding = finding.with_fingerprint(subject, &flaw);
        Some(Flaw { finding, in_cluster, in_class: path!(spec).clone(), needs_values: true })
    }
}

fn is_known(object: &&Object) -> bool {
    unknown::cause(&object.json).is_none()
}

fn with_defaults(mut component: Component) -> Component {
    component.apply_defaults();
    component
}

fn field_of(part: Part<'_>) -> Path {
    if let Part::Pool(..) = part { part.field_in_cluster() } else { TOPOLOGY.clone() }
}

fn missing_worker_classes(state: &State<'_>) -> Vec<Flaw> {
    let pools = Workers::BOTH.iter().flat_map(|list| list.pools_of(&state.cluster));
    let missing = pools
        .filter(|pool| !pool.entry.get("class").is_blank() && pool.definition(&state.class).is_null())
        .map(|pool| {
            let (wanted, class) = (pool.entry.get("class").text(), state.class.reference());
            let known = state.class.field(pool.list.in_class).items().iter().map(|known| known.get("class").text());
            let fix = match text::nearest(wanted, known) {
                Some(nearest) => format!("Did you mean {}?", quoted(nearest)),
                None => "Define it in the class, or move the pool to another one first.".to_owned(),
            };
            let clause = format!(
                "the pool {} has the worker class {}, which {class} lacks",
                text::name(pool.name()),
                quoted(wanted)
            );
            Flaw::new(clause, pool.field().key("class"), pool.list.in_class.clone()).fix(fix)
        });
    missing.collect()
}

fn of_patch(BrokenPatch { name, cause, fault }: BrokenPatch, part: Part<'_>) -> Flaw {
    let mut flaw =
        Flaw::new(format!("the patch {} fails: {cause}", text::name(&name)), field_of(part), PATCHES.named(&name));
    flaw.needs_values = fault == Fault::Value;
    if fault == Fault::PerhapsOperation {
        let caveat = "That does not hold if a webhook fills in that path when the template is stored.";
        flaw.finding = flaw.finding.details([caveat]).with_severity(Severity::Warning);
    }
    flaw
}
