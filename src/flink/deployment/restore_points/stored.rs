//! What storage adds to the restore points that the cluster tells of.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::deployment::validation::{CHECKPOINT_DIRECTORY, SAVEPOINT_DIRECTORY};
use crate::flink::evidence::storage::StateDirectories;
use crate::snapshot::{Read, Unread};

/// For each directory. Each point costs a request.
const MAX_CHECKPOINTS: usize = 20;
const MAX_SAVEPOINTS: usize = 500;

/// Checks each point and adds those of the same jobs. Says whether all of `own`, the present job's directory, was read.
pub fn add(facts: &DeploymentFacts, own: Option<&str>, points: &mut Vec<RestorePoint>) -> bool {
    if !facts.view.may_read_storage() {
        return false;
    }
    let storage = directories(facts);
    let parents = points.iter().filter(|point| point.is_checkpoint()).filter_map(|it| it.path.rsplit_once("/chk-"));
    let job_directories: BTreeSet<_> = parents.map(|(directory, _)| directory).chain(own).map(str::to_owned).collect();
    let mut is_listed = false;
    // Storage tells the time to the second, so among equals this order decides.
    let mut found = Vec::new();
    for directory in &job_directories {
        let Ok(paths) = checkpoints(&storage, directory) else { continue };
        let is_read = |path: &String| storage.completed(path).known().is_ok();
        is_listed |= Some(&**directory) == own && paths.iter().all(is_read);
        found.extend(paths);
    }
    found.extend(savepoints(facts, &storage, points));
    points.extend(found.iter().map(|path| RestorePoint::new(path, Source::Storage, None)));
    for point in &mut *points {
        check(facts, point);
    }
    points.retain(|point| match point.source {
        Source::Storage => point.exists == Some(true),
        Source::HaData => point.exists != Some(false),
        _ => true,
    });
    is_listed
}

/// The newest complete checkpoint in a job's checkpoint directory.
pub fn newest_in(facts: &DeploymentFacts, directory: &str) -> Option<String> {
    let storage = facts.view.may_read_storage().then(|| directories(facts))?;
    let paths = checkpoints(&storage, directory.trim_end_matches('/')).ok()?;
    // One that could not be read may be complete, so no older one is taken in its place.
    paths.into_iter().find(|path| !storage.completed(path).is_absent())
}

/// Highest first.
fn checkpoints(storage: &StateDirectories, directory: &str) -> Result<Vec<String>, Unread> {
    let folders = storage.folders(directory)?;
    let mut numbers: Vec<u64> = folders.iter().filter_map(|name| name.strip_prefix("chk-")?.parse().ok()).collect();
    numbers.sort_by_key(|number| Reverse(*number));
    Ok(numbers.iter().take(MAX_CHECKPOINTS).map(|number| format!("{directory}/chk-{number}")).collect())
}

pub fn check(facts: &DeploymentFacts, point: &mut RestorePoint) {
    match directories(facts).completed(&point.path) {
        Read::Present(at) => (point.exists, point.taken) = (Some(true), point.taken.or(Some(at))),
        Read::Absent => point.exists = Some(false),
        Read::Unread(_) => {}
    }
}

pub fn savepoint_prefix(job_id: &str) -> String {
    format!("savepoint-{job_id:.6}-")
}

/// Jobs often share a savepoint directory, so only those count whose job is known to be this one or its forerunner.
fn savepoints(facts: &DeploymentFacts, storage: &StateDirectories, known: &[RestorePoint]) -> Vec<String> {
    let Some(root) = facts.settings.under_any(SAVEPOINT_DIRECTORY).if_present() else { return Vec::new() };
    let ids = known.iter().filter_map(|point| point.folder().strip_prefix("savepoint-"));
    let prefixes: Vec<_> = ids.chain(facts.resource.status.job.job_id.as_deref()).map(savepoint_prefix).collect();
    let folders = storage.folders(&root).unwrap_or_default();
    let own = folders.iter().filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    own.take(MAX_SAVEPOINTS).map(|name| format!("{}/{name}", root.trim_end_matches('/'))).collect()
}

fn directories<'a>(facts: &DeploymentFacts<'a>) -> StateDirectories<'a> {
    let roots = [CHECKPOINT_DIRECTORY, SAVEPOINT_DIRECTORY].map(|names| facts.settings.under_any(names).if_present());
    StateDirectories::new(facts.view, roots.into_iter().flatten().collect())
}
