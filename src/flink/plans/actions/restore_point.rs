//! Chooses the restore point of a redeploy, and checks that it will be there. The state that a redeploy loses is judged
//! when the plan is sealed.

use super::target::ActionTarget;
use super::{previous, savepoint};
use crate::analysis::advice::Advice;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::{Intent, StateChoice, Verb};
use crate::analysis::order::{ActionRefusal, PointWitness, ResolvedIntent};
use crate::analysis::restore_point::{RestorePoint, STORAGE, Source};
use crate::base::error::Error;
use crate::flink::api::resource::is_restore_point;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::options::CLAIM_MODE;
use crate::flink::evidence::settings::Settings;
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::checkpoint_directory;
use crate::flink::state::restore_points::{self, Listing, RestorePoints};
use crate::flink::state::rewind::Rewind;
use crate::flink::state::{self, disposal, release, starts};

pub fn choose(target: &ActionTarget, intent: &Intent, choice: &StateChoice) -> Result<String, ActionRefusal> {
    // Advice is planned even by commands that may not read storage. A question that only storage can answer then stays
    // open, and is not a reason to refuse.
    let is_storage_unread = intent.reads_storage && !target.view.may_read_storage();
    let left_open = || ActionRefusal::from(Error::unread("Storage was not read."));
    match choice {
        StateChoice::Path(path) => {
            if !is_restore_point(path) {
                return Err(ActionRefusal::new(format!("{path:?} is no path of a savepoint or checkpoint.")));
            }
            if is_storage_unread && RestorePoint::new(path, Source::Storage, None).is_job_directory() {
                return Err(left_open());
            }
            Ok(restore_points::newest_in(&target.job, path).unwrap_or_else(|| path.clone()))
        }
        StateChoice::Latest | StateChoice::Current => {
            if target.job.may_checkpoint_again() {
                return Err(no_latest_yet(target));
            }
            latest(target).map_err(|denial| if is_storage_unread { left_open() } else { denial })
        }
        StateChoice::BeforeRelease => before_release(target),
        StateChoice::Nothing => Err(ActionRefusal::new("Only a restore can start with no state.")),
    }
}

fn no_latest_yet(target: &ActionTarget) -> ActionRefusal {
    let Some(rewind) = Rewind::of(&target.job).filter(Rewind::is_probable) else {
        let why = "The job is taking checkpoints, and each deletes the one before, so none of them stays the latest.";
        return ActionRefusal::new(why)
            .advice([target.act("To start it again with its state:", Intent::to(Verb::Restart))]);
    };
    let why = format!(
        "The job went back to old state {}, and its latest checkpoints build on that.",
        target.view.ago(Some(rewind.at))
    );
    let directory = checkpoint_directory(&target.job).unwrap_or_else(|| "its checkpoint directory".to_owned());
    ActionRefusal::new(why).advice([Advice::say(state::rescue(&directory))])
}

fn latest(target: &ActionTarget) -> Result<String, ActionRefusal> {
    let points = RestorePoints::of(&target.job);
    if let Some(failed) = points.unfit_newest().filter(|point| !point.is_broken()) {
        return Err(latest_has_failed(target, failed, &points.listing));
    }
    if let Some(point) = points.usable().next() {
        return Ok(point.path.clone());
    }
    if let Some(broken) = points.unfit_newest() {
        let why = format!("No restore point can be used. {}", state::unfit(broken));
        return Err(ActionRefusal::new(why).advice([list(target)]));
    }
    let place = points.newer_in(&target.job).map(|directory| format!(" One may be in {directory}."));
    let why = format!("No restore point is known.{}", place.unwrap_or_default());
    Err(match &points.listing {
        Listing::NotAsked => ActionRefusal::new(why).advice([list(target)]),
        Listing::Unread(reason) => {
            ActionRefusal::new(format!("{why} Storage was not read: {reason}.")).advice([by_hand()])
        }
        Listing::CutShort(_) | Listing::Empty | Listing::Whole => ActionRefusal::new(why).advice([by_hand()]),
    })
}

/// Refuses `latest` when the job has failed to start from it. The plugin does not fall back by itself, because the
/// cluster seldom knows the checkpoint before it, and any other restore point may be far older.
fn latest_has_failed(target: &ActionTarget, failed: &RestorePoint, listing: &Listing) -> ActionRefusal {
    let advice = if *listing == Listing::NotAsked {
        let text =
            "Start it from its newest restore point that is whole. This reads storage with your own credentials:";
        target.act(text, Intent::restore_latest_on_storage())
    } else {
        Advice::say("Storage did not show which restore points are whole. Name an earlier one with --from PATH.")
    };
    ActionRefusal::new(state::unfit(failed)).advice([advice])
}

fn by_hand() -> Advice {
    Advice::say(
        "Find the highest chk-N that has a _metadata file, and name it: `restore --from PATH`, or for an earlier release \
         `rollback --state before-release --from PATH`.",
    )
}

fn before_release(target: &ActionTarget) -> Result<String, ActionRefusal> {
    if !previous::has_run(target) {
        let why = "The release never ran, so the job's state is still from before it.";
        return Err(ActionRefusal::new(why).advice([Advice::say("Run the same command with --state current.")]));
    }
    // A parent gives its new child the savepoint of the cutover as a path, which the template does not have.
    if let Some(cutover) = target.resource().spec.initial_savepoint()
        && target.spec.initial_savepoint() != Some(cutover)
        && (target.spec.redeploy_nonce().is_some() || !target.resource().was_redeployed())
    {
        return Ok(cutover.to_owned());
    }
    let name_it = Advice::say("Then name the one to go back to: add --from PATH.");
    release::savepoint_before(&target.job).map_err(|why| ActionRefusal::new(why).advice([list(target), name_it]))
}

/// Which source vouches for `path` now, among those that may stop doing so once a new savepoint is taken.
pub fn witness(target: &ActionTarget, path: &str) -> Option<PointWitness> {
    if disposal::place_in_history(&target.job, path).is_some() {
        return Some(PointWitness::History);
    }
    let latest = target.job.checkpoints()?.latest.savepoint.as_ref()?.external_path.as_ref()?;
    if RestorePoint::new(latest, Source::Storage, None).is_at(path) { Some(PointWitness::Flink) } else { None }
}

/// Adds a warning or a hazard unless the order's path is sure to be there when Flink looks for it.
pub fn check(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let Some(path) = order.restore_point() else { return Ok(()) };
    require_no_disposal(target, order, path)?;
    let successor = starts::successor(target.view, target.resource());
    let successor = successor.as_ref().map(|resource| JobEvidence::gather(target.view, resource));
    let job = successor.as_ref().unwrap_or(&target.job);
    let points = RestorePoints::of(job);
    let point = points.at(job, path);
    if point.exists.is_none() {
        let unread = target.view.not_checked().into_iter().find(|gap| gap.what == STORAGE);
        let check = unread.map_or("--storage checks it".to_owned(), |gap| format!("storage was not read: {}", gap.why));
        let is_attested = order.point_named_by.is_some() || restore_points::is_attested(job, &point);
        if is_attested && !points.was_not_found(&point) {
            draft.warnings.push(format!("{path} once existed, but it may have been deleted since ({check})."));
        } else {
            let why = format!(
                "Nothing shows that {path} exists ({check}). The operator drops the job's state before it looks."
            );
            draft.hazard(HazardKind::UncheckedPath, why);
        }
    }
    let spec = target.edited(&order.edit)?;
    if Settings::of_job(target.view, &order.job.namespace, &spec).option_is(&CLAIM_MODE, "claim") {
        draft.irreversible.push(format!(
            "The job's claim mode is CLAIM, so Flink deletes {path} once it has newer checkpoints. It can be restored only once."
        ));
    }
    Ok(())
}

/// Denies a safety savepoint that would have the operator delete the very savepoint that is to be restored.
fn require_no_disposal(target: &ActionTarget, order: &ResolvedIntent, path: &str) -> Result<(), ActionRefusal> {
    let Some(way_back) = &order.savepoint else { return Ok(()) };
    if order.point_named_by == Some(PointWitness::History) && disposal::place_in_history(&target.job, path).is_none() {
        let why = format!("{path} has left the operator's savepoint history, so its files have probably been deleted.");
        return Err(ActionRefusal::new(why).advice([list(target)]));
    }
    if savepoint::was_asked_for(target, way_back)? {
        return Ok(());
    }
    let effect = match disposal::is_deleted_by_next_savepoint(&target.job, path) {
        Ok(false) => return Ok(()),
        Ok(true) => "would have the operator delete it".to_owned(),
        Err(why) => format!("may have the operator delete it (its settings were not read: {why})"),
    };
    let why =
        format!("{path} is in the operator's savepoint history. A new savepoint, taken as the way back, {effect}.");
    let keep_all = format!(
        "Set {}: \"false\" in flinkConfiguration, which restarts nothing, and run the command again.",
        disposal::CLEANUP
    );
    Err(ActionRefusal::new(why)
        .advice([Advice::say(keep_all), Advice::say("Or go without a way back: add --no-savepoint.")]))
}

/// The way back when no savepoint is taken first. It is the newest restore point that is known, or the directory where
/// a newer one will be.
pub fn way_back(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Option<String> {
    let job = &target.job;
    let points = RestorePoints::of(job);
    let keeps_checkpoints = !job.loses_checkpoints_to_a_redeploy();
    let is_unnamed = job.may_checkpoint_again() || points.newer_in(job).is_some();
    if !keeps_checkpoints {
        let loss =
            "No savepoint is taken first, and Flink is set to delete the job's checkpoints when it is cancelled.";
        draft.irreversible.push(loss.to_owned());
    } else if let Some(directory) = checkpoint_directory(job)
        && is_unnamed
    {
        draft.warnings.push(format!("No savepoint is taken first. Its last checkpoint stays in {directory}."));
        // Any checkpoint that is known now may be replaced before the job stops.
        if job.may_checkpoint_again() {
            return Some(directory);
        }
    }
    let will_be_there = |point: &&RestorePoint| {
        let is_there = point.source == Source::HaData || restore_points::is_attested(job, point);
        is_there && (keeps_checkpoints || !point.is_checkpoint())
    };
    let newest = points.usable().find(will_be_there)?;
    if order.restore_point().is_some_and(|path| newest.is_at(path)) {
        return None;
    }
    Some(newest.path.clone())
}

fn list(target: &ActionTarget) -> Advice {
    target.run("See what there is:", "restore-points", ["--storage"])
}
