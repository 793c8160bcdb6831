//! Plans the repair of a subject. The causes say which fixes apply, and the models say whether those are safe.

pub mod bluegreen;
mod config_file;
pub mod job;
