//! The objects that a change edits, laid over the facts about all others.

use std::collections::HashMap;

use jiff::Timestamp;

use super::effect::{ClusterId, Effect};
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::kinds;
use crate::model::object::{Key, Object, Reference, Sides};
use crate::model::policy::Policy;
use crate::model::topology::Renderer;

/// An object before and after the change. `None` where it does not exist.
pub type Edit<'a> = Sides<Option<&'a Object>>;

/// A refused edit has the old object on both sides.
pub struct Edits<'a>(HashMap<Key, Edit<'a>>);

impl<'a> Edits<'a> {
    pub fn get(&self, key: &Key) -> Option<Edit<'a>> {
        self.0.get(key).copied()
    }
}

impl<'a> FromIterator<Edit<'a>> for Edits<'a> {
    fn from_iter<I: IntoIterator<Item = Edit<'a>>>(edits: I) -> Self {
        Self(edits.into_iter().filter_map(|edit| Some((edit.latest()?.key(), edit))).collect())
    }
}

/// All that a plan depends on.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub edits: &'a Edits<'a>,
    /// They may show the state before the change, or after it.
    pub facts: &'a Facts,
    pub policy: &'a Policy,
    pub renderer: &'a Renderer,
    pub now: Timestamp,
    /// Picks effects by what they would be if nothing held them back.
    pub is_wanted: &'a dyn Fn(&Effect) -> bool,
    /// Whether to make the lookups that seldom change the answer. The webhook saves them.
    pub is_thorough: bool,
}

/// The Cluster that an object is part of.
pub(super) struct Owner<'a> {
    pub id: ClusterId,
    /// `None` if it is not found.
    pub cluster: Option<Sides<&'a Object>>,
}

impl<'a> Planner<'a> {
    pub(super) fn edit_at(&self, key: &Key) -> Option<Edit<'a>> {
        self.edits.get(key)
    }

    /// Like [`find`](Self::find), for an object that is at hand and needs no lookup.
    pub(super) fn edit_of(&self, object: &'a Object) -> Edit<'a> {
        self.edit_at(&object.key()).unwrap_or(Sides::unchanged(Some(object)))
    }

    pub(super) fn find(&self, key: &Key) -> LookupResult<Edit<'a>> {
        self.edit_at(key).map_or_else(|| self.facts.get(Query::of(key)).map(Sides::unchanged), Ok)
    }

    /// `None` if the Cluster comes or goes. Its own effect then stands for those of its parts.
    pub(super) fn owner_of(&self, part: &Object) -> LookupResult<Option<Owner<'a>>> {
        let name = match part.cluster_name() {
            Some(name) => name,
            None => self.facts.cluster_naming(part)?.unwrap_or(part).name().to_owned(),
        };
        let edit = self.find(&Reference::new(kinds::CLUSTER.kind, &name).in_namespace(part.namespace()))?;
        let not_found = || ClusterId::not_found(part.namespace(), name, self.policy);
        Ok(match edit.both() {
            None if edit.latest().is_none() => Some(Owner { id: not_found(), cluster: None }),
            Some(sides) if !sides.old.is_terminating() => {
                Some(Owner { id: ClusterId::of(sides, self.policy), cluster: Some(sides) })
            }
            _ => None,
        })
    }
}
