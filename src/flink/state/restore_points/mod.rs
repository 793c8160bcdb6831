//! Every savepoint and checkpoint of a job that the cluster, Flink and storage know of, newest state first.

mod contents;
mod failure;
mod operators;
mod order;
mod sources;
mod stored;

pub use contents::{examine, examine_until_usable};
pub use operators::{describe_operator, inspect_newest, names_in_flink};
pub use sources::starts;
pub use stored::{Listing, complete, complete_checkpoints, later_in_another_folder, look_up, newest_in};

use super::directories::{checkpoint_directory, is_own};
use super::earlier_run;
use super::rewind::Rewind;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::flink::api::resource::JobState;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::trace::{RestoreFailure, RestoreFailureKind};
use crate::snapshot::Unread;

pub struct RestorePoints {
    pub known: Vec<RestorePoint>,
    /// How far storage shows the checkpoints of the job that is deployed now.
    pub listing: Listing,
    /// Flink's message about a path at which it looked for state and found none.
    not_found: Option<String>,
}

impl RestorePoints {
    pub fn of(job: &JobEvidence) -> Self {
        let mut found = sources::all(job);
        let listing = stored::add(job, &mut found);
        let mut known = merged(order::newest_first(job, found));
        if sources::has_claimed_its_starts(job) {
            known.retain(|point| point.exists == Some(true) || !sources::was_a_start(job, point));
        }
        // Until the listing is in, it is not known which comes first.
        if !matches!(listing, Listing::NotAsked | Listing::Unread(Unread::Pending)) {
            contents::examine_newest(job, &mut known);
        }
        let mut not_found = None;
        match job.restore_failure().if_present() {
            Some(RestoreFailure { misfit: RestoreFailureKind::NotFound, line }) => not_found = Some(line),
            Some(RestoreFailure { misfit: RestoreFailureKind::FileMissing, line }) => {
                failure::mark(job, &mut known, line);
            }
            _ => {}
        }
        Self { known, listing, not_found }
    }

    /// Those that are not known to be gone or broken.
    pub fn usable(&self) -> impl Iterator<Item = &RestorePoint> {
        self.existing().filter(|point| !point.is_unfit())
    }

    /// Whether this is the state that the job has last been given. A job that has never run was given the path in its
    /// status, which after a restore may be older than its newest point.
    pub fn was_last_tried(&self, job: &JobEvidence, point: &RestorePoint) -> bool {
        match job.resource.restore_point() {
            Some(start) if !earlier_run::may_have_run(job) => point.is_at(start),
            _ => self.usable().next().is_some_and(|newest| newest.is_at(&point.path)),
        }
    }

    /// The job's newest state, if that cannot be restored.
    pub fn unfit_newest(&self) -> Option<&RestorePoint> {
        self.existing().next().filter(|point| point.is_unfit())
    }

    fn existing(&self) -> impl Iterator<Item = &RestorePoint> {
        self.known.iter().filter(|point| point.exists != Some(false) && !self.was_not_found(point))
    }

    /// Whether Flink has looked for it in vain, and storage does not show it now.
    pub fn was_not_found(&self, point: &RestorePoint) -> bool {
        point.exists.is_none() && self.not_found.as_ref().is_some_and(|line| line.contains(point.folder()))
    }

    /// Whether one of them is known to be the newest that the job has taken.
    pub fn names_the_newest(&self) -> bool {
        self.usable().any(|point| point.source.is_newest())
    }

    /// The job's checkpoint directory, if it may well hold newer state than any that is known.
    pub fn newer_in(&self, job: &JobEvidence) -> Option<String> {
        let is_open = Rewind::of(job).is_some() || (earlier_run::may_have_run(job) && !self.names_the_newest());
        let directory = checkpoint_directory(job);
        if is_open && self.listing != Listing::Whole { directory } else { None }
    }

    /// The point at `path`, with all that can be known of it.
    pub fn at(&self, job: &JobEvidence, path: &str) -> RestorePoint {
        let known = self.known.iter().find(|point| point.is_at(path));
        let mut point = known.cloned().unwrap_or_else(|| RestorePoint::new(path, Source::Storage, None));
        examine(&stored::directories(job), &mut point);
        point
    }
}

/// Each path once, in the place of its first mention, with all that its sources tell of it.
fn merged(found: Vec<RestorePoint>) -> Vec<RestorePoint> {
    let mut known: Vec<RestorePoint> = Vec::new();
    for mut point in found {
        let Some(first) = known.iter_mut().find(|first| first.is_at(&point.path)) else {
            known.push(point);
            continue;
        };
        // Storage tells only when the writing ended, which can be long after the time of the state.
        if first.source == Source::Storage {
            std::mem::swap(first, &mut point);
        }
        first.exists = first.exists.or(point.exists);
        first.taken = first.taken.or(point.taken);
        first.image = first.image.take().or(point.image);
    }
    known
}

/// Whether anything shows that the point has ever existed. A path that somebody typed, or that was derived from other
/// values, may never have.
pub fn is_attested(job: &JobEvidence, point: &RestorePoint) -> bool {
    if point.exists.is_some() || point.taken.is_some() {
        return true;
    }
    if matches!(point.source, Source::Storage | Source::HaData | Source::EarlierInitial) {
        return false;
    }
    let has_worked =
        job.job_state() == JobState::Running || job.live().is_some_and(|live| live.last_checkpoint().is_some());
    !was_typed_by_user(job, point) || has_worked
}

/// Whether the point is the job's `initialSavepointPath`, and it was not the Blue/Green controller that put it there.
pub(super) fn was_typed_by_user(job: &JobEvidence, point: &RestorePoint) -> bool {
    let resource = job.resource;
    let is_initial = resource.spec.initial_savepoint().is_some_and(|path| point.is_at(path));
    let is_from_cutover = resource.parent().is_some() && resource.spec.redeploy_nonce().is_none();
    is_initial && !is_from_cutover
}

/// What the job that is deployed now was started from, unless that was its HA data.
pub fn last_start(job: &JobEvidence) -> Option<String> {
    let mut starts = sources::starts(job).into_iter().filter(|point| point.source == Source::LastStart);
    starts.find(|point| !is_own(job, point)).map(|point| point.path)
}
