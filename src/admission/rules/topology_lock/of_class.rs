//! An edit of a ClusterClass, against every Cluster that uses it.

use std::collections::{HashMap, HashSet};

use super::prediction::{self, Prediction};
use super::unpredicted::{Predicted, Unpredicted};
use super::wording;
use crate::admission::rules::RuleContext;
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::finding::{Finding, Report, Severity};
use crate::model::object::{Json, Object, Path, Reference, Sides};
use crate::model::topology::fields::{DEFINITIONS, PATCHES};
use crate::model::topology::{Part, Renderer, State};

/// Blaming an edit costs a rendering, so only this many Clusters of a violation are searched for its causes.
const SEARCHED_CLUSTERS: usize = 5;
/// The targets of this many suspects are read by name. Those of the others take a list, which a refusal saves.
const FETCHED_BY_NAME: usize = 16;

/// A Cluster whose rendering changes in a locked field, or is not known. No other Cluster's target needs to be read.
struct Suspect<'a> {
    cluster: &'a Object,
    target: Reference,
    edited_locks: Vec<Path>,
    doubt: Predicted,
}

#[derive(Default)]
struct Outcome<'a> {
    violations: Vec<Violation<'a>>,
    doubts: Vec<(&'a Object, Unpredicted)>,
}

/// One field that would break, with the first Cluster's target as the example.
struct Violation<'a> {
    finding: Finding,
    /// How many violations of the same field come before it in a prediction, as when several subnets are removed.
    ordinal: usize,
    target: &'a Object,
    clusters: Vec<&'a Object>,
    causes: Vec<Path>,
}

pub fn judge<'a>(context: &RuleContext<'a>, classes: Sides<&Object>, report: Report<'_>) -> Predicted {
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
    let mut locks = HashMap::new();
    for (kind, cluster) in by_kind {
        if let Err(pending @ Unpredicted::Lookup(LookupError::Pending)) = states(cluster, &kind) {
            return Err(pending);
        }
        locks.insert(kind.clone(), prediction::locked_fields(context.policy, &kind));
    }

    let renderer = Renderer::new(context.facts.deadline());
    let mut suspects = clusters.into_iter().filter_map(|cluster| {
        let target = prediction::target_of(cluster)?;
        let locks = locks.get(&target.kind)?;
        let (edited_locks, doubt) = match states(cluster, &target.kind) {
            Ok(states) => prediction::edited_locks(&renderer, &target, states.as_ref(), locks),
            Err(doubt) => (Vec::new(), Err(doubt)),
        };
        (!edited_locks.is_empty() || doubt.is_err()).then_some(Suspect { cluster, target, edited_locks, doubt })
    });
    let predict = |suspects: &[Suspect<'a>], outcome: &mut Outcome<'a>| {
        for (cluster, target) in with_targets(context.facts, suspects)? {
            let predicted = states(cluster, &target.kind).and_then(|states| {
                let prediction = Prediction::new(context, &renderer, target, states.as_ref().map(Some))?;
                add(&mut outcome.violations, &prediction, cluster, target, states.as_ref());
                prediction.unjudged.map_or(Ok(()), |cause| Err(Unpredicted::Unrenderable(cause)))
            });
            outcome.doubts.extend(predicted.err().map(|doubt| (cluster, doubt)));
        }
        LookupResult::Ok(())
    };

    let (mut outcome, first) = (Outcome::default(), suspects.by_ref().take(FETCHED_BY_NAME).collect::<Vec<_>>());
    context.facts.confirm(first.iter().map(|suspect| suspect.cluster)).and(predict(&first, &mut outcome))?;
    let is_refused = outcome.violations.iter().any(|violation| violation.finding.severity != Severity::Warning);
    let (unread, rest): (Vec<_>, Vec<_>) = suspects.partition(|suspect| is_refused || suspect.edited_locks.is_empty());
    predict(&rest, &mut outcome)?;
    context.facts.confirm(outcome.violations.iter().filter_map(|violation| violation.clusters.first().copied()))?;

    outcome.violations.into_iter().for_each(|violation| report(finding(violation, &unread)));
    outcome.doubts.extend(unread.into_iter().filter_map(|suspect| Some((suspect.cluster, suspect.doubt.err()?))));
    worst_of(&outcome.doubts)
}

/// An unread suspect counts as affected if its rendering changes in the same field.
fn finding(Violation { finding, target, clusters, causes, .. }: Violation<'_>, unread: &[Suspect<'_>]) -> Finding {
    let is_its_lock = |lock: &Path| finding.field.as_ref().is_some_and(|field| field.starts_with(lock));
    let likely = unread.iter().filter(|suspect| suspect.edited_locks.iter().any(is_its_lock));
    let all = clusters.iter().copied().chain(likely.map(|suspect| suspect.cluster));
    let affected_clusters: Vec<_> = all.map(Object::full_name).collect();
    let caveat = (affected_clusters.len() > clusters.len())
        .then(|| format!("Only the first {FETCHED_BY_NAME} Clusters were compared with their stored objects."));
    Finding { affected_clusters, ..wording::finding(&finding, target, &causes, PATCHES).details(caveat) }
}

/// The first Cluster's cause, and a count of the others with such a doubt.
fn worst_of(doubts: &[(&Object, Unpredicted)]) -> Predicted {
    let (mut failed, mut unrenderable) = (Vec::new(), Vec::new());
    for (cluster, doubt) in doubts {
        match doubt {
            Unpredicted::Lookup(LookupError::Pending) => return Err(doubt.clone()),
            Unpredicted::Lookup(LookupError::Failed(cause)) => failed.push((cluster, cause)),
            Unpredicted::Unrenderable(cause) => unrenderable.push((cluster, cause)),
        }
    }
    let summary = |causes: Vec<_>| {
        let ((cluster, cause), others) = causes.split_first()?;
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("for {cluster}{others}, {cause}"))
    };
    match (summary(failed), summary(unrenderable)) {
        (Some(cause), _) => Err(LookupError::Failed(cause).into()),
        (None, Some(cause)) => Err(Unpredicted::Unrenderable(cause)),
        (None, None) => Ok(()),
    }
}

fn with_targets<'a>(facts: &'a Facts, suspects: &[Suspect<'a>]) -> LookupResult<Vec<(&'a Object, &'a Object)>> {
    let namespaces: HashSet<_> = suspects.iter().map(|suspect| suspect.cluster.namespace()).collect();
    let queries = suspects.iter().map(|Suspect { cluster, target, .. }| match (suspects.len(), namespaces.len()) {
        (..=FETCHED_BY_NAME, _) => Query::target(target, cluster.namespace()),
        (_, 1) => Query::all(&target.kind, cluster.namespace()),
        _ => Query::all(&target.kind, ""),
    });
    let answers = try_all(queries.collect::<HashSet<Query>>().into_iter().map(|query| facts.list(query)))?;
    let live = answers.iter().flat_map(|answer| &answer.objects).filter(|target| !target.is_terminating());
    let live: HashMap<_, _> = live.map(|target| ((target.namespace(), target.reference()), &**target)).collect();
    let with_target = |Suspect { cluster, target, .. }: &Suspect<'a>| {
        Some((*cluster, *live.get(&(cluster.namespace(), target.clone()))?))
    };
    Ok(suspects.iter().filter_map(with_target).collect())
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
