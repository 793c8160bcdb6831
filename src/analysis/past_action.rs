//! An action that a journal records for a job. The job itself may be gone by now.

use crate::base::time::Timestamp;
use crate::snapshot::ObjectRef;

#[derive(Clone)]
pub struct PastAction {
    pub subject: ObjectRef,
    pub at: Timestamp,
    /// Flink's ids for the job, as its status had them when it was written to.
    pub job_ids: Vec<String>,
    /// Whether it had the job started from a restore point.
    pub has_chosen_state: bool,
}
