//! Pools and control planes whose versions do not fit together.

use jiff::Timestamp;

use super::check::Check;
use crate::admission::rules::version_skew::{POOLS, RULE, awaits_its_upgrade};
use crate::commands::doctor::examiner::Examiner;
use crate::commands::terminal::LOOKUP_TIMEOUT;
use crate::io::lookup;

pub static CHECK: Check = Check {
    id: RULE.id,
    doc: "A pool's version does not fit its control plane's. A pool that waits for its turn in an upgrade is not \
          reported. This is a warning.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

async fn examine(examiner: &mut Examiner<'_>) {
    for kind in POOLS {
        for object in examiner.all(kind).await.iter().filter(|object| !object.is_terminating()) {
            let is_waiting = |facts: &_| awaits_its_upgrade(facts, object, Timestamp::now());
            if lookup::resolve(&examiner.snapshot, LOOKUP_TIMEOUT, is_waiting).await == Ok(true) {
                continue;
            }
            examiner.warn_by(&RULE, object).await;
        }
    }
}
