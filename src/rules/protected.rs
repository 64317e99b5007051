use super::{Case, Rule};
use crate::internal::change::{Action, Operation};
use crate::internal::facts::{Asked, Query};
use crate::internal::finding::{Finding, Report, Weight};
use crate::internal::kinds::{self, Role, kinds_where};
use crate::internal::object::{Kind, Object};
use crate::internal::policy::Protection;
use crate::internal::rule_id;
use crate::internal::text::shell_word;

pub static RULE: Rule = Rule {
    id: rule_id::PROTECTED,
    summary: "Refuses to delete a protected Cluster or its worker pools.",
    doc: "\
A Cluster is protected if it has `capi-guard.dev/protected`, or one of the policy's `protect.marks`, as a label or
an annotation with any value but `false`; or if it matches `protect.selector`. No override lifts that, and it binds
the controllers and the garbage collector too: remove the mark in a request of its own.

While such a Cluster is live, its MachineDeployments and machine pools cannot be deleted either, since a
`helm uninstall` or a prune would take them from under it. An override on one pool lets that pool go. CAPA's pool
can go once its MachinePool is terminating or gone.",
    hooks: &[(Operation::Delete, KINDS)],
    reads: &[kinds::CLUSTER.kind, kinds::MACHINE_POOL.kind],
    change: Some(judge),
    ..Rule::BASE
};

const KINDS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool | Role::PoolInfrastructure));

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Delete(object, _) = case.change.action else { return Ok(()) };
    let pools = match object.role() {
        Role::Cluster => {
            for reason in case.policy.protect.reasons(object) {
                let text =
                    format!("cannot be deleted: it is protected by {}. {}", describe(reason), way_out(object, reason));
                report(Finding::on_object(text).with_weight(Weight::Firm));
            }
            return Ok(());
        }
        Role::Pool => vec![object],
        Role::PoolInfrastructure => case.facts.all_of([Query::naming(kinds::MACHINE_POOL.kind, object)])?,
        _ => return Ok(()),
    };
    let names = pools.into_iter().filter(|pool| !pool.is_terminating()).filter_map(Object::cluster_name);
    for cluster in
        case.facts.all_of(names.map(|name| Query::named(kinds::CLUSTER.kind, object.namespace(), &name).metadata()))?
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

fn way_out(cluster: &Object, reason: Protection<'_>) -> String {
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
