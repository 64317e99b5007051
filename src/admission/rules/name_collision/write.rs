//! The creates and updates that place a cluster: of the Cluster, of what holds its region and identity, or of its role.

use super::RULE;
use super::account_holder::{self, AccountHolder};
use super::compare::{self, Placement};
use super::site::Site;
use crate::admission::rules::{RuleContext, identities, topology_lock};
use crate::model::facts::{LookupError, LookupResult, try_all};
use crate::model::finding::{Finding, Fix, Report, Severity};
use crate::model::kinds::Role;
use crate::model::object::{Object, Path, Reference, Sides, marks, path};
use crate::model::topology::Part;
use crate::model::topology::fields::TOPOLOGY;

pub fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let (old, new) = (context.change.stored(), context.change.object());
    let result =
        match (new.role(), old) {
            (Role::Cluster, None) => judge_new_cluster(context, new, report),
            (_, Some(_)) if context.facts.has_no_cluster() => Ok(()),
            (Role::Cluster, Some(old)) => judge_unpausing(context, Sides { old, new }, report)
                .and(judge_edited_cluster(context, Sides { old, new }, report)),
            (Role::Identity, Some(old)) => judge_role(context, Sides { old, new }, report),
            _ => judge_holder(context, old, new, report),
        };
    // A guard with no cluster is only being tried out. It warns, since it could otherwise admit no Cluster at all.
    result.or_else(|error| topology_lock::Unpredicted::Lookup(error).report(context.facts, report))
}

fn judge_new_cluster(context: &RuleContext<'_>, new: &Object, report: Report<'_>) -> LookupResult {
    warn_of_unpaused_restore(new, report);
    place_cluster(context, new, None, path!(metadata.name), report)
}

/// Compares a Cluster at the site that its references or its class give it. `before` is its holder until now.
fn place_cluster(
    context: &RuleContext<'_>,
    cluster: &Object,
    before: Option<&Object>,
    field: &Path,
    report: Report<'_>,
) -> LookupResult {
    if !account_holder::may_be_on_aws(cluster) {
        return Ok(());
    }
    // This only starts the lookup, so that it shares a round with the holder's.
    let _ = compare::namesakes(context, cluster);
    let holder = AccountHolder::of(context.facts, cluster)?;
    if !matches!(holder, AccountHolder::NotOnAws) {
        let placement = Placement { before: before.map(Site::of), after: holder.known().map(Site::of), field };
        compare::by_cluster_name(context, cluster, placement, report)?;
    }
    account_holder::reference_of(cluster).map_or(Ok(()), |holder| claim_pair(context, &holder))
}

fn judge_edited_cluster(
    context: &RuleContext<'_>,
    Sides { old, new }: Sides<&Object>,
    report: Report<'_>,
) -> LookupResult {
    let reference = account_holder::reference_of(new);
    if let Some(holder) = reference.as_ref().filter(|_| reference != account_holder::reference_of(old)) {
        let before = AccountHolder::of(context.facts, old)?;
        return place_cluster(context, new, before.known(), &Part::of_holder(holder).field_in_cluster(), report);
    }
    if !topology_lock::may_reach_the_target(Sides { old, new }) {
        return Ok(());
    }
    let before = AccountHolder::of(context.facts, old)?;
    let after = match reference {
        Some(_) => topology_lock::would_update(context, Sides { old, new })?,
        None => AccountHolder::of(context.facts, new)?.known().cloned(),
    };
    match after.filter(|after| before.known().is_none_or(|before| moved_field(before, after).is_some())) {
        Some(after) => {
            let placement =
                Placement { before: before.known().map(Site::of), after: Some(Site::of(&after)), field: TOPOLOGY };
            compare::by_cluster_name(context, new, placement, report)
        }
        None => Ok(()),
    }
}

/// A paused copy is let in, so this is the step that makes it a twin.
fn judge_unpausing(context: &RuleContext<'_>, Sides { old, new }: Sides<&Object>, report: Report<'_>) -> LookupResult {
    if !old.is_paused() || new.is_paused() {
        return Ok(());
    }
    // clusterctl pauses and unpauses every Cluster for a backup, so only a copy that Velero made is refused.
    let is_restored = new.label(marks::VELERO_RESTORE).is_some();
    let of_running_twins: Report<'_> = &mut |finding| {
        if finding.binds_arriving {
            let fixes = vec![Fix::new("Keep this Cluster paused for as long as the other one runs.")];
            report(Finding {
                fixes,
                severity: if is_restored { finding.severity } else { Severity::Warning },
                ..finding
            });
        }
    };
    match place_cluster(context, new, None, path!(spec.paused), of_running_twins) {
        Err(LookupError::Failed(_)) if !is_restored => Ok(()),
        result => result,
    }
}

fn judge_holder(context: &RuleContext<'_>, old: Option<&Object>, new: &Object, report: Report<'_>) -> LookupResult {
    let Some(network) = new.record().network else { return Ok(()) };
    let [by_cluster, by_eks] = match old.map(|old| moved_field(old, new)) {
        None => [network.region, new.record().eks_name.map_or(network.region, |name| name.field)],
        Some(Some(field)) => [field; 2],
        Some(None) => return Ok(()),
    };
    let placement = |field| Placement { before: old.map(Site::of), after: Some(Site::of(new)), field };
    let of_eks = compare::by_eks_name(context, placement(by_eks), report);
    of_eks.and(place_clusters_of(context, new, placement(by_cluster), report))?;
    claim_pair(context, &new.reference())
}

fn judge_role(context: &RuleContext<'_>, Sides { old, new }: Sides<&Object>, report: Report<'_>) -> LookupResult {
    let Some(field) = new.record().role_arn.filter(|_| old.account() != new.account()) else { return Ok(()) };
    let mut holders = identities::direct_users(context.facts, new)?;
    holders.retain(|holder| holder.record().network.is_some() && !holder.is_terminating());
    let place = |holder| {
        let [before, after] = [old, new].map(|role| Some(Site { holder, edited_identity: Some(role) }));
        let placement = Placement { before, after, field };
        compare::by_eks_name(context, placement, report).and(place_clusters_of(context, holder, placement, report))
    };
    try_all(holders.into_iter().map(place)).map(drop)
}

/// Compares the Clusters whose region and identity this object holds.
fn place_clusters_of(
    context: &RuleContext<'_>,
    holder: &Object,
    placement: Placement<'_>,
    report: Report<'_>,
) -> LookupResult {
    let mut clusters = match context.facts.likely_cluster(holder)? {
        Some(cluster) => vec![cluster],
        None => context.facts.clusters_naming(holder)?,
    };
    clusters.retain(|cluster| account_holder::reference_of(cluster) == Some(holder.reference()));
    try_all(clusters.into_iter().map(|cluster| compare::by_cluster_name(context, cluster, placement, report))).map(drop)
}

/// The first field that puts the holder's cluster elsewhere, or gives it another name in EKS.
fn moved_field(old: &Object, new: &Object) -> Option<&'static Path> {
    let record = new.record();
    let region = record.network.map(|network| network.region).filter(|field| old.field(field) != new.field(field));
    let identity = (old.identity_ref() != new.identity_ref()).then_some(path!(spec.identityRef));
    let name = record.eks_name.filter(|_| old.eks_cluster_name() != new.eks_cluster_name());
    region.or(identity).or(name.map(|name| name.field))
}

/// A Cluster and its holder that arrive together would each miss the other, and neither would be compared.
fn claim_pair(context: &RuleContext<'_>, holder: &Reference) -> LookupResult {
    context.claim(&RULE, format!("pair {:?} {holder}", context.change.object().namespace()))
}

fn warn_of_unpaused_restore(cluster: &Object, report: Report<'_>) {
    let is_restored = cluster.label(marks::VELERO_RESTORE).is_some() || cluster.has_own_finalizer();
    if is_restored && cluster.is_provisioned() && !cluster.is_paused() {
        let harm = "The controllers will act on it at once, even if only part of it is restored, or another management \
                    cluster still runs it";
        let lead = "Pause it until the restore is done and the original is gone:";
        report(
            Finding::at(path!(spec.paused), "is not set, although this request restores a provisioned Cluster")
                .reason(". ", harm)
                .fix_by(lead, cluster.command_to_set_paused(true))
                .or_in_manifests("Set spec.paused to true until the restore is done and the original is gone.")
                .with_severity(Severity::Warning),
        );
    }
}
