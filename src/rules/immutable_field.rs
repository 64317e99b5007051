use super::locks::{Edit, LOAD_BALANCERS, Lock, TABLES};
use super::{Case, Rule};
use crate::change::{Action, Operation};
use crate::facts::Asked;
use crate::finding::{Finding, Report, Weight};
use crate::object::{FieldPath, Json, Object, diff, kind};

pub static RULE: Rule = Rule {
    id: "immutable-field",
    summary: "Refuses a change to a field that a running cluster cannot follow.",
    doc: "\
\"Once set\" admits the first value, and counts its removal as a change. \"Provisioned\" means that the stored
endpoint has a host and a port. Stating a default, or leaving one out, is no change. References are compared
by group, kind and name. The policy's `immutable` paths are further locks, once set.

`sshKeyName`, tags, the bastion, ingress rules and cross-zone balancing stay editable. An AWSCluster with
`cluster.x-k8s.io/managed-by` gets only the policy's locks and those that upstream enforces too.",
    hooks: &[(Operation::Update, &kind::GUARDED)],
    change: Some(judge),
    binds_externally_managed: true,
    ..Rule::BASE
};

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Update { old, new } = case.change.action else { return Ok(()) };
    for table in TABLES.iter().filter(|table| *table.kind == new.kind) {
        for block in table.blocks {
            judge_block(block, table.locks, old, new, report);
        }
    }
    for lock in case.policy.immutable.iter().filter(|lock| *lock.kind.0 == new.kind) {
        if diff::is_set(&lock.path.0, &old.json) {
            diff::changed_leaves(&lock.path.0, &old.json, &new.json, &mut |path, was, now| {
                let change = cannot_be(was, now);
                report(Finding::at(path, format!("{change}: this cluster's policy locks it once set. Set it back.")));
            });
        }
    }
    Ok(())
}

fn judge_block(name: &str, locks: &[Lock], old: &Object, new: &Object, report: Report<'_>) {
    let (block, new_block) = (old.at(name), new.at(name));
    let [_, secondary] = LOAD_BALANCERS;
    // Adding the secondary load balancer is free, and its removal is a lock of its own.
    if name == secondary && (block.is_null() || new_block.is_null()) {
        return;
    }
    let mut broken: &[&str] = &[];
    for lock in locks {
        let [was, now] = [block, new_block].map(|block| lock.keys.iter().fold(block, |value, key| value.get(key)));
        if was == now || lock.keys == broken || (lock.weight != Weight::Firm && old.is_externally_managed()) {
            continue;
        }
        let (written, was, now) = (now, (lock.read)(was), (lock.read)(now));
        if was != now && (lock.when.holds)(&Edit { stored: old, block, was: &was, now: &now }) {
            broken = lock.keys;
            let change = match lock.weight {
                Weight::Advice => format!("changes from {was} to {now}"),
                _ if now.is_null() && !written.is_map() => cannot_be(&was, written),
                _ => cannot_be(&was, &now),
            };
            let field = FieldPath::of_keys(name.split('.').chain(lock.keys.iter().copied()));
            report(Finding::at(field, format!("{change}: {}. {}", lock.why, lock.way_out)).weighing(lock.weight));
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
