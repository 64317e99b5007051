use super::{Case, Rule};
use crate::change::{Action, Operation};
use crate::facts::{Asked, Query};
use crate::finding::{Finding, Report, Weight};
use crate::object::{Kind, Object, kind};
use crate::policy::Protection;
use crate::text::shell_word;

pub static RULE: Rule = Rule {
    id: "protected",
    summary: "Refuses to delete a protected Cluster or its worker pools.",
    doc: "\
A Cluster is protected if it has `capi-guard.dev/protected`, or one of the policy's `protect.marks`, as a label or
an annotation with any value but `false`; or if it matches `protect.selector`. No override lifts that, and it binds
the controllers and the garbage collector too: remove the mark in a request of its own.

While such a Cluster is live, its MachineDeployments and machine pools cannot be deleted either, since a
`helm uninstall` or a prune would take them from under it. An override on one pool lets that pool go. CAPA's pool
can go once its MachinePool is terminating or gone.",
    hooks: &[(Operation::Delete, KINDS)],
    reads: &[&kind::CLUSTER, &kind::MACHINE_POOL],
    change: Some(judge),
    ..Rule::BASE
};

const KINDS: &[&Kind] = &[
    &kind::CLUSTER,
    &kind::MACHINE_DEPLOYMENT,
    &kind::MACHINE_POOL,
    &kind::AWS_MACHINE_POOL,
    &kind::AWS_MANAGED_MACHINE_POOL,
];

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Delete(object, _) = case.change.action else { return Ok(()) };
    if object.kind == kind::CLUSTER {
        for reason in case.policy.protect.reasons(object) {
            let text = format!("cannot be deleted: it is protected by {}. {}", describe(reason), lift(object, reason));
            report(Finding::on_object(text).weighing(Weight::Firm));
        }
        return Ok(());
    }
    let pools = match object.kind.is_any(&[&kind::MACHINE_DEPLOYMENT, &kind::MACHINE_POOL]) {
        true => vec![object],
        false => case.facts.all_of([Query::naming(&kind::MACHINE_POOL, object)])?,
    };
    let names = pools.into_iter().filter(|pool| !pool.is_terminating()).filter_map(Object::cluster_name);
    for cluster in
        case.facts.all_of(names.map(|name| Query::named(&kind::CLUSTER, object.namespace(), &name).metadata()))?
    {
        if let Some(reason) = case.policy.protect.reasons(cluster).first().filter(|_| !cluster.is_terminating()) {
            report(Finding::on_object(format!(
                "cannot be deleted: it holds workers of {cluster}, which is protected by {}. \
                 Scale it down instead, or lift the Cluster's protection first.",
                describe(*reason)
            )));
        }
    }
    Ok(())
}

fn describe(reason: Protection<'_>) -> String {
    match reason {
        Protection::Label(key) => format!("the label {key}"),
        Protection::Annotation(key) => format!("the annotation {key}"),
        Protection::Selector => "the policy's protect.selector".to_owned(),
    }
}

fn lift(cluster: &Object, reason: Protection<'_>) -> String {
    let remove =
        |verb, key| format!("first remove the mark: `{} {}`", cluster.kubectl(verb), shell_word(&format!("{key}-")));
    let step = match reason {
        Protection::Label(key) => remove("label", key),
        Protection::Annotation(key) => remove("annotate", key),
        Protection::Selector => {
            format!("first change the labels that match: `{} --show-labels`", cluster.kubectl("get"))
        }
    };
    format!("If you mean to delete it, {step}.")
}
