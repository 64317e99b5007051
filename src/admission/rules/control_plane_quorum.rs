use jiff::{SignedDuration, Timestamp};

use super::{Hook, Rule, RuleContext};
use crate::model::change::Action;
use crate::model::facts::{Fields, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Object, path};
use crate::util::text::first_few;

pub static RULE: Rule = Rule {
    id: "control-plane-quorum",
    summary: "Refuses to delete a control plane Machine that etcd's quorum needs.",
    doc: "\
A *member* is a Machine that has the label `cluster.x-k8s.io/control-plane` and a node. A Machine with a `providerID` and no
status, as after a restore, is also a member. Any other Machine can be deleted.

A member is *live* unless it is terminating. It is *unhealthy* if its condition `EtcdMemberHealthy`, `EtcdPodHealthy` or
`NodeReady` is present and not `True`. `NodeHealthy` counts only on a Machine that has none of these, since disk pressure
alone sets it to `False`. An unhealthy member that is less than 20 minutes old is taken to be still joining, unless its etcd
Pod has failed. The refusal then tells you to wait.

When someone deletes a live member of a Cluster that is not terminating, the first row that matches decides:

| Case | Result |
|---|---|
| A service account deletes it, and the control plane is terminating. | Allowed |
| One request deletes a whole collection of Machines. | Refused |
| No other member is live. | Refused |
| The control plane has an external etcd. | Allowed |
| The member is healthy, and at most half of the other live members are healthy. | Refused |
| The other live members are more than half of all members. | Allowed |
| There are two members, and the control plane has `replicas: 1`, as in a rollout. | Allowed |
| There are two members, a service account deletes one, and the guard may not read the control plane. | Allowed |
| A service account deletes it, a MachineHealthCheck has marked it for remediation, and all other members are live and healthy. | Allowed |
| Any other case, including a control plane that is missing or that the guard may not read. | Refused |

So you can delete one of three members, and the next when the replacement has a node. Deletes that arrive together are
checked one after another. Only Cluster API's controllers are exempt. While the guard is down, a service account can delete the
Machines of other providers' control planes. It can delete a KubeadmControlPlane's only if it has the name of a provider's account.",
    hooks: &[Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Machine)))],
    reads: &[kinds::CLUSTER.kind, kinds::MACHINE.kind, kinds::KUBEADM_CONTROL_PLANE.kind],
    change: Some(judge),
    reads_status: true,
    ..Rule::BASE
};

const HEALTH: [&str; 3] = ["EtcdMemberHealthy", "EtcdPodHealthy", "NodeReady"];
/// Twice as long as a MachineHealthCheck waits for a node by default.
const JOINING_TIME: SignedDuration = SignedDuration::from_mins(20);
const ARRIVAL_TIME: SignedDuration = SignedDuration::from_mins(1);

/// The members beside the one that is deleted.
struct Others<'a> {
    live: Vec<&'a Object>,
    /// Those of `live` that are unhealthy.
    unhealthy: Vec<&'a Object>,
    terminating: Vec<&'a Object>,
}

enum Harm {
    AllAtOnce,
    Last,
    TooFewHealthy,
    TooFew,
}

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let Action::Delete { old: machine, is_collection, .. } = context.change.action else { return Ok(()) };
    if !is_member(machine) {
        return Ok(());
    }
    let Some(cluster) = context.facts.live_cluster_of(machine)? else { return Ok(()) };
    let query = Query::control_plane_machines(cluster).with(Fields::Conditions);
    let mut others = Others::among(context.facts.all_of([query.clone()])?, machine);
    // The index can lack a member only if that has just been created, as a move or a restore creates them all.
    let is_new = machine.created_at().is_none_or(|created| context.change.time.duration_since(created) < ARRIVAL_TIME);
    if is_new && others.harm(machine, is_collection).is_some() {
        others = Others::among(context.facts.all_of([query.complete()])?, machine);
    }
    if let Some(harm) = others.harm(machine, is_collection)
        && !is_excepted(context, &harm, cluster, &others)?
    {
        report(finding(&harm, cluster, &others, context.change.time));
    }
    // An override can admit the delete in spite of the finding, and the next request must then see it too.
    context.claim(&RULE, cluster.full_name())
}

fn is_member(machine: &Object) -> bool {
    let has_no_status = || machine.field(path!(status)).entries().iter().all(|(_, value)| value.is_blank());
    machine.is_control_plane_machine()
        && (!machine.field(path!(status.nodeRef)).is_blank()
            || (!machine.field(path!(spec.providerID)).is_blank() && has_no_status()))
}

fn has_failing(machine: &Object, types: &[&str]) -> bool {
    machine.conditions().any(|one| types.contains(&one.get("type").text()) && one.get("status").text() != "True")
}

fn is_unhealthy(machine: &Object) -> bool {
    let reports_etcd_health = machine.conditions().any(|one| HEALTH.contains(&one.get("type").text()));
    has_failing(machine, if reports_etcd_health { &HEALTH } else { &["NodeHealthy"] })
}

/// Cluster API gives a learner and a lost member the same condition and reason, so only their age tells them apart.
fn may_be_joining(machine: &Object, now: Timestamp) -> bool {
    let is_young = machine.created_at().is_some_and(|created| now.duration_since(created) < JOINING_TIME);
    let has_crashed = machine.conditions().any(|one| {
        one.get("type").text() == "EtcdPodHealthy" && matches!(one.get("reason").text(), "Failed" | "PodFailed")
    });
    is_young && !has_crashed
}

impl<'a> Others<'a> {
    fn among(mut others: Vec<&'a Object>, machine: &Object) -> Self {
        others.retain(|other| is_member(other) && other.name() != machine.name());
        let (terminating, live): (Vec<_>, Vec<_>) = others.into_iter().partition(|other| other.is_terminating());
        let unhealthy = live.iter().copied().filter(|other| is_unhealthy(other)).collect();
        Self { live, unhealthy, terminating }
    }

    /// The number of members, with the one that is deleted.
    fn members(&self) -> usize {
        self.live.len() + self.terminating.len() + 1
    }

    fn harm(&self, machine: &Object, is_collection: bool) -> Option<Harm> {
        if is_collection {
            Some(Harm::AllAtOnce)
        } else if self.live.is_empty() {
            Some(Harm::Last)
        } else if !is_unhealthy(machine) && self.unhealthy.len() * 2 >= self.live.len() {
            Some(Harm::TooFewHealthy)
        } else {
            (self.live.len() * 2 <= self.members()).then_some(Harm::TooFew)
        }
    }
}

/// Whether the control plane does not need its quorum, or its own controller would send this delete.
fn is_excepted(context: &RuleContext<'_>, harm: &Harm, cluster: &Object, others: &Others<'_>) -> LookupResult<bool> {
    let may_be_provider = !context.change.is_by_person();
    if matches!(harm, Harm::AllAtOnce | Harm::Last) && !may_be_provider {
        return Ok(false);
    }
    let Some(reference) = cluster.control_plane_ref() else { return Ok(false) };
    let query = Query::target(&reference, cluster.namespace());
    let is_unreadable = context.facts.is_forbidden(&query);
    let plane = context.facts.get_if_readable(query)?;
    let holds = |test: fn(&Object) -> bool| plane.is_some_and(test);

    let is_torn_down = may_be_provider && holds(Object::is_terminating);
    let is_external =
        holds(|plane| plane.field(path!(spec.kubeadmConfigSpec.clusterConfiguration.etcd.external)).is_map());
    let wants_one = holds(|plane| plane.field(path!(spec.replicas)).as_integer() == Some(1));
    let is_rollout = others.members() == 2 && (wants_one || (may_be_provider && is_unreadable));
    let is_remediation = may_be_provider
        && has_failing(context.change.object(), &["OwnerRemediated"])
        && others.unhealthy.is_empty()
        && others.terminating.is_empty();
    Ok(is_torn_down
        || match harm {
            Harm::AllAtOnce | Harm::Last => false,
            Harm::TooFewHealthy => is_external,
            Harm::TooFew => is_external || is_rollout || is_remediation,
        })
}

fn finding(harm: &Harm, cluster: &Object, others: &Others<'_>, now: Timestamp) -> Finding {
    let (live, all) = (others.live.len(), others.members());
    let reason = match harm {
        Harm::AllAtOnce => {
            format!("this request deletes the Machines of {cluster} all at once, which would destroy etcd")
        }
        Harm::Last => format!("it is the last live control plane Machine of {cluster}, so etcd would be lost"),
        Harm::TooFewHealthy => format!(
            "only {} of the {live} control plane Machines that {cluster} would keep would be healthy, and etcd \
             needs more than half",
            live - others.unhealthy.len()
        ),
        Harm::TooFew => {
            format!(
                "it would leave {live} of the {all} control plane Machines of {cluster}, and etcd needs more than half"
            )
        }
    };
    let listed = |lead: &str, machines: &[&Object]| {
        let names = first_few(machines.iter().map(|machine| machine.reference().to_string()), machines.len());
        (!machines.is_empty()).then(|| format!("{lead}: {names}."))
    };
    let (joining, broken): (Vec<_>, Vec<_>) = others.unhealthy.iter().partition(|other| may_be_joining(other, now));
    let fix = match harm {
        Harm::TooFewHealthy if broken.is_empty() => "Wait until they have joined, and then try again.",
        Harm::TooFewHealthy => "Repair or replace the unhealthy Machines first.",
        _ => {
            "If there are three or more, delete one at a time by name, and wait until its replacement has a node. Otherwise, \
             start a rollout of the control plane, which adds each new Machine first."
        }
    };
    Finding::on_object(Problem::cannot_be("deleted"))
        .because(reason)
        .details(listed("These are already terminating", &others.terminating))
        .details(listed("These are still joining", &joining))
        .details(listed("These are unhealthy", &broken))
        .fix(fix)
}
