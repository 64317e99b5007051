use serde_json::json;

use super::webhook::{LIVE, Webhook};
use super::{Hook, Rule, RuleContext, identities};
use crate::model::change::Action;
use crate::model::facts::{LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Command, Object, marks};
use crate::model::policy::Policy;
use crate::util::text::{self, FEW, shell_word};

pub static RULE: Rule = Rule {
    id: "holds-clusters",
    summary: "Refuses to delete a Namespace or a CRD that still holds clusters.",
    doc: "\
Deleting a Namespace or a CRD deletes its objects in no particular order, and cannot be undone. The rule refuses these deletes:

- A Namespace that contains a Cluster. The rule does not check `kube-system`, `kube-public`, `kube-node-lease` or the guard's own.
- A CRD that still has objects, if it is in `cluster.x-k8s.io` or a subgroup, or is listed in the policy's `protect.crds`.
- CAPA's Namespace, while a cluster uses a static identity, directly or through a chain of roles. That Namespace holds the
  Secrets of all static identities, and has the label `cluster.x-k8s.io/provider: infrastructure-aws`.

Terminating objects count too. An override on the Namespace or CRD allows the delete, unless it would delete a protected Cluster.
The refusal does not suggest the override if there are over 100 Clusters.",
    // A failed lookup refuses even with an override, since only the lookup shows whether a Cluster is protected.
    hooks: &[HOOK.if_lookup_fails(Severity::Firm)],
    reads: &[
        kinds::CLUSTER.kind,
        kinds::STATIC_IDENTITY.kind,
        kinds::ROLE_IDENTITY.kind,
        kinds::AWS_CLUSTER.kind,
        kinds::AWS_MANAGED_CONTROL_PLANE.kind,
        kinds::ROSA_CONTROL_PLANE.kind,
        kinds::ROSA_NETWORK.kind,
        kinds::ROSA_ROLE_CONFIG.kind,
    ],
    change: Some(judge),
    ..Rule::BASE
};

pub const HOOK: Hook = Hook::delete(kinds_where!(|kind| matches!(kind.role, Role::Namespace | Role::Crd)))
    .through(|kind| if kind.role == Role::Namespace { &NAMESPACES } else { &CRDS })
    .and_through(|kind| (kind.role == Role::Crd).then_some(&OTHER_CRDS));

static NAMESPACES: Webhook = Webhook {
    scope: Some(|_, own_namespace| {
        let exempt: Vec<_> = SYSTEM_NAMESPACES.into_iter().chain(own_namespace).collect();
        format!("!({NAME} in {})", json!(exempt))
    }),
    ..Webhook::fail_closed("namespaces.capi-guard.dev", &[LIVE])
};
static CRDS: Webhook =
    Webhook { scope: Some(|policy, _| is_guarded_crd(policy)), ..Webhook::fail_closed("crds.capi-guard.dev", &[LIVE]) };
/// The plain manifests register the built-in policy's hooks. With this one, those still enforce `protect.crds`.
static OTHER_CRDS: Webhook = Webhook {
    scope: Some(|policy, _| format!("!({})", is_guarded_crd(policy))),
    ..Webhook::fail_open("other-crds.capi-guard.dev", &[LIVE])
};
/// With more Clusters than this, a refusal does not suggest an override, since it may not have found a protected one.
const SEARCHED: usize = 100;
const NAME: &str = "oldObject.metadata.name";
const SYSTEM_NAMESPACES: [&str; 3] = ["kube-system", "kube-public", "kube-node-lease"];

fn is_guarded_crd(policy: &Policy) -> String {
    format!("{NAME}.endsWith('.{CAPI_GROUP}') || {NAME} in {}", json!(policy.protect.crds().collect::<Vec<_>>()))
}

fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let Action::Delete { old: holder, .. } = context.change.action else { return Ok(()) };
    let Some(query) = contents(holder, context.policy) else { return Ok(()) };
    let is_of_capa = holder.role() == Role::Namespace && holder.label(marks::PROVIDER) == Some(marks::CAPA_PROVIDER);
    let of_objects = judge_objects(context, holder, query, report);
    of_objects.and(if is_of_capa { judge_credentials(context, report) } else { Ok(()) })
}

fn judge_credentials(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let in_use = identities::static_identities_in_use(context.facts)?;
    if !in_use.is_empty() {
        let names = in_use.iter().map(|(identity, user)| format!("{identity} (used by {user})"));
        report(
            Finding::on_object(Problem::cannot_be("deleted"))
                .because(format!(
                    "it holds the Secret of {}, which CAPA needs to reach AWS, even to delete a cluster",
                    text::first_few(names, in_use.len())
                ))
                .fix("Delete or move those clusters first, and wait until they are gone."),
        );
    }
    Ok(())
}

fn judge_objects(context: &RuleContext<'_>, holder: &Object, query: Query, report: Report<'_>) -> LookupResult {
    let kind = query.kind.clone();
    let holds_clusters = kind.record().role == Role::Cluster;
    // Any one of the Clusters may be protected, which only an override makes it worth reading them all for.
    let is_overridden = context.policy.overrides.has(holder, RULE.id, context.change.time);
    let mut held = match (holds_clusters, is_overridden) {
        (true, true) => context.facts.list(query.clone().cached())?,
        (true, false) => context.facts.list(query.clone().cached().first(SEARCHED))?,
        (false, _) => context.facts.list(query.clone().names(FEW))?,
    };
    if held.objects.is_empty() && held.total > 0 {
        held = context.facts.list(query.complete())?;
    }
    let Some(first) = held.objects.first() else { return Ok(()) };

    let count = text::counted(held.total, &format!("{kind} object"));
    let names = text::first_few(held.objects.iter().map(|object| object.full_name()), held.total);
    let scope = text::namespace_flag(if holder.role() == Role::Namespace { first.namespace() } else { "" });
    let protected = held.objects.iter().find(|object| holds_clusters && context.policy.protect.covers(object));
    context.facts.confirm([first].into_iter().chain(protected).map(|object| &**object))?;
    let get = Command::Other(format!("kubectl get {} {scope}", shell_word(&kind.resource())));
    let finding = Finding::on_object(Problem::cannot_be("deleted"))
        .because(format!(
            "it still holds {count} ({names}), which would be deleted in no particular order and could leave cloud resources behind"
        ))
        .details(protected.map(|cluster| format!("{cluster} is protected.")))
        .fix_by("Delete or move them first, and wait until they are gone. To list them, run:", get)
        .or_in_manifests("Remove them from the manifests first, in a separate change, and wait until they are gone.");
    report(finding.with_severity(match protected {
        Some(_) => Severity::Firm,
        None if holds_clusters && held.objects.len() < held.total => Severity::FirmWithOverride,
        None => Severity::Overridable,
    }));
    Ok(())
}

/// The query for the objects that keep a Namespace or CRD from being deleted. `None` if it is not guarded.
pub fn contents(holder: &Object, policy: &Policy) -> Option<Query> {
    let name = holder.name();
    let query = match holder.role() {
        Role::Namespace => {
            let guarded = !name.is_empty() && !SYSTEM_NAMESPACES.contains(&name) && !policy.is_own_namespace(holder);
            guarded.then(|| Query::all(kinds::CLUSTER.kind, name))
        }
        Role::Crd => {
            let kind = holder.defined_kind();
            (kind.is_cluster_api() || policy.protect.crds().any(|listed| listed == name)).then(|| Query::all(&kind, ""))
        }
        _ => None,
    };
    query.map(Query::metadata)
}
