//! The client of the API server: connects, finds each kind's version, reads lists page by page, and watches.

mod client;
mod connection;
mod error;
mod list;
mod pages;
mod proxy;
mod results;
mod splitter;
mod versions;
mod watch;
mod weak_map;

pub use client::{DEADLINE, Reply, collection_path};
pub use error::ApiError;
pub use list::{Api, can_match};
pub use results::ListResults;
pub use watch::{Event, WATCH_TIME};
