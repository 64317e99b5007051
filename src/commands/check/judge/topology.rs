//! Clusters with a ClusterClass, whose AWSCluster or control plane is in no manifest.

use crate::model::finding::Medium;
use std::sync::Arc;

use serde_json::json;

use super::checker::Checker;
use crate::admission::engine::{self, Stage};
use crate::admission::rules::topology_lock::NewHolder;
use crate::admission::rules::{invalid_value, network_layout, topology_lock};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::change::Action;
use crate::model::facts::Facts;
use crate::model::kinds;
use crate::model::object::{Json, Object, marks, path};
use crate::model::topology::Part;
use crate::model::topology::fields::TOPOLOGY;

/// Stores for each previous manifest of a Cluster the target that its class would have made.
pub async fn store_targets(checker: &mut Checker<'_>, against: &[Manifest]) {
    for manifest in against.iter().filter(|manifest| lacks_target(&manifest.object)) {
        let stored = checker.snapshot.stored(&manifest.object).await.ok().flatten();
        let Some(cluster) = stored.filter(|cluster| !cluster.is_dump()) else { continue };
        let mut target = match would_create(checker, &cluster).await {
            Some(Some(new)) => new.holder,
            Some(None) => continue,
            // A blank target is enough for the rule to report why it cannot render, if an edit needs a rendering.
            None => blank_target(&cluster),
        };
        target.is_assumed_running = true;
        checker.snapshot.put(Arc::new(link(&cluster, &mut target)));
        checker.snapshot.put(Arc::new(target));
    }
}

/// Warns of flaws in the target that a new Cluster would get. Nothing refuses those, since a controller creates it.
pub async fn judge_new(checker: &mut Checker<'_>, manifest: &Manifest, cluster: &Object) {
    if !lacks_target(cluster) {
        return;
    }
    let Some(Some(NewHolder { holder: mut target, .. })) = would_create(checker, cluster).await else { return };
    target.apply_defaults();
    let change = checker.change(Action::Create(&target));
    let rules = [&invalid_value::RULE, &network_layout::RULE];
    let verdict =
        checker.resolve(|facts| engine::examine(change, checker.policy, facts, &rules, Stage::Validate)).await;
    let lines = verdict.refusal_lines(&change).into_iter().chain(verdict.warning_lines(|_| true));
    let diagnostics: Vec<_> = lines
        .map(|line| {
            let message = format!(
                "in the {} that the class renders, {}: {}",
                target.kind,
                line.label(),
                line.report_text(Medium::Manifests)
            );
            Diagnostic {
                rule: Some(line.rule),
                ..Diagnostic::new(Level::Warning, message).on(manifest, Some(TOPOLOGY))
            }
        })
        .collect();
    checker.diagnostics.extend(diagnostics);
}

/// `None` if the class is not found.
async fn would_create(checker: &Checker<'_>, cluster: &Object) -> Option<Option<NewHolder>> {
    let render = |facts: &Facts| {
        facts.class_of(cluster)?.map(|class| topology_lock::would_create(facts, cluster, class)).transpose()
    };
    checker.resolve(render).await.ok().flatten()
}

fn lacks_target(object: &Object) -> bool {
    object.kind == *kinds::CLUSTER.kind && object.class_name().is_some() && topology_lock::target_of(object).is_none()
}

fn blank_target(cluster: &Object) -> Object {
    let mut json = Json::Null;
    json.set_field(path!(metadata.name), cluster.name().into());
    json.set_field(path!(metadata.namespace), cluster.namespace().into());
    Object::with_kind(kinds::AWS_CLUSTER.kind.clone(), json)
}

/// Labels the target, and returns the Cluster with its reference to it.
fn link(cluster: &Object, target: &mut Object) -> Object {
    target.json.set_field(path!(metadata.labels[marks::CLUSTER_NAME]), cluster.name().into());
    let reference = json!({"apiGroup": target.kind.group, "kind": target.kind.name, "name": target.name()});
    let field = Part::of_holder(&target.reference()).field_in_cluster();
    let mut linked = cluster.clone();
    linked.json.set_field(&field, serde_json::from_value(reference).unwrap_or_default());
    linked
}
