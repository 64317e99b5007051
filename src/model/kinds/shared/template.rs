//! The spec of any template.

use crate::model::kinds::record::reaction::{Reaction, Reactions, spec};

pub const REACTIONS: Reactions = &[(Reaction::Content, spec![template.metadata, template.spec])];
