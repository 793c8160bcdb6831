//! Ends a Blue/Green transition now: `abort` on the old colour, `promote` on the new.
//!
//! Neither touches the parent's spec, so there is nothing for a sync to revert.

use std::time::Duration;

use serde_json::json;

use super::case::Case;
use super::{gitops, parent, previous};
use crate::analysis::advice::Advice;
use crate::analysis::finding::{Cause, Severity};
use crate::analysis::order::Denial;
use crate::analysis::plan::{Action, GitChange, HazardKind, Part, Plan, Step};
use crate::flink::bluegreen::causes::{
    self, GREEN_STRANDED, RESUMED_STALE_STATE, SAVEPOINT_IGNORED, STATE_NOT_CARRIED,
};
use crate::flink::bluegreen::plan::{await_gone, record, wake};
use crate::flink::bluegreen::{Child, Class, Failure, ParentFacts, Row, SkippedCleanup, State, Timer};
use crate::flink::deployment::causes::JOB_FAILING;
use crate::snapshot::ObjectRef;

/// A pass that began before the status was edited may still delete the old colour. It has ended long before this.
pub const PASS_IN_FLIGHT: Duration = Duration::from_secs(5);
/// Any deletion delay has run out since then. The epoch itself would mean "not ready yet".
const LONG_AGO: &str = "1970-01-01T00:00:01Z";
const WRONG_STATE: [Cause; 4] = [RESUMED_STALE_STATE, SAVEPOINT_IGNORED, STATE_NOT_CARRIED, GREEN_STRANDED];

fn facts<'c>(case: &Case<'c>) -> Result<&'c ParentFacts<'c>, Denial> {
    case.parent.ok_or_else(|| {
        Denial::new("Only a Blue/Green deployment has transitions.")
            .advice([Advice::say("To take a release back, see `kubectl bluegreen rollback --help`.")])
    })
}

pub fn kept_by_abort(case: &Case) -> Result<ObjectRef, Denial> {
    let facts = facts(case)?;
    let is_pending = matches!(facts.class, Some(Class::Transition | Class::SavepointRedeploy));
    let has_failed = matches!(facts.status.failure(), Some(Failure::Aborted | Failure::NotStarted));
    let kept = match (facts.status.state(), facts.named(), facts.other()) {
        (Some(State::Transitioning(_)), target, Some(old))
            if !old.is_parked() && target.is_none_or(|it| is_newer(it, old)) =>
        {
            old
        }
        (Some(State::Transitioning(colour)), ..) => {
            let why = format!(
                "{colour} is being changed in place or deployed for the first time, so there is no old colour to stay on."
            );
            return Err(Denial::new(why).advice([roll_back()]));
        }
        (Some(State::Savepointing(_)), Some(active), _) => active,
        (Some(State::Active(_)), Some(active), _) if is_pending || has_failed => active,
        (Some(State::Active(_)), None, _) if has_failed => return Err(too_late(case)),
        _ => return Err(Denial::new("There is no transition to abort.").advice([roll_back()])),
    };
    Ok(kept.object.id().clone())
}

/// An in-place change beside a stray child is a transition by its state alone.
fn is_newer(target: &Child, old: &Child) -> bool {
    target.created() >= old.created() || target.reconciled() >= old.reconciled() || target.is_behind()
}

pub fn abort(case: &Case, kept: &ObjectRef, plan: &mut Plan) -> Result<(), Denial> {
    let (facts, colour) = (facts(case)?, parent::colour(case));
    let is_cutover_due = facts.row() == Some(Row::DeleteOld) && !facts.is_overdue();
    let has_cut_over = facts.status.state() == Some(State::Active(colour.other()));
    let old = facts.child(colour).filter(|old| old.object.id() == kept && !old.object.is_terminating());
    let old = old.filter(|_| !is_cutover_due && !has_cut_over).ok_or_else(|| too_late(case))?;
    let target = facts.child(colour.other());
    if old.is_parked() {
        return Err(
            Denial::new(format!("{colour} is suspended, so no old job is left to stay on.")).advice([case.diagnose()])
        );
    }
    if let Some(skipped) = facts.skipped_cleanup(colour.other()).filter(|_| facts.row() == Some(Row::TargetMissing)) {
        return Err(Denial::new(skipped.danger()).advice([SkippedCleanup::restart(facts)]));
    }
    let is_back = facts.status.state() == Some(State::Active(colour)) && facts.class == Some(Class::Ignore);
    if !is_back || facts.status.trigger.is_some() {
        let mut status = facts.aborted_status(old, "abort");
        if facts.class != Some(Class::Ignore) {
            status["lastReconciledSpec"] = record::of_spec(case.object).into();
        }
        let why = format!(
            "Makes {colour} the active child again. The release stays marked as done, so that nothing starts it again."
        );
        let step = Step::patch(case.object, Part::Status, json!({"status": status}), why);
        let mut changes = step.changes();
        changes.retain(|change| change.path.keys().eq(["status", "blueGreenState"]));
        plan.steps.push(Step {
            overrides: true,
            shown_as: Some(changes),
            ..step.then(format!("The operator leaves {colour} running."))
        });
    }
    if let Some(target) = target {
        remove(case, target, plan);
    }
    if parent::undeployed(case).is_empty() {
        return Ok(());
    }
    let nonce = case.spec.redeploy_nonce().filter(|nonce| old.spec.redeploy_nonce() != Some(*nonce));
    let nonce =
        nonce.map_or("", |_| " Take savepointRedeployNonce out altogether: any value would deploy from a path again.");
    plan.afterwards
        .push(Advice::say(format!("Revert the manifest, or apply a corrected one with restartNonce raised.{nonce}")));
    let caveat = "No change in Git aborts a transition, and this one is safe only after an abort. Run abort first.";
    plan.for_git = previous::edit(case, None).ok().map(|edit| GitChange {
        document: gitops::document(case, &case.patch(&edit)),
        caveats: vec![caveat.to_owned()],
    });
    Ok(())
}

fn remove(case: &Case, target: &Child, plan: &mut Plan) {
    let (old, new) = (target.colour.other(), target.colour);
    if !target.object.is_terminating() {
        let why = format!("Stops the new release, provided that {old} is still there. The journal keeps its manifest.");
        let settle = if target.is_parked() { Duration::ZERO } else { PASS_IN_FLIGHT };
        plan.steps.push(Step { settle, ..Step::new(&target.object, Action::Delete, why) });
        if case.resource().is_processing() == Some(false) && target.is_processing() == Some(true) {
            let why = format!(
                "{old} is {}, and {new} runs. Without {new}, nothing processes data.",
                case.resource().condition()
            );
            plan.hazard(HazardKind::Outage, why);
        }
    }
    plan.steps.push(await_gone(target));
    plan.warnings.push(format!("Whatever {new} has written to its sinks stays there. Make no edit until it is gone."));
}

fn too_late(case: &Case) -> Denial {
    Denial::new(
        "It is too late to abort: the operator is deleting the old colour, or has. The new one is left running.",
    )
    .advice([case.run("See how it stands:", "diagnose", []), roll_back()])
}

fn roll_back() -> Advice {
    Advice::say("To go back from a release that has taken over, see `kubectl bluegreen rollback --help`.")
}

pub fn kept_by_promotion(case: &Case) -> Result<ObjectRef, Denial> {
    let facts = facts(case)?;
    let target =
        facts.named().filter(|_| facts.is_in_transition() && facts.other().is_some_and(|old| !old.is_parked()));
    target
        .map(|target| target.object.id().clone())
        .ok_or_else(|| Denial::new("There is no transition with two colours to end."))
}

pub fn promote(case: &Case, plan: &mut Plan) -> Result<(), Denial> {
    let (facts, colour, target) = (facts(case)?, parent::colour(case), case.resource());
    let has_begun = facts.status.state().map(State::colour) == Some(colour);
    let Some(old) = facts.child(colour.other()).filter(|old| !old.object.is_terminating()) else { return Ok(()) };
    let is_waiting = has_begun && matches!(facts.row(), Some(Row::AwaitDelay | Row::DeleteOld));
    if !is_waiting || target.is_behind() || target.object.is_terminating() {
        let why = format!("{colour} is not ready with the latest spec: it is {}.", target.condition());
        return Err(Denial::new(why).advice([case.run("Wait until it is:", "wait", ["--until", "ready"])]));
    }
    let then = format!("The operator deletes {}, with no savepoint, and makes {colour} active.", old.colour);
    if facts.row() == Some(Row::AwaitDelay) {
        let patch = json!({"status": {"deploymentReadyTimestamp": LONG_AGO}});
        let why = "Counts the deletion delay as over. The configured delay stays as it is, for the next release.";
        plan.steps.push(Step { overrides: true, ..Step::patch(case.object, Part::Status, patch, why) });
    }
    let after = facts.again(&plan.outcome(case.view))?;
    plan.steps.extend(wake::step(&after).map(|step| step.then(then)));
    if let Some(fault) = case.findings.iter().find(|it| it.severity == Severity::Stuck || it.cause == JOB_FAILING) {
        plan.hazard(HazardKind::Outage, format!("{colour} reads ready, and may not stay up: {}", fault.summary));
    }
    let faults = causes::find(facts).into_iter().map(|fault| fault.finding);
    for fault in faults.filter(|fault| fault.is_fault() && WRONG_STATE.contains(&fault.cause)) {
        plan.hazard(HazardKind::StateLoss, fault.summary);
    }
    plan.irreversible.push(format!(
        "{} goes, and with it the cluster's copy of the previous spec ({}).",
        old.colour,
        old.spec.image()
    ));
    let delay = json!({"spec": {"configuration": {Timer::Delay.key(): "0 s"}}});
    let caveat = "This also ends later transitions at once. Put the delay back afterwards.".to_owned();
    plan.for_git = Some(GitChange { document: gitops::document(case, &delay), caveats: vec![caveat] });
    Ok(())
}
