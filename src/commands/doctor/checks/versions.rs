//! Pools and control planes whose versions or counts do not fit together.

use jiff::Timestamp;

use super::check::Check;
use crate::admission::engine::Stage;
use crate::admission::rules::version_skew::{POOLS, RULE, awaits_its_upgrade};
use crate::commands::doctor::diagnosis::{Diagnosis, Health};
use crate::commands::doctor::examiner::Examiner;
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::io::lookup;
use crate::model::change::Action;
use crate::model::finding::Medium;
use crate::model::kinds;

pub static CHECK: Check = Check {
    id: RULE.id,
    doc: "A pool's version does not fit its control plane's, or a kubeadm control plane has an even number of \
          replicas. A pool that waits for its turn in an upgrade is not reported. This is a warning.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

async fn examine(examiner: &mut Examiner<'_>) {
    for kind in POOLS.iter().chain([&kinds::KUBEADM_CONTROL_PLANE.kind]) {
        for object in examiner.all(kind).await.iter().filter(|object| !object.is_terminating()) {
            let is_waiting = |facts: &_| awaits_its_upgrade(facts, object, Timestamp::now());
            if lookup::resolve(&examiner.snapshot, LOOKUP_TIMEOUT, is_waiting).await == Ok(true) {
                continue;
            }
            for line in
                examiner.verdict(Action::Create(object), &[&RULE], Stage::Validate).await.warning_lines(|_| true)
            {
                let message = format!("{}: {}", line.label(), line.report_text(Medium::OneLine));
                let diagnosis = Diagnosis::new(Health::Warning, CHECK.id, message, object.kubectl("edit"));
                examiner.findings.push(diagnosis.about(object).grouped_by(line.label()));
            }
        }
    }
}
