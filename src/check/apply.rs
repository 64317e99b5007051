//! Judges `kubectl apply -f`.

use std::collections::HashMap;
use std::sync::Arc;

use super::input::Manifest;
use super::merge;
use super::problem::{Level, Problem};
use super::session::Session;
use crate::change::Action;
use crate::lookup::Key;
use crate::object::{Json, Object, defaults, kind, subnet};

/// What applying one manifest would send and store.
pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    pub patch: Json,
    old: Option<Object>,
    new: Arc<Object>,
}

/// `earlier` holds previous manifests, which say more than kubectl's record of them.
pub async fn plan<'a>(
    session: &mut Session<'_>,
    manifests: &'a [Manifest],
    earlier: &HashMap<Key, Json>,
) -> Vec<Plan<'a>> {
    let mut plans = Vec::new();
    for manifest in manifests {
        let object = &manifest.object;
        let is_read = object.kind.is_cluster_api() || object.kind == kind::NAMESPACE;
        let stored = match is_read {
            true => session.stored(manifest).await,
            false => Some(None),
        };
        let Some(stored) = stored else { continue };
        let mut old = stored.map(Arc::unwrap_or_clone);
        let recorded = old.as_ref().map(merge::last_applied).unwrap_or_default();
        let patch = merge::patch(earlier.get(&crate::lookup::key_of(object)).unwrap_or(&recorded), &object.json);
        let mut new = merge::patched(old.as_ref(), &patch);
        // The API server fills defaults into what it reads from storage, too.
        old.iter_mut().chain([&mut new]).for_each(defaults::apply);
        plans.push(Plan { manifest, patch, old, new: new.into() });
    }
    for plan in &plans {
        session.snapshot.put(plan.new.clone());
    }
    plans
}

pub async fn judge(session: &mut Session<'_>, plan: &Plan<'_>) {
    let action = match &plan.old {
        Some(old) => Action::Update { old, new: &plan.new },
        None => Action::Create(&plan.new),
    };
    let verdict = session.judge(plan.manifest, action).await;
    session.problems.extend(subnets_without_id(plan, verdict.repaired.as_ref().unwrap_or(&plan.new)));
}

/// The schema's refusal, which no webhook gets to explain under server-side apply.
fn subnets_without_id(plan: &Plan<'_>, repaired: &Object) -> Vec<Problem> {
    if repaired.kind != kind::AWS_CLUSTER || repaired.is_v1beta1() {
        return Vec::new();
    }
    let written = subnet::subnets(&plan.manifest.object);
    let stored = subnet::subnets(repaired);
    let several_are_blank =
        |list: &[subnet::Subnet<'_>]| list.iter().filter(|subnet| subnet.traits.id.is_empty()).nth(1).is_some();
    let (written_clash, stored_clash) = (several_are_blank(&written), several_are_blank(&stored));
    let fails =
        |subnet: &subnet::Subnet<'_>, clash| subnet.traits.id.is_empty() && (clash || subnet.json.get("id").is_null());
    let failing = written.iter().zip(&stored).filter(|(written, _)| fails(written, written_clash));
    let problem = |(written, stored): (&subnet::Subnet<'_>, _)| {
        let (level, fate) = match fails(stored, stored_clash) {
            true => (Level::Refused, "the API server refuses it"),
            false => (Level::Warning, "server-side apply fails before the guard can put the id back"),
        };
        let message = format!("is blank, but v1beta2 keys subnets by id, so {fate}. Give each subnet its own id.");
        Problem {
            rule: Some(crate::rules::INVALID_VALUE.id),
            ..Problem::new(level, message).on(plan.manifest, &written.field("id"))
        }
    };
    failing.take(crate::engine::SHOWN).map(problem).collect()
}
