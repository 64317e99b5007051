//! The plan in the report: each effect, with the places of its causes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::document::Location;
use super::manifest::Manifest;
use crate::commands::terminal::Subject;
use crate::model::object::{Key, Object, Path};
use crate::model::plan::{Action, Cause, Effect};

#[derive(Default, Serialize)]
pub struct Plan {
    /// By cluster, and the worst of each cluster first.
    pub effects: Vec<Entry>,
    /// How many clusters there are, changed or not.
    #[serde(skip)]
    pub clusters: usize,
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub effect: Effect,
    #[serde(rename = "causes")]
    places: Vec<Place>,
}

#[derive(Serialize)]
struct Place {
    object: Subject,
    field: Option<Path>,
    location: Option<Location>,
}

impl Plan {
    /// `clusters` are those that exist after the change.
    pub fn new(mut effects: Vec<Effect>, clusters: &[Arc<Object>]) -> Self {
        effects.sort_by(|a, b| (&a.cluster, a.action, &a.target).cmp(&(&b.cluster, b.action, &b.target)));
        let changed = effects.iter().map(|effect| (&*effect.cluster.namespace, &*effect.cluster.name));
        let all: HashSet<_> =
            clusters.iter().map(|cluster| (cluster.namespace(), cluster.name())).chain(changed).collect();
        Self {
            clusters: all.len(),
            effects: effects.into_iter().map(|effect| Entry { effect, places: Vec::new() }).collect(),
        }
    }

    /// Finds each cause in the files. That is slow, and only the JSON report shows it.
    pub fn locate(&mut self, manifests: &HashMap<Key, &Manifest>) {
        let place = |Cause { object, field }: &Cause| Place {
            location: manifests.get(object).map(|manifest| manifest.location(field.as_ref())),
            object: Subject::from(object),
            field: field.clone(),
        };
        self.effects.iter_mut().for_each(|entry| entry.places = entry.effect.causes.iter().map(place).collect());
    }

    pub fn all(&self) -> impl Iterator<Item = &Effect> + Clone {
        self.effects.iter().map(|entry| &entry.effect)
    }

    pub fn has(&self, action: Action) -> bool {
        self.all().any(|effect| effect.action == action)
    }
}
