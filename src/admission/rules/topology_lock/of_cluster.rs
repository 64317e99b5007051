//! An edit of a Cluster's topology.

use super::prediction::{self, Prediction};
use super::state::State;
use super::unpredicted::{Predicted, Unpredicted};
use super::{edits, wording};
use crate::admission::rules::RuleContext;
use crate::model::facts::LookupResult;
use crate::model::finding::Report;
use crate::model::object::{Json, Object, path};
use crate::model::topology::Renderer;
use crate::model::topology::fields::{OVERRIDES, TOPOLOGY, VALUES};

pub fn judge(context: &RuleContext<'_>, [old, new]: [&Object; 2], report: Report<'_>) -> Predicted {
    if !may_reach_the_target([old, new]) {
        return Ok(());
    }
    let is_upgrade = old.class_name() == new.class_name()
        && [VALUES, OVERRIDES].iter().all(|list| old.field(list).items() == new.field(list).items());
    match report_violations(context, [old, new], report) {
        // Stay silent here, or every upgrade of a Cluster whose class has an external patch would draw a warning.
        Err(Unpredicted::Unrenderable(_)) if is_upgrade => Ok(()),
        Err(_) if is_upgrade && context.facts.has_no_cluster() => Ok(()),
        result => result,
    }
}

/// The Cluster's stored target as the topology controller would leave it, if the class can be rendered.
pub fn would_update(context: &RuleContext<'_>, clusters: [&Object; 2]) -> LookupResult<Option<Object>> {
    let renderer = Renderer::new(context.facts.deadline());
    match predict(context, &renderer, clusters) {
        Ok(predicted) => Ok(predicted.map(|(prediction, _)| prediction.result)),
        Err(Unpredicted::Unrenderable(_)) => Ok(None),
        Err(Unpredicted::Lookup(error)) => Err(error),
    }
}

/// No patch for the target can read the workers or a count of machines, so scaling never waits for a lookup.
pub fn may_reach_the_target(clusters: [&Object; 2]) -> bool {
    let [before, after] = clusters.map(|cluster| cluster.field(TOPOLOGY));
    let without_machines = |topology: &Json| {
        let mut rest = topology.clone();
        rest.remove("workers");
        rest.remove_field(path!(controlPlane.replicas));
        if rest.get("controlPlane").is_blank() {
            rest.remove("controlPlane");
        }
        rest
    };
    !before.is_blank() && !after.is_blank() && before != after && without_machines(before) != without_machines(after)
}

/// The prediction, and the class before the request. `None` if the Cluster has no live target.
fn predict<'a>(
    context: &'a RuleContext<'a>,
    renderer: &'a Renderer,
    [old, new]: [&'a Object; 2],
) -> Predicted<Option<(Prediction<'a>, &'a Object)>> {
    let Some(target) = prediction::target_of(old) else { return Ok(None) };
    // The classes are queried before the `?` on the target, so that all three are fetched in one round.
    let [old_class, new_class] = [old, new].map(|cluster| prediction::class_of(context.facts, cluster));
    let Some(target) = prediction::live_target(context.facts, old, &target)? else { return Ok(None) };
    let (before, after) = (State { cluster: old, class: old_class? }, State { cluster: new, class: new_class? });
    prediction::ask_for_templates(context.facts, [before.class, after.class], &target.kind)?;
    Ok(Some((Prediction::new(context, renderer, target, Some(before), after)?, before.class)))
}

fn report_violations(context: &RuleContext<'_>, [old, new]: [&Object; 2], report: Report<'_>) -> Predicted {
    let renderer = Renderer::new(context.facts.deadline());
    let Some((prediction, old_class)) = predict(context, &renderer, [old, new])? else { return Ok(()) };
    let unjudged = prediction.unjudged.clone().map_or(Ok(()), |cause| Err(Unpredicted::Unrenderable(cause)));
    if prediction.violations.is_empty() {
        return unjudged;
    }
    let edits = edits::of_cluster([old, new], old_class);
    let mut causes = vec![Vec::new(); prediction.violations.len()];
    for edit in edits.iter().take_while(|_| !renderer.is_out_of_time()) {
        for (causes, _) in causes.iter_mut().zip(prediction.blames(edit)).filter(|(_, is_to_blame)| *is_to_blame) {
            causes.push(&edit.path);
        }
    }
    for (violation, causes) in prediction.violations.iter().zip(causes) {
        report(wording::finding(violation, prediction.target, &causes, TOPOLOGY));
    }
    unjudged
}
