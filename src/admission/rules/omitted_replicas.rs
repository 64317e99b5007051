use std::borrow::Cow;
use std::collections::HashMap;

use super::{Hook, Rule, RuleContext, webhook};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Json, Object, Path, path};
use crate::model::topology::Workers;

pub static RULE: Rule = Rule {
    id: "omitted-replicas",
    summary: "Keeps the replica count that an update leaves out, which Cluster API would set to 1.",
    doc: "\
When an update leaves out the `replicas` of a KubeadmControlPlane, a MachineDeployment or a MachinePool, the mutating hook
restores the stored count, and warns. It runs before Cluster API's own webhook. Nothing is restored with
`--validating-only`. While the guard is down, such an update fails.

In a Cluster's topology a missing count has a meaning, so the rule does not restore it. It refuses an update that drops a
count above 1.

The rule does not apply to a pool that has both of the autoscaler's size annotations, or to a MachinePool that has
`cluster.x-k8s.io/replicas-managed-by`. In a topology, these can be on the entry or on its worker class. If an entry moves to
a class that is not found, the refusal becomes a warning. No annotation keeps a control plane's count.",
    hooks: &[
        Hook::update(kinds_where!(|kind| matches!(kind.role, Role::Cluster | Role::Pool))).through(webhook::for_writes),
        Hook::update(&[kinds::KUBEADM_CONTROL_PLANE.kind]).through(webhook::for_writes),
    ],
    reads: &[kinds::CLUSTER_CLASS.kind],
    repair: Some(repair),
    change: Some(judge_topology),
    ..Rule::BASE
};

const REPLICAS: &Path = path!(spec.replicas);

fn repair(context: &RuleContext<'_>, draft: &mut Cow<'_, Object>, report: Report<'_>) -> LookupResult {
    let stored = context.change.stored().and_then(|old| old.field(REPLICAS).as_integer());
    if let Some(count) = stored.filter(|count| *count != 1)
        && draft.field(REPLICAS).is_null()
        && !draft.autoscaler().owns_the_count()
        && draft.to_mut().json.set_field(REPLICAS, Json::Number(count.into()))
    {
        report(
            Finding::at(REPLICAS, "is left out of this request")
                .repaired_by(format!("set back to the stored count of {count}"), Severity::Repair)
                .details(["Cluster API sets a missing count to 1."])
                .fix(match draft.role() {
                    Role::Pool => {
                        "State the count in the manifest, or give the pool the autoscaler's size annotations."
                    }
                    _ => "State the count in the manifest.",
                }),
        );
    }
    Ok(())
}

fn judge_topology(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    const CONTROL_PLANE: &Path = path!(spec.topology.controlPlane);
    let Action::Update { old, new } = context.change.action else { return Ok(()) };
    if new.class_name().is_none() {
        return Ok(());
    }
    if let Some(count) = dropped_count(old.field(CONTROL_PLANE), new.field(CONTROL_PLANE)) {
        report(left_out(CONTROL_PLANE, count).fix("State the count."));
    }
    for list in Workers::BOTH.iter().filter(|list| !context.change.leaves_alone(list.in_cluster)) {
        let stored: HashMap<_, _> = list.pools_of(old).map(|pool| (pool.name(), pool.entry)).collect();
        for (pool, stored) in list.pools_of(new).filter_map(|pool| Some((pool, *stored.get(pool.name())?))) {
            let is_autoscaled = |class| pool.autoscaler(class).owns_the_count();
            let Some(count) = dropped_count(stored, pool.entry).filter(|_| !is_autoscaled(None)) else { continue };
            let class = context.facts.class_of(new)?;
            if is_autoscaled(class) {
                continue;
            }
            let finding = left_out(&pool.field(), count).fix(
                "State the count. To hand a pool to the autoscaler, give its entry the annotations for the minimum and maximum size.",
            );
            // Cluster API allows no count beside an autoscaled worker class, so the stored one is known not to be that.
            let is_moved = old.class_name() != new.class_name() || stored.get("class") != pool.entry.get("class");
            report(match class {
                None if is_moved => finding
                    .details(["That does not happen if its new worker class, which is not found, is autoscaled."])
                    .with_severity(Severity::Warning),
                _ => finding,
            });
        }
    }
    Ok(())
}

fn dropped_count(stored: &Json, entry: &Json) -> Option<i64> {
    stored.get("replicas").as_integer().filter(|count| *count > 1 && entry.get("replicas").is_null())
}

fn left_out(entry: &Path, count: i64) -> Finding {
    Finding::at(entry.key("replicas"), Problem::cannot_be("left out"))
        .because(format!("Cluster API would scale it from {count} to 1"))
}
