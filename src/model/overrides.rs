//! `capi-guard.dev/override: RULE@EXPIRY[,...]`, and its reason.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::model::object::{Object, marks};
use crate::util::text;

/// An override that lies further ahead is ignored, so that none can be left on for good.
const LONGEST: SignedDuration = SignedDuration::from_hours(24);

/// The policy's `overrides`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Overrides {
    pub require_reason: bool,
}

pub struct Entry<'a> {
    pub written: &'a str,
    /// The rule's id as it is written, which may not be that of any rule.
    pub id: &'a str,
    pub expiry: Result<Timestamp, BadExpiry>,
}

#[derive(Clone, Copy)]
pub enum BadExpiry {
    Expired,
    TooFarAhead(Timestamp),
    NoTime,
}

impl Entry<'_> {
    /// Its expiry, unless it can never count again.
    pub fn end(&self) -> Option<Timestamp> {
        match self.expiry {
            Ok(end) | Err(BadExpiry::TooFarAhead(end)) => Some(end),
            Err(BadExpiry::Expired | BadExpiry::NoTime) => None,
        }
    }
}

pub fn entries(object: &Object, now: Timestamp) -> impl Iterator<Item = Entry<'_>> {
    let written = object.annotation(marks::OVERRIDE).unwrap_or_default().split(',').map(str::trim);
    written.filter(|written| !written.is_empty()).map(move |written| {
        let (id, time) = written.split_once('@').unwrap_or((written, ""));
        let expiry = match time.trim().parse::<Timestamp>() {
            Err(_) => Err(BadExpiry::NoTime),
            Ok(expiry) if expiry <= now => Err(BadExpiry::Expired),
            Ok(expiry) if expiry.duration_since(now) > LONGEST => Err(BadExpiry::TooFarAhead(expiry)),
            Ok(expiry) => Ok(expiry),
        };
        Entry { written, id: id.trim(), expiry }
    })
}

/// The reason for the object's overrides, as one line of bounded length.
pub fn reason(object: &Object) -> Option<String> {
    object.annotation(marks::OVERRIDE_REASON).map(text::one_line).filter(|reason| !reason.is_empty())
}

/// The entries that the stored object lacks. With another reason, those that have not expired count as new too.
pub fn newly_set<'a>(old: Option<&Object>, new: &'a Object, now: Timestamp) -> Vec<Entry<'a>> {
    let stored: HashSet<_> = old.into_iter().flat_map(|old| entries(old, now)).map(|entry| entry.written).collect();
    let has_new_reason = || reason(new).is_some_and(|given| old.and_then(reason) != Some(given));
    let has_new_reason = !stored.is_empty() && has_new_reason();
    entries(new, now)
        .filter(|entry| !stored.contains(entry.written) || (has_new_reason && entry.end().is_some()))
        .collect()
}

impl Overrides {
    pub fn lack_a_reason(self, object: &Object) -> bool {
        self.require_reason && reason(object).is_none()
    }

    /// Each rule that the object overrides now, once, with the expiry. `is_rule` picks the ids that count.
    pub fn in_force(self, object: &Object, now: Timestamp, is_rule: impl Fn(&str) -> bool) -> Vec<(&str, Timestamp)> {
        let mut found = Vec::new();
        for entry in entries(object, now).filter(|entry| is_rule(entry.id)) {
            if let Ok(expiry) = entry.expiry
                && found.iter().all(|(known, _)| *known != entry.id)
            {
                found.push((entry.id, expiry));
            }
        }
        found.retain(|_| !self.lack_a_reason(object));
        found
    }

    pub fn has(self, object: &Object, rule: &str, now: Timestamp) -> bool {
        !self.in_force(object, now, |id| id == rule).is_empty()
    }
}
