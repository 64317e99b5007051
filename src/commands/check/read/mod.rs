//! Reads the input into manifests.

mod crds;
mod disk;
mod files;
mod kustomize;
mod lint;
mod misspelling;
mod previous;
mod rendering;
mod split;
mod types;

use crate::util::text::{counted, first_few, printable};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::diagnostic::Diagnostic;
use super::document::Document;
use super::manifest::Manifest;
use crate::model::object::{Json, Object, Path, path};
pub use crds::{Crds, Invalid};
pub use files::has_manifest_name;
use files::{File, Files, Found};
pub use kustomize::rendered;
pub use lint::Linter;
pub use previous::Previous;
pub use rendering::is_kustomized;

/// kustomize drops an object with this annotation.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// What some paths hold.
#[derive(Default)]
pub struct Input {
    pub manifests: Vec<Manifest>,
    pub errors: Vec<Diagnostic>,
    /// The files of a folder that hold something other than Kubernetes objects, such as a tool's settings.
    other_files: BTreeSet<String>,
    /// The files that a kustomization above them does not list.
    unlisted_files: Vec<String>,
}

impl Input {
    fn of_files(files: impl IntoIterator<Item = File>, namespace: &str) -> Self {
        let mut documents = Vec::new();
        for File { name, text, found } in files {
            documents.extend(split::documents(&name, &text).into_iter().map(|one| (Arc::new(one), found)));
        }
        let parsed: Vec<_> = documents.par_iter().map(|(document, _)| document.parse()).collect();
        let mut reader = Reader { namespace, input: Self::default() };
        for ((document, found), parsed) in documents.iter().zip(parsed) {
            match parsed {
                Ok(json) => reader.read_value(json, document, Path::default(), *found),
                Err(error) => {
                    let diagnostic = Diagnostic::error(format!("this is not valid YAML or JSON: {}", error.message));
                    reader.input.errors.push(diagnostic.at(document.location_of_error(&error)));
                }
            }
        }
        reader.input
    }

    pub fn and(mut self, more: Self) -> Self {
        self.manifests.extend(more.manifests);
        self.errors.extend(more.errors);
        self.other_files.extend(more.other_files);
        self.unlisted_files.extend(more.unlisted_files);
        self
    }

    /// A sentence for each sort of file that was skipped.
    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let other_files = skipped(self.other_files.iter(), "with no Kubernetes object");
        other_files.into_iter().chain(skipped(self.unlisted_files.iter(), "that no kustomization lists"))
    }
}

fn skipped<'a>(files: impl ExactSizeIterator<Item = &'a String>, why: &str) -> Option<String> {
    let count = files.len();
    let names = first_few(files.map(|name| printable(name)), count);
    (count > 0).then(|| format!("Skipped {} {why}: {names}.", counted(count, "file")))
}

/// `namespace` is for the objects that name none.
pub fn input(paths: &[PathBuf], namespace: &str) -> Input {
    let mut files = Files::at(paths);
    Input { unlisted_files: files.unlisted(), errors: files.errors, ..Input::default() }
        .and(Input::of_files(files.read, namespace))
}

struct Reader<'a> {
    namespace: &'a str,
    input: Input,
}

impl Reader<'_> {
    fn read_value(&mut self, mut json: Json, document: &Arc<Document>, root: Path, found: Found) {
        let is_local =
            json.field(path!(metadata.annotations[LOCAL_CONFIG])).as_text().is_some_and(|value| value != "false");
        if json.is_null() || (is_local && found.is_kustomized) {
            return;
        }
        if json.get("kind").text().ends_with("List") && json.entry("items").is_some() {
            for (index, item) in json.get_mut("items").map(Json::items_mut).unwrap_or_default().iter_mut().enumerate() {
                let root = root.key("items").index(index);
                self.read_value(std::mem::take(item), document, root, Found { is_named: true, ..found });
            }
            return;
        }
        let mut manifest = Manifest { object: Object::new(json), document: document.clone(), root, rendered: None };
        let object = &mut manifest.object;
        if let Some(missing) = ["apiVersion", "kind"].into_iter().find(|key| object.json.get(key).text().is_empty()) {
            if found.is_named || object.json.entry("kind").or(object.json.entry("metadata")).is_some() {
                let error = Diagnostic::error(format!("this is not a Kubernetes object: it has no {missing}"));
                self.input.errors.push(error.at(manifest.location(None)));
            } else {
                self.input.other_files.insert(document.file.to_string());
            }
            return;
        }
        if object.kind.is_cluster_scoped() {
            object.json.remove_field(path!(metadata.namespace));
        } else if object.metadata("namespace").is_blank() {
            object.json.set_field(path!(metadata.namespace), self.namespace.into());
        }
        self.input.manifests.push(manifest);
    }
}
