//! Judges `kubectl delete -f`, in file order.

use std::collections::HashSet;
use std::sync::Arc;

use super::input::Manifest;
use super::session::Session;
use crate::change::{Action, Cascade};
use crate::facts::Query;
use crate::lookup::Source;
use crate::object::{Object, kind, marks};
use crate::rules;

/// A manifest as a running cluster would store it.
pub fn as_running(manifest: &Object) -> Object {
    let mut object = manifest.clone();
    if let Some(cluster) = object.cluster_name() {
        object.json.set(["metadata", "labels", marks::CLUSTER_NAME], cluster.as_str().into());
    }
    object
}

/// Returns the commands that delete the same clusters safely, if something is refused.
pub async fn judge(session: &mut Session<'_>, manifests: &[Manifest]) -> Vec<String> {
    let mut commands = Vec::new();
    let mut is_refused = false;
    let is_read = |object: &Object| {
        object.kind.is_cluster_api() || rules::HOLDS_CLUSTERS.hooks.iter().any(|(_, kinds)| object.kind.is_any(kinds))
    };
    for manifest in manifests.iter().filter(|manifest| is_read(&manifest.object)) {
        let Some(stored) = session.stored(manifest).await.flatten() else { continue };
        let verdict = session.judge(manifest, Action::Delete(&stored, Cascade::Background)).await;
        if verdict.blocking().is_none() {
            commands.extend((stored.kind == kind::CLUSTER).then(|| stored.kubectl("delete")));
            take_away(session, &stored);
            continue;
        }
        is_refused = true;
        // The way to delete a part is to delete its Cluster, unless that is refused itself.
        let clusters = session.snapshot.answer(&Query::naming(&kind::CLUSTER, &stored)).await.unwrap_or_default();
        for cluster in clusters.objects.iter().filter(|cluster| !cluster.is_terminating()) {
            if session.verdict(Action::Delete(cluster, Cascade::Background)).await.blocking().is_none() {
                commands.push(cluster.kubectl("delete"));
            }
        }
    }
    let mut seen = HashSet::new();
    commands.retain(|command| is_refused && seen.insert(command.clone()));
    commands
}

/// A manifest shows no finalizers, but all that stands for something in AWS gets one.
fn take_away(session: &mut Session<'_>, stored: &Object) {
    let is_passive = stored.kind.name.ends_with("Template")
        || stored.kind.is_any(&kind::IDENTITIES)
        || stored.kind == kind::CLUSTER_CLASS;
    if stored.finalizers().next().is_none() && (is_passive || super::merge::is_dump(stored)) {
        return session.snapshot.remove(stored);
    }
    let mut terminating = stored.clone();
    terminating.json.set(["metadata", "deletionTimestamp"], jiff::Timestamp::now().to_string().as_str().into());
    session.snapshot.put(Arc::new(terminating));
}
