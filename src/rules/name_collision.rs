use super::{Case, Rule, Unchecked};
use crate::change::{Action, Operation};
use crate::facts::{Asked, Facts, Query, together};
use crate::finding::{Finding, Report, Weight};
use crate::object::{Object, Reference, kind};
use crate::text::quoted;

pub static RULE: Rule = Rule {
    id: "name-collision",
    summary: "Refuses a second cluster of one name in one AWS account and region.",
    doc: "\
CAPA finds its AWS resources by the Cluster's name, so two Clusters of one name in one account and region share
them. When a Cluster, or the AWSCluster that it names, is created while another namespace has a Cluster of that
name on AWS, the request is refused if both AWSClusters have the same region and identity, admitted if the
regions differ, and otherwise admitted with a warning. If the lookup fails, that is a warning too.",
    hooks: &[(Operation::Create, &[&kind::CLUSTER, &kind::AWS_CLUSTER])],
    reads: &[&kind::CLUSTER, &kind::AWS_CLUSTER, &kind::AWS_MANAGED_CONTROL_PLANE],
    change: Some(judge),
    unchecked: Unchecked::Warn,
    left_to_validate: true,
    ..Rule::BASE
};

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Create(new) = case.change.action else { return Ok(()) };
    if new.kind == kind::CLUSTER {
        // A topology's infrastructure is not known yet, and may turn out to be AWS.
        let undecided = new.infrastructure_ref().is_none() && !new.at("spec.topology").is_blank();
        return if undecided || is_on_aws(new) { compare(case.facts, new, None, report) } else { Ok(()) };
    }
    let clusters = match case.facts.likely_cluster(new)? {
        Some(cluster) => vec![cluster],
        None => case.facts.clusters_naming(new)?,
    };
    together(clusters.into_iter().map(|cluster| compare(case.facts, cluster, Some(new), report))).map(drop)
}

fn compare(facts: &Facts, cluster: &Object, aws_cluster: Option<&Object>, report: Report<'_>) -> Asked {
    let mut namesakes = facts.all_of([Query::named(&kind::CLUSTER, "", cluster.name())])?;
    namesakes.retain(|other| other.namespace() != cluster.namespace() && is_on_aws(other));
    if namesakes.is_empty() {
        return Ok(());
    }
    let ours = aws_cluster.map_or_else(|| account_holder(facts, cluster), |aws_cluster| Ok(Some(aws_cluster)));
    let theirs = together(namesakes.iter().map(|other| account_holder(facts, other)));
    let (ours, theirs) = (ours?, theirs?);
    let field = if aws_cluster.is_some() { "spec.region" } else { "metadata.name" };
    for (other, theirs) in namesakes.into_iter().zip(theirs) {
        let harm = "CAPA finds its AWS resources by the Cluster's name, so the two would share and delete each other's";
        let both = ours.zip(theirs).filter(|(ours, theirs)| !region(ours).is_empty() && !region(theirs).is_empty());
        match both {
            Some((ours, theirs)) if region(ours) != region(theirs) => {}
            Some((ours, theirs)) if is_same_account(ours, theirs) => {
                let region = quoted(region(ours));
                let text = format!(
                    "{other} has the same name, identity and region ({region}). {harm}. Give this Cluster another name."
                );
                report(Finding::at(field, text));
            }
            _ => {
                let text = format!(
                    "{other} has the same name. {harm} if they are in one account and region. Make sure that they are not."
                );
                report(Finding::at(field, text).weighing(Weight::Advice));
            }
        }
    }
    Ok(())
}

fn is_on_aws(cluster: &Object) -> bool {
    let kinds = [&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CLUSTER, &kind::AWS_MANAGED_CONTROL_PLANE];
    cluster.infrastructure_ref().is_some_and(|reference| reference.kind.is_any(&kinds))
}

/// The object that holds the Cluster's region and identity.
fn account_holder<'a>(facts: &'a Facts, cluster: &Object) -> Asked<Option<&'a Object>> {
    let holds = |reference: &Reference| reference.kind.is_any(&[&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CONTROL_PLANE]);
    cluster.references().find(holds).map_or(Ok(None), |holder| facts.get(Query::target(&holder, cluster.namespace())))
}

fn region(holder: &Object) -> &str {
    holder.at("spec.region").text()
}

fn is_same_account(ours: &Object, theirs: &Object) -> bool {
    ours.kind == kind::AWS_CLUSTER && theirs.kind == kind::AWS_CLUSTER && ours.identity_ref() == theirs.identity_ref()
}
