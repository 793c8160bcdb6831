//! What surrounds a Flink resource and says more than its status does: the operator, the settings in effect, pods,
//! Events, snapshots, stack traces and Flink's own answers. These modules read and parse, and leave every judgement to the causes.

pub mod events;
pub mod failures;
pub mod ha;
pub mod health_record;
pub mod operator;
mod pending;
pub mod pod;
pub mod rest;
pub mod settings;
pub mod state_snapshot;
pub mod storage;
pub mod trace;
