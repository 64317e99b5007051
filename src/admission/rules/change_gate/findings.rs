//! What the gates say of some effects.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::held::Held;
use crate::admission::rules::change_notice;
use crate::model::finding::{Finding, Severity};
use crate::model::object::Object;
use crate::model::plan::Effect;
use crate::model::policy::Policy;
use crate::util::group::grouped;
use crate::util::text::{self, counted};

fn behind<'a>(gate: usize, held: &[&'a Held]) -> impl Iterator<Item = &'a Held> {
    held.iter().copied().filter(move |one| one.gates.contains(&gate))
}

fn finding<'a>(edited: &Object, held: impl Iterator<Item = &'a Held>) -> Finding {
    let effects: Vec<_> = held.map(|one| &one.effect).collect();
    change_notice::finding(edited, &effects).with_severity(Severity::Overridable)
}

/// A finding for each gate that is closed when the effects take place.
pub fn of_closed_gates(policy: &Policy, edited: &Object, held: &[&Held], now: Timestamp) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (position, gate) in policy.gates.iter().enumerate() {
        for together in grouped(behind(position, held), |one| one.starts_at) {
            let starts_at = together.first().and_then(|one| one.starts_at);
            let Some(closure) = gate.closure(starts_at.unwrap_or(now)) else { continue };
            let lead = starts_at.map_or("The".to_owned(), |time| format!("At {time}, the"));
            let state = format!("{lead} gate {} is {}.", text::name(&gate.name), closure.state());
            let fix = match (&closure.opens, starts_at) {
                (None, _) => "Only an override lets the change through.",
                (Some(_), None) => "Make the change when the gate is open.",
                (Some(_), Some(_)) => "Choose a time at which the gate is open.",
            };
            findings.push(finding(edited, together.into_iter()).details([state]).details(closure.why).fix(fix));
        }
    }
    findings
}

/// A finding for each gate whose limits the effects exceed together. `edited` picks the object that it is about.
pub fn of_limits<'o>(
    policy: &Policy,
    held: &[&Held],
    edited: impl Fn(&[&Effect]) -> Option<&'o Object>,
) -> Vec<(&'o Object, Finding)> {
    let mut findings = Vec::new();
    for (position, gate) in policy.gates.iter().enumerate() {
        let effects: Vec<_> = behind(position, held).map(|one| &one.effect).collect();
        let clusters: BTreeSet<_> = effects.iter().map(|effect| &effect.cluster).collect();
        // Two effects on one pool are on the same machines.
        let mut machines = HashMap::new();
        for effect in &effects {
            let count: &mut i64 = machines.entry((&effect.cluster, &effect.target)).or_default();
            *count = effect.machines.unwrap_or_default().max(*count);
        }
        let machines = machines.into_values().fold(0, i64::saturating_add) as usize;
        let excesses = [(gate.max_clusters, clusters.len(), "cluster"), (gate.max_machines, machines, "machine")];
        let excesses = excesses.into_iter().filter_map(|(most, count, noun)| {
            let most = most.map(|most| most as usize).filter(|most| count > *most)?;
            Some(format!(
                "The gate {} allows {} at once, and this reaches {count}.",
                text::name(&gate.name),
                counted(most, noun)
            ))
        });
        let excesses: Vec<_> = excesses.collect();
        if let Some(object) = (!excesses.is_empty()).then(|| edited(&effects)).flatten() {
            let finding = finding(object, behind(position, held)).details(excesses);
            findings.push((object, finding.fix("Make the change in smaller steps.")));
        }
    }
    findings
}
