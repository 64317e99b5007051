//! Judges `kubectl apply -f`.

use std::collections::HashMap;
use std::sync::Arc;

use super::checker::Checker;
use super::{managed_fields, merge, topology};
use crate::admission::engine::SHOWN;
use crate::admission::rules::invalid_value;
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::commands::check::manifest::Manifest;
use crate::model::change::Action;
use crate::model::kinds::Role;
use crate::model::object::subnet::Subnet;
use crate::model::object::{Json, Object, Sides, marks};

/// What applying one manifest would send and store.
pub struct Apply<'a> {
    pub manifest: &'a Manifest,
    pub patch: Json,
    old: Option<Arc<Object>>,
    new: Arc<Object>,
}

/// Works out each apply. The previous manifests in `against` take precedence over kubectl's record of them.
pub async fn prepare<'a>(checker: &mut Checker<'_>, manifests: &'a [Manifest], against: &[Manifest]) -> Vec<Apply<'a>> {
    let earlier = against.iter().map(|manifest| &manifest.object).filter(|object| !object.is_dump());
    let earlier: HashMap<_, _> = earlier.map(|object| (object.key(), &object.json)).collect();
    let mut applies = Vec::new();
    for manifest in manifests {
        let object = &manifest.object;
        let is_read = object.kind.is_cluster_api() || object.role() == Role::Namespace;
        let stored = match is_read {
            true => checker.stored(manifest).await,
            false => Some(None),
        };
        let Some(stored) = stored else { continue };
        let mut old = stored.map(Arc::unwrap_or_clone);
        let recorded = old.as_ref().map(merge::last_applied).unwrap_or_default();
        let mut patch = merge::patch(earlier.get(&object.key()).copied().unwrap_or(&recorded), &object.json);
        old.iter().for_each(|stored| managed_fields::add_removals(stored, &mut patch));
        let converted = old.as_mut().filter(|old| old.is_v1beta1() != object.is_v1beta1());
        let is_converted = converted.map(Object::prepare_for_other_version).is_some();
        let mut new = merge::patched(old.as_ref(), &patch);
        if is_converted && new.is_v1beta1() {
            new.drop_unconverted();
        }
        // The API server fills defaults into what it reads from storage, too.
        old.iter_mut().chain([&mut new]).for_each(|side| side.apply_defaults_of(object.is_v1beta1()));
        if is_renamed_by_kapp(object) && old.take_if(|old| *old != new).is_some() {
            new = merge::patched(None, &patch);
            new.apply_defaults();
        }
        applies.push(Apply { manifest, patch, old: old.map(Arc::new), new: new.into() });
    }
    for apply in &applies {
        checker.snapshot.put(apply.new.clone());
    }
    // Lookups must find each object as it would be stored, whichever object is judged first.
    for Apply { old, new, .. } in &applies {
        if let Some(old) = old.as_ref().filter(|old| *old != new)
            && let Some(repaired) = checker.repaired(Action::Update { old, new }).await
        {
            checker.snapshot.put(Arc::new(repaired));
        }
    }
    applies
}

/// kapp creates each edit of such an object under a new name, and leaves the old one as it is.
pub fn is_renamed_by_kapp(object: &Object) -> bool {
    object.annotation(marks::KAPP_VERSIONED).is_some() && object.annotation(marks::KAPP_KEEP_ORIGINAL).is_none()
}

pub async fn judge(checker: &mut Checker<'_>, apply: &Apply<'_>) {
    let action = match &apply.old {
        Some(old) => Action::Update { old, new: &apply.new },
        None => Action::Create(&apply.new),
    };
    let verdict = checker.judge(apply.manifest, action).await;
    if apply.old.is_none() {
        topology::judge_new(checker, apply.manifest, &apply.new).await;
    }
    if apply.old.as_ref() != Some(&apply.new) {
        checker.diagnostics.extend(subnets_without_id(apply, verdict.repaired.as_ref().unwrap_or(&apply.new)));
        let repaired = verdict.repaired.map(Arc::new);
        repaired.iter().for_each(|object| checker.snapshot.put(object.clone()));
        let new = repaired.unwrap_or(apply.new.clone());
        checker.edits.push(Sides { old: apply.old.clone(), new: Some(new) });
    }
}

/// Reports subnets with no id. The CRD's schema refuses those, under server-side apply before any webhook runs.
fn subnets_without_id(apply: &Apply<'_>, repaired: &Object) -> Vec<Diagnostic> {
    let Some(network) = repaired.record().network.filter(|_| !repaired.is_v1beta1()) else {
        return Vec::new();
    };
    let written = network.subnets_of(&apply.manifest.object);
    let stored = network.subnets_of(repaired);
    let several_are_blank =
        |list: &[Subnet<'_>]| list.iter().filter(|subnet| subnet.attributes.id.is_empty()).nth(1).is_some();
    let (written_clash, stored_clash) = (several_are_blank(&written), several_are_blank(&stored));
    let fails =
        |subnet: &Subnet<'_>, clash| subnet.attributes.id.is_empty() && (clash || subnet.json.get("id").is_null());
    let failing = written.iter().zip(&stored).filter(|(written, _)| fails(written, written_clash));
    let diagnostic = |(written, stored): (&Subnet<'_>, _)| {
        let (level, result) = match fails(stored, stored_clash) {
            true => (Level::Refused, "the API server refuses it"),
            false => (Level::Warning, "server-side apply fails before the guard can put the id back"),
        };
        let message =
            format!("is blank, but v1beta2 identifies subnets by id, so {result}. Give each subnet its own id.");
        Diagnostic {
            rule: Some(invalid_value::RULE.id),
            ..Diagnostic::new(level, message).on(apply.manifest, Some(&network.subnet_field(written, "id")))
        }
    };
    failing.take(SHOWN).map(diagnostic).collect()
}
