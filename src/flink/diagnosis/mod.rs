//! Puts the causes together into the verdict on a subject: `job` for a FlinkDeployment or session job, and `bluegreen`
//! for a parent with its children.

mod activity;
pub mod bluegreen;
mod conflict;
pub mod examine;
mod family;
mod floor;
mod flow;
mod headline;
pub mod job;
mod recent_activity;
mod session;
mod situation;
