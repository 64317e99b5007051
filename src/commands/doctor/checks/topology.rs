//! Clusters whose ClusterClass renders something that their AWSCluster or control plane cannot take.

use jiff::SignedDuration;

use super::check::Check;
use super::conditions::{self, Meaning};
use crate::admission::rules::{RuleContext, topology_lock};
use crate::commands::doctor::diagnosis::{Diagnosis, Health, Node};
use crate::commands::doctor::examiner::Examiner;
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::io::lookup;
use crate::model::change::{Action, Change, UNKNOWN_USER};
use crate::model::finding::{Severity, Style};
use crate::model::kinds;
use crate::model::object::Object;

pub static CHECK: Check = Check {
    id: "topology",
    doc: "A Cluster's topology cannot be applied. Its class and variables may render a change to a field that must not \
          change, which is broken if CAPA refuses the change, and otherwise a warning. Or its `TopologyReconciled` \
          condition has been false for 30 minutes, which is broken if the condition reports a failure, and otherwise a \
          warning.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

const USUAL_DELAY: SignedDuration = SignedDuration::from_mins(30);

async fn examine(examiner: &mut Examiner<'_>) {
    for cluster in examiner.all(kinds::CLUSTER.kind).await.iter().filter(|cluster| cluster.class_name().is_some()) {
        examiner.findings.extend(unreconciled(cluster));
        let change = Change::simulated(Action::Create(cluster), UNKNOWN_USER);
        let policy = examiner.policy.for_object(cluster);
        let find =
            |facts: &_| topology_lock::pending_violations(&RuleContext { change, policy: &policy, facts }, cluster);
        // What cannot be rendered is no fault of the cluster's.
        let mut violations = lookup::resolve(&examiner.snapshot, LOOKUP_TIMEOUT, find).await.unwrap_or_default();
        violations.retain(|violation| violation.severity != Severity::Warning);
        let (severity, message) = match violations.iter().map(|violation| violation.severity.is_firm()).max() {
            None => continue,
            Some(true) => {
                (Health::Broken, "its topology is stuck, because CAPA refuses what its class and variables render")
            }
            Some(false) => (Health::Warning, "its class and variables render a change to a field that must not change"),
        };
        let details = violations.into_iter().map(|violation| Node::from(violation.text(Style::PLAIN))).collect();
        let diagnosis = Diagnosis::new(severity, CHECK.id, message.to_owned(), cluster.kubectl("edit"));
        examiner.findings.push(diagnosis.about(cluster).with(details));
    }
}

fn unreconciled(cluster: &Object) -> Option<Diagnosis> {
    // Other checks report a Cluster that is terminating or paused.
    let condition = conditions::long_false(cluster, "TopologyReconciled", USUAL_DELAY)
        .filter(|_| !cluster.is_terminating() && !cluster.is_paused())?;
    let severity = if condition.meaning == Meaning::Waits { Health::Warning } else { Health::Broken };
    let message = format!("its topology is not being applied: {}", condition.text());
    Some(
        Diagnosis::new(severity, CHECK.id, message, cluster.kubectl("describe"))
            .about(cluster)
            .grouped_by("unreconciled".to_owned()),
    )
}
