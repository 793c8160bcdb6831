//! Why a job is stuck or at risk. `config` knows Flink's configuration files, `job` builds on it for FlinkDeployments
//! and session jobs, and `bluegreen` on that for their parents.

pub mod bluegreen;
pub mod config;
pub mod job;
pub mod marks;
