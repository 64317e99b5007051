//! The path of a policy's lock, in the form that the public [`Policy`](super::Policy) fixes.
//! Everything else uses [`Path`].

use crate::internal::object::{self, Path};

/// A path in the part of an object whose changes reach the guard.
#[derive(Clone, Debug)]
pub struct LockPath(pub FieldPath);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl FieldPath {
    /// Stops at a `[]`, which it cannot hold.
    pub(crate) fn from_path(path: &Path) -> Self {
        let steps = path.steps().iter().map_while(|step| match step {
            object::Step::Key(key) => Some(Step::Key(key.to_string())),
            object::Step::Index(index) => Some(Step::Index(*index)),
            object::Step::Each | object::Step::Keyed { .. } => None,
        });
        Self(steps.collect())
    }

    pub(crate) fn to_path(&self) -> Path {
        let steps = self.0.iter().map(|step| match step {
            Step::Key(key) => object::Step::Key(key.clone().into()),
            Step::Index(index) => object::Step::Index(*index),
        });
        steps.collect()
    }
}
