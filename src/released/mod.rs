//! The public interface, and all of it. `scripts/compat` holds it to the last release.
//!
//! An item that the program still uses is re-exported. One that it has outgrown is a deprecated
//! wrapper, which converts and calls the real one. Nothing else in the crate imports this module.
#![allow(deprecated, reason = "the wrappers name each other")]

pub mod engine;
pub mod finding;
pub mod object;
pub mod rules;

pub mod change {
    pub use crate::internal::change::{Action, Cascade, Change, Operation, UNKNOWN_USER};
}

pub mod check {
    pub use crate::internal::check::{Options, run};
}

pub mod cli {
    pub use crate::internal::cli::Cli;
}

pub mod doctor {
    pub use crate::internal::doctor::{Options, run};
}

pub mod explain {
    pub use crate::internal::explain::overview;

    #[deprecated = "run `capi-guard explain RULE`"]
    pub fn rule(rule: &super::rules::Rule) -> String {
        let super::rules::Rule { id, summary, doc, hooks, reads, .. } = *rule;
        let base = crate::internal::rules::Rule::BASE;
        crate::internal::explain::rule(&crate::internal::rules::Rule { id, summary, doc, hooks, reads, ..base })
    }
}

pub mod facts {
    pub use crate::internal::facts::{Answer, Asked, Facts, Query, Select, Unknown, together};
}

pub mod files {
    pub use crate::internal::files::read_text;
}

pub mod lookup {
    pub use crate::internal::lookup::{
        Api, ApiError, Key, Reply, Snapshot, Source, collection_path, key_of, resolve as settle,
    };
}

pub mod policy {
    pub use crate::internal::policy::{
        Before, DEFAULT, GuardedKind, Level, LockPath, Mode, Policy, PolicyError, PolicyLock, Protect, Protection,
        RequiredAnnotation, RuleId,
    };
}

pub mod registration {
    pub use crate::internal::registration::{Hook, NAME, Registration, TIMEOUT_SECONDS, Target, hooks};
}

pub mod serve {
    pub use crate::internal::serve::{App, BadReview, Options, Response, Review, certificates_as_pem, run};

    pub mod limits {
        pub use crate::internal::serve::limits::{
            BODY_BYTES, BODY_TIME, BYTES_IN_FLIGHT, CONNECTIONS, FINISH_TIME, HANDSHAKE_TIME, HEAD_BYTES, IDLE_TIME,
            LOOKUP_TIME, ORDINARY_BODY_BYTES, STREAMS_PER_CONNECTION,
        };
    }
}

pub mod text {
    pub use crate::internal::text::{
        FEW, counted, first_few, is_name, name, nearest, one_line, printable, quoted, shell_word,
    };
}

pub mod yaml {
    pub use crate::internal::yaml::{RepeatedKeys, YamlError, parse, parse_only, unknown};
}
