//! Reads files, folders and standard input into manifests.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::documents::{self, Document};
use super::problem::{Level, Place, Problem};
use crate::object::{FieldPath, Json, Object, Step};
use crate::{files, text};

pub const LIMIT_MIB: u64 = 128;

pub struct Manifest {
    pub object: Object,
    document: Arc<Document>,
    /// Where the object is in a `List`.
    root: FieldPath,
}

impl Manifest {
    /// Where a field is written. With no field, the object's name.
    pub fn place(&self, field: &str) -> Place {
        let field = field.split(' ').next().unwrap_or_default();
        let path = field.parse().unwrap_or_else(|_| FieldPath::of_keys(["metadata", "name"]));
        Place::new(&self.document, self.document.locate(&[&self.root.0[..], &path.0].concat()))
    }
}

pub struct Reader<'a> {
    /// For an object that names none.
    pub namespace: &'a str,
    pub problems: &'a mut Vec<Problem>,
    pub manifests: Vec<Manifest>,
}

impl Reader<'_> {
    pub fn read(mut self, paths: &[PathBuf]) -> Vec<Manifest> {
        for path in paths {
            if path == Path::new("-") {
                self.read_file("<stdin>", files::read_text(io::stdin(), LIMIT_MIB), true);
                continue;
            }
            let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            for entry in
                walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
            {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() || (entry.depth() > 0 && !is_manifest(entry.path())) => {}
                    Ok(entry) => {
                        let text = File::open(entry.path()).and_then(|file| files::read_text(file, LIMIT_MIB));
                        self.read_file(&entry.path().to_string_lossy(), text, entry.depth() == 0);
                    }
                    Err(error) => {
                        let file = error.path().unwrap_or(path).to_string_lossy().into_owned();
                        let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"));
                        self.read_file(&file, Err(cause), true);
                    }
                }
            }
        }
        self.manifests
    }

    fn read_file(&mut self, file: &str, text: io::Result<String>, is_named: bool) {
        let text = match text {
            Ok(text) => text,
            Err(error) => {
                return self.problems.push(Problem::error(format!("cannot read {}: {error}", text::printable(file))));
            }
        };
        for document in documents::split(file, &text).into_iter().map(Arc::new) {
            match document.parse() {
                Ok(json) => self.read_value(json, &document, FieldPath::default(), is_named),
                Err(error) => {
                    let at = document.offset_of(&error);
                    let problem = Problem::error(format!("not valid YAML or JSON: {}", error.message));
                    self.problems.push(problem.at(Place::new(&document, at..at)));
                }
            }
        }
    }

    fn read_value(&mut self, mut json: Json, document: &Arc<Document>, root: FieldPath, is_named: bool) {
        if json.is_null() {
            return;
        }
        if json.get("kind").text().ends_with("List") && json.entry("items").is_some() {
            for (index, item) in json.get_mut("items").map(Json::items_mut).unwrap_or_default().iter_mut().enumerate() {
                let root = FieldPath([&root.0[..], &[Step::Key("items".to_owned()), Step::Index(index)]].concat());
                self.read_value(std::mem::take(item), document, root, true);
            }
            return;
        }
        let mut manifest = Manifest { object: Object::new(json), document: document.clone(), root };
        let object = &mut manifest.object;
        if let Some(missing) = ["apiVersion", "kind"].into_iter().find(|key| object.json.get(key).text().is_empty()) {
            // A folder can hold other YAML, such as a chart's values.
            let is_meant = is_named || object.json.entry("kind").or(object.json.entry("metadata")).is_some();
            let (level, verdict) =
                if is_meant { (Level::Error, "this is") } else { (Level::Warning, "skipped, since this is") };
            let problem = Problem::new(level, format!("{verdict} no Kubernetes object: it has no {missing}"));
            return self.problems.push(problem.at(manifest.place("")));
        }
        if object.kind.is_cluster_scoped() {
            object.json.get_mut("metadata").into_iter().for_each(|metadata| metadata.remove("namespace"));
        } else if object.metadata("namespace").is_blank() {
            object.json.set(["metadata", "namespace"], self.namespace.into());
        }
        self.manifests.push(manifest);
    }
}

fn is_manifest(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
