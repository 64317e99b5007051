//! `doctor`: examines a live management cluster, and only reads.

mod checks;
mod diagnosis;
mod discovery;
mod examiner;
mod report;

use anyhow::Result;

use crate::internal::kinds;
use crate::internal::lookup::Snapshot;
use crate::internal::terminal::{self, Common, Exit, Format};
use examiner::Examiner;
use report::Report;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Examine the clusters of this namespace only [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = terminal::namespace)]
    namespace: Option<String>,
    /// Expect the guard to be registered without its mutating hook
    #[arg(long)]
    validating_only: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn run(options: Options) -> Result<(String, Exit)> {
    let policy = options.common.policy()?;
    let progress = terminal::progress().with_message("connecting");
    let api = options.common.connect().await?;
    let examiner = &mut Examiner {
        api: &api,
        policy: &policy,
        namespace: options.namespace.as_deref().unwrap_or_default(),
        snapshot: Snapshot::new(Some(&api), options.namespace.as_deref()),
        findings: Vec::new(),
        unreadable: Default::default(),
    };
    checks::run_all(examiner, options.validating_only, &progress).await;

    let report = Report::new(examiner.all(kinds::CLUSTER.kind).await.len(), std::mem::take(&mut examiner.findings));
    let output = match options.common.output {
        Format::Text => report.text(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    Ok((output, report.exit()))
}
