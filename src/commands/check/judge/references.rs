//! Warns of references that lead nowhere, once everything is applied.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::checker::Checker;
use crate::admission::engine::{Line, Outcome};
use crate::admission::rules::missing_reference::{RULE, named_by};
use crate::commands::analysis::References;
use crate::commands::check::diagnostic::Diagnostic;
use crate::commands::check::manifest::Manifest;
use crate::model::object::{Key, Object};
use crate::model::policy;

/// What is in view beside the manifests.
pub struct Scope<'a> {
    pub against: &'a [Manifest],
    /// All objects of the input, also those that could not be judged.
    pub given: &'a HashSet<Key>,
    pub is_live: bool,
    /// Whether the files are all that is applied.
    pub is_complete: bool,
}

pub async fn judge(checker: &mut Checker<'_>, manifests: &[Manifest], scope: Scope<'_>) {
    let before = || scope.against.iter().map(|manifest| &manifest.object).filter(|object| object.kind.is_cluster_api());
    let kinds: HashSet<_> =
        scope.given.iter().map(|key| &key.kind).chain(before().map(|object| &object.kind)).collect();
    let existed = LazyCell::new(|| before().map(Object::key).collect::<HashSet<_>>());
    // For each object that the previous side named, those that named it.
    let users = LazyCell::new(|| {
        let mut users: HashMap<_, HashSet<_>> = HashMap::new();
        for (user, named) in before().flat_map(|user| named_by(user).into_iter().map(move |named| (user, named))) {
            users.entry(named.key()).or_default().insert(user.key());
        }
        users
    });
    let is_news = |user: &Object, target: &Key| match users.get(target) {
        _ if scope.is_live => true,
        Some(users) if users.contains(&user.key()) && !existed.contains(target) => false,
        // What others have long named is installed from somewhere else.
        users => kinds.contains(&target.kind) || (scope.is_complete && users.is_none()),
    };

    let mut references = References::default();
    for manifest in manifests.iter().filter(|manifest| manifest.object.kind.is_cluster_api()) {
        if checker.policy.for_object(&manifest.object).level(RULE.id) == policy::Level::Off {
            continue;
        }
        for named in named_by(&manifest.object) {
            let target = named.key();
            if !scope.given.contains(&target)
                && is_news(&manifest.object, &target)
                && let Some(finding) = references.miss(&checker.snapshot, &named).await
            {
                checker.diagnostics.push(Diagnostic::of_line(Line::new(RULE.id, Outcome::Warned, finding), manifest));
            }
        }
    }
}
