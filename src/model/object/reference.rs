//! An object as another names it: by group, kind and name.

use std::fmt;

use super::kind::Kind;
use crate::util::text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

/// What tells an object from all others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
}

impl Reference {
    pub fn new(kind: &Kind, name: &str) -> Self {
        Self { kind: kind.clone(), name: name.to_owned() }
    }

    pub fn in_namespace(self, namespace: &str) -> Key {
        Key { namespace: namespace.to_owned(), kind: self.kind, name: self.name }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, text::name(&self.name))
    }
}
