//! What the previous manifests show: which objects are left alone, and which were never stored.

use std::collections::{HashMap, HashSet};

use super::crds::{Crds, Invalid};
use super::types;
use crate::admission::engine::SHOWN;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::object::Key;

const COMPARE: &str = "Use a dump or --live to compare with what is stored.";

#[derive(Default)]
pub struct Previous {
    /// The objects that are on both sides.
    pub known: HashSet<Key>,
    /// Those of them whose manifests are the same.
    pub untouched: HashSet<Key>,
}

impl Previous {
    /// A previous manifest that is not valid was never stored, so its repair is not an edit. This drops such a manifest
    /// from `against`. Without its CRD only wrong types are known, and each such field gets its new value.
    pub fn compare(
        against: &mut Vec<Manifest>,
        manifests: &[Manifest],
        crds: &Crds,
        is_live: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let by_key: HashMap<_, _> =
            manifests.iter().filter(|_| !against.is_empty()).map(|new| (new.object.key(), new)).collect();
        let dumped: HashSet<_> =
            against.iter().filter(|old| old.object.is_dump()).map(|old| old.object.key()).collect();
        let mut previous = Self::default();
        against.retain_mut(|old| {
            let key = old.object.key();
            let Some(new) = by_key.get(&key).filter(|_| !old.object.is_dump()) else { return true };
            previous.known.insert(key.clone());
            if old.object == new.object {
                previous.untouched.insert(key);
                return true;
            }
            let Some(Invalid { field, .. }) = crds.validate(&old.object).into_iter().find(Invalid::is_certain) else {
                replace_mistyped(old, new, diagnostics);
                return true;
            };
            if !is_live && !dumped.contains(&key) {
                let message = format!(
                    "was not valid in the previous manifest, so the API server did not store that. The object is checked \
                     as a new one. {COMPARE}"
                );
                diagnostics.push(Diagnostic::new(Level::Warning, message).on(new, Some(&field)));
            }
            false
        });
        previous
    }
}

fn replace_mistyped(old: &mut Manifest, new: &Manifest, diagnostics: &mut Vec<Diagnostic>) {
    let mistakes = types::mistakes(&old.object);
    for (field, wanted) in mistakes.iter().take(SHOWN) {
        let message = format!(
            "was not {} in the previous manifest, so the API server did not store that. The plan takes the field to be \
             unchanged. {COMPARE}",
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
