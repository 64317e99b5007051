//! Parts of a cluster that do not fit together.

use super::check::Check;
use crate::admission::rules::part_mismatch::{KINDS, RULE};
use crate::commands::doctor::examiner::Examiner;

pub static CHECK: Check = Check {
    id: RULE.id,
    doc: "Parts of a cluster do not fit together, as the rule of that name describes. This is a warning.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

async fn examine(examiner: &mut Examiner<'_>) {
    for kind in KINDS {
        for object in examiner.all(kind).await.iter().filter(|object| !object.is_terminating()) {
            examiner.warn_by(&RULE, object).await;
        }
    }
}
