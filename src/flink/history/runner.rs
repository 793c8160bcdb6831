//! What is known about one name under which the job has run.

use crate::flink::evidence::events::Event;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::snapshot::ObjectRef;

/// The name of a resource that runs the job, or has run it. A parent uses the names of its children again and again.
pub struct Runner<'a> {
    pub id: &'a ObjectRef,
    /// The newest comes first.
    pub events: Vec<Event>,
    pub snapshots: Vec<StateSnapshot>,
    /// The resource that has the name now.
    pub present: Option<JobEvidence<'a>>,
}
