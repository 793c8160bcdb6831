//! The operator's own types, read as its Java classes read them: specs and their comparison, statuses, durations and
//! versions. Nothing here looks beyond the object that it is given.

mod colour;
mod dialect;
pub mod duration;
mod given;
pub mod java;
pub mod job_spec;
mod kinds;
pub mod parent;
pub mod resource;
pub mod spec;
pub mod timers;
pub mod version;

pub use colour::Colour;
pub use dialect::Dialect;
pub use given::OperatorAssumptions;
pub use kinds::{BARE_NAME_KINDS, DEPLOYMENT, KINDS, PARENT, SESSION_JOB, SNAPSHOT};
pub use version::Version;

/// The longest name that the operator's validator accepts for a FlinkDeployment.
pub const MAX_NAME_LENGTH: usize = 45;
