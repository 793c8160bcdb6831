//! The operator's own types, read as its Java classes read them: specs and their comparison, statuses, durations and
//! versions. Nothing here looks beyond the object that it is given.

mod colour;
mod dialect;
pub mod duration;
mod given;
pub mod java;
pub mod job_spec;
pub mod parent;
pub mod resource;
pub mod spec;
pub mod timers;
pub mod version;

pub use colour::Colour;
pub use dialect::Dialect;
pub use given::Given;
pub use version::Version;

use crate::snapshot::Kind;

pub const GROUP: &str = "flink.apache.org";
pub const PARENT: Kind =
    Kind::new(GROUP, "v1beta1", "FlinkBlueGreenDeployment", "flinkbluegreendeployments").or("flinkbgdep");
pub const DEPLOYMENT: Kind = Kind::new(GROUP, "v1beta1", "FlinkDeployment", "flinkdeployments").or("flinkdep");
pub const SESSION_JOB: Kind = Kind::new(GROUP, "v1beta1", "FlinkSessionJob", "flinksessionjobs").or("sessionjob");
pub const SNAPSHOT: Kind = Kind::new(GROUP, "v1beta1", "FlinkStateSnapshot", "flinkstatesnapshots");
pub const KINDS: &[Kind] = &[PARENT, DEPLOYMENT, SESSION_JOB];
pub const BARE_NAME_KINDS: &[Kind] = KINDS;

/// The validator's limit for a FlinkDeployment.
pub const MAX_NAME_LENGTH: usize = 45;
