//! Ends a Blue/Green transition now: `abort` on the old colour, `promote` on the new.
//!
//! Neither touches the parent's spec, so there is nothing for a sync to revert.

use std::time::Duration;

use serde_json::json;

use super::target::ActionTarget;
use super::{gitops, parent, previous};
use crate::analysis::advice::Advice;
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Action, GitChange, Part, Step, after_steps};
use crate::flink::api::parent::{Failure, State};
use crate::flink::api::timers::Timer;
use crate::flink::causes::bluegreen::fixes::{await_gone, record, wake};
use crate::flink::evidence::children::Child;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::liveness::Phase;
use crate::flink::model::bluegreen::{Class, ParentFacts, Row, SkippedCleanup, is_newer};
use crate::flink::plans::draft::Draft;
use crate::snapshot::ObjectRef;

/// A reconciliation that began before the status was edited may still delete the old colour. It ends well within this.
pub const PASS_IN_FLIGHT: Duration = Duration::from_secs(5);
/// A time so early that any deletion delay has run out since. The epoch itself would mean "not ready yet".
const LONG_AGO: &str = "1970-01-01T00:00:01Z";

fn require_parent<'c>(target: &ActionTarget<'c>) -> Result<&'c ParentFacts<'c>, ActionRefusal> {
    target.parent.ok_or_else(|| {
        ActionRefusal::new("Only a Blue/Green deployment has transitions.")
            .advice([Advice::say("To take a release back, see `kubectl bluegreen rollback --help`.")])
    })
}

/// The child that is left running after `abort`.
pub fn kept_by_abort(target: &ActionTarget) -> Result<ObjectRef, ActionRefusal> {
    let facts = require_parent(target)?;
    let is_pending = matches!(facts.class, Some(Class::Transition | Class::SavepointRedeploy));
    let has_failed = matches!(facts.status.failure(), Some(Failure::Aborted | Failure::NotStarted));
    let kept = match (facts.status.state(), facts.named(), facts.other()) {
        (Some(State::Transitioning(_)), new_child, Some(old))
            if !old.is_meant_to_be_suspended() && new_child.is_none_or(|new_child| is_newer(new_child, old)) =>
        {
            old
        }
        (Some(State::Transitioning(colour)), ..) => {
            let why = format!(
                "{colour} is being changed in place or deployed for the first time, so there is no old colour to stay on."
            );
            return Err(ActionRefusal::new(why).advice([roll_back()]));
        }
        (Some(State::Savepointing(_)), Some(active), _) => active,
        (Some(State::Active(_)), Some(active), _) if is_pending || has_failed => active,
        (Some(State::Active(_)), None, _) if has_failed => return Err(too_late(target)),
        _ => return Err(ActionRefusal::new("There is no transition to abort.").advice([roll_back()])),
    };
    Ok(kept.object.id().clone())
}

pub fn abort(target: &ActionTarget, kept: &ObjectRef, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let facts = require_parent(target)?;
    let colour = parent::colour(target);
    let is_cutover_due = facts.row() == Some(Row::DeleteOld) && !facts.is_overdue();
    let has_cut_over = facts.status.state() == Some(State::Active(colour.other()));
    let Some(old) = facts.child(colour) else { return Err(too_late(target)) };
    if old.object.id() != kept || old.object.is_terminating() || is_cutover_due || has_cut_over {
        return Err(too_late(target));
    }
    let new_child = facts.child(colour.other());
    if old.is_meant_to_be_suspended() {
        return Err(ActionRefusal::new(format!("{colour} is suspended, so no old job is left to stay on."))
            .advice([target.diagnose()]));
    }
    if let Some(skipped) = facts.skipped_cleanup(colour.other())
        && facts.row() == Some(Row::TargetMissing)
    {
        return Err(ActionRefusal::new(skipped.danger()).advice([SkippedCleanup::restart(facts)]));
    }
    let is_back = facts.status.state() == Some(State::Active(colour)) && facts.class == Some(Class::Ignore);
    if !is_back || facts.status.trigger.is_some() {
        let mut status = facts.aborted_status(old, "abort");
        if facts.class != Some(Class::Ignore) {
            status["lastReconciledSpec"] = record::of_spec(target.object).into();
        }
        let why =
            format!("Makes {colour} the active child again. The operator will not try this release again by itself.");
        let step = Step::patch(target.object, Part::Status, json!({"status": status}), why);
        let mut changes = step.changes();
        changes.retain(|change| change.path.keys().eq(["status", "blueGreenState"]));
        draft.steps.push(Step {
            overrides: true,
            shown_as: Some(changes),
            ..step.then(format!("The operator leaves {colour} running."))
        });
    }
    if let Some(new_child) = new_child {
        delete_new_child(target, new_child, draft);
    }
    if parent::undeployed(target).is_empty() {
        return Ok(());
    }
    let mut revert = "Revert the manifest, or apply a corrected one with restartNonce raised. \
        `repair --retry` tries it again as it is."
        .to_owned();
    if target.spec.redeploy_nonce().is_some_and(|nonce| old.spec.redeploy_nonce() != Some(nonce)) {
        revert += " Take savepointRedeployNonce out altogether: any value would deploy from a path again.";
    }
    draft.afterwards.push(Advice::say(revert));
    let caveat = "No change in Git aborts a transition, and this one is safe only after an abort. Run abort first.";
    draft.for_git = previous::edit(target, None).ok().map(|edit| GitChange {
        document: gitops::document(target, &target.patch(&edit)),
        caveats: vec![caveat.to_owned()],
    });
    Ok(())
}

fn delete_new_child(target: &ActionTarget, new_child: &Child, draft: &mut Draft) {
    let new = new_child.colour;
    let old = new.other();
    if !new_child.object.is_terminating() {
        let why = format!("Stops the new release, provided that {old} is still there. The journal keeps its manifest.");
        let settle = if new_child.is_meant_to_be_suspended() { Duration::ZERO } else { PASS_IN_FLIGHT };
        draft.steps.push(Step { settle, ..Step::new(&new_child.object, Action::Delete, why) });
        let is_old_down = !matches!(target.job.liveness().phase, Phase::Running | Phase::Unknown);
        if is_old_down && new_child.is_processing() == Some(true) {
            let why = format!(
                "{old} is {}, and {new} runs. Without {new}, nothing processes data.",
                target.resource().condition()
            );
            draft.hazard(HazardKind::Outage, why);
        }
    }
    draft.steps.push(await_gone(new_child));
    draft.warnings.push(format!("Whatever {new} has written to its sinks stays there. Make no edit until it is gone."));
}

fn too_late(target: &ActionTarget) -> ActionRefusal {
    ActionRefusal::new(
        "It is too late to abort: the operator is deleting the old colour, or has. The new one is left running.",
    )
    .advice([target.run("See how it stands:", "diagnose", []), roll_back()])
}

fn roll_back() -> Advice {
    Advice::say("To go back from a release that has taken over, see `kubectl bluegreen rollback --help`.")
}

/// The child that is left running after `promote`.
pub fn kept_by_promotion(target: &ActionTarget) -> Result<ObjectRef, ActionRefusal> {
    let facts = require_parent(target)?;
    if let Some(new_child) = facts.named()
        && facts.is_in_transition()
        && facts.other().is_some_and(|old| !old.is_meant_to_be_suspended())
    {
        return Ok(new_child.object.id().clone());
    }
    Err(ActionRefusal::new("There is no transition with two colours to end."))
}

pub fn promote(target: &ActionTarget, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let facts = require_parent(target)?;
    let colour = parent::colour(target);
    let new_child = target.resource();
    let has_begun = facts.status.state().map(State::colour) == Some(colour);
    let Some(old) = facts.child(colour.other()).filter(|old| !old.object.is_terminating()) else { return Ok(()) };
    let is_waiting = has_begun && matches!(facts.row(), Some(Row::AwaitDelay | Row::DeleteOld));
    if !is_waiting || new_child.is_behind() || new_child.object.is_terminating() {
        let why = format!("{colour} is not ready with the latest spec: it is {}.", new_child.condition());
        return Err(ActionRefusal::new(why).advice([target.run("Wait until it is:", "wait", ["--until", "ready"])]));
    }
    let then = format!("The operator deletes {}, with no savepoint, and makes {colour} active.", old.colour);
    if facts.row() == Some(Row::AwaitDelay) {
        let patch = json!({"status": {"deploymentReadyTimestamp": LONG_AGO}});
        let why = "Counts the deletion delay as over. The configured delay stays as it is, for the next release.";
        draft.steps.push(Step { overrides: true, ..Step::patch(target.object, Part::Status, patch, why) });
    }
    let after = facts.again(&after_steps(target.view, &draft.steps))?;
    draft.steps.extend(wake::step(&after).map(|step| step.then(then)));
    if let Some(sign) = sign_of_trouble(&target.job) {
        draft.hazard(HazardKind::Outage, format!("{colour} reads ready, and may not stay up: {sign}."));
    }
    draft.irreversible.push(format!(
        "{} goes, and with it the cluster's copy of the previous spec ({}).",
        old.colour,
        old.spec.image()
    ));
    let delay = json!({"spec": {"configuration": {Timer::Delay.key(): "0 s"}}});
    let caveat = "This also ends later transitions at once. Put the delay back afterwards.".to_owned();
    draft.for_git = Some(GitChange { document: gitops::document(target, &delay), caveats: vec![caveat] });
    Ok(())
}

fn sign_of_trouble(job: &JobEvidence) -> Option<&'static str> {
    if job.keeps_failing() {
        Some("its job keeps failing")
    } else if !job.is_sound() {
        Some("its job is not running at this moment")
    } else if job.overdue_checkpoint().is_some() {
        Some("its checkpoints are overdue")
    } else if job.failures().is_some_and(|failures| failures.are_recent()) {
        Some("its job has failed in the last few minutes")
    } else {
        None
    }
}
