//! Judges `kubectl delete -f` or a prune, in the given order.

use std::collections::HashSet;
use std::sync::Arc;

use super::checker::Checker;
use super::keep_mark::{self, Fate};
use crate::admission::engine::{Line, Outcome};
use crate::admission::rules::missing_reference::{Named, named_by};
use crate::admission::rules::{delete_order, in_use};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::io::lookup::Source;
use crate::model::change::Action;
use crate::model::facts::Query;
use crate::model::kinds::{self, Role};
use crate::model::object::{Key, Object, Reference, Sides, path};

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    Kubectl,
    /// Argo CD leaves a Cluster's parts to Cluster API, and Flux retries until their turn has come.
    DeliveryTool,
}

/// The objects of a prune whose delete is refused, and the removed objects that they keep alive.
#[derive(Default)]
struct Held {
    objects: Vec<Arc<Object>>,
    /// What they name, and the Clusters among them.
    keys: HashSet<Key>,
}

impl Held {
    fn includes(&self, object: &Object) -> bool {
        let cluster = object
            .cluster_name()
            .map(|name| Reference::new(kinds::CLUSTER.kind, &name).in_namespace(object.namespace()));
        cluster.into_iter().chain([object.key()]).any(|key| self.keys.contains(&key))
    }

    /// The object is out of the snapshot until the prune ends, so that later verdicts do not hang on it.
    fn add(&mut self, checker: &mut Checker<'_>, object: &Arc<Object>) {
        self.keys.extend(named_by(object).iter().map(Named::key));
        if object.role() == Role::Cluster {
            self.keys
                .extend([object.key(), Reference::new(kinds::NAMESPACE.kind, object.namespace()).in_namespace("")]);
        }
        checker.snapshot.remove(object);
        self.objects.push(object.clone());
    }
}

/// Returns the commands that delete the same clusters safely, if something is refused.
pub async fn judge(checker: &mut Checker<'_>, manifests: Vec<&Manifest>, sender: Sender) -> Vec<String> {
    let mut going = HashSet::new();
    let mut commands = Vec::new();
    let mut is_refused = false;
    let mut held = Held::default();
    let is_read =
        |object: &Object| object.kind.is_cluster_api() || matches!(object.role(), Role::Namespace | Role::Crd);
    for manifest in manifests.into_iter().filter(|manifest| is_read(&manifest.object)) {
        let Some(stored) = checker.stored(manifest).await.flatten() else { continue };
        let fate = if sender == Sender::Kubectl { Fate::Deleted } else { keep_mark::fate([&manifest.object, &stored]) };
        if fate == Fate::Kept {
            continue;
        }
        if fate == Fate::Unknown {
            checker.maybe_kept.insert(stored.key());
        }
        if held.includes(&stored) {
            // Its refusal would only repeat the earlier one, unless something that stays needs it too.
            if stored.role() != Role::Namespace {
                let verdict = checker.verdict(Action::delete(&stored)).await;
                if verdict.with(Outcome::Refused).any(|group| group.rule == in_use::RULE.id) {
                    checker.judge(manifest, Action::delete(&stored)).await;
                }
            }
            held.add(checker, &stored);
            continue;
        }
        if sender == Sender::DeliveryTool && going.contains(&stored.key()) {
            let diagnostics = &mut checker.diagnostics;
            delete_order::warn_unless_helm_keeps(&stored, &mut |finding| {
                diagnostics
                    .push(Diagnostic::of_line(Line::new(delete_order::RULE.id, Outcome::Warned, finding), manifest));
            });
            apply_delete(checker, &stored);
            continue;
        }
        let earlier = checker.diagnostics.len();
        let verdict = checker.judge(manifest, Action::delete(&stored)).await;
        if fate == Fate::Unknown {
            checker.diagnostics.iter_mut().skip(earlier).for_each(make_conditional);
        }
        if verdict.blocking().is_none() {
            if stored.role() == Role::Cluster {
                commands.push(stored.kubectl("delete").to_string());
                going.extend(stored.references().map(|part| part.in_namespace(stored.namespace())));
            }
            for content in contents_of(checker, &stored).await {
                apply_delete(checker, &content);
            }
            apply_delete(checker, &stored);
            continue;
        }
        if fate == Fate::Unknown {
            checker.edits.push(Sides { old: Some(stored), new: None });
            continue;
        }
        is_refused = true;
        if sender == Sender::DeliveryTool {
            held.add(checker, &stored);
            continue;
        }
        // The way to delete a part is to delete its Cluster, unless that is refused itself.
        let clusters = checker.snapshot.look_up(&Query::naming(kinds::CLUSTER.kind, &stored)).await.unwrap_or_default();
        for cluster in clusters.objects.iter().filter(|cluster| !cluster.is_terminating()) {
            if checker.verdict(Action::delete(cluster)).await.blocking().is_none() {
                commands.push(cluster.kubectl("delete").to_string());
            }
        }
    }
    held.objects.into_iter().for_each(|object| checker.snapshot.put(object));
    let mut seen = HashSet::new();
    commands.retain(|command| is_refused && seen.insert(command.clone()));
    commands
}

/// What goes with a Namespace or a CRD, where only an override or `mode: warn` lets that be deleted.
async fn contents_of(checker: &Checker<'_>, holder: &Object) -> Vec<Arc<Object>> {
    let found = match holder.role() {
        Role::Namespace => checker.snapshot.all(kinds::CLUSTER.kind, holder.name()).await,
        Role::Crd if holder.defined_kind().is_cluster_api() => checker.snapshot.all(&holder.defined_kind(), "").await,
        _ => return Vec::new(),
    };
    found.unwrap_or_default().into_iter().filter(|object| !object.is_terminating()).collect()
}

/// The request may never be sent, so its refusal is only a warning.
fn make_conditional(diagnostic: &mut Diagnostic) {
    diagnostic.message +=
        " This does not apply if its keep mark is for the tool that manages it, which the files do not show.";
    if diagnostic.level == Level::Refused {
        diagnostic.level = Level::Warning;
    }
}

/// Removes the object, or marks it as terminating. In a manifest, an object that stands for something in AWS is taken
/// to have a finalizer.
fn apply_delete(checker: &mut Checker<'_>, stored: &Arc<Object>) {
    checker.edits.push(Sides { old: Some(stored.clone()), new: None });
    let is_passive = stored.kind.is_template() || matches!(stored.role(), Role::Identity | Role::ClusterClass);
    if stored.finalizers().next().is_none() && (is_passive || stored.is_dump()) {
        return checker.snapshot.remove(stored);
    }
    let mut terminating = Object::clone(stored);
    terminating.json.set_field(path!(metadata.deletionTimestamp), jiff::Timestamp::now().to_string().as_str().into());
    checker.snapshot.put(Arc::new(terminating));
}
