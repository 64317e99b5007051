//! Reads the two sides of the change that the flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::MatchOptions;

use super::Options;
use super::base::Base;
use super::read::{self, Input};
use crate::model::object::Sides;
use crate::util::text::quoted;

/// The paths of `-f` and of `-k`, as far as one side has them.
struct Found {
    files: Vec<Vec<PathBuf>>,
    folders: Vec<Vec<PathBuf>>,
}

pub fn read(options: &Options, base: Option<&Base>, namespace: &str) -> Result<Sides<Input>> {
    let Options { files, kustomize, against, .. } = options;
    let (mut now, mut old) = (Found::at(files, kustomize), read::input(against, namespace));
    let mut before = None;
    if let Some(base) = base {
        ensure!(!files.iter().any(|path| is_stdin(path)), "--base needs files, and cannot compare standard input");
        let relative = |paths: &[PathBuf]| {
            let outside =
                |path: &Path| format!("{} is outside the git repository, so --base cannot find its past", shown(path));
            paths.iter().map(|path| base.relative(path).with_context(|| outside(path))).collect::<Result<Vec<_>>>()
        };
        let (files, kustomize) = (relative(files)?, relative(kustomize)?);
        let (found, mut input) = base.at_merge_base(|| {
            let found = Found::at(&files, &kustomize);
            // A folder may have had plain manifests before it got its kustomization.
            let (folders, plain): (Vec<_>, _) =
                found.folders.concat().into_iter().partition(|path| read::is_kustomized(path));
            let input = read::input(&[found.files.concat(), plain].concat(), namespace)
                .and(read::rendered(&folders, namespace));
            (found, input)
        })?;
        input
            .errors
            .iter_mut()
            .for_each(|error| error.message = format!("at the merge base with {}, {}", base.revision, error.message));
        (old, before) = (input.and(old), Some(found));
    }
    for (index, (path, matches)) in
        files.iter().chain(kustomize).zip(now.files.iter_mut().chain(&mut now.folders)).enumerate()
    {
        let is_removed = before
            .as_ref()
            .and_then(|found| found.files.iter().chain(&found.folders).nth(index))
            .is_some_and(|was| !was.is_empty());
        if matches.is_empty() && !is_removed {
            if is_glob(path) {
                bail!("nothing matches {}", shown(path));
            }
            // Its reader says what is wrong with it.
            matches.push(path.clone());
        }
    }
    let new = read::input(&now.files.concat(), namespace).and(read::rendered(&now.folders.concat(), namespace));
    Ok(Sides { old, new })
}

impl Found {
    fn at(files: &[PathBuf], folders: &[PathBuf]) -> Self {
        let is_input = |path: &Path| path.is_dir() || read::has_manifest_name(path);
        Self {
            files: files.iter().map(|path| expand(path, is_input)).collect(),
            folders: folders.iter().map(|path| expand(path, Path::is_dir)).collect(),
        }
    }
}

/// The path itself if it exists, or else the wanted paths that it matches as a glob.
fn expand(path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    if is_stdin(path) || path.symlink_metadata().is_ok() {
        return vec![path.to_owned()];
    }
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(&path.to_string_lossy(), options).into_iter().flatten();
    // A folder that cannot be searched is kept, so that its reader reports it.
    matches
        .filter_map(|found| {
            found.map_or_else(|error| Some(error.path().to_owned()), |path| is_wanted(&path).then_some(path))
        })
        .collect()
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn shown(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}
