//! Answers the rules' queries: from the API server, from an index of it, from files, or from files on top of it.

mod batcher;
mod index;
mod snapshot;
mod source;
mod store;
mod sync;
mod table;

pub use batcher::ListBatcher;
pub use index::Index;
pub use snapshot::Snapshot;
pub use source::{Horizon, Source, fetch_open, resolve};
pub use table::revision_of;
