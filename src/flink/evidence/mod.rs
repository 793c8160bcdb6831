//! What surrounds a Flink resource and says more than its status does: the operator, the settings in effect, pods,
//! Events and stack traces. These modules read and parse, and leave every judgement to the causes.

pub mod events;
pub mod operator;
mod pending;
pub mod pod;
pub mod settings;
pub mod trace;
