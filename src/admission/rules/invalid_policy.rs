use super::webhook::INSTALLATION;
use super::{Hook, Rule, RuleContext};
use crate::model::facts::LookupResult;
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds;
use crate::model::object::{Object, marks};
use crate::model::policy::Policy;
use crate::model::policy::config_map::{FIELD, file_in};

pub static RULE: Rule = Rule {
    id: "invalid-policy",
    summary: "Refuses to store a policy that the guard cannot load.",
    doc: "\
Before the ConfigMap `capi-guard` in the guard's namespace is stored, the guard tries to load its `policy.yaml`. If that
fails, the request is refused with the error, since no Pod could start with that policy. This also happens in `mode: warn`
and in every scope. Only the rule's own mode can relax it. Its hook fails open.

A newer image may know keys that the running one does not. The rule therefore only warns if the same request changes the
ConfigMap's annotation `capi-guard.dev/image`, which the chart keeps equal to the Deployment's image. It
also only warns if the stored policy does not load either.",
    hooks: &[
        Hook::create(&[kinds::CONFIG_MAP.kind]).through(|_| &INSTALLATION),
        Hook::update(&[kinds::CONFIG_MAP.kind]).through(|_| &INSTALLATION),
    ],
    change: Some(judge),
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let (old, new) = (context.change.stored(), context.change.object());
    // Among manifests, the guard's namespace is not known, and only the key shows whose ConfigMap this is.
    let is_ours = context.policy.may_be_stored_in(new)
        && (context.policy.own_namespace.is_some() || old.into_iter().chain([new]).any(|side| file_in(side).is_some()));
    if !is_ours || old.is_some_and(|old| file_in(old) == file_in(new)) {
        return Ok(());
    }
    let Err(cause) = Policy::of_config_map(new) else { return Ok(()) };

    let finding = Finding::at(FIELD, "does not load").because(cause);
    report(if old.is_some_and(|old| brings_another_image(old, new) || Policy::of_config_map(old).is_err()) {
        finding
            .details(["The running Pods keep their last good policy."])
            .fix("Make sure that the image which is being rolled out can load this one.")
            .with_severity(Severity::Warning)
    } else {
        finding
            .details(["No Pod of the guard could start with it."])
            .fix("Correct the policy. If it is written for a newer release, upgrade the image in the same step.")
    });
    Ok(())
}

fn brings_another_image(old: &Object, new: &Object) -> bool {
    new.annotation(marks::IMAGE).is_some_and(|image| old.annotation(marks::IMAGE) != Some(image))
}
