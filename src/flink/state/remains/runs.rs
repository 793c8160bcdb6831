//! The restore points in a job's directories, sorted by the run that wrote them. A run is one job id.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::witnesses::{Witnesses, run_key};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::flink::evidence::storage::StateDirectories;
use crate::flink::state::restore_points::{self, Listing};

/// The most folders that are looked into in one directory, since each costs a request or two.
const MAX_FOLDERS: usize = 2_000;
/// The operators are read for only this many runs, since that takes a whole `_metadata` file each.
const MAX_EXAMINED: usize = 20;

pub struct Run {
    pub key: String,
    pub owner: RunOwner,
    /// Newest first, and never empty.
    pub points: Vec<RestorePoint>,
}

/// Which job a run belongs to.
#[derive(Debug, PartialEq, Eq)]
pub enum RunOwner {
    /// It is this job's. The text says what names the job and the run together.
    Own(&'static str),
    /// It belongs to the job of this name.
    Other(String),
    /// Nothing names it, and it has none of the operators of a run that is the job's.
    Unlike,
    Unknown,
}

impl Run {
    pub fn may_be_the_jobs(&self) -> bool {
        matches!(self.owner, RunOwner::Own(_) | RunOwner::Unknown)
    }

    pub fn newest(&self) -> &RestorePoint {
        &self.points[0]
    }

    pub fn ended(&self) -> Option<Timestamp> {
        self.points.iter().filter_map(|point| point.taken).max()
    }

    /// The ids of its operators that have state, if they were read.
    pub fn operators(&self) -> Option<BTreeSet<&str>> {
        let operators = self.points.iter().find_map(RestorePoint::operators)?;
        Some(operators.iter().filter(|operator| operator.has_state).map(|operator| &*operator.id).collect())
    }

    /// Whether the two are known to have no stateful operator in common.
    pub fn is_unlike(&self, other: &Self) -> bool {
        match (self.operators(), other.operators()) {
            (Some(own), Some(others)) => !own.is_empty() && !others.is_empty() && own.is_disjoint(&others),
            _ => false,
        }
    }

    fn label_points(&mut self) {
        let key = &self.key;
        let label = match &self.owner {
            RunOwner::Own(witness) => format!("run {key}, which {witness} shows to be this job's"),
            RunOwner::Other(name) => format!("run {key}, of {name}"),
            RunOwner::Unlike => format!("run {key}, which has other operators"),
            RunOwner::Unknown => format!("run {key}"),
        };
        for point in &mut self.points {
            point.source = Source::Run(label.clone());
        }
    }
}

/// Every complete checkpoint and savepoint in the two directories.
pub fn on_storage(
    storage: &StateDirectories,
    checkpoint_root: Option<&str>,
    savepoint_root: Option<&str>,
) -> Result<Vec<RestorePoint>, Listing> {
    let job_directories = folders(storage, checkpoint_root, RestorePoint::is_job_directory);
    let savepoints = folders(storage, savepoint_root, |folder| folder.folder().starts_with("savepoint-"));
    // The root holds checkpoints itself where Flink is set to make no folder for each job.
    let directories = job_directories?.into_iter().chain(checkpoint_root.map(str::to_owned));
    // Collected first, so that all are asked for at once.
    let mut reads: Vec<_> = directories.map(|path| restore_points::complete_checkpoints(storage, &path)).collect();
    reads.push(restore_points::complete(storage, savepoints?.into_iter()));

    let mut points = Vec::new();
    for read in reads {
        let paths = match read {
            Err(Listing::Empty) => continue,
            read => read?,
        };
        points.extend(paths.iter().map(|path| RestorePoint::new(path, Source::Storage, None)));
    }
    Ok(points)
}

fn folders(
    storage: &StateDirectories,
    root: Option<&str>,
    is_wanted: fn(&RestorePoint) -> bool,
) -> Result<Vec<String>, Listing> {
    let Some(root) = root else { return Ok(Vec::new()) };
    let names = storage.folders(root).map_err(Listing::Unread)?;
    let mut paths: Vec<_> = names.iter().map(|name| format!("{root}/{name}")).collect();
    paths.retain(|path| is_wanted(&RestorePoint::new(path, Source::Storage, None)));
    if paths.len() > MAX_FOLDERS {
        return Err(Listing::CutShort(root.to_owned()));
    }
    Ok(paths)
}

/// The runs of the points that exist, newest first. Of two mentions of a point, the first counts.
pub fn sorted(storage: &StateDirectories, witnesses: &Witnesses, points: Vec<RestorePoint>) -> Vec<Run> {
    let mut by_key: BTreeMap<String, Vec<RestorePoint>> = BTreeMap::new();
    for mut point in points {
        restore_points::look_up(storage, &mut point);
        let known = by_key.entry(run_key(&point)).or_default();
        if point.exists != Some(false) && known.iter().all(|other| !other.is_at(&point.path)) {
            known.push(point);
        }
    }
    let mut runs = Vec::new();
    for (key, mut points) in by_key.into_iter().filter(|(_, points)| !points.is_empty()) {
        // A copy changes the times of files, and never the numbers in them.
        points.sort_by_key(|point| Reverse((point.number(), point.taken)));
        let owner = match (witnesses.own.get(&key), witnesses.others.get(&key)) {
            (Some(witness), _) => RunOwner::Own(witness),
            (None, Some(name)) => RunOwner::Other(name.clone()),
            (None, None) => RunOwner::Unknown,
        };
        runs.push(Run { key, owner, points });
    }
    runs.sort_by_key(|run| Reverse(run.ended()));
    for run in &mut runs {
        run.label_points();
    }
    runs
}

/// Reads the operators of the newest runs, sets aside those of some other job, and finds the newest point that is whole.
pub fn examine(storage: &StateDirectories, runs: &mut [Run]) {
    let own = runs.iter().position(|run| matches!(run.owner, RunOwner::Own(_)));
    for (place, run) in runs.iter_mut().enumerate() {
        if place < MAX_EXAMINED || Some(place) == own {
            restore_points::examine(storage, &mut run.points[0]);
        }
    }
    if let Some(own) = own {
        for place in 0..runs.len() {
            if runs[place].owner == RunOwner::Unknown && runs[place].is_unlike(&runs[own]) {
                runs[place].owner = RunOwner::Unlike;
                runs[place].label_points();
            }
        }
    }
    let candidates = runs.iter_mut().filter(|run| run.may_be_the_jobs());
    restore_points::examine_until_usable(storage, candidates.flat_map(|run| &mut run.points));
}
