//! One file or folder for each command: its flags, and the function that runs it.

pub mod act;
pub mod churn;
pub mod completion;
pub mod diagnose;
pub mod diff;
pub mod explain;
pub mod history;
pub mod inspect;
pub mod monitor;
pub mod options;
pub mod preview;
pub mod rehearse;
pub mod repair;
pub mod restore_points;
pub mod scheduler;
pub mod snapshot;
pub mod status;
pub mod undo;
pub mod version;
pub mod wait;
