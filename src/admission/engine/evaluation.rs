//! Picks the rules for a change, runs them, and decides what becomes of each finding.

use std::borrow::Cow;

use super::verdict::{Group, Outcome, Verdict};
use super::worse;
use crate::admission::exemption::Exemption;
use crate::admission::rules::{self, Rule, RuleContext};
use crate::model::change::{Action, Change};
use crate::model::facts::{Facts, LookupError, LookupResult};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::Role;
use crate::model::object::{Object, Sides};
use crate::model::plan::{self, Interest};
use crate::model::policy::{Level, Mode, Policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Repairs, and refuses early so that this guard's message is the one that people get.
    Mutate,
    /// Judges the object as it stands.
    Validate,
    /// What the two hooks do together.
    Both,
}

/// Judges a change by the facts so far. The verdict is final once they have no open query.
pub fn judge(context: RuleContext<'_>, stage: Stage) -> Verdict {
    let context = RuleContext { policy: &context.policy.for_object(context.change.object()), ..context };
    match (context.policy.mode, stage) {
        (Mode::Deny, _) => judge_at_deny(context, stage),
        // In warn mode `/mutate` patches nothing, so `/validate` repairs a copy itself and reports all that would
        // happen.
        (Mode::Warn, Stage::Validate | Stage::Both) => judge_at_deny(context, Stage::Both).unenforced(),
        (Mode::Warn, Stage::Mutate) => {
            // Reports only the repairs, which in deny mode come before any refusal. kube-apiserver drops a repeated
            // warning.
            let mut verdict = judge_at_deny(context, stage);
            verdict.groups.retain(|group| group.outcome == Outcome::Repaired);
            verdict.unenforced()
        }
    }
}

fn judge_at_deny(context: RuleContext<'_>, stage: Stage) -> Verdict {
    let RuleContext { change, policy, facts, .. } = context;
    let (exemption, failed_lookup) = match Exemption::of(&change, policy, facts) {
        Ok(exemption) => (exemption, None),
        Err(LookupError::Failed(cause)) => (Exemption::of_user(change.user, policy), Some(cause)),
        Err(LookupError::Pending) => return Verdict::default(),
    };
    let mut verdict = Evaluation::new(context, exemption).run(stage);
    if let Some(cause) = failed_lookup {
        replace_with_unchecked(&mut verdict, &cause);
    }
    verdict
}

/// Judges a change by the given rules alone, whoever makes it.
pub fn examine(change: Change<'_>, policy: &Policy, facts: &Facts, only: &[&Rule], stage: Stage) -> Verdict {
    let policy = &policy.for_object(change.object());
    let mut evaluation = Evaluation::new(RuleContext { change, policy, facts }, None);
    evaluation.rules.retain(|rule| only.iter().any(|wanted| wanted.id == rule.id));
    let verdict = evaluation.run(stage);
    if policy.mode == Mode::Warn { verdict.unenforced() } else { verdict }
}

/// What becomes of a rule's findings that were made for more than this one change.
pub fn weigh(context: RuleContext<'_>, rule: &'static Rule, findings: &[Finding]) -> Verdict {
    let policy = &context.policy.for_object(context.change.object());
    let exemption = Exemption::of(&context.change, policy, context.facts).unwrap_or_default();
    let mut evaluation = Evaluation::new(RuleContext { policy, ..context }, exemption);
    if evaluation.rules.iter().any(|applying| applying.id == rule.id) {
        evaluation.record(rule, |report| {
            findings.iter().cloned().for_each(report);
            Ok(())
        });
    }
    if policy.mode == Mode::Warn { evaluation.verdict.unenforced() } else { evaluation.verdict }
}

/// Turns a refusal or a repair into "could not check". The request may be part of a move, which must pass unchanged.
fn replace_with_unchecked(verdict: &mut Verdict, cause: &str) {
    let acts = |group: &&Group| matches!(group.outcome, Outcome::Refused | Outcome::Repaired);
    if let Some(rule) = verdict.groups.iter().find(acts).map(|group| group.rule) {
        *verdict = Verdict::default();
        let finding = Finding::on_object(Problem::statement(
            "the guard could not check whether this request is part of a clusterctl move",
        ))
        .because(cause.to_owned())
        .fix("Try again.");
        verdict.add(rule, Outcome::Unchecked, finding.with_severity(Severity::Firm));
    }
}

struct Evaluation<'a> {
    context: RuleContext<'a>,
    rules: Vec<&'static Rule>,
    overridden: Vec<&'a str>,
    verdict: Verdict,
}

impl<'a> Evaluation<'a> {
    fn new(context: RuleContext<'a>, exemption: Option<Exemption>) -> Self {
        let RuleContext { change, policy, .. } = context;
        let (operation, kind) = (change.operation(), &change.object().kind);
        let terminating = change.stored().is_some_and(Object::is_terminating);
        // A request that hands the object over is still judged, or the annotation would get round every rule.
        let external = change.stored().unwrap_or(change.object()).is_externally_managed();
        let applies = |rule: &&Rule| {
            rule.hook(operation, kind).is_some()
                && rule.is_in_use(policy)
                && exemption.is_none_or(|exemption| rule.binds(exemption, operation, kind))
                && (!terminating || rule.binds_terminating)
                && (!external || rule.binds_externally_managed)
        };
        // An object that does not exist yet has no override.
        let in_force = change.stored().map(|_| policy.overrides.in_force(change.object(), change.time, rules::exists));
        Self {
            context,
            rules: rules::ALL.iter().copied().filter(applies).collect(),
            overridden: in_force.into_iter().flatten().map(|(rule, _)| rule).collect(),
            verdict: Verdict { exemption, overrides: policy.overrides, ..Verdict::default() },
        }
    }

    fn run(mut self, stage: Stage) -> Verdict {
        let repaired = if stage == Stage::Validate || self.is_arriving() { None } else { self.repair() };
        let change = repaired.as_ref().map_or(self.context.change, |new| self.context.change.requesting(new));
        let context = RuleContext { change, ..self.context };
        if stage == Stage::Mutate {
            let of_repairs = self.verdict.groups.len();
            self.check(&context, |rule| !rule.left_to_validate);
            if self.verdict.has(Outcome::Refused) {
                self.check(&context, |rule| rule.left_to_validate);
            } else {
                // Keep only the repairs. `/validate` reports the rest, about the object that will really be stored.
                self.verdict.groups.truncate(of_repairs);
            }
        } else {
            self.check(&context, |_| true);
            self.check_effects(&context);
        }
        if self.verdict.blocking().is_some() {
            self.verdict.groups.retain(|group| group.outcome != Outcome::Repaired);
        }
        Verdict { repaired, ..self.verdict }
    }

    fn repair(&mut self) -> Option<Object> {
        let context = self.context;
        let mut draft = Cow::Borrowed(context.change.requested()?);
        for (rule, repair) in self.rules.clone().into_iter().filter_map(|rule| Some((rule, rule.repair?))) {
            if self.outcome(rule, Severity::Repair, false) == Outcome::Repaired {
                self.record(rule, |report| repair(&context, &mut draft, report));
            } else {
                self.record(rule, |report| repair(&context, &mut Cow::Borrowed(&*draft), report));
            }
        }
        match draft {
            Cow::Owned(repaired) if self.verdict.has(Outcome::Repaired) => Some(repaired),
            _ => None,
        }
    }

    fn check(&mut self, context: &RuleContext<'_>, wanted: impl Fn(&Rule) -> bool) {
        let mut set_back = self.with_locks_set_back(context.change);
        for rule in self.rules.clone().into_iter().filter(|rule| wanted(rule)) {
            let change = set_back.as_ref().map_or(context.change, |new| context.change.requesting(new));
            self.record(rule, |report| {
                if let Some(check) = rule.state {
                    worse::new_flaws(check, &RuleContext { change, ..*context }, report);
                }
                rule.change.map_or(Ok(()), |check| check(context, report))
            });
            if rule.is_lock && self.verdict.with(Outcome::Refused).any(|group| group.rule == rule.id) {
                set_back = self.with_locks_set_back(context.change);
            }
        }
    }

    fn check_effects(&mut self, context: &RuleContext<'_>) {
        let RuleContext { change, policy, facts } = *context;
        let Action::Update { old, new } = change.action else { return };
        let (objects, is_admitted) = (Sides { old, new }, self.verdict.blocking().is_none());
        let checks: Vec<_> =
            self.rules.iter().filter_map(|rule| Some((*rule, rule.effects?))).filter(|_| is_admitted).collect();
        let is_wanted = |effect: &_| checks.iter().any(|(_, check)| (check.is_wanted)(effect));
        let interest = Interest { wants: &is_wanted, wants_subject: &|_| true, is_thorough: false };
        let plan = || plan::effects_of_request(&[objects.map(Some)], change.time, policy, facts, interest);
        let planned = (!checks.is_empty()).then(plan);
        // Lost protection needs no lookup, and the log records it whatever the rules' levels are.
        let unprotection = || plan::unprotection(policy, objects).filter(|_| new.role() == Role::Cluster);
        let effects = planned.and_then(Result::ok).filter(|effects| !effects.is_empty());
        let effects = effects.unwrap_or_else(|| unprotection().into_iter().collect());
        for (rule, check) in checks {
            self.record(rule, |report| {
                (check.judge)(context, &effects, report);
                Ok(())
            });
        }
        self.verdict.effects = effects;
    }

    /// The requested object as it would be if the user followed the locks' refusals. `None` if there are none.
    fn with_locks_set_back(&self, change: Change<'_>) -> Option<Object> {
        let of_locks = self
            .verdict
            .with(Outcome::Refused)
            .filter(|group| rules::find(group.rule).is_some_and(|rule| rule.is_lock));
        let mut fields =
            of_locks.flat_map(|group| &group.findings).filter_map(|finding| finding.field.as_ref()).peekable();
        fields.peek()?;
        let (old, mut new) = (change.stored()?, change.requested()?.clone());
        for field in fields {
            new.json.set_field(field, old.field(field).clone());
        }
        Some(new)
    }

    /// Records what one rule reports, and a lookup of it that failed.
    fn record(&mut self, rule: &'static Rule, run: impl FnOnce(Report<'_>) -> LookupResult) {
        // Each finding is held back until the next one, so that an immediate repeat can be dropped.
        let mut held: Option<Finding> = None;
        let wants_advice = self.context.change.is_simulated;
        let mut add = |finding: Finding| {
            self.verdict.add(rule.id, self.outcome(rule, finding.severity, finding.binds_arriving), finding)
        };
        let result = run(&mut |finding| {
            if (wants_advice || !finding.is_advice)
                && !held.as_ref().is_some_and(|held| held.repeats(&finding))
                && let Some(previous) = held.replace(finding)
            {
                add(previous);
            }
        });
        if let Some(last) = held {
            add(last);
        }
        if let Err(LookupError::Failed(cause)) = result {
            let change = self.context.change;
            let hook = rule.hook(change.operation(), &change.object().kind);
            let severity = hook.map_or(Severity::Overridable, |hook| hook.if_lookup_fails);
            let mut finding = Finding::on_object(Problem::statement("the guard could not check this request"))
                .because(cause)
                .with_severity(severity);
            let mut outcome = self.outcome(rule, severity, false);
            if outcome == Outcome::Refused {
                outcome = Outcome::Unchecked;
                finding = finding.fix("Try again when that problem is solved.");
            }
            self.verdict.add(rule.id, outcome, finding);
        }
    }

    fn outcome(&self, rule: &Rule, severity: Severity, binds_arriving: bool) -> Outcome {
        match severity {
            Severity::Warning => Outcome::Warned,
            _ if self.context.policy.level_at_deny(rule.id) == Level::Warn
                || (self.is_arriving() && !binds_arriving) =>
            {
                Outcome::NotEnforced
            }
            _ if severity != Severity::Firm && self.overridden.contains(&rule.id) => Outcome::Overridden,
            Severity::Firm | Severity::FirmWithOverride | Severity::Overridable => Outcome::Refused,
            Severity::Repair | Severity::QuietRepair => Outcome::Repaired,
        }
    }

    fn is_arriving(&self) -> bool {
        self.verdict.exemption == Some(Exemption::Arriving)
    }
}
