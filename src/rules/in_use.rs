use std::collections::HashMap;

use super::delivery::{self, Owner};
use super::{AllowedNamespaces, Case, Rule, identities, protected};
use crate::internal::change::{Action, Operation};
use crate::internal::facts::{Asked, Facts, Query, together};
use crate::internal::finding::{Finding, Report, Weight};
use crate::internal::kinds::{self, Role, kinds_where};
use crate::internal::object::{Kind, Object};
use crate::internal::rule_id;
use crate::internal::text::{FEW, first_few};

pub static RULE: Rule = Rule {
    id: rule_id::IN_USE,
    summary: "Refuses to take a machine template or an AWS identity from what still names it.",
    doc: "\
An AWSMachineTemplate is in use while a KubeadmControlPlane, MachineDeployment or ClusterClass names it, or a
MachineSet with replicas and no MachineDeployment. Users that are terminating, or whose Cluster is, do not count.
A template that only a MachineDeployment's old MachineSet names goes with a warning, since Helm deletes it
mid-rollout and Cluster API copes; once that set has no replicas, with none.

Delivery tools delete a template before they repoint or delete its users. So that only draws a warning if the
template and all its users have one owner, that owner's account deletes, and the owner is:

- an Argo CD application; or
- a Flux Kustomization or a Helm release, and each user is a MachineDeployment that `protected` would let go.

`docs/gitops.md` says how owners and their accounts are known. The refusal for a control plane's template gives
the keep mark of each tool that owns it.

An AWS identity is in use while an AWSCluster, an AWSManagedControlPlane or another identity names it. Terminating
users do count: CAPA needs the identity until they are gone.

An edit of a role or static identity's `allowedNamespaces` is refused if the old value allows the namespace of such
a user and the new one does not. That includes the users of each role that is assumed from it, through any chain of
`sourceIdentityRef`. Absent, the field allows none; `{}` allows all; else it allows those in `list` and those that
match a `selector` with a term, so `list: []` allows none. Edits of a Namespace's labels are not judged.",
    hooks: &[
        (Operation::Delete, kinds_where!(|kind| matches!(kind.role, Role::Template))),
        (Operation::Delete, kinds_where!(|kind| matches!(kind.role, Role::Identity))),
        (Operation::Update, kinds_where!(|kind| kind.allowed_namespaces.is_some())),
    ],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::CLUSTER_CLASS.kind,
        kinds::KUBEADM_CONTROL_PLANE.kind,
        kinds::MACHINE_DEPLOYMENT.kind,
        kinds::MACHINE_SET.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROLE_IDENTITY.kind,
        kinds::NAMESPACE.kind,
    ],
    change: Some(judge),
    ..Rule::BASE
};

/// A refusal names the first few, and a MachineSet says the least.
const TEMPLATE_USERS: &[&Kind] =
    kinds_where!(|kind| kind.uses_templates && !matches!(kind.role, Role::MachineSet), |kind| kind.uses_templates);
const IDENTITY_USERS: &[&Kind] = kinds_where!(|kind| kind.identity.is_some());
/// How many users have their Clusters looked up in one round.
const BATCH: usize = 16;

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    match (case.change.action, case.change.object().role()) {
        (Action::Delete(template, _), Role::Template) => judge_template(case, template, report),
        (Action::Delete(identity, _), Role::Identity) => judge_identity(case.facts, identity, report),
        (Action::Update { old, new }, _) => judge_allowed_namespaces(case.facts, old, new, report),
        _ => Ok(()),
    }
}

fn judge_allowed_namespaces(facts: &Facts, old: &Object, new: &Object, report: Report<'_>) -> Asked {
    let Some(field) = old.record().allowed_namespaces.filter(|field| old.field(field) != new.field(field)) else {
        return Ok(());
    };
    let [was, now] = [old, new].map(|identity| AllowedNamespaces::read(identity.field(field)));
    if was.is_none() || matches!(now, AllowedNamespaces::All) {
        return Ok(());
    }
    let mut users = identities::all_users(facts, old)?;
    let needs_labels = !users.is_empty() && (was.has_selector() || now.has_selector());
    let namespaces = facts.all_of(needs_labels.then(|| Query::all(kinds::NAMESPACE.kind, "").metadata()))?;
    let namespaces: HashMap<_, _> = namespaces.into_iter().map(|namespace| (namespace.name(), namespace)).collect();
    users.retain(|user| {
        let (name, namespace) = (user.namespace(), namespaces.get(user.namespace()).copied());
        (was.allows(name, namespace), now.allows(name, namespace)) == (Some(true), Some(false))
    });
    if !users.is_empty() {
        let text = format!(
            "would shut out {}, and CAPA could then not reach AWS for them, not even to delete a cluster. Keep their \
             namespaces in its list; left out, this field allows none.",
            first_few(users.iter().map(ToString::to_string), users.len())
        );
        report(Finding::at(field, text));
    }
    Ok(())
}

fn judge_identity(facts: &Facts, identity: &Object, report: Report<'_>) -> Asked {
    let mut users = facts.all_of(IDENTITY_USERS.iter().map(|kind| Query::naming(kind, identity).first(FEW + 1)))?;
    users.retain(|user| user.reference() != identity.reference());
    if let Some(first) = users.first() {
        report(Finding::on_object(format!(
            "cannot be deleted: it is in use by {}, and without it CAPA cannot reach AWS, not even to delete a cluster. \
             Delete its users first, a cluster by its Cluster, and wait until they are gone: `{} --for=delete --timeout=1h`.",
            names(&users),
            first.kubectl("wait")
        )));
    }
    Ok(())
}

fn judge_template(case: &Case<'_>, template: &Object, report: Report<'_>) -> Asked {
    let (facts, user) = (case.facts, case.change.user);
    let named_by = facts.all_of(TEMPLATE_USERS.iter().map(|kind| Query::naming(kind, template)))?;
    let (users, mut old_sets): (Vec<_>, Vec<_>) = named_by.into_iter().partition(|user| user.needs_its_templates());
    let live = first_of_live_clusters(facts, &users)?;
    if live.is_empty() {
        old_sets.retain(|set| set.is_deployments_set() && !set.is_terminating() && !set.is_scaled_to_zero());
        if let Some(set) = first_of_live_clusters(facts, &old_sets)?.first() {
            let text =
                format!("is still named by {set}, which cannot replace a machine from now on. Let the rollout finish.");
            report(Finding::on_object(text).with_weight(Weight::Advice));
        }
        return Ok(());
    }

    // The refusal names those that stand in the tool's way, and not those that it would have dealt with.
    let mut in_the_way = live.clone();
    for owner in Owner::all_of(template, user).filter(|owner| owner.deletes_as(user)) {
        let follows = together(users.iter().map(|user| follows_template(case, owner, user)))?;
        let others = users.iter().zip(follows).filter(|(_, follows)| !follows).map(|(user, _)| *user);
        in_the_way = first_of_live_clusters(facts, &Vec::from_iter(others))?;
        if in_the_way.is_empty() {
            let text = format!(
                "is still in use by {}, which can add or replace no machine without it. The {} that owns them all must \
                 repoint or delete those next.",
                names(&live),
                owner.noun()
            );
            report(Finding::on_object(text).with_weight(Weight::Advice));
            return Ok(());
        }
    }
    let control_planes = Vec::from_iter(users.iter().copied().filter(|user| user.role() == Role::ControlPlane));
    let is_to_be_kept = !first_of_live_clusters(facts, &control_planes)?.is_empty();
    if let Some(first) = in_the_way.first() {
        report(Finding::on_object(format!(
            "cannot be deleted: it is in use by {}, and without it no machine can be added or replaced. Point its users \
             at another template first: `{}`.{}",
            names(&in_the_way),
            first.kubectl("edit"),
            if is_to_be_kept { delivery::keep_advice(template, user) } else { String::new() }
        )));
    }
    Ok(())
}

/// Whether the template's owner can be trusted to repoint or delete this user of it next.
fn follows_template(case: &Case<'_>, owner: Owner<'_>, user: &Object) -> Asked<bool> {
    if !Owner::all_of(user, case.change.user).any(|other| other == owner) {
        return Ok(false);
    }
    // Only Argo CD prunes before it applies. The others have repointed what stays, so this user is being dropped.
    Ok(matches!(owner, Owner::Application(_)) || (user.role() == Role::Pool && !protected::would_refuse(case, user)?))
}

/// Enough of the users to name, leaving out those of a terminating Cluster.
fn first_of_live_clusters<'a>(facts: &'a Facts, users: &[&'a Object]) -> Asked<Vec<&'a Object>> {
    let mut live = Vec::new();
    for batch in users.chunks(BATCH) {
        let terminating = together(batch.iter().map(|user| has_terminating_cluster(facts, user)))?;
        live.extend(batch.iter().zip(terminating).filter(|(_, terminating)| !terminating).map(|(user, _)| *user));
        if live.len() > FEW {
            break;
        }
    }
    Ok(live)
}

fn has_terminating_cluster(facts: &Facts, user: &Object) -> Asked<bool> {
    let clusters = match user.cluster_name() {
        Some(name) => facts.all_of([Query::named(kinds::CLUSTER.kind, user.namespace(), &name).metadata()])?,
        None if user.role() == Role::ControlPlane => facts.clusters_naming(user)?,
        None => Vec::new(),
    };
    Ok(!clusters.is_empty() && clusters.iter().all(|cluster| cluster.is_terminating()))
}

fn names(users: &[&Object]) -> String {
    let names: Vec<_> = users.iter().take(FEW).map(ToString::to_string).collect();
    names.join(", ") + if users.len() > FEW { " and others" } else { "" }
}
