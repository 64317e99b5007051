//! The files that the paths on the command line stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::disk::{self, name_of};
use super::rendering::{self, Folder};
use crate::commands::check::diagnostic::Diagnostic;
use crate::util::text::printable;

pub struct File {
    pub name: String,
    pub text: String,
    pub found: Found,
}

#[derive(Clone, Copy)]
pub struct Found {
    /// Whether the command line or a kustomization names the file. If not, it was only found in a folder.
    pub is_named: bool,
    /// Whether a kustomization has led to it.
    pub is_kustomized: bool,
}

impl File {
    pub fn named(name: String, text: String) -> Self {
        Self { name, text, found: Found { is_named: true, is_kustomized: false } }
    }
}

#[derive(Default)]
pub struct Files {
    pub read: Vec<File>,
    pub errors: Vec<Diagnostic>,
    /// Each file and kustomization is read once, however many paths lead to it.
    seen: HashSet<PathBuf>,
    /// The folders whose kustomization decides which of their files are applied.
    kustomized: Vec<PathBuf>,
}

impl Files {
    pub fn at(paths: &[PathBuf]) -> Self {
        let mut files = Self::default();
        for path in paths {
            if path == Path::new("-") {
                files.add("<stdin>".to_owned(), disk::read_stdin(), true);
            } else {
                files.walk(path);
            }
        }
        files
    }

    /// The manifests that lie under a kustomization, and that nothing lists.
    pub fn unlisted(&mut self) -> Vec<String> {
        let folders = std::mem::take(&mut self.kustomized);
        let entries = folders.iter().flat_map(|folder| entries(folder).filter_entry(is_visible)).flatten();
        let unlisted = entries.filter(|entry| is_manifest(entry) && self.is_new(entry.path()));
        unlisted.map(|entry| name_of(entry.path())).collect()
    }

    fn walk(&mut self, root: &Path) {
        let mut entries = entries(root).filter_entry(is_visible);
        while let Some(entry) = entries.next() {
            match entry {
                Err(error) => {
                    let name = name_of(error.path().unwrap_or(root));
                    let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"));
                    self.add(name, Err(cause), true);
                }
                Ok(entry) if entry.file_type().is_dir() => {
                    if let Some(folder) = rendering::of_folder(entry.path()) {
                        entries.skip_current_dir();
                        self.follow(folder);
                    }
                }
                Ok(entry) if entry.depth() == 0 => match rendering::of_file(entry.path()) {
                    Some(folder) => self.follow(folder),
                    None => self.read_file(entry.path(), true),
                },
                Ok(entry) if is_manifest(&entry) => self.read_file(entry.path(), false),
                Ok(_) => {}
            }
        }
    }

    fn follow(&mut self, Folder { file, resources }: Folder) {
        if !self.is_new(&file) {
            return;
        }
        match resources {
            Err(error) => self.errors.push(*error),
            Ok(resources) => {
                self.kustomized.push(rendering::folder_of(&file).to_owned());
                let earlier = self.read.len();
                resources.iter().for_each(|resource| self.walk(resource));
                self.read.iter_mut().skip(earlier).for_each(|file| file.found.is_kustomized = true);
            }
        }
    }

    fn read_file(&mut self, path: &Path, is_named: bool) {
        if self.is_new(path) {
            self.add(name_of(path), disk::read(path), is_named);
        }
    }

    /// A pipe has no canonical path, and is always new.
    fn is_new(&mut self, path: &Path) -> bool {
        fs::canonicalize(path).map_or(true, |path| self.seen.insert(path))
    }

    fn add(&mut self, name: String, text: io::Result<String>, is_named: bool) {
        match text {
            Ok(text) => self.read.push(File { name, text, found: Found { is_named, is_kustomized: false } }),
            Err(error) => {
                self.errors.push(Diagnostic::error(format!("cannot read {}: {error}", printable(&name))).in_file(name));
            }
        }
    }
}

fn entries(root: &Path) -> walkdir::IntoIter {
    WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter()
}

fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_manifest(entry: &DirEntry) -> bool {
    !entry.file_type().is_dir() && has_manifest_name(entry.path())
}

pub fn has_manifest_name(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
