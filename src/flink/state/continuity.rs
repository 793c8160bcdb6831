//! Decides whether a job that is started in a given way still has the newest state that it had before.

use super::answer::{Abandoned, Abandonment, Continuity, Gap, Loss, Obstacle, Proof};
use super::directories::{checkpoint_directory, is_own, savepoint_root};
use super::newest::Newest;
use super::restore_points::{self, Listing, RestorePoints};
use super::{durability, fit};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::flink::api::spec::Spec;
use crate::flink::evidence::ha::HaMode;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::liveness::Phase;
use crate::flink::evidence::options::SAVEPOINT_DIRECTORY;
use crate::flink::evidence::savepoints;
use crate::flink::evidence::settings::Settings;
use crate::flink::model::job::{Origin, WhyEmpty};

/// A job that keeps this many checkpoints still has its newest after the one or two that it completes before it stops.
const ENOUGH_RETAINED: u32 = 3;

/// `job` has the state that is at stake, `spec` is what will run, and `origin` is what that will start from.
pub fn continuity(job: &JobEvidence, spec: &Spec, origin: &Origin) -> Continuity {
    if !job.resource.was_deployed() {
        return Continuity::Kept(Proof::NothingToLose);
    }
    let points = RestorePoints::of(job);
    let newest = Newest::of(job, &points);
    let point = origin.path().map(|path| points.at(job, path));
    let mut answer = match (origin, &point) {
        (Origin::Lost, _) => return Continuity::WillNotStart(Obstacle::HaDataGone),
        (Origin::Empty(why), _) => return from_nothing(job, *why, &newest),
        (_, Some(point)) => from_point(job, origin, point, &points, newest),
        (_, None) => from_where_it_stops(job, origin, newest),
    };
    if let Some(directory) = state_directory(job, spec, origin, point.as_ref())
        && let Some(loss) = durability::loss(job, directory)
    {
        answer = answer.or_worse(Continuity::lost(loss));
    }
    if let Some(objection) = fit::objection(job, spec, point.as_ref(), &points) {
        answer = answer.or_worse(objection);
    }
    if let Some(objection) = unfit_state(job, origin, point.as_ref(), &points) {
        answer = answer.or_worse(objection);
    }
    answer
}

/// Where the state to start from lies, if it is the job itself that writes it there.
fn state_directory(job: &JobEvidence, spec: &Spec, origin: &Origin, point: Option<&RestorePoint>) -> Option<String> {
    match point {
        Some(point) if is_own(job, point) => Some(point.path.clone()),
        Some(_) => None,
        None if *origin == Origin::NewSavepoint => next_savepoint_root(job, spec),
        None => checkpoint_directory(job),
    }
}

/// The objection where the state to start from, or newer state than that, cannot be restored.
fn unfit_state(
    job: &JobEvidence,
    origin: &Origin,
    point: Option<&RestorePoint>,
    points: &RestorePoints,
) -> Option<Continuity> {
    let start = match point {
        Some(point) => point,
        // A savepoint is written afresh, and shares no file.
        None if *origin == Origin::NewSavepoint => return None,
        None => points.unfit_newest()?,
    };
    // A job that runs may yet complete a sound checkpoint, and would then go on from that.
    let may_be_replaced = point.is_none() && job.may_checkpoint_again();
    if start.is_broken() && !may_be_replaced {
        return Some(Continuity::WillNotStart(Obstacle::Broken(start.clone().into())));
    }
    if start.is_unfit() {
        return Some(Continuity::Unproven(Gap::Unfit(start.clone().into())));
    }
    let newest = points.unfit_newest()?;
    Some(Continuity::lost(Loss::NewestIsUnfit { point: start.clone().into(), newest: newest.clone().into() }))
}

fn from_nothing(job: &JobEvidence, why: WhyEmpty, newest: &Newest) -> Continuity {
    // The operator marks a suspension as stable too, even that of a job which never came up.
    let has_ever_run =
        job.resource.last_stable().is_some_and(|stable| !stable.is_suspended() || why == WhyEmpty::StoppedStateless);
    match newest {
        Newest::NeverRan if !has_ever_run => Continuity::Kept(Proof::NothingToLose),
        _ => Continuity::lost(Loss::Everything(why)),
    }
}

/// The operator takes the savepoint directory from the new spec, but the Blue/Green controller takes it from the
/// running child.
fn next_savepoint_root(job: &JobEvidence, spec: &Spec) -> Option<String> {
    let wanted = Settings::of_job(job.view, &job.id().namespace, spec).option(&SAVEPOINT_DIRECTORY).if_present();
    if wanted.is_some() && job.resource.parent().is_none() { wanted } else { savepoint_root(job) }
}

/// For a start from whatever the job has when it is stopped: a new savepoint, its last checkpoint or its HA data.
fn from_where_it_stops(job: &JobEvidence, origin: &Origin, newest: Newest) -> Continuity {
    if *origin == Origin::LastCheckpoint && !job.retains_checkpoints_on_cancel() {
        return Continuity::lost(Loss::DeletedOnCancel);
    }
    let is_from_ha = *origin == Origin::HaData;
    let is_unrecorded = matches!(&newest, Newest::Abandoned(Abandoned { how: Abandonment::Unrecorded, .. }));
    match newest {
        Newest::InRunningJob if *origin == Origin::NewSavepoint => from_new_savepoint(job),
        Newest::InRunningJob => from_last_checkpoint(job),
        Newest::Unknown(gap) => Continuity::Unproven(gap),
        Newest::Abandoned(abandoned) if !(is_unrecorded && is_from_ha) => Continuity::lost(Loss::Abandoned(abandoned)),
        Newest::Abandoned(_) => from_ha_data(job),
        Newest::At(_) | Newest::NeverRan if is_from_ha => from_ha_data(job),
        Newest::At(point) => Continuity::Kept(Proof::NewestPoint(point)),
        Newest::NeverRan => from_nothing(job, WhyEmpty::NothingRecorded, &Newest::NeverRan),
    }
}

fn from_new_savepoint(job: &JobEvidence) -> Continuity {
    if let Some(failure) = savepoints::last_failure(job) {
        return Continuity::Unproven(Gap::SavepointsFail(failure.evidence));
    }
    if job.would_hold_up_a_savepoint() {
        return Continuity::Unproven(Gap::SavepointWouldWait);
    }
    Continuity::Kept(Proof::NewSavepoint)
}

fn from_ha_data(job: &JobEvidence) -> Continuity {
    if job.ha_mode() == Ok(HaMode::Elsewhere) {
        return Continuity::Unproven(Gap::HaDataOutOfSight);
    }
    // The model has seen a checkpoint in the HA data, whether or not its path is known.
    Continuity::Kept(Proof::HaData)
}

fn from_last_checkpoint(job: &JobEvidence) -> Continuity {
    if let Some(overdue) = job.overdue_checkpoint() {
        return Continuity::lost(Loss::SinceLastCheckpoint(overdue.last_completed));
    }
    let Some(live) = job.live() else { return Continuity::Kept(Proof::LastCheckpoint(None)) };
    let latest = live.checkpoints().map(|checkpoints| &checkpoints.latest);
    let has_any = latest.is_some_and(|latest| latest.completed.is_some() || latest.restored.is_some());
    if !has_any && job.liveness().phase == Phase::Running {
        return Continuity::lost(Loss::SinceLastCheckpoint(None));
    }
    Continuity::Kept(Proof::LastCheckpoint(live.last_checkpoint()))
}

fn from_point(
    job: &JobEvidence,
    origin: &Origin,
    point: &RestorePoint,
    points: &RestorePoints,
    newest: Newest,
) -> Continuity {
    if let Some(obstacle) = will_be_gone(job, point) {
        return Continuity::WillNotStart(obstacle);
    }
    // A job in a loop of restarts reads RUNNING now and then, but it has saved nothing since it left that state behind.
    if let Newest::Abandoned(Abandoned { point: Some(left), .. }) = &newest
        && left.is_at(&point.path)
        && !job.is_sound()
    {
        return Continuity::Kept(Proof::NewestPoint(left.clone()));
    }
    if matches!(job.liveness().phase, Phase::Running | Phase::Unknown) || job.may_checkpoint_again() {
        let is_its_start = restore_points::last_start(job).is_some_and(|path| point.is_at(&path));
        let before = if is_its_start { job.deployed_at() } else { None };
        return Continuity::lost(Loss::ProgressSince { point: point.clone().into(), before });
    }
    if points.was_not_found(point) {
        return Continuity::Unproven(Gap::NotFound(point.path.clone()));
    }
    if point.is_unfit() && points.unfit_newest().is_some_and(|newest| newest.is_at(&point.path)) {
        return Continuity::Unproven(Gap::Unfit(point.clone().into()));
    }
    if let Some(loss) = older_than_another(point, points) {
        return Continuity::lost(loss);
    }
    let is_chosen = matches!(origin, Origin::InitialSavepoint(_));
    match newest {
        Newest::Abandoned(abandoned) => Continuity::lost(Loss::Abandoned(abandoned)),
        Newest::Unknown(gap) => Continuity::Unproven(gap),
        Newest::InRunningJob => Continuity::lost(Loss::ProgressSince { point: point.clone().into(), before: None }),
        Newest::At(newest) if !is_chosen || !is_known_only_from_manifest(job, &newest) => {
            Continuity::Kept(Proof::NewestPoint(newest))
        }
        Newest::At(_) | Newest::NeverRan => from_foreign_point(job, point),
    }
}

/// The obstacle if the point does not exist, or if Flink will delete it before the job has started from it.
fn will_be_gone(job: &JobEvidence, point: &RestorePoint) -> Option<Obstacle> {
    let path = point.path.clone();
    if point.is_job_directory() {
        return Some(Obstacle::NotAPoint(path));
    }
    if point.exists == Some(false) {
        return Some(Obstacle::Missing(path));
    }
    if !point.is_checkpoint() || !is_own(job, point) {
        return None;
    }
    if job.loses_checkpoints_to_a_redeploy() {
        return Some(Obstacle::DeletedOnCancel(path));
    }
    if job.may_checkpoint_again() && job.retained_checkpoints() < ENOUGH_RETAINED {
        return Some(Obstacle::Replaced(path));
    }
    None
}

fn older_than_another(point: &RestorePoint, points: &RestorePoints) -> Option<Loss> {
    let first = points.usable().next()?;
    // A restore makes an old point the first in line. What was taken later is newer state all the same.
    let is_later = |other: &&RestorePoint| point.taken.is_some() && other.taken > point.taken;
    let newest = if !first.is_at(&point.path) {
        first
    } else if matches!(first.source, Source::LastStart | Source::Initial) {
        points.usable().find(is_later)?
    } else {
        return None;
    };
    let has_a_place = point.taken.is_some() || points.known.iter().any(|known| known.is_at(&point.path));
    let is_surely_older = has_a_place || newest.source.is_newest();
    Some(Loss::OlderPoint { point: point.clone().into(), newest: Box::new(newest.clone()), is_surely_older })
}

/// Whether the job knows the point only from its manifest. A reinstalled job knows nothing else of its past, however
/// old that point is.
fn is_known_only_from_manifest(job: &JobEvidence, point: &RestorePoint) -> bool {
    restore_points::was_typed_by_user(job, point) && !is_own(job, point)
}

/// The cluster has no state to compare the point with, so only storage can show whether anything later lies beside it.
fn from_foreign_point(job: &JobEvidence, point: &RestorePoint) -> Continuity {
    Continuity::Unproven(match restore_points::later_in_another_folder(job, point) {
        Ok(None) => return Continuity::Kept(Proof::NewestPoint(point.clone().into())),
        Ok(later) => Gap::ForeignPoint(later.map(Box::new)),
        Err(Listing::Unread(why)) => Gap::Unread("Storage", why),
        Err(Listing::CutShort(directory)) => Gap::ListingCutShort(directory),
        Err(_) => Gap::ForeignPoint(None),
    })
}
