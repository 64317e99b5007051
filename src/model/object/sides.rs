//! Something before and after a change.

use serde::Serialize;

use super::json::Json;
use super::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Sides<T> {
    pub old: T,
    pub new: T,
}

impl<T> Sides<T> {
    pub fn unchanged(value: T) -> Self
    where
        T: Clone,
    {
        Self { old: value.clone(), new: value }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { old: convert(self.old), new: convert(self.new) }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { old: &self.old, new: &self.new }
    }

    pub fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { old: (self.old, other.old), new: (self.new, other.new) }
    }

    pub fn each(self) -> impl Iterator<Item = T> {
        [self.old, self.new].into_iter()
    }

    pub fn differ(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

impl<T> Sides<Option<T>> {
    /// `None` if it comes or goes.
    pub fn both(self) -> Option<Sides<T>> {
        Some(Sides { old: self.old?, new: self.new? })
    }

    pub fn latest(self) -> Option<T> {
        self.new.or(self.old)
    }

    pub fn borrowed(&self) -> Sides<Option<&T>> {
        self.as_ref().map(Option::as_ref)
    }
}

impl<T, E> Sides<Result<T, E>> {
    pub fn transpose(self) -> Result<Sides<T>, E> {
        Ok(Sides { old: self.old?, new: self.new? })
    }
}

impl<'a> Sides<&'a Json> {
    /// The keys of both maps, each once.
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        let added = self.new.entries().iter().filter(move |(key, _)| self.old.entry(key).is_none());
        self.old.entries().iter().chain(added).map(|(key, _)| key.as_str())
    }

    pub fn get(self, key: &str) -> Self {
        self.map(|json| json.get(key))
    }

    pub fn field(self, path: &Path) -> Self {
        self.map(|json| json.field(path))
    }
}
