//! The savepoints that the operator lists in a status, and deletes as newer ones come.

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::SignedDuration;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::settings::{DEFAULT_CHECKPOINT_TIMEOUT, Settings};
use crate::snapshot::Unread;

pub const CLEANUP: &str = "kubernetes.operator.savepoint.cleanup.enabled";
const MAX_AGE: &str = "kubernetes.operator.savepoint.history.max.age";
const MAX_COUNT: &str = "kubernetes.operator.savepoint.history.max.count";
const DEFAULT_MAX_AGE: SignedDuration = SignedDuration::from_hours(24);
pub const DEFAULT_MAX_COUNT: usize = 10;

/// The index of `path` in the status's history of savepoints, which is oldest first.
pub fn place_in_history(job: &JobEvidence, path: &str) -> Option<usize> {
    let point = RestorePoint::new(path, Source::History, None);
    let mut history = job.resource.status.job.savepoints.savepoint_history.iter();
    history.position(|entry| entry.location.as_ref().is_some_and(|location| point.is_at(location)))
}

/// Whether one more savepoint makes the operator delete the files at `path`. The operator spares an old savepoint only
/// while it is the newest. FlinkStateSnapshots count towards its limit too.
pub fn is_deleted_by_next_savepoint(job: &JobEvidence, path: &str) -> Result<bool, Unread> {
    let Some(place) = place_in_history(job, path) else { return Ok(false) };
    let settings = &job.settings;
    if settings.is(CLEANUP, "false") {
        return Ok(false);
    }
    // The operator's own thresholds cap what a job may ask for.
    let age_limit = settings.duration(&format!("{MAX_AGE}.threshold"), SignedDuration::MAX)?;
    let max_age = settings.duration(MAX_AGE, DEFAULT_MAX_AGE)?.min(age_limit);
    let count_limit = count_in(settings, &format!("{MAX_COUNT}.threshold"))?.unwrap_or(usize::MAX);
    let max_count = count_in(settings, MAX_COUNT)?.unwrap_or(DEFAULT_MAX_COUNT).min(count_limit).max(1);

    let history = &job.resource.status.job.savepoints.savepoint_history;
    let resources = job.snapshots().iter().filter(|snapshot| snapshot.is_savepoint && snapshot.is_completed()).count();
    let newer = history.len() - place + resources;
    // The files must last while the new savepoint is taken, and then while they are restored.
    let needed_for = settings.checkpoint_timeout().unwrap_or(DEFAULT_CHECKPOINT_TIMEOUT).saturating_mul(2);
    let taken = history[place].taken();
    Ok(newer >= max_count || taken.is_none() || job.view.is_older(taken, max_age.saturating_sub(needed_for)))
}

fn count_in(settings: &Settings, key: &str) -> Result<Option<usize>, Unread> {
    Ok(settings.get(key).known()?.and_then(|text| text.parse().ok()))
}
