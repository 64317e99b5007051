//! The plan as text.

use std::collections::BTreeSet;

use super::groups::{self, Group};
use crate::commands::check::plan::Plan;
use crate::model::kinds::Role;
use crate::model::object::Json;
use crate::model::plan::{Action, Cause, ClusterId, Effect, FieldChange, Hidden, Target};
use crate::util::group::grouped;
use crate::util::text::{self, FEW, counted, first_few, first_of};

/// How many clusters of a group are named, and how many changed fields of a line. JSON lists each.
const NAMED: usize = 10;
const FIELDS_SHOWN: usize = 20;

/// Empty if nothing changes.
pub fn render(plan: &Plan) -> String {
    if plan.effects.is_empty() { String::new() } else { format!("Plan:\n{}{}\n", lines(plan).concat(), summary(plan)) }
}

/// Each line ends with a newline.
pub fn lines(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for Group { clusters, lines: effects } in groups::of(plan) {
        let names = first_of(clusters.iter().map(ToString::to_string), NAMED, clusters.len());
        let count = if clusters.len() > 1 { format!("{} clusters: ", clusters.len()) } else { String::new() };
        let mark = if clusters.iter().all(|cluster| cluster.protected) { " (protected)" } else { "" };
        lines.push(format!("  {count}{names}{mark}\n"));
        let subjects: Vec<_> = effects.iter().map(|effects| what(effects, clusters.len())).collect();
        let width = subjects.iter().map(String::len).max().unwrap_or_default();
        for (effects, what) in effects.iter().zip(subjects) {
            let Some(first) = effects.first() else { continue };
            let line = format!("    {:<8} {what:<width$}   {}", first.action.name(), why(first));
            lines.push(format!("{}\n", line.trim_end()));
            lines.extend(changes(effects).into_iter().map(|change| format!("               {change}\n")));
        }
    }
    lines
}

/// The targets and their machines. `among` is how many clusters the group has.
fn what(effects: &[&Effect], among: usize) -> String {
    // Pools are mostly named after their cluster. In a group, that part of a name reads `CLUSTER`.
    let target = |effect: &&Effect| match &effect.target {
        Target::Pool(name) if among > 1 => match name.strip_prefix(&effect.cluster.name) {
            Some(rest) if rest.starts_with('-') => Target::Pool(format!("CLUSTER{rest}")),
            _ => effect.target.clone(),
        },
        other => other.clone(),
    };
    let targets: BTreeSet<_> = effects.iter().map(target).collect();
    let mut text = first_few(targets.iter().map(ToString::to_string), targets.len());
    let clusters: BTreeSet<&ClusterId> = effects.iter().map(|effect| &effect.cluster).collect();
    if clusters.len() < among {
        text += &format!(" of {}", first_few(clusters.iter().map(ToString::to_string), clusters.len()));
    }

    let sum = |count: fn(&Effect) -> Option<i64>| {
        let counts = effects.iter().map(|effect| count(effect));
        (counts.clone().flatten().fold(0, i64::saturating_add), counts.filter(Option::is_none).count())
    };
    let total =
        |(sum, unknown): (i64, usize)| if unknown == 0 { sum.to_string() } else { "an unknown count".to_owned() };
    match (effects.first().map(|effect| effect.action), sum(|effect| effect.machines)) {
        (Some(Action::Scale), _) => {
            format!(
                "{text}, {} to {}",
                total(sum(|effect| effect.from.as_integer())),
                total(sum(|effect| effect.to.as_integer()))
            )
        }
        (_, (_, unknown)) if unknown == effects.len() => text,
        (_, (count, unknown)) => {
            format!("{text}, {}{}", if unknown > 0 { "over " } else { "" }, counted(count.max(0) as usize, "machine"))
        }
    }
}

/// The edits that the changes below do not show already, and the notes.
fn why(effect: &Effect) -> String {
    let is_shown = |Cause { object, field }: &Cause| {
        field.as_ref().is_some_and(|field| {
            effect.changes.iter().any(|change| change.kind == object.kind.name && field.covers(&change.field))
        })
    };
    let described = |Cause { object, field }: &Cause| {
        let field = field.as_ref().filter(|_| effect.action != Action::Create)?;
        Some(match object.kind.record().role {
            Role::Cluster | Role::ControlPlane | Role::Pool => field.to_string(),
            Role::ClusterClass => format!("{} {} {field}", object.kind, text::name(&object.name)),
            _ => format!("{} {field}", object.kind),
        })
    };
    let causes: Vec<_> = effect.causes.iter().filter(|cause| !is_shown(cause)).filter_map(described).collect();
    let notes = (!effect.notes.is_empty()).then(|| format!("({})", text::one_line(&effect.notes.join("; "))));
    let causes = (!causes.is_empty()).then(|| first_few(causes.iter().cloned(), causes.len()));
    causes.into_iter().chain(notes).collect::<Vec<_>>().join(" ")
}

/// A line for each field and pair of values. A scaling has its counts in the line above.
fn changes(effects: &[&Effect]) -> Vec<String> {
    let all = effects.iter().filter(|effect| effect.action != Action::Scale).flat_map(|effect| &effect.changes);
    let fields = grouped(all, |change| (&change.kind, &change.field));
    let mut lines = Vec::new();
    for same_field in fields.iter().take(FIELDS_SHOWN) {
        let variants = grouped(same_field.iter().copied(), |change| (&change.values, change.hidden));
        for variant in variants.iter().take(FEW) {
            let share = if variant.len() < effects.len() {
                format!(" ({} of {})", variant.len(), effects.len())
            } else {
                String::new()
            };
            lines.extend(variant.first().map(|change| format!("{}{share}", change_line(change))));
        }
        lines.extend(
            (variants.len() > FEW)
                .then(|| format!("and {} of that field", counted(variants.len() - FEW, "more value"))),
        );
    }
    let omitted = fields.len().saturating_sub(FIELDS_SHOWN)
        + effects.iter().map(|effect| effect.omitted_changes).max().unwrap_or(0);
    lines.extend((omitted > 0).then(|| format!("and {}", counted(omitted, "more field"))));
    lines
}

fn change_line(FieldChange { kind, field, values, hidden, is_own }: &FieldChange) -> String {
    let values = values.as_ref().map(|value| match value {
        Json::Null => "(unset)".to_owned(),
        Json::Text(word) => text::name(word).into_owned(),
        other => other.to_string(),
    });
    let values = match hidden {
        Some(Hidden::Sensitive) => "(not shown)".to_owned(),
        Some(Hidden::Unknown) => "(not known)".to_owned(),
        None => format!("{} -> {}", values.old, values.new),
    };
    if *is_own { format!("{field}: {values}") } else { format!("{} {field}: {values}", text::name(kind)) }
}

pub fn summary(plan: &Plan) -> String {
    let with = |action| plan.all().filter(move |effect| effect.action == action);
    let clusters = |action| with(action).filter(|effect| effect.target == Target::Cluster).count();
    let parts = |action| with(action).count() - clusters(action);
    let machines =
        with(Action::Replace).filter_map(|effect| effect.machines).fold(0, i64::saturating_add).max(0) as usize;
    let uncounted = with(Action::Replace).filter(|effect| effect.machines.is_none()).count();
    let addons = with(Action::Destroy).filter(|effect| matches!(effect.target, Target::Addon(_))).count();
    let planes = with(Action::Destroy).filter(|effect| effect.target == Target::ControlPlane).count();
    let counts = [
        (clusters(Action::Destroy), "", "destroyed"),
        (planes, "control plane", "destroyed"),
        (parts(Action::Destroy) - planes - addons, "pool", "destroyed"),
        (addons, "add-on", "destroyed"),
        (clusters(Action::Unprotect), "", "unprotected"),
        (with(Action::Override).count(), "override", "set"),
        (machines, "machine", "replaced"),
        (uncounted, "group", "of unknown size replaced"),
        (with(Action::Unknown).count(), "effect", "unknown"),
        (parts(Action::Upgrade), "", "upgraded"),
        (parts(Action::Scale), "group", "scaled"),
        (with(Action::Update).count(), "update", "in place"),
        (with(Action::Defer).count(), "change", "deferred"),
        (clusters(Action::Create), "", "created"),
        (parts(Action::Create), "pool", "created"),
        (with(Action::Ignore).count(), "change", "ignored"),
    ];
    let shown = counts.into_iter().filter(|(count, ..)| *count > 0).map(|(count, noun, verb)| {
        format!("{} {verb}", if noun.is_empty() { count.to_string() } else { counted(count, noun) })
    });
    let changed = plan.effects.chunk_by(|a, b| a.effect.cluster == b.effect.cluster).count();
    let verb = if changed == 1 { "changes" } else { "change" };
    format!("{changed} of {} {verb}: {}.", counted(plan.clusters, "cluster"), shown.collect::<Vec<_>>().join(", "))
}
