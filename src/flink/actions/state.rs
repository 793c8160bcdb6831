//! The restore point that a redeploy starts from: which it is, whether it will be there, and what it costs.

use super::case::Case;
use super::previous;
use crate::analysis::advice::Advice;
use crate::analysis::order::{Denial, Order, StateChoice};
use crate::analysis::plan::{HazardKind, Plan};
use crate::analysis::restore_point::{RestorePoint, STORAGE, Source};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::resource::{JobState, is_restore_point};
use crate::flink::deployment::causes::{CHECKPOINTS_FAILING, RESTORE_FAILED};
use crate::flink::deployment::headline;
use crate::flink::deployment::restore_points::{self, RestorePoints};
use crate::secrets::Secrets;
use crate::snapshot::Read;

/// A job that fails and has completed a checkpoint within this may well complete another.
const CHECKPOINT_GAP: SignedDuration = SignedDuration::from_mins(10);
const RETAINED: &[&str] = &["execution.checkpointing.num-retained", "state.checkpoints.num-retained"];
/// A change of spec that has only these is a restart, and no release.
const RESTARTS: [&str; 4] = ["restartNonce", "job.state", "job.savepointRedeployNonce", "job.initialSavepointPath"];

pub fn choose(case: &Case, choice: &StateChoice) -> Result<String, Denial> {
    match choice {
        StateChoice::Path(path) if is_restore_point(path) => {
            Ok(restore_points::newest_in(&case.job, path).unwrap_or_else(|| path.clone()))
        }
        StateChoice::Path(path) => Err(Denial::new(format!("{path:?} is no path of a savepoint or checkpoint."))),
        StateChoice::Latest | StateChoice::Current => latest(case),
        StateChoice::BeforeRelease => before_release(case),
    }
}

fn latest(case: &Case) -> Result<String, Denial> {
    if is_checkpointing(case) {
        let why =
            "The job is taking checkpoints, so it has its newest state, and each checkpoint deletes the one before.";
        return Err(Denial::new(why).advice([case.run("To start it again with that state:", "restart", [])]));
    }
    let points = RestorePoints::of(&case.job);
    let found = points.usable().find(|point| !was_not_found(case, point)).map(|point| point.path.clone());
    found.ok_or_else(|| {
        let place = points.newer_in.iter().map(|directory| format!(" One may be in {directory}."));
        Denial::new(format!("No restore point is known.{}", place.collect::<String>())).advice([list(case)])
    })
}

fn before_release(case: &Case) -> Result<String, Denial> {
    if !previous::has_run(case) {
        let why = "The release never ran, so the job's state is still from before it.";
        return Err(Denial::new(why).advice([Advice::say("Run the same command with --state current.")]));
    }
    let resource = case.resource();
    let cutover = resource.spec.initial_savepoint().filter(|path| case.spec.initial_savepoint() != Some(path));
    let path = match (cutover, restore_points::last_start(&case.job)) {
        (Some(path), _) => Ok(path.to_owned()),
        (None, Some(_)) if was_restarted(case) => {
            Err("The job was restarted after the release, from state that the release wrote.")
        }
        // The Events of a child do not tell, since the parent has made it anew for that.
        (None, Some(_)) if case.parent.is_some() && resource.spec.redeploy_nonce().is_some() => Err(
            "The job was last started by a restore and not by a cutover, so the release may have written that state.",
        ),
        (None, Some(path)) => Ok(path),
        (None, None) => Err("No savepoint of the release's start is known. A last-state upgrade takes none."),
    };
    let name_it = Advice::say("Then name the one to go back to: add --from PATH.");
    path.map_err(|why| Denial::new(why).advice([list(case), name_it]))
}

/// Whether the latest change of spec was no release, as far as its Event tells.
fn was_restarted(case: &Case) -> bool {
    case.job.history.latest(&["SpecChanged"]).is_some_and(|event| {
        let mut before_values: Vec<_> = event.message.split(" : ").collect();
        before_values.pop();
        !before_values.is_empty() && before_values.iter().all(|text| RESTARTS.iter().any(|field| text.ends_with(field)))
    })
}

/// Denies a path that will not be there, and says what starting from it costs.
pub fn weigh(case: &Case, path: &str, plan: &mut Plan) -> Result<(), Denial> {
    let points = RestorePoints::of(&case.job);
    let point = points.at(&case.job, path);
    if point.is_job_directory() {
        let why = format!("{path} is a job's checkpoint directory, and no complete checkpoint was seen in it.");
        return Err(Denial::new(why)
            .advice([Advice::say("Name the highest chk-N in it that has a _metadata file, or add --storage.")]));
    }
    if point.exists == Some(false) {
        return Err(Denial::new(format!("{path} does not exist, or has no _metadata file.")).advice([list(case)]));
    }
    if point.is_checkpoint() && restore_points::is_own(&case.job, &point) && is_checkpointing(case) {
        let why =
            format!("Flink deletes {path} as the job takes further checkpoints, which may be before it has stopped.");
        let retained = case.job.settings.under_any(RETAINED).if_present().and_then(|text| text.parse().ok());
        if retained.unwrap_or(1) < 3 {
            return Err(Denial::new(why).advice([case.run("Name a savepoint, or stop the job first:", "suspend", [])]));
        }
        plan.warnings.push(why);
    }
    let unread = case.view.not_checked().into_iter().find(|gap| gap.what == STORAGE);
    let check = unread.map_or("--storage checks it".to_owned(), |gap| format!("storage was not read: {}", gap.why));
    if point.exists.is_none() && (!restore_points::is_attested(&case.job, &point) || was_not_found(case, &point)) {
        let why =
            format!("Nothing shows that {path} exists ({check}). The operator drops the job's state before it looks.");
        plan.hazard(HazardKind::UncheckedPath, why);
    } else if point.exists.is_none() {
        plan.warnings.push(format!("The cluster names {path}, but it may have been deleted since ({check})."));
    }
    match cost(case, &points, &point) {
        Some(why) => plan.hazard(HazardKind::StateLoss, why),
        None => plan
            .warnings
            .push(format!("This is its newest state{}. Whatever it did after that, it does again.", age(case, &point))),
    }
    Ok(())
}

/// What is lost, unless it is the newest state there is.
fn cost(case: &Case, points: &RestorePoints, point: &RestorePoint) -> Option<String> {
    const AGAIN: &str = "That input is processed again, or is lost where its source cannot repeat it.";
    let is_later = |other: &&RestorePoint| point.taken.is_some() && other.taken > point.taken;
    let newest = points.usable().find(|other| !was_not_found(case, other)).filter(|it| !it.is_at(&point.path));
    let newer = newest.or_else(|| points.usable().find(is_later));
    let lost = |until| point.taken.map(|taken| time::brief(taken.duration_until(until)));
    if case.resource().is_processing() != Some(false) || is_checkpointing(case) {
        let started = restore_points::last_start(&case.job).filter(|path| point.is_at(path));
        let deployed = started.and_then(|_| restore_points::deployed(&case.job));
        let span = match (lost(case.view.now()), deployed) {
            (Some(span), _) => format!("up to {span} of progress"),
            (None, Some(at)) => {
                let age = time::brief(at.duration_until(case.view.now()));
                format!("all progress since that point, which is more than {age} old (--storage reads its time)")
            }
            (None, None) => "all that it has done since that point".to_owned(),
        };
        return Some(format!("The job loses {span}. {AGAIN}"));
    }
    if let Some(newer) = newer {
        let has_a_place = point.taken.is_some() || points.known.iter().any(|known| known.is_at(&point.path));
        if !has_a_place && !newer.source.is_newest() {
            let other = format!("{}{}", newer.path, age(case, newer));
            return Some(format!(
                "The time of this point is not known (--storage reads it). If it is older than {other}, newer state is lost."
            ));
        }
        let span = newer.taken.and_then(lost).map(|span| format!(", {span} later")).unwrap_or_default();
        return Some(format!("It has newer state{span}: {}. {AGAIN}", newer.path));
    }
    let directory = points.newer_in.as_ref()?;
    Some(format!(
        "This point{} may not be its newest: look in {directory}, or let --storage do so. {AGAIN}",
        age(case, point)
    ))
}

/// Where there is to be no savepoint: the newest state that is known, or the directory where newer state will be.
pub fn way_back(case: &Case, order: &Order, plan: &mut Plan) -> Option<String> {
    let points = RestorePoints::of(&case.job);
    let is_unnamed = is_checkpointing(case) || points.newer_in.is_some();
    if let Some(directory) = restore_points::directory(&case.job).filter(|_| is_unnamed) {
        plan.warnings.push(format!("No savepoint is taken first. Its last checkpoint stays in {directory}."));
        // Any checkpoint that is known now may be replaced before the job stops.
        if is_checkpointing(case) {
            return Some(directory);
        }
    }
    let is_there = |point: &&RestorePoint| {
        (point.source == Source::HaData || restore_points::is_attested(&case.job, point)) && !was_not_found(case, point)
    };
    let newest = points.usable().find(is_there)?;
    order.restore_point().is_none_or(|path| !newest.is_at(path)).then(|| newest.path.clone())
}

/// Whether Flink may complete another checkpoint of it.
fn is_checkpointing(case: &Case) -> bool {
    match &case.job.live {
        Read::Present(job) if job.state().has_ended() => false,
        Read::Present(job) => {
            let is_recent =
                job.last_checkpoint().is_some() && !case.view.is_older(job.last_checkpoint(), CHECKPOINT_GAP);
            is_recent || (case.is_sound() && !case.has(CHECKPOINTS_FAILING))
        }
        Read::Absent => false,
        Read::Unread(_) if headline::has_vanished(case.view, case.resource()) => false,
        Read::Unread(_) => {
            case.resource().is_processing() == Some(true) || case.job.job_state() == JobState::Restarting
        }
    }
}

/// Whether Flink has looked for it in vain.
fn was_not_found(case: &Case, point: &RestorePoint) -> bool {
    let facts = case.findings.iter().filter(|finding| finding.cause == RESTORE_FAILED).flat_map(|it| &it.evidence);
    point.exists.is_none()
        && facts
            .map(|fact| fact.text(Secrets::Shown))
            .any(|text| text.contains("Cannot find") && text.contains(point.folder()))
}

fn age(case: &Case, point: &RestorePoint) -> String {
    point.taken.map(|taken| format!(" (taken {})", case.view.ago(Some(taken)))).unwrap_or_default()
}

fn list(case: &Case) -> Advice {
    case.run("See what there is:", "restore-points", ["--storage"])
}
