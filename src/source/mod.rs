//! Brings judgements what they read, from a cluster or from files.
//!
//! [`Source`] runs a judgement until it lacks nothing. `follow` keeps the snapshot up to date for a judgement that is
//! made again and again, and `fleet` decides which of many judgements are due.

pub mod dated;
mod driver;
mod feed;
mod feed_states;
mod fetch;
pub mod fleet;
pub mod follow;
mod judged;
mod member;
mod metric_caches;
mod read_ahead;
mod requests;

pub use driver::{ObservationLimits, Source};
