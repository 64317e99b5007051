use super::webhook::INSTALLATION;
use super::{Hook, Rule, RuleContext, own_namespace, protected};
use crate::model::change::{Action, Change};
use crate::model::facts::{LookupError, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds;
use crate::model::object::Command;
use crate::model::policy::config_map::{FIELD, NAME};
use crate::model::policy::{Policy, Weakening};

pub static RULE: Rule = Rule {
    id: "policy-change",
    summary: "Warns of an edit that weakens the guard's policy, and refuses to delete the policy.",
    doc: "\
The rule warns when the policy in the ConfigMap `capi-guard` is changed in one of these ways:

- `mode` goes from `deny` to `warn`, for the whole policy or in a scope.
- The rule `protected` is relaxed, for the whole policy or in a scope.
- `protect.selector` is removed, or no longer matches every Cluster that it could match before.
- A mark or a CRD is removed from `protect`.
- A gate is removed, or `overrides.requireReason` is turned off.

The ConfigMap cannot be deleted while the hooks are registered, since new Pods would start without that policy or not at all.
This also holds in `mode: warn` and in every scope. Helm 3 removes the hooks last when it uninstalls the guard, but the
guard's permissions first. So the rule only warns if the guard may not read its hooks. Its own hook fails open.",
    hooks: &[
        Hook::create(&[kinds::CONFIG_MAP.kind]).through(|_| &INSTALLATION),
        Hook::update(&[kinds::CONFIG_MAP.kind]).through(|_| &INSTALLATION),
        Hook::delete(&[kinds::CONFIG_MAP.kind]).through(|_| &INSTALLATION),
    ],
    reads: &[kinds::WEBHOOK_CONFIGURATION.kind],
    change: Some(judge),
    ..Rule::BASE
};

/// The parts of the stored policy that this request weakens.
pub fn weakenings(change: &Change<'_>, policy: &Policy) -> Vec<Weakening> {
    let (old, new) = match change.action {
        _ if !policy.may_be_stored_in(change.object()) => return Vec::new(),
        // `check` does not read the stored ConfigMap, so to it each one is new.
        Action::Create(new) if !change.is_simulated => (Ok(Policy::built_in()), new),
        Action::Update { old, new } => (Policy::of_config_map(old), new),
        _ => return Vec::new(),
    };
    match (old, Policy::of_config_map(new)) {
        (Ok(old), Ok(new)) => between(&old, &new),
        _ => Vec::new(),
    }
}

pub fn between(old: &Policy, new: &Policy) -> Vec<Weakening> {
    new.weakenings_since(old, protected::RULE.id)
}

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    for Weakening { key, effect } in weakenings(&context.change, context.policy) {
        report(Finding::at(FIELD, format!("weakens {key}")).reason(", so ", effect).with_severity(Severity::Warning));
    }
    let Action::Delete { old, .. } = context.change.action else { return Ok(()) };
    if !context.policy.may_be_stored_in(old) {
        return Ok(());
    }
    // kube-apiserver still calls a hook for a moment after it is removed, as it is during `helm uninstall`.
    let query = Query::named(kinds::WEBHOOK_CONFIGURATION.kind, "", NAME).metadata();
    let is_forbidden = context.facts.is_forbidden(&query);
    match context.facts.get(query) {
        Ok(None) => {}
        Ok(Some(_)) => report(
            Finding::on_object(Problem::cannot_be("deleted while the guard's hooks are registered"))
                .because("it holds the guard's policy, and new Pods would start without that or not at all")
                .fix("To go back to the built-in policy, set its policy.yaml to {}.")
                .fix_by(
                    "To uninstall the guard, remove the hooks first:",
                    Command::Other(own_namespace::UNREGISTER.to_owned()),
                )
                .with_severity(Severity::Firm),
        ),
        Err(LookupError::Failed(cause)) if is_forbidden => report(
            Finding::on_object("is deleted, although the guard's hooks may still be registered")
                .because(cause)
                .with_severity(Severity::Warning),
        ),
        Err(error) => return Err(error),
    }
    Ok(())
}
