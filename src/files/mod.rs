//! The files that a user names, where `-` is standard input, and the two formats that we store.
//!
//! `contents` turns dumps and manifests into a snapshot. `journal` and `snapshot` have types of their own, since what
//! one release wrote must open in every later one.

mod contents;
mod input;
pub mod journal;
pub mod snapshot;
mod stored;
pub mod yaml;

pub use contents::{Contents, GENERATED};
pub use input::{fault, name, names, open, read_bytes, replace};
