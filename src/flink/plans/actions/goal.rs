//! Judges how far the operator has come with an order that has been written.

use super::target::ActionTarget;
use super::transition::PASS_IN_FLIGHT;
use super::{closing, parent, savepoint};
use crate::analysis::intent::Verb;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::progress::{Progress, Stage, Until};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::SignedDuration;
use crate::base::words::joined;
use crate::flink::api::OperatorAssumptions;
use crate::flink::api::parent::State;
use crate::flink::api::timers::Timer;
use crate::flink::evidence::{marks, start_log};
use crate::flink::state::directories::is_own;
use crate::flink::wait;
use crate::snapshot::{ObjectRef, Read, Unread, View};

/// An action waits for the old colour to be deleted only if the deletion delay is no longer than this.
const SHORT_DELAY: SignedDuration = SignedDuration::from_mins(1);

pub fn progress(
    given: &OperatorAssumptions,
    view: &View,
    subject: &ObjectRef,
    order: &ResolvedIntent,
) -> Result<Progress, ActionRefusal> {
    if let Some(new) = &order.new_job {
        return progress_of_creation(given, view, &new.id, order);
    }
    ActionTarget::open(given, view, subject, Some(&order.job), |target| match (order.verb, &order.savepoint) {
        (Verb::Savepoint, Some(savepoint)) => Ok(savepoint::progress(target, savepoint)?),
        (Verb::Abort | Verb::Promote, _) => Ok(progress_to_single_child(target, order)),
        _ => {
            let newest = target.parent.and_then(|facts| facts.named()).map(|child| child.object.id());
            ActionTarget::open(given, view, subject, newest, |target| progress_of_edit(target, order))
        }
    })
}

/// The goal of `abort` and `promote` is that the order's child is active, and the other one is gone.
fn progress_to_single_child(target: &ActionTarget, order: &ResolvedIntent) -> Progress {
    let colour = parent::colour(target);
    let job = target.resource();
    let is_still_there = *target.job.id() == order.job && !job.object.is_terminating();
    let facts = match target.parent {
        Some(facts) if is_still_there => facts,
        _ => return Progress::failed(format!("{} is gone, or is being deleted.", order.job)),
    };
    let is_active = facts.status.state() == Some(State::Active(colour));
    let settle = SignedDuration::try_from(PASS_IN_FLIGHT).unwrap_or_default();
    let is_fresh = facts.status_edited().is_some() && !target.view.is_older(facts.status_edited(), settle);
    match (facts.child(colour.other()), order.verb) {
        (Some(other), _) if other.object.is_terminating() => {
            Progress::under_way(format!("Waiting until {} is gone.", other.colour))
        }
        (None, Verb::Abort) if is_active && is_fresh => {
            Progress::under_way("Making sure that the operator has seen it.")
        }
        (None, _) if is_active => Progress::done(format!(
            "{colour} is the active child and the only one. It is {}, with {}",
            job.condition(),
            job.spec.image()
        )),
        (_, Verb::Promote) if facts.status.state() == Some(State::Transitioning(colour)) => {
            Progress::under_way("Waiting for the operator to end the transition.")
        }
        _ => Progress::failed(format!("The operator went its own way meanwhile. Run {} again.", order.verb)),
    }
}

fn progress_of_edit(target: &ActionTarget, order: &ResolvedIntent) -> Result<Progress, ActionRefusal> {
    if !closing::was_written(target, order)? {
        let by = target.object.managed_by().map_or("somebody".to_owned(), |tool| tool.to_string());
        return Ok(Progress::failed(format!("The edit is no longer in the spec: {by} has written over it.")));
    }
    let delayed = target.parent.filter(|facts| facts.parent.options.or_default(Timer::Delay) > SHORT_DELAY);
    let until = if delayed.is_some() { Until::Ready } else { Until::Done };
    let mut progress = wait::progress(target.given, target.view, target.object, &wait::gate_of(order, until));
    if progress.stage != Stage::Done {
        return Ok(progress);
    }
    if order.verb == Verb::Suspend {
        let resource = target.resource();
        progress.saved = None;
        if let Some(path) = resource.restore_point()
            && !resource.was_left_to_ha()
        {
            progress.saved = Some(path.to_owned());
            progress.step += " Its state is at:";
        }
    } else if order.restore_point().is_some() || order.starts_empty() {
        progress = confirm_start(target, order, order.restore_point(), progress);
    }
    if let Some(old) = delayed.and_then(|facts| facts.other()).filter(|old| old.is_working()) {
        progress.step =
            format!("{} {} runs on for the deletion delay, which `promote` ends.", progress.step, old.colour);
    }
    Ok(progress)
}

fn progress_of_creation(
    given: &OperatorAssumptions,
    view: &View,
    id: &ObjectRef,
    order: &ResolvedIntent,
) -> Result<Progress, ActionRefusal> {
    let Some(object) = view.get(id).known()? else { return Ok(Progress::failed(format!("{id} is gone."))) };
    let progress = wait::progress(given, view, &object, &wait::gate_of(order, Until::Done));
    if progress.stage != Stage::Done {
        // A parent waits out its whole grace period for a child that cannot restore, and meanwhile no job runs.
        let failure = ActionTarget::open(given, view, id, None, |target| Ok(target.job.restore_failure().if_present()));
        return Ok(match failure {
            Ok(Some(failure)) => Progress::failed(format!("The new job cannot restore its state: {}", failure.line)),
            _ => progress,
        });
    }
    let path = marks::read(&object, marks::CREATED_FROM).filter(|path| path != "none");
    ActionTarget::open(given, view, id, None, |target| Ok(confirm_start(target, order, path.as_deref(), progress)))
}

fn start_unknown(why: &Unread) -> Progress {
    let step = format!("The job reads RUNNING, but Flink could not be asked what it started from: {why}");
    Progress::new(Stage::Unknown, step)
}

/// Checks that the job started from `path`, or with no state if that is `None`. The operator marks a redeploy as stable
/// before anything has run, so only Flink can tell.
fn confirm_start(target: &ActionTarget, order: &ResolvedIntent, path: Option<&str>, by_status: Progress) -> Progress {
    let skipped = if order.may_skip_state() { skipped_state(target) } else { String::new() };
    let noting = |note: &str| Progress { step: format!("{} {note}{skipped}", by_status.step), ..by_status };
    let checkpoints = match &target.job.live {
        Read::Present(job) => &job.checkpoints,
        Read::Absent => return Progress::under_way("Waiting for Flink to know the job."),
        Read::Unread(why) => return start_unknown(why),
    };
    let restored = match checkpoints {
        Read::Present(checkpoints) => {
            checkpoints.latest.restored.as_ref().and_then(|start| start.external_path.as_deref())
        }
        Read::Absent => return noting("It takes no checkpoints, so Flink cannot confirm its start."),
        Read::Unread(why) => return start_unknown(why),
    };
    match (restored.map(|path| RestorePoint::new(path, Source::LastStart, None)), path) {
        (None, None) => noting("Flink confirms that it started with no state."),
        (Some(start), Some(path)) if start.is_at(path) => {
            noting("Flink confirms that it started from the chosen state.")
        }
        (Some(start), _) if is_own(&target.job, &start) => {
            noting("It has restarted since, so Flink no longer shows its first start.")
        }
        (Some(start), _) => Progress::failed(format!(
            "Flink says that the job started from {}, not from {}.",
            start.path,
            path.unwrap_or("nothing")
        )),
        (None, Some(path)) => {
            Progress::failed(format!("Flink says that the job started with no state, not from {path}."))
        }
    }
}

fn skipped_state(target: &ActionTarget) -> String {
    match start_log::skipped_operators(&target.job) {
        Ok(operators) if operators.is_empty() => " Its log tells of no skipped state.".to_owned(),
        Ok(operators) => format!(" Flink skipped the state of {}.", joined(operators)),
        Err(why) => format!(" Only the JobManager's log tells which state was skipped: {why}."),
    }
}
