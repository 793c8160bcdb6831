//! The kinds of custom resource that the operator defines.

use crate::snapshot::Kind;

const GROUP: &str = "flink.apache.org";
pub const PARENT: Kind =
    Kind::new(GROUP, "v1beta1", "FlinkBlueGreenDeployment", "flinkbluegreendeployments").or("flinkbgdep");
pub const DEPLOYMENT: Kind = Kind::new(GROUP, "v1beta1", "FlinkDeployment", "flinkdeployments").or("flinkdep");
pub const SESSION_JOB: Kind = Kind::new(GROUP, "v1beta1", "FlinkSessionJob", "flinksessionjobs").or("sessionjob");
pub const SNAPSHOT: Kind = Kind::new(GROUP, "v1beta1", "FlinkStateSnapshot", "flinkstatesnapshots");
pub const KINDS: &[Kind] = &[PARENT, DEPLOYMENT, SESSION_JOB];
pub const BARE_NAME_KINDS: &[Kind] = KINDS;
