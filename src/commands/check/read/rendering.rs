//! Folders that kustomize or Helm renders. To judge their raw files would be to judge something that is never applied.

use std::path::{Path, PathBuf};

use super::disk::{self, name_of};
use super::split;
use crate::commands::check::diagnostic::Diagnostic;
use crate::commands::check::document::Document;
use crate::model::object::{Json, Path as Field};
use crate::util::text::{self, quoted, shell_word};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CHART: &str = "Chart.yaml";
const LISTS: [&str; 2] = ["resources", "bases"];
/// The keys of a kustomization that neither list nor change objects.
const HARMLESS: [&str; 9] = [
    "apiVersion",
    "kind",
    "metadata",
    "sortOptions",
    "buildMetadata",
    "generatorOptions",
    "configurations",
    "crds",
    "openapi",
];

pub struct Folder {
    /// The kustomization, or the chart's `Chart.yaml`.
    pub file: PathBuf,
    /// The paths that a kustomization only lists, or else the error that says how to render the folder.
    pub resources: Result<Vec<PathBuf>, Box<Diagnostic>>,
}

pub fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATIONS.into_iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

pub fn is_kustomized(folder: &Path) -> bool {
    kustomization_in(folder).is_some()
}

pub fn of_folder(folder: &Path) -> Option<Folder> {
    let files = KUSTOMIZATIONS.into_iter().chain([CHART]).map(|name| folder.join(name));
    files.filter(|file| file.is_file()).find_map(|file| of_file(&file))
}

/// `None` if the file is an ordinary one. That includes a file that cannot be read, which its reader reports.
pub fn of_file(file: &Path) -> Option<Folder> {
    let name = file.file_name()?.to_str()?;
    let folder = shell_word(&name_of(folder_of(file)));
    let resources = if name == CHART {
        let message = format!(
            "{folder} is a Helm chart, so its files are not what is applied. Render it first, with your release's name \
             and values: `helm template NAME {folder} | capi-guard check -f -`."
        );
        Err(Diagnostic::error(message).in_file(name_of(file)).into())
    } else if KUSTOMIZATIONS.contains(&name) {
        let text = disk::read(file).ok()?;
        let document = split::documents(&name_of(file), &text).into_iter().next()?;
        // Flux has a kind of the same name, which people also keep in such a file.
        let is_kustomizes = |json: &Json| {
            let version = json.get("apiVersion").text();
            version.is_empty() || version.starts_with("kustomize.config.k8s.io/")
        };
        resources_of(&document.parse().ok().filter(is_kustomizes)?, &document, folder_of(file))
    } else {
        return None;
    };
    Some(Folder { file: file.to_owned(), resources })
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn resources_of(kustomization: &Json, document: &Document, folder: &Path) -> Result<Vec<PathBuf>, Box<Diagnostic>> {
    let error = |field: Field, problem: String| {
        let folder = shell_word(&name_of(folder));
        let message = format!(
            "this kustomization {problem}, so the files in {folder} are not what is applied. To render it, use \
             `capi-guard check -k {folder}`."
        );
        Box::new(Diagnostic::error(message).at(document.location_of_field(&field)))
    };
    let mut resources = Vec::new();
    for (key, value) in kustomization.entries().iter().filter(|(_, value)| !value.is_blank()) {
        let field = Field::default().key(key);
        if LISTS.contains(&key.as_str()) {
            for (index, entry) in value.items().iter().map(Json::text).enumerate() {
                let path = folder.join(entry);
                if entry.is_empty() || !path.exists() {
                    return Err(error(
                        field.index(index),
                        format!("lists {}, which is not a local file or folder", quoted(entry)),
                    ));
                }
                resources.push(path);
            }
        } else if !HARMLESS.contains(&key.as_str()) {
            return Err(error(field, format!("changes its objects with `{}`", text::name(key))));
        }
    }
    Ok(resources)
}
