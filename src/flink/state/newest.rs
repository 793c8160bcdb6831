//! Finds the newest state that a job has, from the evidence alone.

use super::answer::{Abandoned, Abandonment, Gap};
use super::directories::{checkpoint_directory, is_own};
use super::earlier_run;
use super::restore_points::{self, Listing, RestorePoints};
use super::rewind::{self, Rewind};
use crate::analysis::restore_point::RestorePoint;
use crate::flink::api::resource::JobManager;
use crate::flink::evidence::ha::HaMode;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::liveness::{Phase, Witness};
use crate::flink::evidence::pod::Role;
use crate::flink::evidence::start_log;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::snapshot::{Read, Unread};

pub enum Newest {
    InRunningJob,
    At(Box<RestorePoint>),
    Abandoned(Abandoned),
    /// It has saved no state, and was given none.
    NeverRan,
    Unknown(Gap),
}

impl Newest {
    pub fn of(job: &JobEvidence, points: &RestorePoints) -> Self {
        // This comes first so that all of it is asked for in one round.
        let gap = first_unread(job);
        let rewind = Rewind::of(job);
        if let Some(rewind) = rewind
            && rewind.is_probable()
        {
            return Self::Abandoned(left_by_rewind(job, points, rewind));
        }
        let skipped = start_log::skipped_operators(job).unwrap_or_default();
        if !skipped.is_empty() {
            return Self::Abandoned(left_by_skipping(job, points, skipped));
        }
        if let Some(gap) = gap.or(rewind.map(Gap::PossibleRewind)) {
            return Self::Unknown(gap);
        }
        let liveness = job.liveness();
        let may_be_running = liveness.phase == Phase::Starting && liveness.witness != Witness::Flink;
        if liveness.phase == Phase::Running || may_be_running || job.may_checkpoint_again() {
            return Self::InRunningJob;
        }
        Self::of_job_that_is_down(job, points)
    }

    fn of_job_that_is_down(job: &JobEvidence, points: &RestorePoints) -> Self {
        let best = points.usable().next().cloned().map(Box::new);
        if points.names_the_newest() || is_seen_to_have_no_checkpoint(job) || !earlier_run::may_have_run(job) {
            return best.map_or(Self::NeverRan, Self::At);
        }
        let directory = checkpoint_directory(job);
        let point = match &points.listing {
            Listing::NotAsked | Listing::Unread(_) => None,
            Listing::Whole => best,
            Listing::Empty => return Self::Unknown(Gap::EmptyListing(directory)),
            Listing::CutShort(directory) => return Self::Unknown(Gap::ListingCutShort(directory.clone())),
        };
        Self::Abandoned(Abandoned { how: Abandonment::Unrecorded, directory, point })
    }
}

/// Whether its own JobManager, or the operator that saw it end, says that it has completed no checkpoint.
fn is_seen_to_have_no_checkpoint(job: &JobEvidence) -> bool {
    let resource = job.resource;
    let has_ended_with_none = resource.job_state().has_ended()
        && resource.job_manager() == Some(JobManager::Ready)
        && resource.status.job.upgrade_savepoint_path.is_none();
    has_ended_with_none || (rewind::has_no_checkpoint(job) && !resource.was_started_from_ha())
}

/// The old run's last checkpoint is the highest in the job's directory, until the new run has completed one.
fn left_by_rewind(job: &JobEvidence, points: &RestorePoints, rewind: Rewind) -> Abandoned {
    let is_known = points.listing == Listing::Whole && rewind::has_no_checkpoint(job);
    let highest = points.usable().next();
    let point = match highest {
        Some(point) if is_known && is_own(job, point) => Some(Box::new(point.clone())),
        _ => None,
    };
    Abandoned { how: Abandonment::Rewound(rewind), directory: checkpoint_directory(job), point }
}

/// What was skipped is still in the point that the job started from.
fn left_by_skipping(job: &JobEvidence, points: &RestorePoints, operators: Vec<String>) -> Abandoned {
    let point = match restore_points::last_start(job) {
        Some(path) if rewind::has_no_checkpoint(job) => Some(Box::new(points.at(job, &path))),
        _ => None,
    };
    Abandoned { how: Abandonment::Skipped(operators), directory: None, point }
}

/// The first read that failed, of all those that could show a loss. If any one is missing, nothing is proven.
pub fn first_unread(job: &JobEvidence) -> Option<Gap> {
    let resource = job.resource;
    let liveness = job.liveness();
    let mut reads = vec![
        ("Its pods", job.pods.as_ref().err().cloned()),
        ("Its Events", job.unread_events.clone()),
        ("Its ConfigMaps", unread(job.generated())),
        ("Its FlinkStateSnapshots", StateSnapshot::of(&job.view_frugal_at_rest(), resource).err()),
    ];
    if job.ha_mode() != Ok(HaMode::Off) {
        reads.push(("Its HA data", unread(job.ha_config_map())));
    }
    // Flink cannot answer where the pods show that no JobManager runs, and has nothing to say of a suspended job.
    if liveness.witness != Witness::Pods && !resource.is_suspended() {
        let why = match &job.live {
            Read::Present(live) => live.unread.clone(),
            Read::Absent => None,
            Read::Unread(why) => Some(why.clone()),
        };
        reads.push(("What Flink says of the job", why));
    }
    reads.push(("The JobManager's log", start_log::skipped_operators(job).err()));
    reads.push(("The JobManager's log", unread(job.restore_failure())));
    if liveness.phase != Phase::Running && !job.is_session_job() {
        reads.push(("The JobManager's Deployment", unread(job.deployment(Role::JobManager))));
    }
    for (what, why) in reads {
        if let Some(why) = why
            && why.is_failure()
        {
            return Some(Gap::Unread(what, why));
        }
    }
    None
}

fn unread<T>(read: Read<T>) -> Option<Unread> {
    read.known().err()
}
