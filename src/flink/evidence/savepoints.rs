//! How the savepoints of a running job have gone, whether asked for by hand or periodic.

use super::job::JobEvidence;
use super::state_snapshot::{Outcome, StateSnapshot};
use crate::base::time::Timestamp;
use crate::flink::api::resource::Savepoint;

pub struct FailedSavepoint {
    pub evidence: String,
    /// When the first of the failures in a row was.
    pub since: Option<Timestamp>,
}

/// The latest savepoint of this run of the job, if that has failed.
pub fn last_failure(job: &JobEvidence) -> Option<FailedSavepoint> {
    in_snapshots(&since_last_success(job)).or_else(|| in_status(job))
}

/// The savepoints that this run of the job has tried since one last completed, newest first.
pub fn since_last_success(job: &JobEvidence) -> Vec<StateSnapshot> {
    let mut savepoints: Vec<_> = job.snapshots().into_iter().filter(|snapshot| snapshot.is_savepoint).collect();
    let by_flink = job.checkpoints().and_then(|it| it.latest.savepoint.as_ref()?.trigger_timestamp);
    let success = savepoints.iter().filter(|it| it.is_completed()).filter_map(|it| it.tried).max().max(by_flink);
    let started = job.resource.status.job.started();
    savepoints.retain(|it| it.tried > success && it.created() >= started);
    savepoints
}

fn in_snapshots(tried: &[StateSnapshot]) -> Option<FailedSavepoint> {
    let failed: Vec<_> =
        tried.iter().filter(|it| !matches!(it.outcome, Outcome::Pending | Outcome::Abandoned)).collect();
    let (newest, oldest) = (failed.first()?, failed.last()?);
    let error = newest.failure()?;
    let others = if failed.len() > 1 { format!(", like {} before it", failed.len() - 1) } else { String::new() };
    Some(FailedSavepoint { evidence: format!("{}{others}: {error}", newest.object.id()), since: oldest.created() })
}

/// Without snapshot resources, a failure leaves only an Event, or a nonce that counts as done and has no savepoint.
fn in_status(job: &JobEvidence) -> Option<FailedSavepoint> {
    let (resource, info) = (job.resource, &job.resource.status.job.savepoints);
    let success = info.last_savepoint.as_ref().and_then(Savepoint::taken);
    let mut events = job.history.0.iter();
    if let Some(event) = events
        .find(|event| event.is_triggered_savepoint_error() && event.last > success.max(resource.status.job.started()))
    {
        return Some(FailedSavepoint { evidence: event.evidence(job.view.now()), since: event.first.max(success) });
    }
    let (asked, taken) = (resource.spec.savepoint_nonce()?, info.last_savepoint.as_ref()?.trigger_nonce?);
    let is_given_up =
        asked != taken && resource.deployed()?.savepoint_nonce() == Some(asked) && job.snapshots().is_empty();
    let evidence =
        format!("savepointTriggerNonce {asked} counts as done, and the last savepoint is that of nonce {taken}");
    is_given_up.then_some(FailedSavepoint { evidence, since: resource.reconciled() })
}
