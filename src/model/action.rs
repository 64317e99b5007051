//! What an effect does to a cluster. The plan shows it, and a policy's gates name it.

use serde::{Deserialize, Serialize};

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Destroy,
    Unprotect,
    Override,
    Replace,
    Unknown,
    Upgrade,
    Scale,
    Update,
    Defer,
    Create,
    Ignore,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Unprotect => "unprotect",
            Self::Override => "override",
            Self::Replace => "replace",
            Self::Unknown => "unknown",
            Self::Upgrade => "upgrade",
            Self::Scale => "scale",
            Self::Update => "update",
            Self::Defer => "defer",
            Self::Create => "create",
            Self::Ignore => "ignore",
        }
    }
}
