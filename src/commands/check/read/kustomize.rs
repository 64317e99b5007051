//! `-k`: renders folders, and finds the file that each object comes from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use path_clean::PathClean;
use rayon::prelude::*;
use serde_json::json;

use super::disk::{self, name_of};
use super::files::File;
use super::{Input, rendering};
use crate::commands::check::diagnostic::Diagnostic;
use crate::commands::check::document::{Document, Syntax};
use crate::commands::check::manifest::{Manifest, Rendered};
use crate::model::object::{Json, Key, Kind, path};
use crate::util::program;
use crate::util::text::printable;
use crate::util::yaml::{self, RepeatedKeys};

const ORIGIN: &str = "config.kubernetes.io/origin";

/// What the folders render together. An object that several of them render alike counts once.
pub fn rendered(folders: &[PathBuf], namespace: &str) -> Input {
    let results: Vec<_> = folders.par_iter().map(|folder| render(folder)).collect();
    let (mut all, mut sources, mut seen) = (Input::default(), HashMap::new(), HashMap::<Key, Json>::new());
    for (folder, result) in folders.iter().zip(results) {
        let name = name_of(folder);
        let kustomization = name_of(&rendering::kustomization_in(folder).unwrap_or_else(|| folder.clone()));
        let (text, wrapper) = match result {
            Ok(rendering) => rendering,
            Err(error) => {
                let message = format!("cannot render {}: {error}", printable(&name));
                all.errors.push(Diagnostic::error(message).in_file(kustomization));
                continue;
            }
        };
        let fallback = Arc::new(Document::new(kustomization.into(), 1, Syntax::Yaml, String::new()));
        let input = Input::of_files([File::named(format!("<rendering of {name}>"), text)], namespace);
        all.errors.extend(input.errors);
        for mut manifest in input.manifests {
            let origin = take_origin(&mut manifest, &wrapper);
            if seen.insert(manifest.object.key(), manifest.object.json.clone()).as_ref() == Some(&manifest.object.json)
            {
                continue;
            }
            let in_file =
                origin.map(|file| &*sources.entry(file).or_insert_with_key(|file| Sources::read(file, namespace)));
            let source = in_file.and_then(|in_file| in_file.of(&manifest));
            let written = source.map(|source| source.object.json.clone()).unwrap_or_default();
            all.manifests.push(Manifest {
                object: manifest.object,
                document: source.map_or(&fallback, |source| &source.document).clone(),
                root: source.map(|source| source.root.clone()).unwrap_or_default(),
                rendered: Some(Rendered { folder: name.clone(), written }),
            });
        }
    }
    all
}

/// Origins are asked for in a kustomization, so this renders a temporary one that lists the folder. Its path comes second.
fn render(folder: &Path) -> io::Result<(String, PathBuf)> {
    let target = folder.canonicalize()?;
    if rendering::kustomization_in(folder).is_none() {
        return Err(io::Error::other("it has no kustomization.yaml"));
    }
    let temporary = tempfile::tempdir()?;
    let wrapper = temporary.path().canonicalize()?;
    let resource = name_of(&pathdiff::diff_paths(&target, &wrapper).unwrap_or_else(|| target.clone()));
    let kustomization = json!({"resources": [resource], "buildMetadata": ["originAnnotations"]});
    fs::write(wrapper.join("kustomization.yaml"), kustomization.to_string())?;
    // Its own errors are clearer without the wrapper around them.
    let text = build(&wrapper).map_err(|error| build(folder).err().unwrap_or(error))?;
    Ok((text, wrapper))
}

fn build(folder: &Path) -> io::Result<String> {
    let folder = Path::new(".").join(folder);
    match program::output(Command::new("kustomize").arg("build").arg(&folder)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            program::output(Command::new("kubectl").arg("kustomize").arg(&folder)).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => io::Error::other("neither kustomize nor kubectl is on the PATH"),
                _ => error,
            })
        }
        result => result,
    }
}

/// Removes the annotation, which the applied object will not have. `None` unless it names a local file.
fn take_origin(manifest: &mut Manifest, wrapper: &Path) -> Option<PathBuf> {
    let object = &mut manifest.object;
    let origin: Json = yaml::parse(object.annotation(ORIGIN)?, RepeatedKeys::LastWins).unwrap_or_default();
    object.json.remove_field(path!(metadata.annotations[ORIGIN]));
    if object.metadata("annotations").is_blank() {
        object.json.remove_field(path!(metadata.annotations));
    }
    let file = origin.get("path").as_text().filter(|_| origin.get("repo").is_null())?;
    pathdiff::diff_paths(wrapper.join(file).clean(), env::current_dir().and_then(fs::canonicalize).ok()?)
}

/// The objects that one file holds, by kind and name.
struct Sources(HashMap<Kind, HashMap<String, Vec<Manifest>>>);

impl Sources {
    fn read(file: &Path, namespace: &str) -> Self {
        let mut by_kind: HashMap<_, HashMap<_, Vec<_>>> = HashMap::new();
        for source in
            Input::of_files(disk::read(file).map(|text| File::named(name_of(file), text)), namespace).manifests
        {
            let of_kind = by_kind.entry(source.object.kind.clone()).or_default();
            of_kind.entry(source.object.name().to_owned()).or_default().push(source);
        }
        Self(by_kind)
    }

    /// kustomize may have added to the name at either end, or replaced it.
    fn of(&self, rendered: &Manifest) -> Option<&Manifest> {
        let (object, by_name) = (&rendered.object, self.0.get(&rendered.object.kind)?);
        let name = object.name().get(..object.name().floor_char_boundary(253))?;
        let mut stretches =
            (1..=name.len()).rev().flat_map(|length| (0..=name.len() - length).map(move |start| start..start + length));
        let namesakes = stretches.find_map(|stretch| by_name.get(name.get(stretch)?));
        let namesakes = namesakes.or_else(|| by_name.values().next().filter(|_| by_name.len() == 1))?;
        namesakes.iter().find(|source| source.object.namespace() == object.namespace()).or(namesakes.first())
    }
}
