//! Runs the rules on one change, and keeps the promises that hold for all of them.

mod evaluation;
mod exemption;
mod message;
mod overrides;
mod verdict;
mod worse;

pub use evaluation::{Stage, examine, judge};
pub use exemption::{EXEMPT_USERS, Exemption};
pub use message::{Line, refusal_message};
pub use verdict::{Group, Outcome, SHOWN, Verdict};
