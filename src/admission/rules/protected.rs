use std::collections::HashSet;

use serde_json::json;

use super::{Hook, Rule, RuleContext};
use crate::admission::exemption::Exemption;
use crate::model::change::{Action, Operation};
use crate::model::facts::{LookupError, LookupResult, Query, try_all};
use crate::model::finding::{Finding, Fix, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Json, Kind, Object, marks};
use crate::model::policy::{LabelSelector, Level, Policy, Protection};
use crate::model::topology::Workers;
use crate::util::text::{quoted, shell_word};

pub static RULE: Rule = Rule {
    id: "protected",
    summary: "Refuses to delete a protected Cluster or its worker pools.",
    doc: "\
A Cluster is protected if it has the label or annotation `capi-guard.dev/protected` with any value except `false`. The
policy can add more such keys with `protect.marks`, and protect Clusters by their labels with `protect.selector`. Nobody can
delete a protected Cluster, not even a controller or the garbage collector, and no override allows it. Remove the
protection first, in a separate request. The selector does not protect a Cluster that has the annotation
`capi-guard.dev/retire` with its own name as the value.

The MachineDeployments and machine pools of a protected Cluster cannot be deleted either, since `helm uninstall` or a prune
would otherwise remove its workers. You can delete a pool once its stored `spec.replicas` is 0, or with an override on the
pool. A missing count is not 0.

An autoscaled pool stays protected at 0, since it may only be idle. A pool is autoscaled if it has the annotation
`cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size` with a value other than `0`, or
`cluster.x-k8s.io/replicas-managed-by` with a value other than `false`. An AWSMachinePool or AWSManagedMachinePool can be
deleted when its MachinePool is at 0 and not autoscaled, or is terminating or gone.

With a ClusterClass, the pools are the entries of `spec.topology.workers`. You cannot remove or rename an entry unless it is
stored with `replicas: 0` and neither it nor its worker class is autoscaled, or the Cluster has an override.",
    hooks: &[Hook::delete(KINDS), Hook::update(&[kinds::CLUSTER.kind])],
    reads: &[kinds::CLUSTER.kind, kinds::CLUSTER_CLASS.kind, kinds::MACHINE_POOL.kind],
    change: Some(judge),
    binds_exempt: |exemption, operation, kind| {
        matches!(exemption, Exemption::Controller | Exemption::GarbageCollector)
            && operation == Operation::Delete
            && kind.role == Role::Cluster
    },
    ..Rule::BASE
};

const KINDS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool | Role::PoolInfrastructure));

/// The annotations that hand a pool's size to an autoscaler, each with the one value that turns it off.
const AUTOSCALED: [(&str, &str); 2] = [(marks::AUTOSCALER_MAX_SIZE, "0"), (marks::REPLICAS_MANAGED_BY, "false")];

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    match context.change.action {
        Action::Delete { old: object, .. } => judge_delete(context, object, report),
        Action::Update { old, new } => judge_worker_entries(context, old, new, report),
        Action::Create(_) => Ok(()),
    }
}

fn judge_worker_entries(context: &RuleContext<'_>, old: &Object, new: &Object, report: Report<'_>) -> LookupResult {
    let policy = context.policy;
    for workers in Workers::BOTH {
        let list = workers.in_cluster;
        if old.field(list) == new.field(list) || !policy.protect.covers(old) {
            continue;
        }
        let staying: HashSet<_> = workers.pools_of(new).map(|pool| pool.name()).collect();
        for pool in workers.pools_of(old).filter(|pool| !staying.contains(pool.name())) {
            let class = context.facts.class_of(old);
            let is_idle = |class| {
                pool.entry.get("replicas").as_integer() == Some(0)
                    && autoscaler_annotations(&pool.annotations(class)).is_empty()
            };
            // Where the entry alone is enough to refuse, the class only shapes the advice.
            let class = match class {
                Err(LookupError::Failed(_)) if !is_idle(None) => None,
                class => class?,
            };
            if is_idle(class) {
                continue;
            }
            let [own, all] = [None, class].map(|class| autoscaler_annotations(&pool.annotations(class)));
            let step = match &*all {
                [] => String::new(),
                _ if all == own => format!(" and remove {} from its metadata", own.join(" and ")),
                _ => " and move it to a worker class that is not autoscaled".to_owned(),
            };
            let (name, marks) = (quoted(pool.name()), describe_all(policy, old));
            report(
                Finding::at(list, Problem::denied(format!("the entry {name}"), "removed or renamed"))
                    .because(format!("Cluster API would delete its workers, and this Cluster is protected by {marks}"))
                    .fix(format!("To retire the pool, first set its replicas to 0{step}, in a separate change.")),
            );
        }
    }
    Ok(())
}

fn judge_delete(context: &RuleContext<'_>, object: &Object, report: Report<'_>) -> LookupResult {
    let pools = match object.role() {
        Role::Cluster => {
            for reason in context.policy.protect.reasons(object) {
                report(
                    Finding::on_object(Problem::cannot_be("deleted"))
                        .because(format!("it is protected by {}", describe(context.policy, reason)))
                        .fixes([how_to_unprotect(object, reason)])
                        .with_severity(Severity::Firm),
                );
            }
            return Ok(());
        }
        Role::Pool => vec![object],
        Role::PoolInfrastructure => context.facts.all_of([Query::naming(kinds::MACHINE_POOL.kind, object)])?,
        _ => return Ok(()),
    };
    let clusters = try_all(pools.iter().map(|pool| protecting_cluster(context, pool)))?;
    for (pool, cluster) in pools.into_iter().zip(clusters).filter_map(|(pool, cluster)| Some((pool, cluster?))) {
        let reason =
            format!("it holds workers of {cluster}, which is protected by {}", describe_all(context.policy, cluster));
        report(Finding::on_object(Problem::cannot_be("deleted")).because(reason).fixes([how_to_retire(pool)]));
    }
    Ok(())
}

/// Whether this rule would refuse to delete the pool now.
pub fn would_refuse(context: &RuleContext<'_>, pool: &Object) -> LookupResult<bool> {
    Ok(!context.policy.overrides.has(pool, RULE.id, context.change.time) && keeps(context, pool)?)
}

/// Whether the pool and its group can be deleted only with an override for this rule.
pub fn keeps(context: &RuleContext<'_>, pool: &Object) -> LookupResult<bool> {
    Ok(context.policy.level_at_deny(RULE.id) == Level::Deny && protecting_cluster(context, pool)?.is_some())
}

/// The live, protected Cluster whose workers the pool holds.
fn protecting_cluster<'a>(context: &RuleContext<'a>, pool: &Object) -> LookupResult<Option<&'a Object>> {
    let Some(name) = pool.cluster_name().filter(|_| !pool.is_terminating() && !is_retired(pool)) else {
        return Ok(None);
    };
    let cluster = context.facts.get(Query::named(kinds::CLUSTER.kind, pool.namespace(), &name).metadata())?;
    Ok(cluster.filter(|cluster| !cluster.is_terminating() && context.policy.protect.covers(cluster)))
}

/// Whether the pool has no machines, and nothing but an edit will give it any.
pub fn is_retired(pool: &Object) -> bool {
    pool.is_scaled_to_zero() && autoscaler_annotations(pool.metadata("annotations")).is_empty()
}

/// Those of a pool's annotations that hand it to an autoscaler.
fn autoscaler_annotations(annotations: &Json) -> Vec<&'static str> {
    let is_on = |(key, off): &(&str, &str)| annotations.get(key).as_text().is_some_and(|value| value != *off);
    AUTOSCALED.into_iter().filter(is_on).map(|(key, _)| key).collect()
}

fn how_to_retire(pool: &Object) -> Fix {
    let annotations = autoscaler_annotations(pool.metadata("annotations"));
    let (step, patch) = if annotations.is_empty() {
        ("scale it to 0".to_owned(), json!({"spec": {"replicas": 0}}))
    } else {
        let removed: serde_json::Map<_, _> = annotations.iter().map(|key| ((*key).to_owned(), json!(null))).collect();
        (
            format!(
                "scale it to 0 and remove {}, so that no autoscaler can scale it up again",
                annotations.join(" and ")
            ),
            json!({"metadata": {"annotations": removed}, "spec": {"replicas": 0}}),
        )
    };
    Fix::command(
        format!("To retire the pool, first {step}:"),
        pool.kubectl("patch").with(&format!("--type merge -p '{patch}'")),
    )
    .or_in_manifests(format!(
        "To retire the pool, first {step}. Do that in the manifest of {}, in a separate change.",
        pool.reference()
    ))
}

fn describe_all(policy: &Policy, cluster: &Object) -> String {
    policy.protect.reasons(cluster).into_iter().map(|reason| describe(policy, reason)).collect::<Vec<_>>().join(" and ")
}

fn describe(policy: &Policy, reason: Protection<'_>) -> String {
    let keys = || {
        policy
            .protect
            .selector()
            .map(LabelSelector::keys)
            .unwrap_or_default()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ")
    };
    match reason {
        Protection::Label(key) => format!("the label {key}"),
        Protection::Annotation(key) => format!("the annotation {key}"),
        Protection::Selector if keys().is_empty() => {
            "the policy's protect.selector, which matches every Cluster".to_owned()
        }
        Protection::Selector => format!("the policy's protect.selector (on {})", keys()),
    }
}

fn how_to_unprotect(cluster: &Object, reason: Protection<'_>) -> Fix {
    let lead = "If you mean to delete it, first";
    let (step, verb, argument) = match reason {
        Protection::Label(key) => ("remove the label".to_owned(), "label", format!("{key}-")),
        Protection::Annotation(key) => ("remove the annotation".to_owned(), "annotate", format!("{key}-")),
        Protection::Selector => {
            let step = format!("set the annotation {} to the Cluster's name", marks::RETIRE);
            (step, "annotate --overwrite", format!("{}={}", marks::RETIRE, cluster.name()))
        }
    };
    Fix::command(format!("{lead} {step}:"), cluster.kubectl(verb).with(&shell_word(&argument)))
        .or_in_manifests(format!("{lead} {step} in its manifest, and apply that as a separate change."))
}
