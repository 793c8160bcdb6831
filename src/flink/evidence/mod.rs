//! What surrounds a Flink resource and says more than its status does: the operator, the settings in effect, pods,
//! Events, snapshots, logs and Flink's own answers. Each is parsed here, once, and everything else works on the types.

pub mod autoscaler;
pub mod checkpoint_timing;
pub mod checkpoints;
pub mod children;
pub mod events;
pub mod failures;
pub mod generated;
pub mod ha;
pub mod health_record;
pub mod job;
pub mod lag;
pub mod liveness;
pub mod marks;
pub mod operator;
pub mod options;
pub mod pod;
pub mod rest;
pub mod savepoints;
pub mod settings;
pub mod spec_change;
pub mod start_log;
pub mod state_snapshot;
pub mod storage;
pub mod tasks;
pub mod trace;
pub mod workers;
