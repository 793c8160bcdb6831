//! What becomes of a job's state. One function, [`continuity`], answers that for every start of a job, whether an action,
//! a repair or somebody's manifest causes it.
//!
//! It compares where the job will start from, which the model tells, with the newest state that the job has, which the
//! evidence tells. State counts as kept only where something that was read proves it.

mod answer;
mod continuity;
pub mod directories;
pub mod disposal;
pub mod durability;
mod earlier_run;
pub mod first_start;
mod fit;
pub mod handover;
pub mod late_edit;
mod newest;
pub mod release;
pub mod remains;
pub mod restore_points;
pub mod rewind;
pub mod starts;
mod words;

pub use answer::{Abandoned, Abandonment, Continuity, Gap, Loss, Obstacle};
pub use words::{rescue, unfit};
