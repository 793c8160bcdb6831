//! Finds writers that loop without getting anywhere, from the events of an audit log or a watch.
//!
//! What is kept of an object is small and bounded, so memory grows with the objects written and not with the events.

pub mod audit;
mod busiest;
mod fight;
mod findings;
mod hash;
mod history;
mod intake;
mod loops;
mod outline;
mod pattern;
mod resource;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod values;
mod writer;

pub use busiest::BusyWriter;
pub use findings::ALL as CAUSES;
pub use intake::Churn;
