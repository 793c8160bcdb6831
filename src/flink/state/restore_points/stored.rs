//! Checks restore points on storage, and finds further ones there that the cluster does not name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::sources;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::storage::StateDirectories;
use crate::flink::state::directories::{checkpoint_directory, checkpoint_root, savepoint_prefix, savepoint_root};
use crate::snapshot::{Read, Unread};

/// How many of a directory's highest checkpoints are looked at. The next bound is tried only if none was complete.
const CHECKPOINT_BOUNDS: [usize; 3] = [20, 200, 2_000];
/// These limit how many folders are looked into, since each costs a request.
const MAX_SAVEPOINTS: usize = 2_000;
const MAX_JOB_FOLDERS: usize = 100;

/// How far storage shows a job's own state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listing {
    NotAsked,
    Unread(Unread),
    /// This directory holds more than was looked at.
    CutShort(String),
    /// No complete checkpoint is where the job's settings say. They may well be somewhere else.
    Empty,
    Whole,
}

/// Checks each point, and adds those of the same jobs.
pub fn add(job: &JobEvidence, points: &mut Vec<RestorePoint>) -> Listing {
    if !job.view.may_read_storage() {
        return Listing::NotAsked;
    }
    let storage = directories(job);
    let own = checkpoint_directory(job);
    let known = points.iter().filter(|point| point.is_checkpoint()).map(RestorePoint::directory);
    let job_directories: BTreeSet<_> = known.chain(own.as_deref()).map(str::to_owned).collect();
    let mut listing = Listing::Empty;
    let mut found = Vec::new();
    for directory in job_directories {
        let complete = complete_checkpoints(&storage, &directory);
        if Some(&directory) == own.as_ref() {
            listing = match &complete {
                Ok(_) => Listing::Whole,
                Err(shortfall) => shortfall.clone(),
            };
        }
        found.extend(complete.unwrap_or_default());
    }
    match complete_savepoints(job, &storage, points) {
        Ok(savepoints) => found.extend(savepoints),
        Err(shortfall) => listing = shortfall,
    }
    points.extend(found.iter().map(|path| RestorePoint::new(path, Source::Storage, None)));
    for point in &mut *points {
        check(job, point);
        if point.source == Source::Storage {
            point.image = sources::image_of(job, point);
        }
    }
    // The path of a checkpoint in the HA data is only derived, so one that does not exist was a wrong guess.
    points.retain(|point| point.source != Source::HaData || point.exists != Some(false));
    listing
}

pub fn check(job: &JobEvidence, point: &mut RestorePoint) {
    look_up(&directories(job), point);
}

/// Notes whether the point has a `_metadata` file, and what that begins with.
pub fn look_up(storage: &StateDirectories, point: &mut RestorePoint) {
    match storage.completed(&point.path) {
        Read::Present((written, header)) => {
            point.exists = Some(true);
            point.taken = point.taken.or(Some(written));
            point.header = header;
        }
        Read::Absent => point.exists = Some(false),
        Read::Unread(_) => {}
    }
}

/// The newest complete checkpoint in a job's checkpoint directory.
pub fn newest_in(job: &JobEvidence, directory: &str) -> Option<String> {
    complete_checkpoints(&directories(job), directory.trim_end_matches('/')).ok()?.into_iter().next()
}

/// The latest checkpoint of any job in the same checkpoint root, if it is later than `point`. Each deployment has a
/// folder of its own, so that may be where an earlier job of this name got to.
pub fn later_in_another_folder(job: &JobEvidence, point: &RestorePoint) -> Result<Option<RestorePoint>, Listing> {
    if !job.view.may_read_storage() {
        return Err(Listing::NotAsked);
    }
    let Some(root) = checkpoint_root(job) else { return Ok(None) };
    let storage = directories(job);
    let folders = storage.folders(&root).map_err(Listing::Unread)?;
    if folders.len() > MAX_JOB_FOLDERS {
        return Err(Listing::CutShort(root));
    }
    // Collected first, so that all the folders are asked for at once.
    let listed: Vec<_> = folders.iter().map(|name| complete_checkpoints(&storage, &format!("{root}/{name}"))).collect();
    let mut others = Vec::new();
    for complete in listed.into_iter().filter(|complete| *complete != Err(Listing::Empty)) {
        let mut newest = RestorePoint::new(&complete?[0], Source::Storage, None);
        check(job, &mut newest);
        others.push(newest);
    }
    others.retain(|other| !other.is_at(&point.path) && other.taken >= point.taken);
    Ok(others.into_iter().max_by_key(|other| (other.taken, other.number())))
}

/// The complete checkpoints in a directory, highest first, and at least one. Failed checkpoints leave empty folders,
/// and any number of those can lie above the last good one.
pub fn complete_checkpoints(storage: &StateDirectories, directory: &str) -> Result<Vec<String>, Listing> {
    let folders = storage.folders(directory).map_err(Listing::Unread)?;
    let mut numbers: Vec<u64> = folders.iter().filter_map(|name| name.strip_prefix("chk-")?.parse().ok()).collect();
    numbers.sort_by_key(|number| Reverse(*number));
    for bound in CHECKPOINT_BOUNDS {
        let complete = complete(storage, numbers.iter().take(bound).map(|number| format!("{directory}/chk-{number}")))?;
        if !complete.is_empty() {
            return Ok(complete);
        }
        if numbers.len() <= bound {
            return Err(Listing::Empty);
        }
    }
    Err(Listing::CutShort(directory.to_owned()))
}

/// Jobs often share a savepoint directory, so only those count whose job is known to be this one or its forerunner.
fn complete_savepoints(
    job: &JobEvidence,
    storage: &StateDirectories,
    known: &[RestorePoint],
) -> Result<Vec<String>, Listing> {
    let Some(root) = savepoint_root(job) else { return Ok(Vec::new()) };
    let ids = known.iter().filter_map(|point| point.folder().strip_prefix("savepoint-"));
    let prefixes: Vec<_> = ids.chain(job.resource.status.job.job_id.as_deref()).map(savepoint_prefix).collect();
    let mut folders = storage.folders(&root).map_err(Listing::Unread)?;
    folders.retain(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    if folders.len() > MAX_SAVEPOINTS {
        return Err(Listing::CutShort(root));
    }
    complete(storage, folders.iter().map(|name| format!("{root}/{name}")))
}

/// The paths that have a `_metadata` file. It fails if any one could not be read, because that one may be complete.
pub fn complete(storage: &StateDirectories, paths: impl Iterator<Item = String>) -> Result<Vec<String>, Listing> {
    // Collected first, so that all are asked for at once.
    let reads: Vec<_> = paths.map(|path| (storage.completed(&path), path)).collect();
    let mut complete = Vec::new();
    for (read, path) in reads {
        if read.known().map_err(Listing::Unread)?.is_some() {
            complete.push(path);
        }
    }
    Ok(complete)
}

pub(super) fn directories<'a>(job: &JobEvidence<'a>) -> StateDirectories<'a> {
    StateDirectories::new(job.view, checkpoint_root(job).into_iter().chain(savepoint_root(job)).collect())
}
