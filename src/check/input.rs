//! Reads the input into manifests.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::documents::{self, Document};
use super::problem::{Level, Place, Problem};
use super::walk::{File, files_at};
use crate::object::{FieldPath, Json, Object, Step};
use crate::text;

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

/// `namespace` is for the objects that name none.
pub fn read(paths: &[PathBuf], namespace: &str, problems: &mut Vec<Problem>) -> Vec<Manifest> {
    let mut documents = Vec::new();
    for File { name, text, is_named } in paths.iter().flat_map(|path| files_at(path)) {
        match text {
            Ok(text) => {
                documents.extend(documents::split(&name, &text).into_iter().map(|one| (Arc::new(one), is_named)))
            }
            Err(error) => problems.push(Problem::error(format!("cannot read {}: {error}", text::printable(&name)))),
        }
    }
    let parsed: Vec<_> = documents.par_iter().map(|(document, _)| document.parse()).collect();
    let mut reader = Reader { namespace, problems, manifests: Vec::new() };
    for ((document, is_named), parsed) in documents.iter().zip(parsed) {
        match parsed {
            Ok(json) => reader.read_value(json, document, FieldPath::default(), *is_named),
            Err(error) => {
                let at = document.offset_of(&error);
                let problem = Problem::error(format!("not valid YAML or JSON: {}", error.message));
                reader.problems.push(problem.at(Place::new(document, at..at)));
            }
        }
    }
    reader.manifests
}

struct Reader<'a> {
    namespace: &'a str,
    problems: &'a mut Vec<Problem>,
    manifests: Vec<Manifest>,
}

impl Reader<'_> {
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
