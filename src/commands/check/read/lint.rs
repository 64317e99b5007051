//! Mistakes in the files that would make a verdict on them meaningless.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::misspelling;
use super::types::{self, Type};
use crate::admission::engine::SHOWN;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::kinds;
use crate::model::object::{Json, Kind, NULL, Path, diff, path};
use crate::model::policy::Policy;
use crate::util::text::{printable, quoted};

/// Reports the manifests that cannot be judged, and returns the others.
pub fn usable(
    manifests: Vec<Manifest>,
    namespace: Option<&str>,
    policy: &Policy,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Manifest> {
    let judged: HashMap<_, _> = kinds::GUARDED.iter().map(|kind| (*kind, judged_fields(kind, policy))).collect();
    let mut usable: Vec<Manifest> = Vec::new();
    let mut positions = HashMap::new();
    for manifest in manifests {
        let (object, before) = (&manifest.object, diagnostics.len());
        let mut fail =
            |field: Option<&Path>, message: String| diagnostics.push(Diagnostic::error(message).on(&manifest, field));
        if let Some(fields) = judged.get(&object.kind) {
            unfilled_variables(&object.json, fields, &mut fail);
        }
        // Other kinds are only context: a Namespace or a ConfigMap may well be in several files.
        if object.kind.is_cluster_api() {
            if object.name().is_empty() {
                fail(
                    Some(path!(metadata.name)),
                    "is missing or is not a string, and kubectl apply needs a name".to_owned(),
                );
            } else if let Some(first) = positions.get(&object.key()).and_then(|position| usable.get::<usize>(*position))
            {
                let first = first.location(None);
                fail(None, format!("is given twice; the first is at {}:{}", printable(&first.file), first.line));
            }
            if let Some(wanted) =
                namespace.filter(|wanted| !object.kind.is_cluster_scoped() && *wanted != object.namespace())
            {
                fail(
                    Some(path!(metadata.namespace)),
                    format!("differs from {}, the namespace given with -n, so kubectl would refuse it", quoted(wanted)),
                );
            }
        }
        if diagnostics.len() == before {
            let mistakes = types::mistakes(object).into_iter().take(SHOWN);
            diagnostics.extend(mistakes.map(|(field, wanted)| {
                Diagnostic::error(wrong_type(object.field(&field), wanted)).on(&manifest, Some(&field))
            }));
        }
        if diagnostics.len() == before {
            diagnostics.extend(misspelling::warning(&manifest));
            positions.insert(object.key(), usable.len());
            usable.push(manifest);
        }
    }
    usable
}

/// A previous manifest with a wrong type was never stored, so the field's repair is not an edit of what was written
/// there. This gives each such field its new value, and warns that the stored one is not known.
pub fn replace_mistyped(against: &mut [Manifest], manifests: &[Manifest], diagnostics: &mut Vec<Diagnostic>) {
    let by_key = LazyCell::new(|| manifests.iter().map(|new| (new.object.key(), new)).collect::<HashMap<_, _>>());
    for old in against {
        let mistakes = types::mistakes(&old.object);
        let Some(new) = mistakes.first().and_then(|_| by_key.get(&old.object.key())) else { continue };
        for (field, wanted) in mistakes.iter().take(SHOWN) {
            let message = format!(
                "was not {} in the previous manifest, so the API server did not store that. The plan takes the field to be \
                 unchanged. Use a dump or --live to compare with the stored value.",
                wanted.name()
            );
            diagnostics.push(Diagnostic::new(Level::Warning, message).on(new, Some(field)));
        }
        for (field, _) in mistakes {
            if let Some(value) = old.object.json.field_mut(&field) {
                *value = new.object.field(&field).clone();
            }
        }
    }
}

fn wrong_type(value: &Json, wanted: Type) -> String {
    let (found, fix) = match (value, wanted) {
        (Json::Text(_), Type::Integer | Type::Boolean) => ("a string", " Write it without quotes."),
        (Json::Text(_), _) => ("a string", ""),
        (Json::Bool(_), Type::Text) => ("a boolean", " Put it in quotes."),
        (Json::Number(_), Type::Text) => ("a number", " Put it in quotes."),
        (Json::Bool(_), _) => ("a boolean", ""),
        (Json::Number(_), _) => ("a number", ""),
        (Json::List(_), _) => ("a list", ""),
        (Json::Map(_) | Json::Null, _) => ("a map", ""),
    };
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
