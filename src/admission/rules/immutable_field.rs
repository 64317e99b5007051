use super::identities::{self, Accounts};
use super::{Hook, Rule, RuleContext, webhook};
use crate::model::change::Action;
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::finding::{ASSUMPTION, Finding, Problem, Report, Severity};
use crate::model::kinds::record::lock::{Block, Lock, LockedEdit, Unless};
use crate::model::kinds::{self, kinds_where};
use crate::model::object::{Json, Object, Path, Reference, Sides, Step, cidr, diff};
use crate::util::text::{first_few, sentence};

pub static RULE: Rule = Rule {
    id: "immutable-field",
    summary: "Refuses a change to a field that a running cluster cannot follow.",
    doc: "\
A *lock* is a field that this rule does not let you change. The table lists the built-in locks. The paths under the
policy's `immutable` are more locks, which apply once the field is set. A lock that only warns marks an edit that CAPA
accepts but never applies.

The table uses these terms:

- *Once set* means that you can set the first value, but cannot change or remove it.
- An object is *provisioned* when its stored endpoint has a host and a port.
- An AWSManagedControlPlane is *built* when it is provisioned, or when its `vpc.tags` show that CAPA created the VPC. Until
  then you can correct its VPC, subnets and identity.
- An AWSCluster is *built* when it has a `vpc.id`, and also an endpoint, those tags, or a subnet with a `resourceID`. Until
  then you can correct its subnets and identity.

Adding or removing a field that holds its default value is not a change. References are compared by group, kind and
name. CIDRs are compared by their network, so `10.0.0.1/16` equals `10.0.0.0/16`.

To recover from a lost load balancer, the CAPA book tells you to edit the AWSCluster's endpoint with upstream's webhooks
turned off. An override allows that edit, although the refusal does not suggest one.

You can always edit `sshKeyName`, tags, the bastion, ingress rules and cross-zone load balancing. If an AWSCluster has
the annotation `cluster.x-k8s.io/managed-by`, only the policy's locks and those that upstream also enforces apply to it.",
    generated_doc: Some(lock_table),
    hooks: &[
        Hook::update(kinds_where!(|kind| kind.is_guarded || !kind.locks.is_empty())).through(webhook::for_writes),
    ],
    reads: &[
        kinds::ROLE_IDENTITY.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROSA_CONTROL_PLANE.kind,
        kinds::ROSA_NETWORK.kind,
        kinds::ROSA_ROLE_CONFIG.kind,
    ],
    change: Some(judge),
    is_lock: true,
    binds_externally_managed: true,
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let Action::Update { old, new } = context.change.action else { return Ok(()) };
    // A lookup that fails must not hide the other locks.
    let mut lookups = Ok(());
    for table in new.record().locks {
        for block in table.blocks {
            lookups = lookups.and(judge_block(context.facts, block, table.locks, Sides { old, new }, report));
        }
    }
    for lock in context.policy.locks_of(&new.kind) {
        for field in lock.fields().iter().filter(|field| is_set(field, old)) {
            diff::changed_leaves(field, &old.json, &new.json, &mut |path, was, now| {
                if !cidr::are_equal(was, now) {
                    report(
                        Finding::at(path, Problem::of_change(was, now))
                            .because("the guard's policy does not allow it to change once it is set")
                            .details(lock.why.as_deref().and_then(sentence))
                            .fix("Set it back."),
                    );
                }
            });
        }
    }
    lookups
}

/// Whether the stored object has a value in the field. For a topology's variable, `false` and 0 count as values.
fn is_set(field: &Path, stored: &Object) -> bool {
    let is_of_a_variable = matches!(field.steps(), [.., list, _, value] if *list == Step::key("variables") && *value == Step::key("value"));
    diff::is_set(field, &stored.json)
        || (is_of_a_variable && matches!(stored.field(field), Json::Bool(_) | Json::Number(_)))
}

fn judge_block(
    facts: &Facts,
    block: &Block,
    locks: &[Lock],
    Sides { old, new }: Sides<&Object>,
    report: Report<'_>,
) -> LookupResult {
    let (old_block, new_block) = (old.field(block.path), new.field(block.path));
    if block.is_optional && (old_block.is_null() || new_block.is_null()) {
        return Ok(());
    }
    let (mut reported, mut lookups) = (None, Ok(()));
    for lock in locks {
        let written = Sides { old: old_block, new: new_block }.field(lock.field);
        let Sides { old: was, new: now } = written;
        if was == now || reported == Some(lock.field) || (!lock.severity.is_firm() && old.is_externally_managed()) {
            continue;
        }
        let Sides { old: was, new: now } = written.map(lock.normalize);
        let edit = LockedEdit { stored: old, block: old_block, was: &was, now: &now };
        if cidr::are_equal(&was, &now) || !(lock.when.holds)(&edit) {
            continue;
        }
        let is_guess = old.is_assumed_running && !holds_without_assumption(lock, &edit);
        if is_guess && was.is_null() && is_written_by_controller(old, &block.path.join(lock.field)) {
            continue;
        }
        match details_unless_excepted(facts, lock.unless, &edit, written, new) {
            Ok(None) => {}
            Ok(Some(details)) => {
                reported = Some(lock.field);
                let finding = Finding::at(block.path.join(lock.field), problem(lock, &edit, written, new))
                    .because(lock.why)
                    .details(details)
                    .fix(lock.fix);
                report(Finding { severity: lock.severity, assumes_running: is_guess, ..finding });
            }
            Err(error) => lookups = Err(error),
        }
    }
    lookups
}

fn holds_without_assumption(lock: &Lock, edit: &LockedEdit<'_>) -> bool {
    let mut stored = edit.stored.clone();
    stored.is_assumed_running = false;
    (lock.when.holds)(&LockedEdit { stored: &stored, ..*edit })
}

/// Whether a controller fills the field in. If so, a manifest that starts to state it may just give the stored value.
fn is_written_by_controller(object: &Object, field: &Path) -> bool {
    object.record().kept.iter().any(|kept| kept.fields.contains(&field))
}

/// `None` if the lock's exception admits the change. Otherwise, the sentences that say why it does not.
fn details_unless_excepted(
    facts: &Facts,
    unless: Unless,
    edit: &LockedEdit<'_>,
    written: Sides<&Json>,
    new: &Object,
) -> LookupResult<Option<Vec<String>>> {
    let mut details = Vec::new();
    match unless {
        Unless::Requested(is_excepted) if is_excepted(edit, new) => return Ok(None),
        Unless::Nothing | Unless::Requested(_) => {}
        Unless::SameAccount => match identities::compare_accounts(facts, written.map(Reference::identity))? {
            Accounts::Same => return Ok(None),
            Accounts::NotRoles => {}
            Accounts::Different(how) => {
                details.push(format!("Another role in the same account would be allowed, but {how}."))
            }
        },
        Unless::Dangling => {
            let named = Reference::read(written.old).map(|named| Query::target(&named, new.namespace()).metadata());
            if !edit.stored.is_assumed_running && facts.all_of(named)?.iter().all(|found| found.is_terminating()) {
                return Ok(None);
            }
        }
        Unless::Unused => {
            let mut users = identities::direct_users(facts, edit.stored)?;
            users.retain(|user| user.is_built());
            if users.is_empty() {
                return Ok(None);
            }
            details.push(format!("It is in use by {}.", first_few(users.iter().map(ToString::to_string), users.len())));
            if users.iter().all(|user| user.is_assumed_running) {
                details.push(ASSUMPTION.to_owned());
            }
        }
    }
    Ok(Some(details))
}

fn problem(lock: &Lock, edit: &LockedEdit<'_>, Sides { new: written, .. }: Sides<&Json>, new: &Object) -> Problem {
    if let Some(describe) = lock.describe {
        return describe(edit, new).into();
    }
    let LockedEdit { was, now, .. } = edit;
    match lock.severity {
        Severity::Warning => Problem::Changed { was: was.to_string(), now: now.to_string() },
        // A blanked value is shown as the request has it, such as `""`.
        _ if now.is_null() && !written.is_map() => Problem::of_change(was, written),
        _ => Problem::of_change(was, now),
    }
}

fn lock_table() -> String {
    let mut page = "| Kind | Field | When it is locked | Can it be overridden? |\n|---|---|---|---|\n".to_owned();
    let mut records = kinds::ALL.to_vec();
    records.sort_by_key(|record| &record.kind.name);
    for (kind, table) in records.iter().flat_map(|record| record.locks.iter().map(|table| (record.kind, table))) {
        for lock in table.locks {
            let field = match table.blocks {
                [block] => format!("`{}`", block.path.join(lock.field)),
                _ => format!("{} `{}`", table.title, lock.field),
            };
            let lifted = match lock.severity {
                Severity::FirmWithOverride => "Yes, but upstream also enforces it",
                Severity::Firm => "No, upstream also enforces it",
                Severity::Warning => "It only warns",
                _ => "Yes",
            };
            let unless = match lock.unless {
                Unless::SameAccount => ", except between two role identities of the same account",
                Unless::Unused => {
                    ", while a built AWSCluster or control plane, or a ROSA object with a finalizer, uses this identity"
                }
                Unless::Dangling => " that exists",
                Unless::Nothing | Unless::Requested(_) => "",
            };
            page += &format!("| {kind} | {field} | {}{unless} | {lifted} |\n", lock.when.doc);
        }
    }
    page + "\n"
}
