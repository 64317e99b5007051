//! Terminating Clusters: what is left of each, and what it waits for.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::listing::{finalizers, listing, owner_of};
use crate::internal::change::{Action, Cascade};
use crate::internal::doctor::diagnosis::{Diagnosis, Node, Severity};
use crate::internal::doctor::examiner::Examiner;
use crate::internal::facts::Query;
use crate::internal::kinds::{self, Role, kinds_where};
use crate::internal::object::{Json, Kind, Object, Path, path};
use crate::internal::policy::RequiredAnnotation;
use crate::internal::rule_id::REQUIRED_ANNOTATION;
use crate::internal::rules::AllowedNamespaces;
use crate::internal::text::{quoted, shell_word};

/// A teardown with no visible obstacle counts as stuck after this long.
const USUAL_TEARDOWN: SignedDuration = SignedDuration::from_mins(60);
const MEMBERS: &[&Kind] = kinds_where!(|kind| matches!(
    kind.role,
    Role::Pool | Role::PoolInfrastructure | Role::MachineSet | Role::Machine | Role::MachineInfrastructure
));

/// Something that keeps the teardown from ending, and the command to go on with.
struct Obstacle(String, String);

pub async fn examine(examiner: &mut Examiner<'_>) {
    for cluster in examiner.all(kinds::CLUSTER.kind).await.iter().filter(|cluster| cluster.is_terminating()) {
        let mut tree = finalizers(cluster);
        let mut parts = Vec::new();
        let members = MEMBERS.iter().map(|kind| Query::members(kind, cluster));
        for query in members.chain(cluster.references().map(|part| Query::target(&part, cluster.namespace()))) {
            let mut found = examiner.read(query).await.unwrap_or_default();
            found.retain(|object| !parts.last().is_some_and(|last| Arc::ptr_eq(last, object)));
            tree.extend(listing(&found));
            parts.extend(found);
        }
        let obstacles = obstacles(examiner, cluster, &parts).await;
        let since = cluster.metadata("deletionTimestamp").text().parse::<Timestamp>().unwrap_or(Timestamp::now());
        let (severity, state) = match obstacles.first() {
            Some(_) => (Severity::Broken, "is stuck"),
            None if Timestamp::now().duration_since(since) > USUAL_TEARDOWN => {
                (Severity::Broken, "should be gone by now")
            }
            None => (Severity::Warning, "nothing is in its way"),
        };
        let next = match obstacles.first() {
            Some(Obstacle(_, next)) => next.clone(),
            None => parts.first().unwrap_or(cluster).kubectl("describe"),
        };
        let waits = obstacles.into_iter().map(|Obstacle(what, _)| Node::from(format!("waits: {what}")));
        let message = format!("has been terminating since {since}, and {state}");
        examiner.findings.push(
            Diagnosis::new(severity, "terminating-cluster", message, next)
                .about(cluster)
                .with(waits.chain(tree).collect()),
        );
    }
}

async fn obstacles(examiner: &mut Examiner<'_>, cluster: &Arc<Object>, parts: &[Arc<Object>]) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let everything = || std::iter::once(cluster).chain(parts);
    for object in everything() {
        for (_, unpause) in object.unpause_commands() {
            let what = format!(
                "{object} is paused. If this is a copy left by a move or a restore, do not unpause it, or CAPA tears down \
                 the real cluster; see \"Discard a paused copy\" in docs/deleting.md"
            );
            found.push(Obstacle(what, unpause));
        }
    }
    found.extend(early_infrastructure(examiner, cluster, parts).await);
    for object in everything() {
        found.extend(unusable_identity(examiner, object).await);
        found.extend(missing_annotations(examiner, object).await);
    }
    // A third party's finalizer is the obstacle once nothing else holds its object.
    for object in everything().filter(|object| object.is_terminating()) {
        if let Some(finalizer) =
            object.finalizers().next().filter(|_| object.finalizers().all(|name| owner_of(name).is_none()))
        {
            let what = format!(
                "{object} is held only by a third party's finalizer, {}; see whether its controller runs",
                quoted(finalizer)
            );
            found.push(Obstacle(what, object.kubectl("describe")));
        }
    }
    found
}

/// The infrastructure went, or is going, before what runs on it.
async fn early_infrastructure(
    examiner: &mut Examiner<'_>,
    cluster: &Object,
    parts: &[Arc<Object>],
) -> Option<Obstacle> {
    let reference =
        cluster.infrastructure_ref().filter(|reference| Some(reference) != cluster.control_plane_ref().as_ref())?;
    let needs_it = |part: &&Arc<Object>| {
        matches!(part.role(), Role::Machine | Role::MachineInfrastructure)
            || Some(part.reference()) == cluster.control_plane_ref()
    };
    let dependent = parts.iter().find(needs_it)?;
    let state = match examiner.read(Query::target(&reference, cluster.namespace())).await?.first() {
        None => "is gone",
        Some(infrastructure) if infrastructure.is_terminating() => "was deleted",
        Some(_) => return None,
    };
    let what = format!(
        "{reference} {state} while {dependent} still exists, and CAPA cannot remove machines without it. Remove what is \
         left in AWS by hand, then see \"Remove a stuck finalizer\" in docs/deleting.md"
    );
    Some(Obstacle(what, dependent.kubectl("describe")))
}

async fn unusable_identity(examiner: &mut Examiner<'_>, object: &Object) -> Option<Obstacle> {
    let mut chain = vec![object.identity_ref()?];
    loop {
        let identity = chain.last()?;
        let Some(found) = examiner.read(Query::target(identity, "")).await?.pop() else {
            let next = format!("kubectl get {}", shell_word(&identity.kind.resource()));
            let what = format!("{identity} is missing, and CAPA needs it to delete {object}. Create it again");
            return (!identity.record().is_recreated).then_some(Obstacle(what, next));
        };
        if let Some(field) = found.record().allowed_namespaces {
            let namespace = examiner.read(Query::named(kinds::NAMESPACE.kind, "", object.namespace())).await;
            let namespace = namespace.as_ref().and_then(|found| found.first()).map(Arc::as_ref);
            if AllowedNamespaces::read(found.field(field)).allows(object.namespace(), namespace) == Some(false) {
                let what = format!(
                    "{identity} does not allow the namespace of {object}, which CAPA needs it to delete. Add that to {field}"
                );
                return Some(Obstacle(what, found.kubectl("edit")));
            }
        }
        chain.push(found.identity_ref().filter(|source| !chain.contains(source))?);
    }
}

/// What would have been required of the object, had the guard seen its create and its delete.
async fn missing_annotations(examiner: &Examiner<'_>, object: &Object) -> Vec<Obstacle> {
    let mut live = object.clone();
    live.json.set_field(path!(metadata.deletionTimestamp), Json::Null);
    let mut found = Vec::new();
    for action in [Action::Create(&live), Action::Delete(&live, Cascade::Background)] {
        for line in examiner.refusals(action, &[REQUIRED_ANNOTATION]).await {
            // No operator waits for a value that the guard would have made up.
            let is_it = |entry: &&RequiredAnnotation| Some(Path::annotation(entry.key())) == line.field;
            if let Some(entry) = examiner.policy.annotations.iter().filter(is_it).find(|entry| !entry.default.any()) {
                found.push(Obstacle(format!("{object}: {line}"), entry.command(object)));
            }
        }
    }
    found
}
