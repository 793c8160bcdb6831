//! Takes a plan from the screen to the cluster: dry run, confirm, journal, write, watch.
//!
//! It knows no controller. A plan comes from a pure function, which the engine asks again before each write. A `repair`
//! and an `action` differ only in what goes into the journal, and in how they read their goal. An undo is a repair.

pub mod action;
mod cluster_identity;
mod engine;
mod execute;
mod interrupt;
mod journal;
mod past_actions;
pub mod rehearsal;
mod repair;
#[cfg(test)]
mod tests;
pub mod undo;
mod verify;
mod wait;

pub use cluster_identity::identify;
pub use engine::{Engine, Options, WriteMode};
pub use past_actions::past_actions;
pub use repair::Repair;
