//! Runs the rules on one change, and keeps the promises that hold for all of them.

mod evaluation;
mod message;
mod override_advice;
mod verdict;
mod worse;

pub use evaluation::{Stage, examine, judge, weigh};
pub use message::{Line, refusal_message};
pub use verdict::{Outcome, SHOWN, Verdict};
