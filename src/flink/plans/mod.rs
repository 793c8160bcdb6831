//! Plans repairs and actions. Each writes a `Draft`, which becomes a plan only once its effect on state is judged.

pub mod actions;
pub mod draft;
mod effect;
pub mod repair;
