//! Any body gets an error or a short answer that keeps the promises.
#![no_main]

use std::sync::{Arc, LazyLock};

use capi_guard::testing::{Policy, Review, Snapshot, Stage, answer, snapshot_of};
use testbed::fixtures::{Edit, object};
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static POLICY: LazyLock<Arc<Policy>> =
    LazyLock::new(|| Policy::parse(&testbed::manual::blocks("docs/policy.md", "", "yaml").concat()).unwrap().into());
static OTHERS: LazyLock<Snapshot<'_>> = LazyLock::new(|| {
    let live = ["cluster", "aws-cluster", "control-plane", "deployment", "machine", "namespace"].map(object);
    snapshot_of(
        live.iter()
            .flat_map(|live| [live.with("metadata: {namespace: lab}").terminating(), live.labelled("env", "prod")]),
    )
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for stage in [Stage::Mutate, Stage::Validate] {
        let time = jiff::Timestamp::constant(1_893_499_200, 0);
        let Some(answer) = RUNTIME.block_on(answer(body.to_vec(), stage, &POLICY, &*OTHERS, time)) else {
            return assert!(Review::parse(body).is_err());
        };
        assert!(answer.len() < 1 << 20);
        let answer = serde_json::from_slice::<serde_json::Value>(&answer).unwrap()["response"].take();
        let refusals = answer["status"]["message"].as_str().unwrap_or_default().split('\n').skip(1);
        let warnings = answer["warnings"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap());
        // In a refusal, the indented lines are the steps of the finding above them, and have no tag of their own.
        let refusals = refusals.map(|line| (line, usize::from(!line.starts_with("  "))));
        for (line, tags) in refusals.chain(warnings.map(|line| (line, 1))) {
            assert!(!line.contains(char::is_control) && line.matches("[capi-guard/").count() == tags, "{line}");
            assert!(!line.contains("is immutable") && !line.contains("immutable field"), "{line}");
        }
    }
});
