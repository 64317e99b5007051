//! An entry of the policy's `gates`: when a cluster may be rolled, and how much at once.

use std::collections::HashSet;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::names::Checked;
use super::window::Window;
use super::{LabelSelector, Namespaces, blank_as_default};
use crate::model::action::Action;
use crate::model::object::Object;
use crate::util::text::{self, quoted};

/// On-call work always passes, and an override is the way through a gate.
const NEVER_GATED: [Action; 2] = [Action::Scale, Action::Override];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Gate {
    pub name: String,
    pub selector: Option<LabelSelector>,
    namespaces: Option<Namespaces>,
    #[serde(default = "disruptive")]
    actions: Vec<Action>,
    /// `None` is always open.
    windows: Option<Vec<Window>>,
    #[serde(default, deserialize_with = "blank_as_default")]
    freezes: Vec<Freeze>,
    pub max_clusters: Option<u32>,
    pub max_machines: Option<u32>,
}

fn disruptive() -> Vec<Action> {
    vec![Action::Destroy, Action::Replace, Action::Upgrade, Action::Unknown]
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Freeze {
    #[serde(deserialize_with = "Timestamp::read")]
    from: Timestamp,
    #[serde(deserialize_with = "Timestamp::read")]
    to: Timestamp,
    why: Option<String>,
}

impl Checked for Timestamp {
    fn check<E: Error>(text: &str) -> Result<Self, E> {
        text.parse()
            .map_err(|_| E::custom(format_args!("{} is not a time, such as 2030-01-31T12:00:00Z", quoted(text))))
    }
}

/// Why a gate is closed, and for how long.
pub struct Closure {
    pub is_frozen: bool,
    /// The freeze's `why`, as a sentence.
    pub why: Option<String>,
    /// `None` if it has no window.
    pub opens: Option<(Timestamp, TimeZone)>,
}

impl Gate {
    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|namespaces| namespaces.has(namespace))
    }

    pub fn covers(&self, cluster: &Object) -> bool {
        self.has_namespace(cluster.namespace())
            && self.selector.as_ref().is_none_or(|selector| selector.matches(cluster))
    }

    pub fn holds_back(&self, action: Action) -> bool {
        self.actions.contains(&action) && !NEVER_GATED.contains(&action)
    }

    fn freeze_at(&self, time: Timestamp) -> Option<&Freeze> {
        self.freezes.iter().find(|freeze| (freeze.from..freeze.to).contains(&time))
    }

    /// `None` if the gate is open at that time.
    pub fn closure(&self, time: Timestamp) -> Option<Closure> {
        let (opens, freeze) = (self.next_opening(time), self.freeze_at(time));
        let why = freeze.and_then(|freeze| text::sentence(freeze.why.as_deref()?));
        opens.as_ref().is_none_or(|(opens, _)| *opens > time).then_some(Closure {
            is_frozen: freeze.is_some(),
            why,
            opens,
        })
    }

    /// The first moment from `time` on that is in a window and in no freeze.
    fn next_opening(&self, mut time: Timestamp) -> Option<(Timestamp, TimeZone)> {
        loop {
            let mut zone = TimeZone::UTC;
            if let Some(windows) = &self.windows {
                let starts = windows.iter().filter_map(|window| Some((window.openings(time).next()?.0, window)));
                let (start, window) = starts.min_by_key(|(start, _)| *start)?;
                (time, zone) = (time.max(start), window.zone().clone());
            }
            match self.freeze_at(time) {
                Some(freeze) => time = freeze.to,
                None => return Some((time, zone)),
            }
        }
    }

    /// Why the gate can never refuse from now on, as a clause.
    pub(super) fn why_idle(&self, now: Timestamp) -> Option<&'static str> {
        let has_limit = self.max_clusters.is_some() || self.max_machines.is_some();
        let will_freeze = self.freezes.iter().any(|freeze| freeze.to > now);
        if !self.actions.iter().any(|action| self.holds_back(*action)) {
            Some("it has no action that a gate holds back")
        } else if self.selector.as_ref().is_some_and(LabelSelector::matches_nothing) {
            Some("its selector matches no Cluster")
        } else if self.namespaces.as_ref().is_some_and(|listed| listed.0.is_empty()) {
            Some("it lists no namespace")
        } else {
            (!has_limit && !will_freeze && !self.has_a_gap(now))
                .then_some("it is always open, and has no limit and no freeze to come")
        }
    }

    /// Whether some time in the next week is in no window.
    fn has_a_gap(&self, now: Timestamp) -> bool {
        let (Some(windows), mut time) = (&self.windows, now) else { return false };
        while time.duration_since(now) <= SignedDuration::from_hours(8 * 24) {
            let open =
                windows.iter().filter_map(|window| window.openings(time).next()).filter(|(start, _)| *start <= time);
            let Some(end) = open.map(|(_, end)| end).max() else { return true };
            time = end;
        }
        false
    }

    fn mistake(&self) -> Option<String> {
        if let Some(pattern) = self.namespaces.as_ref().and_then(Namespaces::impossible) {
            return Some(format!("{} is not a namespace name or pattern, such as billing or prod-*", quoted(pattern)));
        }
        let backwards = self.freezes.iter().find(|freeze| freeze.to <= freeze.from);
        backwards.map(|freeze| format!("the freeze from {} must end after it starts", freeze.from))
    }
}

impl Closure {
    /// What follows "is" in a sentence about the gate.
    pub fn state(&self) -> String {
        let state = if self.is_frozen { "frozen" } else { "closed" };
        match &self.opens {
            None => format!("{state}, and has no window"),
            Some((time, zone)) => {
                format!(
                    "{state}, and next opens on {}",
                    time.to_zoned(zone.clone()).strftime("%a %Y-%m-%d at %H:%M %:Q")
                )
            }
        }
    }
}

pub fn read_gates<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Gate>, D::Error> {
    let (gates, mut names): (Vec<Gate>, _) = (blank_as_default(input)?, HashSet::new());
    for gate in &gates {
        let is_nameless = gate.name.trim().is_empty().then(|| "it needs a name".to_owned());
        let is_repeated = (!names.insert(&gate.name)).then(|| "an earlier gate has the same name".to_owned());
        if let Some(mistake) = is_nameless.or(is_repeated).or_else(|| gate.mistake()) {
            return Err(Error::custom(format_args!("in the gate {}, {mistake}", quoted(&gate.name))));
        }
    }
    Ok(gates)
}
