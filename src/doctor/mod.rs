//! `doctor`: examines a live management cluster, and only reads.

mod compliance;
mod discovery;
mod exam;
mod holders;
mod hooks;
mod leftovers;
mod listing;
mod probe;
mod providers;
mod report;
mod stuck;

use anyhow::Result;

use crate::lookup::Snapshot;
use crate::object::kind;
use crate::terminal::{self, Common, Exit, Format};
use exam::Exam;
use report::{Diagnosis, Report, Severity};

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
    let exam = &mut Exam {
        api: &api,
        policy: &policy,
        namespace: options.namespace.as_deref().unwrap_or_default(),
        snapshot: Snapshot::new(Some(&api), options.namespace.as_deref()),
        findings: Vec::new(),
        unreadable: Default::default(),
    };

    // Findings of one severity keep this order.
    progress.set_message("reading terminating clusters");
    stuck::examine(exam).await;
    progress.set_message("reading terminating CRDs and namespaces");
    let resources = discovery::resources(&api).await.unwrap_or_else(|error| {
        let message = format!("could not list the API's resources: {error}");
        exam.findings.push(Diagnosis::new(
            Severity::Unchecked,
            "unreadable",
            message,
            "kubectl api-resources".to_owned(),
        ));
        Vec::new()
    });
    holders::crds(exam, &resources).await;
    holders::namespaces(exam, &resources).await;
    progress.set_message("looking for leftovers");
    leftovers::orphans(exam).await;
    leftovers::missing_templates(exam).await;
    progress.set_message("probing the guard");
    hooks::examine(exam, options.validating_only).await;
    probe::examine(exam).await;
    providers::examine(exam).await;
    progress.set_message("judging objects by the policy");
    compliance::examine(exam).await;
    discovery::name_clash(exam, &resources);

    let report = Report::new(exam.all(&kind::CLUSTER).await.len(), std::mem::take(&mut exam.findings));
    let output = match options.common.output {
        Format::Text => report.text(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    Ok((output, report.exit()))
}
