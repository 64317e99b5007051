//! An edit of a Cluster's topology.

use super::prediction::{self, Prediction};
use super::unpredicted::{Predicted, Unpredicted};
use super::wording;
use crate::admission::rules::RuleContext;
use crate::model::facts::LookupResult;
use crate::model::finding::Report;
use crate::model::object::{Json, Object, Sides, path};
use crate::model::topology::fields::{OVERRIDES, TOPOLOGY, VALUES};
use crate::model::topology::{Renderer, State};

pub fn judge(context: &RuleContext<'_>, clusters: Sides<&Object>, report: Report<'_>) -> Predicted {
    if !may_reach_the_target(clusters) {
        return Ok(());
    }
    let is_upgrade = !clusters.map(Object::class_name).differ()
        && [VALUES, OVERRIDES].iter().all(|list| !clusters.field(list).map(Json::items).differ());
    match report_violations(context, clusters, report) {
        // Stay silent here, or every upgrade of a Cluster whose class has an external patch would draw a warning.
        Err(Unpredicted::Unrenderable(_)) if is_upgrade => Ok(()),
        Err(_) if is_upgrade && context.facts.has_no_cluster() => Ok(()),
        result => result,
    }
}

/// The Cluster's stored target as the topology controller would leave it, if the class can be rendered.
pub fn would_update(context: &RuleContext<'_>, clusters: Sides<&Object>) -> LookupResult<Option<Object>> {
    let renderer = Renderer::new(context.facts.deadline());
    match predict(context, &renderer, clusters) {
        Ok(predicted) => Ok(predicted.map(|(prediction, _)| prediction.result)),
        Err(Unpredicted::Unrenderable(_)) => Ok(None),
        Err(Unpredicted::Lookup(error)) => Err(error),
    }
}

/// No patch for the target can read the workers or a count of machines, so scaling never waits for a lookup.
pub fn may_reach_the_target(clusters: Sides<&Object>) -> bool {
    let topologies = clusters.field(TOPOLOGY);
    let without_machines = |topology: &Json| {
        let mut rest = topology.clone();
        rest.remove("workers");
        rest.remove_field(path!(controlPlane.replicas));
        if rest.get("controlPlane").is_blank() {
            rest.remove("controlPlane");
        }
        rest
    };
    !topologies.each().any(Json::is_blank) && topologies.differ() && topologies.map(without_machines).differ()
}

/// `None` if the Cluster has no live target.
fn predict<'a>(
    context: &RuleContext<'a>,
    renderer: &'a Renderer,
    clusters: Sides<&Object>,
) -> Predicted<Option<(Prediction<'a>, Sides<State<'a>>)>> {
    let Some(target) = prediction::target_of(clusters.old) else { return Ok(None) };
    // The classes are queried before the `?` on the target, so that all three are fetched in one round.
    let classes = clusters.map(|cluster| prediction::class_of(context.facts, cluster));
    let Some(target) = prediction::live_target(context.facts, clusters.old, &target)? else { return Ok(None) };
    let state = |(cluster, class)| prediction::state_of(context.facts, cluster, class, &target.kind);
    let states = clusters.zip(classes.transpose()?).map(state).transpose()?;
    Ok(Some((Prediction::new(context, renderer, target, states.as_ref().map(Some))?, states)))
}

fn report_violations(context: &RuleContext<'_>, clusters: Sides<&Object>, report: Report<'_>) -> Predicted {
    let renderer = Renderer::new(context.facts.deadline());
    let Some((prediction, states)) = predict(context, &renderer, clusters)? else { return Ok(()) };
    for (violation, causes) in prediction.violations.iter().zip(prediction.causes(states.as_ref())) {
        report(wording::finding(violation, prediction.target, &causes, TOPOLOGY));
    }
    prediction.unjudged.map_or(Ok(()), |cause| Err(Unpredicted::Unrenderable(cause)))
}
