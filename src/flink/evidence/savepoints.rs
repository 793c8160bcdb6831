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
    let in_flink = job.checkpoints().and_then(|checkpoints| checkpoints.latest.savepoint.as_ref()?.trigger_timestamp);
    let completed = savepoints.iter().filter(|savepoint| savepoint.is_completed());
    let last_success = completed.filter_map(|savepoint| savepoint.tried).max().max(in_flink);
    let started = job.resource.status.job.started();
    savepoints.retain(|savepoint| savepoint.tried > last_success && savepoint.created() >= started);
    savepoints
}

fn in_snapshots(tried: &[StateSnapshot]) -> Option<FailedSavepoint> {
    let failed: Vec<_> =
        tried.iter().filter(|savepoint| !matches!(savepoint.outcome, Outcome::Pending | Outcome::Abandoned)).collect();
    let newest = failed.first()?;
    let oldest = failed.last()?;
    let error = newest.failure()?;
    let others = if failed.len() > 1 { format!(", like {} before it", failed.len() - 1) } else { String::new() };
    Some(FailedSavepoint { evidence: format!("{}{others}: {error}", newest.object.id()), since: oldest.created() })
}

/// Without snapshot resources, a failure leaves only an Event, or a nonce that counts as done and has no savepoint.
fn in_status(job: &JobEvidence) -> Option<FailedSavepoint> {
    let resource = job.resource;
    let last_savepoint = resource.status.job.savepoints.last_savepoint.as_ref();
    let last_success = last_savepoint.and_then(Savepoint::taken);
    let counts_from = last_success.max(resource.status.job.started());
    let error = job.history.0.iter().find(|event| event.is_triggered_savepoint_error() && event.last > counts_from);
    if let Some(event) = error {
        return Some(FailedSavepoint {
            evidence: event.evidence(job.view.now()),
            since: event.first.max(last_success),
        });
    }

    let asked = resource.spec.savepoint_nonce()?;
    let taken = last_savepoint?.trigger_nonce?;
    let is_given_up =
        asked != taken && resource.deployed()?.savepoint_nonce() == Some(asked) && job.snapshots().is_empty();
    if !is_given_up {
        return None;
    }
    let evidence =
        format!("savepointTriggerNonce {asked} counts as done, and the last savepoint is that of nonce {taken}");
    Some(FailedSavepoint { evidence, since: resource.reconciled() })
}
