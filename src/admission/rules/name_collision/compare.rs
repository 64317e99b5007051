//! Compares one cluster with its namesakes, and reports where a request brings them closer together.

use super::RULE;
use super::account_holder::{self, AccountHolder};
use super::site::{Colocation, Site};
use crate::admission::rules::RuleContext;
use crate::model::facts::{LookupResult, Query, Select, try_all};
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds;
use crate::model::object::{Object, Path, marks};
use crate::util::text::quoted;

/// Where a request puts a cluster.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    /// `None` if the cluster is new, or its site was not known.
    pub before: Option<Site<'a>>,
    /// `None` if the site is not known yet.
    pub after: Option<Site<'a>>,
    /// The field of the request that a finding points at.
    pub field: &'a Path,
}

impl<'a> Placement<'a> {
    /// How the two clusters relate after the request. `Apart` if they were as close before it.
    fn worsened(self, context: &RuleContext<'a>, theirs: Option<&'a Object>) -> LookupResult<Colocation> {
        let of = |ours: Option<Site<'a>>| match ours.zip(theirs) {
            Some((ours, holder)) => ours.colocation(Site { holder, ..ours }, context.facts),
            None => Ok(Colocation::Unknown),
        };
        let before = if self.before.is_some() { of(self.before) } else { Ok(Colocation::Apart) };
        let (after, before) = (of(self.after)?, before?);
        Ok(if after > before { after } else { Colocation::Apart })
    }

    fn fix(self, context: &RuleContext<'_>, for_a_new_one: &'static str) -> &'static str {
        if context.change.stored().is_some() { "Set it back." } else { for_a_new_one }
    }

    /// Only clusters of one name, region and account can refuse each other, so no others need to wait.
    fn claim(self, context: &RuleContext<'a>, sort: &str, name: &str) -> LookupResult {
        let Some(site) = self.after else { return Ok(()) };
        context.claim(&RULE, format!("{sort} {name:?} {}", site.key(context.facts)?))
    }
}

/// The Clusters of this name in other namespaces.
pub fn namesakes<'a>(context: &RuleContext<'a>, cluster: &Object) -> LookupResult<Vec<&'a Object>> {
    let mut found = context.facts.all_of([Query::named(kinds::CLUSTER.kind, "", cluster.name())])?;
    found.retain(|other| other.namespace() != cluster.namespace() && account_holder::may_be_on_aws(other));
    Ok(found)
}

/// Whether the controllers work on the cluster.
fn is_running(cluster: &Object) -> bool {
    !cluster.is_paused() && !cluster.is_terminating()
}

pub fn by_cluster_name(
    context: &RuleContext<'_>,
    cluster: &Object,
    placement: Placement<'_>,
    report: Report<'_>,
) -> LookupResult {
    let harm =
        "CAPA finds its AWS resources by the Cluster's name, so the two would share and delete each other's resources";
    let compare = |other: &Object| -> LookupResult<Option<Finding>> {
        let theirs = AccountHolder::of(context.facts, other)?;
        if matches!(theirs, AccountHolder::NotOnAws) {
            return Ok(None);
        }
        let field = placement.field;
        Ok(match (placement.worsened(context, theirs.known())?, placement.after.zip(theirs.known())) {
            (Colocation::Apart, _) => None,
            (Colocation::Same, Some((ours, theirs))) if are_on_separate_vpcs(ours.holder, theirs) => Some(
                Finding::at(field, format!("{other} has the same name, account and region, but another VPC"))
                    .reason(". ", "CAPA finds some of its AWS resources by the Cluster's name alone")
                    .fix("Another name would be safer.")
                    .with_severity(Severity::Warning),
            ),
            (Colocation::Same, Some((ours, _))) => {
                let problem = format!("{other} has the same name, account and region ({})", quoted(ours.region()));
                let is_restored = context.change.object().label(marks::VELERO_RESTORE).is_some();
                let instead = if is_restored { "Pause one of the two." } else { "Give this Cluster another name." };
                let fix = placement.fix(context, instead);
                // A move and a safe restore keep one of the two paused.
                let binds_arriving = is_running(cluster) && is_running(other);
                Some(Finding { binds_arriving, ..Finding::at(field, problem).reason(". ", harm).fix(fix) })
            }
            _ => Some(possible_collision(field, format!("{other} has the same name"), harm)),
        })
    };
    let findings = namesakes(context, cluster).and_then(|others| try_all(others.into_iter().map(compare)));
    // The claim's lookup is made before the `?`, so that it shares a round with the others.
    let claimed = placement.claim(context, "cluster", cluster.name());
    findings?.into_iter().flatten().for_each(report);
    claimed
}

pub fn by_eks_name(context: &RuleContext<'_>, placement: Placement<'_>, report: Report<'_>) -> LookupResult {
    let Some((ours, name)) = placement.after.and_then(|site| Some((site.holder, site.holder.eks_cluster_name()?)))
    else {
        return Ok(());
    };
    let before = placement.before.filter(|site| site.holder.eks_cluster_name().as_ref() == Some(&name));
    let placement = Placement { before, ..placement };
    let mut others = context.facts.all_of([Query::new(&ours.kind, "", Select::EksCluster(name.clone()))])?;
    others.retain(|other| (other.namespace(), other.name()) != (ours.namespace(), ours.name()));
    let colocations = try_all(others.iter().map(|other| placement.worsened(context, Some(other))))?;

    let shown = quoted(&name);
    let harm = "CAPA finds the EKS cluster by that name alone, so each would take over and delete the other's cluster";
    for (other, colocation) in others.into_iter().zip(colocations) {
        let used = format!("the EKS cluster name {shown} is also used by {other}");
        match colocation {
            Colocation::Apart => {}
            Colocation::Unknown => report(possible_collision(placement.field, used, harm)),
            Colocation::Same => report(
                Finding::at(placement.field, format!("{used}, in the same account and region"))
                    .reason(". ", harm)
                    .fix(placement.fix(context, "Choose another name.")),
            ),
        }
    }
    placement.claim(context, "eks", &name)
}

fn possible_collision(field: &Path, problem: String, harm: &str) -> Finding {
    Finding::at(field, problem)
        .reason(". ", format!("{harm} if they are in the same account and region"))
        .fix("Make sure that they are not.")
        .with_severity(Severity::Warning)
}

/// An EKS cluster has a name of its own, so what it would share with its namesake is mostly the VPC.
fn are_on_separate_vpcs(ours: &Object, theirs: &Object) -> bool {
    let sides = [ours, theirs];
    let [our_vpc, their_vpc] = sides.map(|side| side.record().network?.vpc_id_of(side));
    sides.iter().any(|side| side.record().eks_name.is_some())
        && sides.iter().any(|side| side.record().network.is_some_and(|network| network.is_users_own_vpc(side)))
        && our_vpc != their_vpc
}
