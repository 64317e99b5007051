//! Warns of an edit of a class whose Clusters are elsewhere. The plan is silent about those.

use std::collections::HashSet;

use super::checker::Checker;
use super::effects::Places;
use crate::admission::engine::{Line, Outcome};
use crate::admission::rules::change_notice::RULE;
use crate::commands::check::diagnostic::Diagnostic;
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Severity};
use crate::model::kinds::{self, Role};
use crate::model::object::{Key, Object, path};
use crate::model::policy::{Level, Policy};

/// `policy` is the user's own, with `change-notice` at its level.
pub async fn judge(checker: &mut Checker<'_>, policy: &Policy, places: &Places<'_>) {
    let edits = checker.edits.iter().filter_map(|edit| edit.borrowed().both());
    let edited: Vec<_> =
        edits.filter(|edit| edit.map(|side| side.json.get("spec")).differ()).map(|edit| edit.new.clone()).collect();
    let mut seen = HashSet::new();
    for object in edited.iter().filter(|object| policy.for_object(object).level(RULE.id) != Level::Off) {
        let Some(manifest) = places.get(&object.key()) else { continue };
        let classes = checker.resolve(|facts| classes_without_clusters(facts, object)).await.unwrap_or_default();
        for (_, class) in classes.into_iter().filter(|(key, _)| seen.insert(key.clone())) {
            let problem = format!("this changes what {class} renders, and none of its Clusters is in view");
            let finding = Finding::at(path!(spec), Problem::statement(problem))
                .reason(", so ", "the plan cannot show which machines it replaces")
                .fix("Check the class together with the folders of its Clusters, or add a dump or --live.")
                .with_severity(Severity::Warning);
            checker.diagnostics.push(Diagnostic::of_line(Line::new(RULE.id, Outcome::Warned, finding), manifest));
        }
    }
}

/// Each with its name for a message.
fn classes_without_clusters(facts: &Facts, edited: &Object) -> LookupResult<Vec<(Key, String)>> {
    let classes = match edited.role() {
        Role::ClusterClass => vec![edited],
        _ if edited.kind.is_template() => facts.all_of([Query::naming(kinds::CLUSTER_CLASS.kind, edited)])?,
        _ => Vec::new(),
    };
    let mut unseen = Vec::new();
    for class in classes {
        unseen.extend(facts.clusters_of(class)?.is_empty().then(|| (class.key(), class.to_string())));
    }
    Ok(unseen)
}
