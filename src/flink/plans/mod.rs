//! Repairs and actions. Each writes a `Draft`, which becomes a plan only by passing the judge of state.

pub mod actions;
pub mod draft;
mod effect;
pub mod repair;
