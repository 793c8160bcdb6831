//! Plans the repair of a subject. The causes say which fixes apply. Whether those are safe is asked of the models.

pub mod bluegreen;
mod config_file;
pub mod job;
