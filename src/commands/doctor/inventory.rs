//! What an auditor asks: which Clusters are protected, which gates are closed, and which overrides stand. The JSON form is documented in
//! `docs/doctor.md`, and stable.

use jiff::Timestamp;
use serde::Serialize;

use super::examiner::Examiner;
use crate::admission::rules::{self, change_gate, cluster_keys};
use crate::commands::terminal::Subject;
use crate::io::lookup::Source;
use crate::model::change::Operation;
use crate::model::facts::Query;
use crate::model::kinds::{self, Role};
use crate::model::object::{Kind, Object};
use crate::model::overrides::{self, BadExpiry, Overrides};
use crate::model::policy::{Closure, Gate};
use crate::util::text::{self, counted, first_few};

#[derive(Serialize)]
pub struct Inventory {
    pub clusters: Vec<ClusterEntry>,
    pub gates: Vec<GateEntry>,
    pub overrides: Vec<OverrideEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GateEntry {
    name: String,
    closed: bool,
    /// `None` if it is open, or has no window.
    opens_at: Option<String>,
    /// How many of the examined Clusters it covers.
    clusters: usize,
    #[serde(skip)]
    pub line: String,
}

#[derive(Serialize)]
pub struct ClusterEntry {
    namespace: String,
    name: String,
    protected: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OverrideEntry {
    object: Subject,
    rule: &'static str,
    /// `None` for an override of `cluster-keys`, whose time is not read.
    expires: Option<String>,
    reason: Option<String>,
    /// Unset if its time is too far ahead, or it lacks the reason that the policy requires.
    in_force: bool,
    #[serde(skip)]
    pub line: String,
}

impl Inventory {
    pub async fn take(examiner: &mut Examiner<'_>) -> Self {
        let entry = |cluster: &Object| ClusterEntry {
            namespace: cluster.namespace().to_owned(),
            name: cluster.name().to_owned(),
            protected: examiner.policy.protect.covers(cluster),
        };
        let all = examiner.snapshot.all(kinds::CLUSTER.kind, examiner.namespace).await.unwrap_or_default();
        let all: Vec<_> = all.iter().filter(|cluster| examiner.selection.holds(cluster)).collect();
        let of_gate = |gate: &Gate| GateEntry::new(gate, all.iter().filter(|cluster| gate.covers(cluster)).count());
        let gates = examiner.policy.gates.iter().filter(|_| change_gate::RULE.is_in_use(examiner.policy));
        let (clusters, gates) = (all.iter().map(|cluster| entry(cluster)).collect(), gates.map(of_gate).collect());
        Self { clusters, gates, overrides: standing_overrides(examiner).await }
    }
}

impl GateEntry {
    fn new(gate: &Gate, clusters: usize) -> Self {
        let closure = gate.closure(Timestamp::now());
        let state = closure.as_ref().map_or("open".to_owned(), Closure::state);
        let why = closure.as_ref().and_then(|closure| Some(format!(" {}", closure.why.as_ref()?))).unwrap_or_default();
        Self {
            line: format!(
                "  {} is {state}.{why} It covers {}.\n",
                text::name(&gate.name),
                counted(clusters, "Cluster")
            ),
            name: gate.name.clone(),
            closed: closure.is_some(),
            opens_at: closure.and_then(|closure| Some(closure.opens?.0.to_string())),
            clusters,
        }
    }
}

async fn standing_overrides(examiner: &mut Examiner<'_>) -> Vec<OverrideEntry> {
    let (resources, secret, now) = (examiner.resources().await, Kind::new("", "Secret"), Timestamp::now());
    let is_judged = |kind: &&Kind| {
        let is_hooked = |operation| rules::ALL.iter().any(|rule| rule.hook(operation, kind).is_some());
        **kind == secret || is_hooked(Operation::Delete) || (kind.is_cluster_api() && is_hooked(Operation::Update))
    };
    let (mut found, mut unread) = (Vec::new(), Vec::new());
    for kind in resources.iter().map(|resource| &resource.kind).filter(is_judged) {
        let Ok(answer) = examiner.snapshot.look_up(&Query::all(kind, examiner.namespace).metadata()).await else {
            unread.push(kind.resource());
            continue;
        };
        let is_examined = |object: &Object| {
            let is_other_namespace =
                object.role() == Role::Namespace && !["", object.name()].contains(&examiner.namespace);
            !is_other_namespace && examiner.selection.holds(object)
        };
        for object in answer.objects.iter().filter(|object| is_examined(object)) {
            found.extend(overrides_of(object, *kind == secret, examiner.policy.overrides, now));
        }
    }
    if !unread.is_empty() {
        let kinds = first_few(unread.iter().cloned(), unread.len());
        examiner.notes.push(format!("The list of overrides may be incomplete, since doctor could not list {kinds}."));
    }
    found
}

fn overrides_of(
    object: &Object,
    is_secret: bool,
    settings: Overrides,
    now: Timestamp,
) -> impl Iterator<Item = OverrideEntry> {
    overrides::entries(object, now).filter_map(move |entry| {
        let rule = rules::find(entry.id).filter(|rule| is_secret == (rule.id == cluster_keys::RULE.id))?.id;
        let (expires, time) = match entry.expiry {
            _ if is_secret => {
                entry.written.contains('@').then(|| (None, "until the annotation is removed".to_owned()))?
            }
            Ok(expiry) => (Some(expiry), format!("until {expiry}")),
            Err(BadExpiry::TooFarAhead(expiry)) => (Some(expiry), format!("for the 24 hours before {expiry}")),
            Err(BadExpiry::Expired | BadExpiry::NoTime) => return None,
        };
        let (reason, lacks_one) = (overrides::reason(object), settings.lack_a_reason(object));
        let why = match &reason {
            Some(reason) => format!(", with the reason \"{reason}\""),
            None if lacks_one => ", but that does not count without a reason".to_owned(),
            None => String::new(),
        };
        Some(OverrideEntry {
            line: format!("  {object} overrides {rule} {time}{why}.\n"),
            object: object.into(),
            rule,
            expires: expires.map(|time| time.to_string()),
            reason,
            in_force: (is_secret || entry.expiry.is_ok()) && !lacks_one,
        })
    })
}
