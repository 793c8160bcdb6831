//! Collects restore points from each place in the cluster and in Flink that names one.

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::flink::api::Colour;
use crate::flink::api::resource::{JobManager, JobState, is_restore_point};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::options::{CLAIM_MODE, START_PATH};
use crate::flink::evidence::rest::Checkpoint;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::evidence::{generated, ha, start_log};
use crate::flink::state::directories::{checkpoint_directory, is_of_a_rehearsal, is_own};
use crate::flink::state::earlier_run;
use crate::flink::state::rewind::Rewind;

/// What the cluster and Flink tell of, in no order.
pub fn all(job: &JobEvidence) -> Vec<RestorePoint> {
    let mut points = [in_flink(job), in_history(job), in_snapshots(job), starts(job)].concat();
    points.extend(in_ha_data(job));
    points.extend(where_it_ended(job, &points));
    for point in &mut points {
        if point.image.is_none() {
            point.image = image_of(job, point);
        }
    }
    points
}

/// The points that the job was started from or told to start from, now or earlier.
pub fn starts(job: &JobEvidence) -> Vec<RestorePoint> {
    let resource = job.resource;
    let mut last = Vec::from_iter(resource.restore_point().map(str::to_owned));
    if !job.is_session_job() {
        let settings = job.generated().if_present().as_ref().and_then(generated::settings).unwrap_or_default();
        let configured = START_PATH.names.iter().find_map(|name| settings.get(*name)).map(String::as_str);
        let logged = job.log().and_then(start_log::start_path);
        last.extend(configured.into_iter().chain(logged).filter(|path| !path.contains("/chk-")).map(str::to_owned));
    }
    let mut points: Vec<_> = last.iter().filter_map(|path| point(Some(path), Source::LastStart, None)).collect();
    points.extend(point(resource.spec.initial_savepoint(), Source::Initial, None));
    for change in job.history.spec_changes() {
        let replaced = change.field("job.initialSavepointPath").and_then(|path| path.old);
        points.extend(point(replaced, Source::EarlierInitial, None));
    }
    points
}

/// Whether the job has run in claim mode. It then treats what it started from as a checkpoint of its own, and deletes
/// it once it has a newer one.
pub fn has_claimed_its_starts(job: &JobEvidence) -> bool {
    job.running_settings.option_is(&CLAIM_MODE, "claim") && earlier_run::may_have_run(job)
}

/// Whether this job or one before it was started from the point. If claim mode has deleted it since, its
/// FlinkStateSnapshot still says COMPLETED.
pub fn was_a_start(job: &JobEvidence, point: &RestorePoint) -> bool {
    let is_of_upgrade = |snapshot: &StateSnapshot| snapshot.is_for_upgrade() && has_written(snapshot, point);
    !is_own(job, point)
        && (starts(job).iter().any(|start| start.is_at(&point.path)) || job.snapshots().iter().any(is_of_upgrade))
}

fn has_written(snapshot: &StateSnapshot, point: &RestorePoint) -> bool {
    matches!(&snapshot.outcome, Outcome::Completed { path, .. } if point.is_at(path))
}

fn point(path: Option<&str>, source: Source, taken: Option<Timestamp>) -> Option<RestorePoint> {
    Some(RestorePoint::new(path.filter(|path| is_restore_point(path))?, source, taken))
}

fn unless_discarded(checkpoint: Option<&Checkpoint>, source: Source) -> Option<RestorePoint> {
    let checkpoint = checkpoint.filter(|checkpoint| !checkpoint.discarded)?;
    point(checkpoint.external_path.as_deref(), source, checkpoint.trigger_timestamp)
}

fn in_flink(job: &JobEvidence) -> Vec<RestorePoint> {
    let Some(checkpoints) = job.checkpoints() else { return Vec::new() };
    let latest = &checkpoints.latest;
    let mut points = Vec::from_iter(unless_discarded(latest.completed.as_ref(), Source::Checkpoint));
    // Flink still names a rehearsal's savepoint after it has been deleted. While it exists, its FlinkStateSnapshot
    // names it.
    if let Some(savepoint) = unless_discarded(latest.savepoint.as_ref(), Source::Savepoint)
        && !is_of_a_rehearsal(&savepoint)
    {
        points.push(savepoint);
    }
    // Until the job completes a checkpoint, its latest is the one that it recovered from its HA data.
    if latest.completed.is_none()
        && let Some(restored) = point(checkpoints.restored_path(), Source::HaData, None)
        && restored.is_checkpoint()
        && is_own(job, &restored)
    {
        points.push(restored);
    }
    points
}

fn in_ha_data(job: &JobEvidence) -> Option<RestorePoint> {
    // After a rewind the HA data is of the new run, which began from old state.
    if job.live().is_some_and(|live| live.last_checkpoint().is_some()) || Rewind::of(job).is_some() {
        return None;
    }
    let directory = checkpoint_directory(job)?;
    let number = ha::newest_checkpoint(&job.ha_config_map().if_present()?)?;
    // The HA data also lists the point that the job started from, which may lie in another directory.
    let restored = job.checkpoints().and_then(|checkpoints| checkpoints.latest.restored.as_ref());
    if restored.is_some_and(|restored| restored.id == Some(number)) {
        return None;
    }
    point(Some(&format!("{directory}/chk-{number}")), Source::HaData, None)
}

fn in_history(job: &JobEvidence) -> Vec<RestorePoint> {
    let info = &job.resource.status.job.savepoints;
    let history = info.savepoint_history.iter().chain(&info.last_savepoint);
    history.filter_map(|savepoint| point(savepoint.location.as_deref(), Source::History, savepoint.taken())).collect()
}

/// The operator notes the newest state of a job that it sees end. It also writes FINISHED whenever it deletes a cluster,
/// and the path in the status is then still the one that the job began with.
fn where_it_ended(job: &JobEvidence, others: &[RestorePoint]) -> Option<RestorePoint> {
    let resource = job.resource;
    let state = resource.job_state();
    let recorded = resource.status.job.upgrade_savepoint_path.as_deref().or(resource.status.job.last_savepoint());
    let end = point(recorded, Source::End, None)?;
    if is_own(job, &end) && end.is_checkpoint() {
        return Some(end);
    }
    if !state.has_ended() || resource.was_left_to_ha() {
        return None;
    }
    let is_seen_to_end = state != JobState::Finished || resource.job_manager() != Some(JobManager::Missing);
    let was_stopped = resource.record().and_then(Result::ok).is_some_and(|record| record.is_suspended());
    let taken = others.iter().filter(|other| other.is_at(&end.path)).find_map(|other| other.taken);
    let has_run_since = taken.is_some() && resource.status.job.started() > taken;
    if is_seen_to_end || (was_stopped && !has_run_since) { Some(end) } else { None }
}

fn in_snapshots(job: &JobEvidence) -> Vec<RestorePoint> {
    // A checkpoint's resource stays COMPLETED when Flink has replaced the checkpoint with a newer one.
    let mut is_replaced = !job.takes_checkpoints().is_absent() || job.live().is_some();
    let mut points = Vec::new();
    for snapshot in job.snapshots().into_iter().chain(of_earlier_colours(job)) {
        let Outcome::Completed { path, at } = &snapshot.outcome else { continue };
        if snapshot.is_savepoint || !is_replaced {
            let source = Source::Snapshot(snapshot.object.id().clone());
            if let Some(point) = point(Some(path), source, *at) {
                points.push(RestorePoint { image: snapshot.image(), ..point });
            }
        }
        is_replaced |= !snapshot.is_savepoint;
    }
    points
}

/// The savepoints of a parent's earlier children. Those since this child's start are of a release that did not take over.
fn of_earlier_colours(job: &JobEvidence) -> Vec<StateSnapshot> {
    let Some(parent) = job.resource.parent().and_then(|id| job.view.get(&id).if_present()) else { return Vec::new() };
    let mut savepoints = Vec::new();
    for child in Colour::children_of(parent.id()) {
        savepoints.extend(StateSnapshot::since(job.view, &child, parent.meta().creation_timestamp).unwrap_or_default());
    }
    savepoints.retain(|snapshot| snapshot.is_savepoint && snapshot.created() < job.resource.created());
    savepoints
}

/// The image of the job that took it. A job keeps its id through a `last-state` upgrade, so the time counts too.
pub fn image_of(job: &JobEvidence, point: &RestorePoint) -> Option<String> {
    let resource = job.resource;
    let is_since_deployed = point.source == Source::End || point.taken >= resource.reconciled();
    if is_own(job, point) && is_since_deployed {
        return Some(resource.running_spec().image().to_owned()).filter(|image| !image.is_empty());
    }
    let edit = job.history.last_edit()?;
    // A rescale is an upgrade too, and may leave no Event. Its savepoint is of the image that runs now.
    let is_of_release = point.source == Source::LastStart && !edit.is_redeploy() && !resource.may_be_rescaled(job.view);
    // A release that never ran passes on the savepoint that it was given.
    if is_of_release && !existed_before(job, point, edit.first_seen) { job.replaced_image() } else { None }
}

fn existed_before(job: &JobEvidence, point: &RestorePoint, time: Option<Timestamp>) -> bool {
    let has_taken_it = |snapshot: &StateSnapshot| snapshot.created() < time && has_written(snapshot, point);
    job.resource.spec.initial_savepoint().is_some_and(|path| point.is_at(path))
        || job.snapshots().iter().any(has_taken_it)
}
