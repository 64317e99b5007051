//! An edit of a ClusterClass, against every Cluster that uses it.

use std::collections::{HashMap, HashSet};

use super::prediction::{self, Prediction};
use super::unpredicted::{Predicted, Unpredicted};
use super::wording;
use crate::admission::rules::RuleContext;
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::finding::{Finding, Report, Severity};
use crate::model::object::{Json, Object, Path, Sides};
use crate::model::topology::fields::{DEFINITIONS, PATCHES};
use crate::model::topology::{Part, Renderer, State};

/// Blaming an edit costs a rendering, so only this many Clusters of a violation are searched for its causes.
const SEARCHED_CLUSTERS: usize = 5;
/// Past this many targets, one list is cheaper than a lookup for each.
const FETCHED_BY_NAME: usize = 16;

/// One field that would break, with the first Cluster's target as the example.
struct Violation<'a> {
    finding: Finding,
    /// How many violations of the same field come before it in a prediction, as when several subnets are removed.
    ordinal: usize,
    target: &'a Object,
    clusters: Vec<&'a Object>,
    causes: Vec<Path>,
}

pub fn judge(context: &RuleContext<'_>, classes: Sides<&Object>, report: Report<'_>) -> Predicted {
    let templates = |class| {
        [Part::Infrastructure, Part::ControlPlane].map(|part| State::new(class, Some(class)).own_template(part))
    };
    if !classes.map(templates).differ()
        && [PATCHES, DEFINITIONS].iter().all(|list| !classes.field(list).map(Json::items).differ())
    {
        return Ok(());
    }
    let mut clusters = context.facts.clusters_of(classes.new)?;
    clusters.sort_by_cached_key(|cluster| cluster.full_name());
    let states = |cluster, target: &_| {
        classes.map(|class| prediction::state_of(context.facts, cluster, class, target)).transpose()
    };
    let by_kind: HashMap<_, _> =
        clusters.iter().filter_map(|cluster| Some((prediction::target_of(cluster)?.kind, *cluster))).collect();
    for (kind, cluster) in by_kind {
        // This only starts the lookups. A failure is reported later, for a Cluster whose target exists.
        let _ = states(cluster, &kind);
    }

    let renderer = Renderer::new(context.facts.deadline());
    let (mut violations, mut unrenderable, mut failed, mut is_pending) = (Vec::new(), Vec::new(), Vec::new(), false);
    for (cluster, target) in with_targets(context.facts, &clusters)? {
        let predicted = states(cluster, &target.kind).and_then(|states| {
            let prediction = Prediction::new(context, &renderer, target, states.as_ref().map(Some))?;
            add(&mut violations, &prediction, cluster, target, states.as_ref());
            prediction.unjudged.map_or(Ok(()), |cause| Err(Unpredicted::Unrenderable(cause)))
        });
        match predicted {
            Ok(()) => {}
            Err(Unpredicted::Unrenderable(cause)) => unrenderable.push((cluster, cause)),
            Err(Unpredicted::Lookup(LookupError::Failed(cause))) => failed.push((cluster, cause)),
            Err(Unpredicted::Lookup(LookupError::Pending)) => is_pending = true,
        }
    }
    for Violation { finding, target, clusters, causes, .. } in violations {
        let affected_clusters = clusters.iter().map(|cluster| cluster.full_name()).collect();
        report(Finding { affected_clusters, ..wording::finding(&finding, target, &causes, PATCHES) });
    }
    match (summary(&failed), summary(&unrenderable)) {
        _ if is_pending => Err(LookupError::Pending.into()),
        (Some(cause), _) => Err(LookupError::Failed(cause).into()),
        (None, Some(cause)) => Err(Unpredicted::Unrenderable(cause)),
        (None, None) => Ok(()),
    }
}

/// The first Cluster's cause, and a count of the others.
fn summary(causes: &[(&Object, String)]) -> Option<String> {
    let ((cluster, cause), others) = causes.split_first()?;
    let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    Some(format!("for {cluster}{others}, {cause}"))
}

fn with_targets<'a>(facts: &'a Facts, clusters: &[&'a Object]) -> LookupResult<Vec<(&'a Object, &'a Object)>> {
    let wanted: Vec<_> = clusters.iter().filter_map(|one| Some((*one, prediction::target_of(one)?))).collect();
    let namespaces: HashSet<_> = wanted.iter().map(|(cluster, _)| cluster.namespace()).collect();
    let queries = wanted.iter().map(|(cluster, target)| match (wanted.len(), namespaces.len()) {
        (..=FETCHED_BY_NAME, _) => Query::target(target, cluster.namespace()),
        (_, 1) => Query::all(&target.kind, cluster.namespace()),
        _ => Query::all(&target.kind, ""),
    });
    let answers = try_all(queries.collect::<HashSet<Query>>().into_iter().map(|query| facts.list(query)))?;
    let live = answers.iter().flat_map(|answer| &answer.objects).filter(|target| !target.is_terminating());
    let live: HashMap<_, _> = live.map(|target| ((target.namespace(), target.reference()), &**target)).collect();
    let with_target = |(cluster, target): (&'a Object, _)| Some((cluster, *live.get(&(cluster.namespace(), target))?));
    Ok(wanted.into_iter().filter_map(with_target).collect())
}

fn add<'a>(
    violations: &mut Vec<Violation<'a>>,
    prediction: &Prediction<'_>,
    cluster: &'a Object,
    target: &'a Object,
    states: Sides<&State<'_>>,
) {
    let mut blames = None;
    for (index, finding) in prediction.violations.iter().enumerate() {
        let is_warning = |finding: &Finding| finding.severity == Severity::Warning;
        let is_like = |other: &Finding| (&other.field, is_warning(other)) == (&finding.field, is_warning(finding));
        let ordinal = prediction.violations.iter().take(index).filter(|earlier| is_like(earlier)).count();
        let is_same = |known: &Violation<'_>| is_like(&known.finding) && known.ordinal == ordinal;
        if !violations.iter().any(is_same) {
            let (clusters, causes) = (Vec::new(), Vec::new());
            violations.push(Violation { finding: finding.clone(), ordinal, target, clusters, causes });
        }
        let Some(violation) = violations.iter_mut().find(|known| is_same(known)) else { continue };
        if !violation.clusters.last().is_some_and(|last| std::ptr::eq(*last, cluster)) {
            violation.clusters.push(cluster);
        }
        if violation.clusters.len() <= SEARCHED_CLUSTERS {
            for cause in blames.get_or_insert_with(|| prediction.causes(states)).get(index).into_iter().flatten() {
                if !violation.causes.contains(cause) {
                    violation.causes.push(cause.clone());
                }
            }
        }
    }
}
