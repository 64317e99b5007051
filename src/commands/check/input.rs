//! All that a run of `check` reads from files, ready to be judged.

use std::collections::HashSet;

use anyhow::Result;

use super::base::Base;
use super::diagnostic::Diagnostic;
use super::manifest::Manifest;
use super::options::Options;
use super::read::{Crds, Linter, Previous};
use super::sides;
use crate::model::object::{Key, Sides};
use crate::model::policy::Policy;

pub struct Input {
    /// Those that can be judged.
    pub manifests: Vec<Manifest>,
    /// The previous manifests and the dumps.
    pub against: Vec<Manifest>,
    pub crds: Crds,
    /// All objects of the new side, also those that cannot be judged.
    pub given: HashSet<Key>,
    pub count: usize,
    /// Whether all files of each side could be read. If not, their objects must not be taken for new or removed.
    pub is_whole: Sides<bool>,
    pub first_file: String,
    pub diagnostics: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

impl Input {
    /// `namespace` is for the objects that name none.
    pub fn read(options: &Options, base: Option<&Base>, namespace: &str, policy: &Policy) -> Result<Self> {
        let sides = sides::read(options, base, namespace)?;
        let is_whole = sides.as_ref().map(|side| side.errors.is_empty());
        let (Sides { old, new }, mut diagnostics) = (sides, Vec::new());
        let mut notes: Vec<_> = new.notes().collect();
        let crds = Crds::read(&options.crds, &mut diagnostics);
        let (manifests, mut against) = (new.manifests, old.manifests);
        let previous = Previous::compare(&mut against, &manifests, &crds, options.live, &mut diagnostics);
        diagnostics.extend(new.errors.into_iter().chain(old.errors));

        let first_path = options.files.first().or(options.kustomize.first()).map(|path| path.display().to_string());
        let first_file =
            manifests.first().map(|first| first.document.file.to_string()).or(first_path).unwrap_or_default();
        let (count, given) = (manifests.len(), manifests.iter().map(|manifest| manifest.object.key()).collect());
        if count == 0 && is_whole.new && !options.prunes() {
            diagnostics.push(Diagnostic::error("the input holds no Kubernetes object".to_owned()));
        }
        let linter = Linter { namespace: options.namespace.as_deref(), policy, crds: &crds, previous: &previous };
        let (manifests, unreported) = linter.usable(manifests, &mut diagnostics);
        notes.extend(unreported);
        Ok(Self { manifests, against, crds, given, count, is_whole, first_file, diagnostics, notes })
    }
}
