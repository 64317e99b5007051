use super::{Case, Rule};
use crate::internal::change::{Action, Operation};
use crate::internal::facts::Asked;
use crate::internal::finding::{Finding, Report, Weight};
use crate::internal::kinds::record::lock::{Block, Edit, Lock};
use crate::internal::object::{Json, Object, cidr, diff};
use crate::internal::{kinds, rule_id};

pub static RULE: Rule = Rule {
    id: rule_id::IMMUTABLE_FIELD,
    summary: "Refuses a change to a field that a running cluster cannot follow.",
    doc: "\
\"Once set\" admits the first value, and counts its removal as a change. \"Provisioned\" means that the stored
endpoint has a host and a port. Stating a default, or leaving one out, is no change. References are compared
by group, kind and name, and CIDRs by their network, so `10.0.0.1/16` is `10.0.0.0/16`. The policy's `immutable`
paths are further locks, once set.

After a load balancer is lost, CAPA's book has the AWSCluster's endpoint edited while upstream's webhooks are
off. An override lifts that lock for this, though the refusal does not offer it.

`sshKeyName`, tags, the bastion, ingress rules and cross-zone balancing stay editable. An AWSCluster with
`cluster.x-k8s.io/managed-by` gets only the policy's locks and those that upstream enforces too.",
    hooks: &[(Operation::Update, kinds::GUARDED)],
    change: Some(judge),
    binds_externally_managed: true,
    ..Rule::BASE
};

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Update { old, new } = case.change.action else { return Ok(()) };
    for table in new.record().locks {
        for block in table.blocks {
            judge_block(block, table.locks, old, new, report);
        }
    }
    for locked in case.policy.locked_fields(&new.kind).filter(|locked| diff::is_set(locked, &old.json)) {
        diff::changed_leaves(&locked, &old.json, &new.json, &mut |path, was, now| {
            if !cidr::are_equal(was, now) {
                let change = cannot_be(was, now);
                report(Finding::at(path, format!("{change}: this cluster's policy locks it once set. Set it back.")));
            }
        });
    }
    Ok(())
}

fn judge_block(block: &Block, locks: &[Lock], old: &Object, new: &Object, report: Report<'_>) {
    let (old_block, new_block) = (old.field(block.path), new.field(block.path));
    if block.is_optional && (old_block.is_null() || new_block.is_null()) {
        return;
    }
    let mut reported = None;
    for lock in locks {
        let (was, now) = (old_block.field(lock.field), new_block.field(lock.field));
        if was == now || reported == Some(lock.field) || (lock.weight != Weight::Firm && old.is_externally_managed()) {
            continue;
        }
        let (written, was, now) = (now, (lock.normalize)(was), (lock.normalize)(now));
        if !cidr::are_equal(&was, &now)
            && (lock.when.holds)(&Edit { stored: old, block: old_block, was: &was, now: &now })
        {
            reported = Some(lock.field);
            let change = match lock.weight {
                Weight::Advice => format!("changes from {was} to {now}"),
                _ if now.is_null() && !written.is_map() => cannot_be(&was, written),
                _ => cannot_be(&was, &now),
            };
            let text = format!("{change}: {}. {}", lock.why, lock.way_out);
            let Lock { weight, has_unoffered_override, .. } = *lock;
            report(Finding { weight, has_unoffered_override, ..Finding::at(block.path.join(lock.field), text) });
        }
    }
}

/// The change that is refused, with both values.
pub fn cannot_be(was: &Json, now: &Json) -> String {
    match (was, now) {
        (Json::Map(_), Json::Null) => "cannot be removed".to_owned(),
        (Json::Null, Json::Map(_)) => "cannot be added".to_owned(),
        _ => format!("cannot be changed from {was} to {now}"),
    }
}
