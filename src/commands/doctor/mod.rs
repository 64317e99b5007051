//! `doctor`: examines a live management cluster, and only reads.

pub mod checks;
mod diagnosis;
mod discovery;
mod examiner;
mod grouping;
mod inventory;
mod report;
mod selection;

use crate::commands::analysis::Installed;
use anyhow::Result;
use inventory::Inventory;
use selection::{ClusterName, Selection};
use std::path::Path;

use crate::commands::terminal::{self, Common, Exit};
use crate::model::policy::{LabelSelector, Policy, config_map};
use crate::util::text::shell_word;
use examiner::Examiner;
use report::Report;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Examine only these Clusters, each given as NAME or NAMESPACE/NAME [default: all]
    #[arg(value_name = "CLUSTER")]
    clusters: Vec<ClusterName>,
    /// Examine only the clusters in this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = terminal::namespace)]
    namespace: Option<String>,
    /// Examine only the Clusters with these labels, such as env=prod
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "clusters")]
    selector: Option<LabelSelector>,
    /// Expect the guard to be registered without its mutating hook
    #[arg(long)]
    validating_only: bool,
    /// List every finding, and do not group similar ones
    #[arg(long)]
    all: bool,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(options: Options) -> Result<(String, Exit)> {
    let mut policy = Policy::load(options.common.policy.as_deref())?;
    let progress = terminal::progress().with_message("connecting");
    let api = options.common.connection.open().await?;
    let mut notes = Vec::new();
    if options.common.policy.is_none() {
        let installed = Installed::read(&api).await;
        notes.push(installed.note());
        policy = installed.into_policy();
    }

    let examiner = &mut Examiner::new(&api, &policy, options.namespace.as_deref(), options.validating_only);
    examiner.notes = notes;
    examiner.policy_argument = policy_argument(options.common.policy.as_deref(), &policy);
    examiner.selection =
        Selection::new(options.clusters, options.selector.as_ref(), &examiner.snapshot, examiner.namespace).await;
    for check in checks::ALL {
        if let Some(run) = check.run {
            progress.set_message(format!("checking {}", check.id));
            run(examiner).await;
        }
    }

    let inventory = Inventory::take(examiner).await;
    let report = Report::new(inventory, std::mem::take(&mut examiner.findings), std::mem::take(&mut examiner.notes));
    let output = match options.output {
        Format::Text => report.text(options.all, &examiner.examined),
        Format::Json => terminal::json(&report)?,
    };
    Ok((output, report.exit()))
}

fn policy_argument(file: Option<&Path>, policy: &Policy) -> Option<String> {
    match (file, &policy.own_namespace) {
        // A pipe, as from `<(kubectl get ...)`, cannot be read again.
        (Some(file), _) if file.starts_with("/dev") => Some("FILE".to_owned()),
        (Some(file), _) => Some(shell_word(&file.to_string_lossy())),
        (None, Some(namespace)) => {
            let (name, key) = (config_map::NAME, config_map::KEY.replace('.', "\\."));
            Some(format!("<(kubectl get configmap {name} -n {} -o 'jsonpath={{.data.{key}}}')", shell_word(namespace)))
        }
        (None, None) => None,
    }
}
