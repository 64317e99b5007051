//! An AWSMachinePool or a node group that is deleted.

use super::users::{first_of_live_clusters, is_dropped_too, names};
use crate::admission::rules::delivery::Owner;
use crate::admission::rules::{RuleContext, protected};
use crate::model::facts::{LookupResult, Query, try_all};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds;
use crate::model::object::Object;

pub fn judge_delete(context: &RuleContext<'_>, group: &Object, report: Report<'_>) -> LookupResult {
    let mut pools = context.facts.all_of([Query::naming(kinds::MACHINE_POOL.kind, group)])?;
    pools.retain(|pool| !pool.is_terminating() && !protected::is_retired(pool));
    let pools = first_of_live_clusters(context.facts, group, &pools)?;
    let Some(first) = pools.first() else { return Ok(()) };
    // That rule and its override decide alone. It would refuse the delete that this one advises.
    if try_all(pools.iter().map(|pool| protected::keeps(context, pool)))?.contains(&true) {
        return Ok(());
    }

    for owner in Owner::sending(context.change) {
        if !try_all(pools.iter().map(|pool| is_dropped_too(context, owner, pool)))?.contains(&false) {
            report(
                Finding::on_object(format!("is still in use by {}", names(&pools)))
                    .reason(", and ", "CAPA now terminates all its machines")
                    .fix(format!("The {} that manages both must now delete the MachinePool too.", owner.noun()))
                    .with_severity(Severity::Warning),
            );
            return Ok(());
        }
    }
    report(
        Finding::on_object(Problem::cannot_be("deleted"))
            .because(format!("it is in use by {}, and CAPA would terminate all its machines", names(&pools)))
            .fix_by(
                "To remove the pool, delete the MachinePool. Cluster API then deletes this object:",
                first.kubectl("delete"),
            )
            .or_in_manifests("Keep it in the manifests, or remove the MachinePool too."),
    );
    Ok(())
}
