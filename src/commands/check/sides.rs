//! Reads the two sides of the change that the flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::MatchOptions;

use super::base::Base;
use super::options::Options;
use super::read::{self, Input};
use crate::model::object::Sides;
use crate::util::text::quoted;

/// For each path of `-f` and of `-k`, what one side has there.
#[derive(Default)]
struct Found {
    files: Vec<Vec<PathBuf>>,
    folders: Vec<Vec<PathBuf>>,
}

pub fn read(options: &Options, base: Option<&Base>, namespace: &str) -> Result<Sides<Input>> {
    let (before, old) = base.map(|base| at_merge_base(options, base, namespace)).transpose()?.unwrap_or_default();
    let now = Found::at(&options.files, &options.kustomize);
    let files = to_read(&options.files, now.files, &before.files)?;
    let folders = to_read(&options.kustomize, now.folders, &before.folders)?;
    Ok(Sides {
        old: old.and(read::input(&options.against, namespace)),
        new: read::input(&files, namespace).and(read::rendered(&folders, namespace)),
    })
}

fn at_merge_base(options: &Options, base: &Base, namespace: &str) -> Result<(Found, Input)> {
    ensure!(!options.files.iter().any(|path| is_stdin(path)), "--base needs files, and cannot compare standard input");
    let relative = |path: &PathBuf| {
        let outside = || format!("{} is outside the git repository, so --base cannot find its past", shown(path));
        base.relative(path).with_context(outside)
    };
    let files = options.files.iter().map(relative).collect::<Result<Vec<_>>>()?;
    let folders = options.kustomize.iter().map(relative).collect::<Result<Vec<_>>>()?;
    base.at_merge_base(|| {
        let found = Found::at(&files, &folders);
        // A folder may have had plain manifests before it got its kustomization.
        let (folders, plain): (Vec<_>, _) =
            found.folders.concat().into_iter().partition(|path| read::is_kustomized(path));
        let files = [found.files.concat(), plain].concat();
        let mut input = read::input(&files, namespace).and(read::rendered(&folders, namespace));
        for error in &mut input.errors {
            error.message = format!("at the merge base with {}, {}", base.revision, error.message);
        }
        (found, input)
    })
}

/// A path that neither side has is kept, so that its reader says what is wrong with it.
fn to_read(written: &[PathBuf], now: Vec<Vec<PathBuf>>, before: &[Vec<PathBuf>]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for (index, (path, matches)) in written.iter().zip(now).enumerate() {
        if matches.is_empty() && before.get(index).is_none_or(Vec::is_empty) {
            ensure!(!is_glob(path), "nothing matches {}", shown(path));
            paths.push(path.clone());
        }
        paths.extend(matches);
    }
    Ok(paths)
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
