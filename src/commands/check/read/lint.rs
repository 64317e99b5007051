//! Mistakes in the files that would make a verdict on them meaningless.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::crds::{Crds, Invalid};
use super::misspelling;
use super::previous::Previous;
use super::types::{self, Type};
use crate::admission::engine::SHOWN;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::kinds;
use crate::model::object::{Json, Kind, NULL, Path, diff, path};
use crate::model::policy::Policy;
use crate::util::text::{first_few, printable, quoted};

/// Finds the mistakes that keep a manifest from being applied, or from being judged.
pub struct Linter<'a> {
    /// The one given with `-n`.
    pub namespace: Option<&'a str>,
    pub policy: &'a Policy,
    pub crds: &'a Crds,
    pub previous: &'a Previous,
}

impl Linter<'_> {
    /// The manifests that can be judged, and a sentence on each sort of thing that goes unreported.
    pub fn usable(&self, manifests: Vec<Manifest>, diagnostics: &mut Vec<Diagnostic>) -> (Vec<Manifest>, Vec<String>) {
        let judged: HashMap<_, _> =
            kinds::GUARDED.iter().map(|kind| (*kind, judged_fields(kind, self.policy))).collect();
        let (mut usable, mut positions) = (Vec::<Manifest>::new(), HashMap::<_, usize>::new());
        let (mut left_out, mut without_crd) = (Vec::new(), BTreeSet::new());
        for manifest in manifests {
            let (object, key) = (&manifest.object, manifest.object.key());
            // Other kinds are only context: a Namespace or a ConfigMap may well be in several files.
            let first =
                positions.get(&key).filter(|_| object.kind.is_cluster_api()).and_then(|first| usable.get(*first));
            if let Some(first) = first {
                diagnostics.push(Diagnostic::error(given_twice(first, &manifest)).on(&manifest, None));
                continue;
            }
            let (mut flaws, is_usable) = self.flaws(&manifest, judged.get(&object.kind).map_or(&[], Vec::as_slice));
            let misspelling = misspelling::warning(&manifest).filter(|_| is_usable);
            if self.previous.untouched.contains(&key) || (flaws.is_empty() && self.previous.known.contains(&key)) {
                left_out.extend((misspelling.is_some() || !flaws.is_empty()).then(|| object.to_string()));
            } else {
                flaws.extend(misspelling);
                diagnostics.extend(flaws.into_iter().take(SHOWN));
            }
            if object.kind.is_cluster_api() && !self.crds.is_empty() && !self.crds.has(&object.kind) {
                without_crd.insert(object.kind.to_string());
            }
            if is_usable {
                positions.insert(key, usable.len());
                usable.push(manifest);
            }
        }
        let (flawed, lacking) = (left_out.len(), without_crd.len());
        let notes = [
            (flawed > 0).then(|| {
                format!(
                    "Left out the flaws of {}, which the change does not touch. To see them, check the files alone.",
                    first_few(left_out, flawed)
                )
            }),
            (lacking > 0).then(|| format!("Found no schema in --crds for {}.", first_few(without_crd, lacking))),
        ];
        (usable, notes.into_iter().flatten().collect())
    }

    /// Also whether the manifest can be judged in spite of them.
    fn flaws(&self, manifest: &Manifest, judged: &[Path]) -> (Vec<Diagnostic>, bool) {
        let (object, mut errors) = (&manifest.object, Vec::new());
        let mut fail =
            |field: Option<&Path>, message: String| errors.push(Diagnostic::error(message).on(manifest, field));
        unfilled_variables(&object.json, judged, &mut fail);
        if object.kind.is_cluster_api() {
            if object.name().is_empty() {
                fail(
                    Some(path!(metadata.name)),
                    "is missing or is not a string, and kubectl apply needs a name".to_owned(),
                );
            }
            if let Some(wanted) =
                self.namespace.filter(|wanted| !object.kind.is_cluster_scoped() && *wanted != object.namespace())
            {
                fail(
                    Some(path!(metadata.namespace)),
                    format!("differs from {}, the namespace given with -n, so kubectl would refuse it", quoted(wanted)),
                );
            }
        }
        if !errors.is_empty() {
            return (errors, false);
        }
        let (mistakes, mut flaws) = (types::mistakes(object), self.crds.validate(object));
        if flaws.iter().all(|flaw| flaw.level == Level::Warning) {
            flaws.extend(mistakes.iter().take(SHOWN).map(|(field, wanted)| Invalid {
                level: Level::Error,
                field: field.clone(),
                message: wrong_type(object.field(field), *wanted),
            }));
        }
        let diagnostic = |Invalid { level, field, message }| Diagnostic::new(level, message).on(manifest, Some(&field));
        (flaws.into_iter().take(SHOWN).map(diagnostic).collect(), mistakes.is_empty())
    }
}

fn given_twice(first: &Manifest, second: &Manifest) -> String {
    if let Some((one, other)) = first.rendered.as_ref().zip(second.rendered.as_ref()) {
        return format!(
            "is given twice, since {} and {} render it differently. If they are for different management clusters, check \
             them separately.",
            printable(&one.folder),
            printable(&other.folder)
        );
    }
    let first = first.location(None);
    format!("is given twice; the first is at {}:{}", printable(&first.file), first.line)
}

fn wrong_type(value: &Json, wanted: Type) -> String {
    let fix = match (value, wanted) {
        (Json::Text(_), Type::Integer | Type::Boolean) => " Write it without quotes.",
        (Json::Bool(_) | Json::Number(_), Type::Text) => " Put it in quotes.",
        _ => "",
    };
    let found = value.type_name();
    unfilled_variable(value)
        .unwrap_or_else(|| format!("is {found}, but the API server takes only {}.{fix}", wanted.name()))
}

fn unfilled_variables(json: &Json, fields: &[Path], fail: &mut impl FnMut(Option<&Path>, String)) {
    for field in fields {
        // A comparison with `null` visits every leaf.
        diff::changed_leaves(field, &NULL, json, &mut |path, _, value| {
            unfilled_variable(value).into_iter().for_each(|message| fail(Some(path), message));
        });
    }
}

fn unfilled_variable(value: &Json) -> Option<String> {
    static VARIABLE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| Regex::new(r"\$\{[A-Za-z_][^}]*\}"));
    let found = VARIABLE.as_ref().ok()?.find(value.text())?;
    Some(format!("holds the unfilled variable {}; run clusterctl generate or envsubst first", quoted(found.as_str())))
}

/// The parts of a kind that some rule reads, none inside another. Elsewhere `${...}` may be shell text.
fn judged_fields(kind: &Kind, policy: &Policy) -> Vec<Path> {
    let record = kind.record();
    let mut fields = vec![path!(metadata.name).clone(), path!(metadata.namespace).clone()];
    fields.extend(record.locked_spec.map(|spec| spec.path.clone()));
    fields.extend(record.cidr_fields.iter().copied().flatten().map(|field| field.up_to_list()));
    let locked = record.locks.iter().flat_map(|table| table.fields()).map(|(field, _)| field);
    fields.extend(locked.filter(|field| !record.free_form.contains(&field)));
    fields.extend(policy.locks_of(kind).flat_map(|lock| lock.fields()));
    fields.extend(policy.required().map(|entry| entry.field()));
    fields.sort_by_cached_key(ToString::to_string);
    fields.dedup_by(|later, earlier| later.starts_with(earlier));
    fields
}
