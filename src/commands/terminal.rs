//! What `check` and `doctor` share as commands: flags, exit codes and progress.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use serde::Serialize;

use crate::io::api::Api;
use crate::model::object::{Json, Key, Object, path};
use crate::util::text;

/// How long the lookups for one object may take. The first of a kind lists all of it.
pub const LOOKUP_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    Problems = 1,
    CouldNotCheck = 2,
}

#[derive(Debug, clap::Args)]
pub struct Common {
    /// The policy file [default: the policy installed in the cluster, if one is read, or else the built-in policy]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Debug, clap::Args)]
pub struct Connection {
    /// The kubeconfig to use [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Connection {
    pub async fn open(&self) -> Result<Api> {
        let api = Api::connect(self.kubeconfig.as_deref(), self.context.clone())
            .await
            .context("cannot find a cluster to read")?;
        api.client.get::<serde::de::IgnoredAny>("/version").await.context("cannot reach the cluster")?;
        Ok(api)
    }
}

pub fn namespace(name: &str) -> Result<String> {
    ensure!(text::is_name(name), "this is not a valid namespace name");
    Ok(name.to_owned())
}

/// A spinner, which shows on standard error if that is a terminal.
pub fn progress() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

/// A report as JSON. serde_json leaves the controls above ASCII's as they are, and a terminal would obey them.
pub fn json(report: &impl Serialize) -> Result<String> {
    let plain = serde_json::to_string_pretty(report)?;
    let mut escaped = String::with_capacity(plain.len() + 1);
    for character in plain.chars() {
        if character <= '~' || character.escape_debug().len() == 1 {
            escaped.push(character);
        } else {
            escaped.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    Ok(text::without_ci_commands(&escaped, "\\u005b") + "\n")
}

/// An object in a JSON report.
#[derive(Clone, Debug, Serialize, PartialEq, Eq, Hash)]
pub struct Subject {
    group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    #[serde(skip)]
    pub shown: String,
    #[serde(skip)]
    pub resource: String,
}

impl From<&Object> for Subject {
    fn from(object: &Object) -> Self {
        Self {
            group: object.kind.group.to_string(),
            kind: object.kind.name.to_string(),
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            shown: object.to_string(),
            resource: object.kind.resource(),
        }
    }
}

impl From<&Key> for Subject {
    fn from(Key { namespace, kind, name }: &Key) -> Self {
        let mut json = Json::Null;
        json.set_field(path!(metadata.name), name.as_str().into());
        json.set_field(path!(metadata.namespace), namespace.as_str().into());
        Self::from(&Object::with_kind(kind.clone(), json))
    }
}
