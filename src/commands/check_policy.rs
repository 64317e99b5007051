//! `check-policy`: loads a policy as `serve` would, before it ships.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::commands::analysis;
use crate::commands::terminal::{Connection, Exit};
use crate::model::object::{Json, Path as FieldPath, Step, path};
use crate::model::policy::Policy;
use crate::util::text::{counted, printable};
use crate::util::{files, yaml};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The policy file
    file: PathBuf,
    /// Read the file as the chart's values, with the policy under `policy`
    #[arg(long)]
    values: bool,
    /// Also compare each path under `immutable` with the cluster's CRDs
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(options: Options) -> Result<(String, Exit)> {
    let policy = if options.values { of_values(&options.file)? } else { Policy::load(Some(&options.file))? };
    let api = if options.live { Some(options.connection.open().await?) } else { None };
    let idle = analysis::idle_parts(&policy, api.as_ref()).await;
    let warnings: String = idle.iter().map(|part| format!("warning: {part}\n")).collect();
    let exit = if idle.is_empty() { Exit::Fine } else { Exit::Problems };
    Ok((format!("{warnings}The policy loads, with {}.\n", counted(idle.len(), "warning")), exit))
}

fn of_values(file: &Path) -> Result<Policy> {
    #[derive(Deserialize)]
    struct Values {
        policy: Option<Policy>,
    }
    let name = printable(&file.display().to_string());
    let text = File::open(file)
        .and_then(|file| files::read_text(file, Policy::LIMIT_MIB))
        .context(format!("cannot read {name}"))?;
    let values = yaml::parse_only::<Values>(&text).context(name.clone())?;
    let missing = || format!("{name} has no policy key; for a policy file, leave out --values");
    let policy = values.and_then(|values| values.policy).with_context(missing)?;
    let as_helm_reads = yaml::parse_only::<Json>(&text).context(name.clone())?.unwrap_or_default();
    if let Some((field, value)) = first_unquoted(path!(policy).clone(), as_helm_reads.get("policy")) {
        bail!("{name}: {field} must be a string, but Helm reads it as {value}; put it in quotes");
    }
    Ok(policy)
}

/// Helm turns `yes` into `true` and `1.10` into `1.1` before the guard sees them, so they would match nothing.
fn first_unquoted(field: FieldPath, value: &Json) -> Option<(FieldPath, &Json)> {
    let may_be_boolean = match field.steps() {
        [.., parent, _] if [Step::key("rules"), Step::key("overrides")].contains(parent) => true,
        [.., parent, key] => *parent == Step::key("default") && *key != Step::key("value"),
        _ => false,
    };
    match value {
        Json::Bool(_) if may_be_boolean => None,
        Json::Number(_)
            if matches!(field.steps(), [_, list, _, _] if *list == Step::key("gates"))
                && field.last_key().starts_with("max") =>
        {
            None
        }
        Json::Bool(_) | Json::Number(_) => Some((field, value)),
        Json::List(items) => {
            items.iter().enumerate().find_map(|(index, item)| first_unquoted(field.index(index), item))
        }
        _ => value.entries().iter().find_map(|(key, value)| first_unquoted(field.key(key), value)),
    }
}
