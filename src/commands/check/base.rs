//! `--base`: the files of other git revisions, in temporary folders.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use path_clean::PathClean;
use tempfile::TempDir;

use crate::util::program;
use crate::util::text::{printable, quoted};

/// With these, git writes nothing beside the index that it is given, and leaves out no file.
const SETTINGS: [&str; 5] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
];

pub struct Base {
    pub revision: String,
    root: PathBuf,
    /// The current folder, which is in the work tree.
    here: PathBuf,
    tip: String,
    merge_base: String,
    of_merge_base: TempDir,
}

impl Base {
    pub fn open(revision: &str) -> Result<Self> {
        let here = env::current_dir()?.canonicalize()?;
        let root = git(&here, None, ["rev-parse", "--show-toplevel"]).context("--base needs a git repository")?;
        let root = Path::new(&root).canonicalize()?;
        let commit = format!("{revision}^{{commit}}");
        let tip = git(&root, None, ["rev-parse", "--verify", "--end-of-options", &commit])
            .with_context(|| format!("the clone has no revision {}; fetch it first", quoted(revision)))?;
        let Ok(merge_base) = git(&root, None, ["merge-base", &tip, "HEAD"]) else {
            bail!(
                "HEAD and {} have no commit in common. If the clone is shallow, run `git fetch --unshallow`, or set \
                 `fetch-depth: 0` in GitHub Actions",
                quoted(revision)
            );
        };
        let of_merge_base = checked_out(&root, &merge_base)?;
        Ok(Self { revision: printable(revision), root, here, tip, merge_base, of_merge_base })
    }

    /// The path as seen from the current folder. `None` if it is outside the repository.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let written = self.here.join(path).clean();
        // An absolute path may lead into the repository through a link.
        let resolved = || {
            let mut ancestors = written.ancestors().collect::<Vec<_>>().into_iter().rev();
            ancestors.find_map(|above| {
                let real = above.canonicalize().ok().filter(|real| real.starts_with(&self.root))?;
                Some(real.join(written.strip_prefix(above).ok()?))
            })
        };
        let inside = if written.starts_with(&self.root) { written.clone() } else { resolved()? };
        Some(pathdiff::diff_paths(inside, &self.here)?.clean())
    }

    /// Runs `read` in the merge base's counterpart of the current folder, so that files keep their names.
    pub fn at_merge_base<T>(&self, read: impl FnOnce() -> T) -> Result<T> {
        self.within(&self.of_merge_base, read)
    }

    /// The same for the revision itself.
    pub fn at_tip<T>(&self, read: impl FnOnce() -> T) -> Result<T> {
        if self.tip == self.merge_base {
            self.at_merge_base(read)
        } else {
            self.within(&checked_out(&self.root, &self.tip)?, read)
        }
    }

    fn within<T>(&self, tree: &TempDir, read: impl FnOnce() -> T) -> Result<T> {
        let counterpart = tree.path().join(self.here.strip_prefix(&self.root)?);
        fs::create_dir_all(&counterpart)?;
        env::set_current_dir(counterpart)?;
        let result = read();
        env::set_current_dir(&self.here)?;
        Ok(result)
    }
}

fn checked_out(repository: &Path, commit: &str) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    check_out(repository, commit, folder.path()).with_context(|| format!("cannot read the files of {commit}"))?;
    Ok(folder)
}

/// This goes through an index of its own. `git archive` would leave out the files that are marked `export-ignore`.
fn check_out(repository: &Path, commit: &str, into: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let index = Some(scratch.path().join("index"));
    let git = |arguments: &[&str]| git(repository, index.as_deref(), arguments);
    git(&["read-tree", commit])?;
    git(&["checkout-index", "--all", &format!("--prefix={}/", into.display())])?;
    for entry in git(&["ls-files", "--stage", "-z"])?.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")) {
        let Some((commit, path)) = entry.split_once(" 0\t") else { continue };
        if repository.join(path).join(".git").exists() {
            check_out(&repository.join(path), commit, &into.join(path))?;
        }
    }
    Ok(())
}

fn git(folder: &Path, index: Option<&Path>, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
    let mut command = Command::new("git");
    command.current_dir(folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    // A git hook gets these for the work tree's root, and they would not fit another folder or a submodule.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
    Ok(program::output(&mut command)?.trim_end_matches('\n').to_owned())
}
