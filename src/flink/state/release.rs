//! Finds the state that the present release was started from.

use super::{disposal, restore_points};
use crate::analysis::progress::{Release, StartedFrom};
use crate::base::time::Timestamp;
use crate::flink::api::resource::Resource;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::spec_change::SpecChanged;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};

/// What the job that is deployed now runs, and started from.
pub fn deployed(job: &JobEvidence) -> Release {
    let image = job.resource.spec.image();
    let image = if image.is_empty() { None } else { Some(image.to_owned()) };
    Release { image, start: start_by_flink(job).or_else(|| start_by_status(job.resource)) }
}

fn start_by_flink(job: &JobEvidence) -> Option<StartedFrom> {
    let live = job.live()?;
    // After a failure, Flink names what the job was last restored from, and no longer what it began with.
    if !live.exceptions.is_empty() {
        return None;
    }
    match live.checkpoints()?.restored_path() {
        Some(path) => Some(StartedFrom::Path(path.to_owned())),
        None => Some(StartedFrom::Nothing),
    }
}

fn start_by_status(resource: &Resource) -> Option<StartedFrom> {
    if resource.was_upgraded() && !resource.spec.is_stateful() && !resource.was_redeployed() {
        return Some(StartedFrom::Nothing);
    }
    if let Some(path) = resource.restore_point() {
        return Some(StartedFrom::Path(path.to_owned()));
    }
    if resource.status.job.upgrade_savepoint_path.is_some() { Some(StartedFrom::HaData) } else { None }
}

/// The savepoint of the upgrade that brought in the release, or why that is not known. Each later restart or rescale
/// replaces the path in the status with one that the release wrote.
pub fn savepoint_before(job: &JobEvidence) -> Result<String, &'static str> {
    let resource = job.resource;
    let last_start = restore_points::last_start(job)
        .ok_or("No savepoint of the release's start is known. A last-state upgrade takes none.")?;
    let edit = job.history.last_edit();
    let was_restored = resource.was_redeployed();
    if edit.as_ref().is_some_and(SpecChanged::is_only_a_restart) {
        return Err("The job was restarted after the release, from state that the release wrote.");
    }
    // A parent creates a new child for a restore, so the child's Events do not show that there was one.
    if resource.parent().is_some() && was_restored {
        return Err(
            "The job was last started by a restore and not by a cutover, so the release may have written that state.",
        );
    }
    if edit.is_none() && (resource.spec.restart_nonce().is_some() || was_restored) {
        return Err(
            "The job has been restarted or restored, and no Event is left to show that this was before the release.",
        );
    }
    if !resource.may_be_rescaled(job.view) {
        return Ok(last_start);
    }
    edit.and_then(|edit| first_upgrade_since(job, edit.at?))
        .ok_or("The autoscaler may have restarted the job since the release, from state that the release wrote.")
}

/// The earliest savepoint that the operator has taken for an upgrade since then.
fn first_upgrade_since(job: &JobEvidence, since: Timestamp) -> Option<String> {
    let snapshots = job.snapshots().into_iter().filter(StateSnapshot::is_for_upgrade);
    let (earlier, later): (Vec<_>, Vec<_>) = snapshots.partition(|snapshot| snapshot.created() < Some(since));
    // The operator deletes the oldest first. If it has had reason to, the one that is wanted may be gone.
    if earlier.is_empty() && later.len() >= disposal::DEFAULT_MAX_COUNT {
        return None;
    }
    match later.into_iter().next_back()?.outcome {
        Outcome::Completed { path, .. } => Some(path),
        _ => None,
    }
}
