//! Which policy a run of `check` uses.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::base::Base;
use super::diagnostic::{Diagnostic, Level};
use crate::commands::analysis::{self, Installed};
use crate::io::api::Api;
use crate::model::policy::Policy;
use crate::util::text::printable;

/// The policy that `--policy` names, or else the built-in one, and a warning if that takes the file's place. With
/// `--base`, a file of the repository is read from that revision, so that a change cannot weaken what checks it.
pub fn load(file: Option<&Path>, base: Option<&Base>) -> Result<(Policy, Option<Diagnostic>)> {
    let Some((base, file)) = base.and_then(|base| Some((base, base.relative(file?)?))) else {
        return Ok((Policy::load(file)?, None));
    };
    if let Some(policy) = base.at_tip(|| file.exists().then(|| Policy::read(&file)))? {
        return Ok((policy.with_context(|| format!("the policy in {} does not load", base.revision))?, None));
    }
    Policy::read(&file)?;
    let name = file.to_string_lossy().into_owned();
    let message =
        format!("{} does not have {} yet, so this run uses the built-in policy", base.revision, printable(&name));
    Ok((Policy::built_in(), Some(Diagnostic::new(Level::Warning, message).in_file(name))))
}

/// The policy, the warnings about it, and the notes for the report. `loaded` is the policy in `file`, or the built-in
/// one. If there is a cluster and no file, the installed policy takes its place.
pub async fn choose(
    loaded: Policy,
    file: Option<&Path>,
    api: Option<&Api>,
) -> Result<(Policy, Vec<Diagnostic>, Vec<String>)> {
    let (mut policy, mut warnings, mut notes) = (loaded, Vec::new(), Vec::new());
    if let (Some(api), None) = (api, file) {
        let installed = Installed::read(api).await;
        match &installed {
            Installed::Unusable(cause) => bail!("{cause}. Name a policy file with --policy"),
            Installed::Forbidden(_) => warnings.push(Diagnostic::new(Level::Warning, installed.note())),
            Installed::Found(_) | Installed::Absent => notes.push(installed.note()),
        }
        policy = installed.into_policy();
    }
    for part in analysis::idle_parts(&policy, api).await {
        let file = file.map(|file| file.to_string_lossy().into_owned());
        warnings.push(Diagnostic { file, ..Diagnostic::new(Level::Warning, format!("in the policy, {part}")) });
    }
    Ok((policy, warnings, notes))
}
