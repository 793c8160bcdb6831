//! The flags that several commands share, and what they come to once the cluster or the files are open.

pub mod any_kind;
pub mod clusters;
pub mod input;
pub mod manifest;
pub mod observe;
pub mod output;
pub mod presentation;
pub mod reach;
pub mod selection;
pub mod target;
pub mod verbosity;
pub mod writing;
