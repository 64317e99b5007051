//! A rule's record, which holds all that the rest of the program knows of the rule.

use std::borrow::Cow;

use super::webhook::{self, Webhook};
use crate::admission::exemption::Exemption;
use crate::model::change::{Change, Operation};
use crate::model::facts::{Facts, LookupResult};
use crate::model::finding::{Report, Severity};
use crate::model::kinds::Record;
use crate::model::object::{Kind, Object};
use crate::model::plan::Effect;
use crate::model::policy::{Level, Policy};

/// All that a rule may look at.
#[derive(Clone, Copy)]
pub struct RuleContext<'a> {
    pub change: Change<'a>,
    pub policy: &'a Policy,
    pub facts: &'a Facts,
}

impl RuleContext<'_> {
    /// Keeps requests with this key from being admitted side by side, where the rule could refuse the later one.
    pub fn claim(&self, rule: &Rule, key: String) -> LookupResult {
        if self.change.dry_run || self.policy.level(rule.id) != Level::Deny {
            return Ok(());
        }
        self.facts.claim(format!("{} {key}", rule.id))
    }
}

/// Edits a copy of the requested object.
pub type Repair = fn(&RuleContext<'_>, &mut Cow<'_, Object>, Report<'_>) -> LookupResult;
/// Finds the flaws of one object. The engine drops those that the stored object has too, so the check may skip any
/// field that the change `leaves_alone`.
pub type StateCheck = fn(&RuleContext<'_>, &Object, Report<'_>);
/// Judges the change as a whole.
pub type ChangeCheck = fn(&RuleContext<'_>, Report<'_>) -> LookupResult;

/// Judges what an update does to running clusters, once no other rule stops it.
#[derive(Clone, Copy)]
pub struct EffectsCheck {
    /// Only the effects that some rule wants are worked out, which saves lookups.
    pub is_wanted: fn(&Effect) -> bool,
    pub judge: fn(&RuleContext<'_>, &[Effect], Report<'_>),
}

pub struct Rule {
    // How it is explained.
    /// The name by which policies, overrides and messages know the rule.
    pub id: &'static str,
    pub summary: &'static str,
    /// Markdown, for `explain` and the manual.
    pub doc: &'static str,
    /// More Markdown, generated from other records.
    pub generated_doc: Option<fn() -> String>,

    // How it is enforced.
    pub enforcer: Enforcer,
    pub hooks: &'static [Hook],
    /// The kinds that the rule itself chooses to look up. An object's references can lead it to others.
    pub reads: &'static [&'static Kind],
    /// Whether the rule reads the `status` of the stored object, which a review otherwise skips.
    pub reads_status: bool,
    pub repair: Option<Repair>,
    pub state: Option<StateCheck>,
    pub change: Option<ChangeCheck>,
    pub effects: Option<EffectsCheck>,
    /// Whether all its findings are warnings, at any level.
    pub only_warns: bool,
    /// Whether the policy gives the rule anything to do. If not, it needs no hooks.
    pub is_configured: fn(&Policy) -> bool,
    /// Whether `/mutate` leaves the refusal to `/validate` when no other rule refuses the request.
    pub left_to_validate: bool,
    /// Whether the fix for each refusal is to set its field back. Flaws that only follow from that field are then dropped.
    pub is_lock: bool,
    /// Whether `doctor` judges an existing object by the rule, as if it were created today.
    pub audits: fn(&Object) -> bool,

    // Whom it binds.
    /// Whether the rule judges this request of a user who is otherwise exempt.
    pub binds_exempt: fn(Exemption, Operation, &Record) -> bool,
    /// Whether the rule also runs when the stored object is terminating.
    pub binds_terminating: bool,
    /// Whether the rule also runs for an object that another controller manages.
    pub binds_externally_managed: bool,
}

/// What applies a rule.
#[derive(Clone, Copy)]
pub enum Enforcer {
    /// The guard, on the requests that the rule's hooks name.
    Webhook,
    /// kube-apiserver, through a ValidatingAdmissionPolicy on these requests.
    AdmissionPolicy(&'static [Operation], &'static Kind),
    /// Only `check` and `doctor`.
    Commands,
}

/// Requests that a rule judges.
pub struct Hook {
    pub operation: Operation,
    /// Mostly `kinds_where!`, so that a new kind needs no edit in the rule.
    pub kinds: &'static [&'static Kind],
    /// The webhook that carries the requests for a kind, and says whether they fail open. All rules that hook the
    /// same request must agree on it, or the guard would be called twice.
    pub webhook: fn(&Record) -> &'static Webhook,
    /// A webhook with the other failure policy, for the requests that the first one's conditions leave out. One example
    /// is a service account that may be a provider which nobody has listed.
    pub second_webhook: fn(&Record) -> Option<&'static Webhook>,
    /// The severity of "could not check", which the rule reports when one of its lookups fails.
    pub if_lookup_fails: Severity,
}

impl Hook {
    pub const fn create(kinds: &'static [&'static Kind]) -> Self {
        Self {
            operation: Operation::Create,
            kinds,
            webhook: |_| &webhook::WRITES,
            second_webhook: |_| None,
            if_lookup_fails: Severity::Overridable,
        }
    }

    pub const fn update(kinds: &'static [&'static Kind]) -> Self {
        Self { operation: Operation::Update, second_webhook: webhook::for_other_updates, ..Self::create(kinds) }
    }

    pub const fn delete(kinds: &'static [&'static Kind]) -> Self {
        Self {
            operation: Operation::Delete,
            webhook: webhook::for_deletes,
            second_webhook: webhook::for_deletes_by_accounts,
            ..Self::create(kinds)
        }
    }

    pub const fn through(self, webhook: fn(&Record) -> &'static Webhook) -> Self {
        Self { webhook, ..self }
    }

    pub const fn and_through(self, second_webhook: fn(&Record) -> Option<&'static Webhook>) -> Self {
        Self { second_webhook, ..self }
    }

    pub const fn if_lookup_fails(self, if_lookup_fails: Severity) -> Self {
        Self { if_lookup_fails, ..self }
    }
}

impl Rule {
    /// The defaults for the fields that a rule's record leaves out.
    pub const BASE: Self = Self {
        id: "",
        summary: "",
        doc: "",
        generated_doc: None,
        enforcer: Enforcer::Webhook,
        hooks: &[],
        reads: &[],
        reads_status: false,
        repair: None,
        state: None,
        change: None,
        effects: None,
        only_warns: false,
        is_configured: |_| true,
        left_to_validate: false,
        is_lock: false,
        audits: |_| false,
        binds_exempt: |_, _, _| false,
        binds_terminating: false,
        binds_externally_managed: false,
    };

    pub fn is_in_use(&self, policy: &Policy) -> bool {
        policy.level(self.id) != Level::Off && (self.is_configured)(policy)
    }

    /// The hook through which the rule judges this request, if it does.
    pub fn hook(&self, operation: Operation, kind: &Kind) -> Option<&'static Hook> {
        let covers = |hooked: &&Kind| *hooked == if hooked.is_family() { kind.record().kind } else { kind };
        self.hooks.iter().find(|hook| hook.operation == operation && hook.kinds.iter().any(covers))
    }

    /// Whether the rule runs in spite of the exemption. For an arriving object it does, but mostly only to warn.
    pub fn binds(&self, exemption: Exemption, operation: Operation, kind: &Kind) -> bool {
        exemption == Exemption::Arriving || (self.binds_exempt)(exemption, operation, kind.record())
    }
}
