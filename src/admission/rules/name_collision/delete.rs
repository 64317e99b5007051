//! The delete of a Cluster whose namesake runs on.

use super::site::{Colocation, Site};
use crate::model::facts::{Facts, LookupResult, Query, try_all};
use crate::model::finding::{Finding, Problem, Report, Severity};
use crate::model::kinds::Role;
use crate::model::object::Object;

pub fn judge(facts: &Facts, cluster: &Object, report: Report<'_>) -> LookupResult {
    if holder_queries(cluster).next().is_none() {
        return Ok(());
    }
    let mut namesakes = facts.all_of([Query::named(&cluster.kind, "", cluster.name())])?;
    namesakes.retain(|other| other.namespace() != cluster.namespace() && !other.is_terminating());
    if namesakes.is_empty() {
        return Ok(());
    }
    let (ours, theirs) = (claimed(facts, cluster), try_all(namesakes.iter().map(|other| claimed(facts, other))));
    let (ours, theirs) = (ours?, theirs?);
    for (other, theirs) in namesakes.into_iter().zip(theirs) {
        let pairs = ours.iter().flat_map(|ours| theirs.iter().map(move |theirs| (*ours, *theirs)));
        let colocations = try_all(pairs.map(|(ours, theirs)| colocation(facts, Site::of(ours), Site::of(theirs))))?;
        let harm = "also delete that Cluster's load balancers and network";
        let finding = match colocations.into_iter().max() {
            None | Some(Colocation::Apart) => continue,
            Some(Colocation::Same) => Finding::on_object(Problem::cannot_be("deleted"))
                .because(format!("{other} has the same name, region and account, so CAPA would {harm}")),
            Some(Colocation::Unknown) => Finding::on_object(format!("has the same name and region as {other}"))
                .reason(". ", format!("If they are in the same account, CAPA may {harm}"))
                .with_severity(Severity::Warning),
        };
        report(finding.fix(
            "Pause the Cluster that was created by mistake, and follow \"Discard a paused copy\" in docs/deleting.md. Then \
             delete by hand the AWS resources that only it used.",
        ));
    }
    Ok(())
}

fn holder_queries(cluster: &Object) -> impl Iterator<Item = Query> {
    let holders = cluster.references().filter(|reference| reference.record().network.is_some());
    holders.map(|holder| Query::target(&holder, cluster.namespace()))
}

/// The objects that hold the Cluster's network and have CAPA's finalizer, without which CAPA deletes nothing.
fn claimed<'a>(facts: &'a Facts, cluster: &Object) -> LookupResult<Vec<&'a Object>> {
    Ok(facts.all_of(holder_queries(cluster))?.into_iter().filter(|holder| holder.has_own_finalizer()).collect())
}

/// `Same` only if deleting one deletes resources of the other.
fn colocation(facts: &Facts, ours: Site<'_>, theirs: Site<'_>) -> LookupResult<Colocation> {
    if ours.region().is_empty() || ours.region() != theirs.region() {
        return Ok(Colocation::Apart);
    }
    let holders = [ours.holder, theirs.holder];
    let [our_vpc, their_vpc] = holders.map(|holder| holder.record().network?.vpc_id_of(holder));
    if our_vpc.is_some() && our_vpc == their_vpc {
        return Ok(Colocation::Same);
    }
    // Even in another VPC, an AWSCluster's teardown deletes load balancers and the bastion by their name or tag.
    let are_aws_clusters = holders.iter().all(|holder| holder.role() == Role::Infrastructure);
    Ok(ours.colocation(theirs, facts)?.min(if are_aws_clusters { Colocation::Same } else { Colocation::Unknown }))
}
