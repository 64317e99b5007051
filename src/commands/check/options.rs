//! The flags of `check`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::report::Format;
use crate::commands::terminal::{self, Common};
use crate::model::plan::Action;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("previous").args(["against", "base"]).multiple(true))]
pub struct Options {
    /// The manifests to check: files, folders (read recursively), quoted globs, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required_unless_present = "kustomize", num_args = 1..)]
    pub(super) files: Vec<PathBuf>,
    /// Folders or quoted globs to render with kustomize, and to check together with those of -f
    #[arg(short, long, value_name = "DIR", num_args = 1..)]
    pub(super) kustomize: Vec<PathBuf>,
    /// Check the change since the merge base with this git revision, under that revision's policy. Implies --prune
    #[arg(long, value_name = "REV", conflicts_with = "delete")]
    pub(super) base: Option<String>,
    /// Also validate the objects against the CRDs in these files or folders
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "delete")]
    pub(super) crds: Vec<PathBuf>,
    /// Check the manifests as updates of these: the previous manifests, a dump from kubectl get, or both
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub(super) against: Vec<PathBuf>,
    /// Check the manifests as updates of what the cluster holds, and send each object as a server-side dry-run
    #[arg(long)]
    pub(super) live: bool,
    /// With --live, send no dry-runs, so that read access to the cluster is enough
    #[arg(long, requires = "live")]
    pub(super) no_dry_run: bool,
    /// Check kubectl delete -f instead of kubectl apply -f
    #[arg(long)]
    pub(super) delete: bool,
    /// Also check the deletion of each object that is in --against and not in -f
    #[arg(long, requires = "previous", conflicts_with = "delete")]
    pub(super) prune: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub(super) strict: bool,
    /// Exit with 1 if the plan has an effect with one of these actions
    #[arg(long, value_name = "ACTION", value_delimiter = ',')]
    pub(super) fail_on: Vec<Action>,
    /// Check gates and overrides for this time, such as 2030-01-31T22:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    pub(super) at: Option<Timestamp>,
    /// The namespace for objects that do not state one [default: the context's with --live, or else default]
    #[arg(short, long, value_name = "NAME", value_parser = terminal::namespace)]
    pub(super) namespace: Option<String>,
    /// Check as a guard without its mutating hook would, which repairs nothing
    #[arg(long)]
    pub(super) validating_only: bool,
    /// Accepted for kubectl's sake; folders are always read recursively
    #[arg(short = 'R', long, hide = true)]
    recursive: bool,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Options {
    pub(super) fn prunes(&self) -> bool {
        self.prune || self.base.is_some()
    }
}
