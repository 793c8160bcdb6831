//! Finds that a child, or a field of the status that the controller relies on, is gone.

use serde_json::json;

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{ACTIVE_CHILD_MISSING, CHILDREN_MISSING, STATUS_CORRUPT, TARGET_CHILD_MISSING};
use super::stopped;
use super::wording::child_line;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::Finding;
use crate::base::time::SignedDuration;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, Phase, Record, State, StatusTimestamp};
use crate::flink::api::timers::WAKE_KEY;
use crate::flink::model::bluegreen::{Obstacle, ParentFacts, Row, SkippedCleanup};

/// A list of children may have been read this much earlier than their parent.
const READ_SKEW: SignedDuration = SignedDuration::from_secs(10);
const REBUILD: &[Fix] = &[Fix::RemoveLeftover, Fix::RebuildRecord];

/// Marks a finding as only likely if the target may have been created between the read of the children and of the
/// parent.
fn unless_just_created(facts: &ParentFacts, finding: Finding) -> Finding {
    let is_doubtful = facts.is_in_transition() && !facts.view.is_older(facts.status.heartbeat, READ_SKEW);
    if is_doubtful {
        facts.watch();
    }
    finding.likely_if(is_doubtful)
}

/// The steps to deploy the job anew. Only the user can choose the restore point that it starts over from.
fn start_over(facts: &ParentFacts) -> Vec<Advice> {
    let mut advice = Vec::new();
    if let Some(skipped) = facts.skipped_cleanup(Colour::Blue) {
        let restart = SkippedCleanup::restart(facts);
        advice.push(Advice { text: format!("{} {}", skipped.danger(), restart.text), ..restart });
    }
    if facts.parent.template.is_stateful() {
        let text = "Choose the savepoint or checkpoint to restore. Without one, the job starts with no state:";
        let restore = facts.patch_template(&json!({"job": {"initialSavepointPath": "RESTORE-POINT"}}));
        advice.push(Advice::run(text, restore.filling_in("RESTORE-POINT")));
    }
    let reset =
        facts.patch_status(&json!({"blueGreenState": State::Initializing.to_string(), "lastReconciledSpec": null}));
    let wake = Command::patch(
        facts.id(),
        &json!({"spec": {"configuration": {WAKE_KEY: facts.view.now().as_second().to_string()}}}),
    );
    advice.push(Advice::run("Then reset the parent:", reset));
    advice.push(Advice::run("And wake the operator:", wake));
    advice
}

pub fn children_missing(facts: &ParentFacts) -> Option<FixableFinding> {
    let children = facts.children.as_ref().ok()?;
    if facts.status.state().is_none() || facts.row() != Some(Row::Confused) {
        return None;
    }
    if !children.known.is_empty() || !children.mislabelled.is_empty() || !children.unowned.is_empty() {
        return None;
    }
    let summary = "No child exists, so nothing runs, whatever the parent says. Edits have no effect.";
    let finding =
        facts.stuck(CHILDREN_MISSING, summary).since(None).background([facts.status_line()]).advice(start_over(facts));
    Some(unless_just_created(facts, finding).into())
}

pub fn target_child_missing(facts: &ParentFacts) -> Option<FixableFinding> {
    if facts.row() != Some(Row::TargetMissing) {
        return None;
    }
    let other = facts.other()?;
    let summary = format!(
        "{}, the target of the transition, is gone. The operator neither creates it again nor aborts.",
        other.colour.other()
    );
    let finding = unless_just_created(
        facts,
        facts.stuck(TARGET_CHILD_MISSING, summary).background([facts.status_line()]).background([child_line(other)]),
    );
    if !other.is_working() {
        return Some(choose_survivor(facts, finding).into());
    }
    let stay = format!("Stay on {}:", other.colour);
    if let Some(skipped) = facts.skipped_cleanup(other.colour.other()) {
        let summary = format!("{} {}", finding.summary, skipped.danger());
        let finding = Finding { summary, ..finding }.evidence(skipped.evidence).advice(SkippedCleanup::way_out(facts));
        // No repair is offered. Even staying on the old colour would erase the signs of this danger, and the next
        // release would then lose its state.
        return Some(finding.into());
    }
    let fault = FixableFinding::from(finding).fix(facts, &stay, &[Fix::StayBehind]);
    Some(fault.or_retry(facts, "Or go back to it, and start the same release again:", &[Fix::Retreat]))
}

pub fn active_child_missing(facts: &ParentFacts) -> Option<FixableFinding> {
    let (State::Active(colour) | State::Savepointing(colour)) = facts.status.state()? else { return None };
    let is_gone = facts.named().map_or(facts.other().is_some(), |child| child.object.is_terminating());
    if !is_gone || facts.row() == Some(Row::Confused) || stopped::survivor(facts).is_some() {
        return None;
    }
    let fate = if facts.named().is_some() { "is being deleted" } else { "is gone" };
    let summary = format!("{colour}, the active child, {fate}, and the operator does not create it again.");
    let restore_point = facts.named().and_then(|child| child.restore_point());
    let finding = facts
        .stuck(ACTIVE_CHILD_MISSING, summary)
        .since(facts.named().and_then(|child| child.object.meta().deletion_timestamp))
        .background([facts.status_line()])
        .evidence_from(restore_point.map(|path| format!("The last known restore point of {colour} is {path}")))
        .background(facts.other().map(child_line));
    // The operator deleted the old colour just as `abort` wrote the status, so the status names the wrong child.
    if let Some(new) = facts.other()
        && new.is_working()
        && facts.status.was_aborted_by_hand()
    {
        let text = format!("The abort came too late. Make {}, which has taken over, the active child:", new.colour);
        return Some(FixableFinding::from(finding).fix(facts, &text, &[Fix::Activate(new.colour)]));
    }
    Some(choose_survivor(facts, finding).into())
}

fn choose_survivor(facts: &ParentFacts, finding: Finding) -> Finding {
    let Some(survivor) = facts.other().filter(|other| !other.object.is_terminating()) else {
        return finding.advice(start_over(facts));
    };
    let colour = survivor.colour;
    let activate =
        facts.patch_status(&json!({"blueGreenState": State::Active(colour).to_string(), "savepointTriggerId": null}));
    let keep = format!(
        "{colour} may be left from an earlier attempt, with old state. Only if its state is the right one, make it \
         active and diagnose again:"
    );
    let delete =
        format!("Otherwise delete {colour} and diagnose again, to start over from a restore point of your choice.");
    finding
        .evidence_from(survivor.restore_point().map(|path| format!("{colour} last started or stopped at {path}")))
        .advice([facts.freeze()])
        .run(keep, activate)
        .advice([Advice::say(delete).to(Purpose::Otherwise)])
}

/// What is wrong with the status, and the fixes for that.
fn flaw_in_status(facts: &ParentFacts) -> Option<(String, &'static [Fix])> {
    let status = &facts.status;
    match status.phase {
        Phase::NoStatus | Phase::Unknown(_) => return None,
        Phase::NoState => return Some(("The status has no blueGreenState".to_owned(), &[Fix::NameOnlyChild])),
        Phase::In(_) => {}
    }
    let is_initializing = status.state() == Some(State::Initializing);
    if let Record::Unreadable(reason) = &status.record {
        let fixes: &[Fix] = if is_initializing { &[Fix::NameOnlyChild] } else { REBUILD };
        return Some((format!("lastReconciledSpec cannot be read: {reason}"), fixes));
    }
    if matches!(status.record, Record::Missing) && !is_initializing {
        return Some(("lastReconciledSpec is missing".to_owned(), REBUILD));
    }
    if let StatusTimestamp::Unparsable(text) = &status.ready_since {
        return Some((format!("deploymentReadyTimestamp is {text:?}, which is not an instant"), &[Fix::ClearReady]));
    }
    if facts.row() == Some(Row::NoDeadline) {
        let flaw = "abortTimestamp is unset or unreadable, and the target is not ready";
        return Some((flaw.to_owned(), &[Fix::SetDeadline]));
    }
    None
}

pub fn status_corrupt(facts: &ParentFacts) -> Option<FixableFinding> {
    let (flaw, fixes) = flaw_in_status(facts)?;
    let blocks = facts.pass.as_ref().is_some_and(|pass| pass.obstacle == Some(Obstacle::Status));
    let finding = if blocks || facts.class.is_none() {
        facts
            .stuck(STATUS_CORRUPT, "The operator cannot read its own status, so it ignores every change.")
            .since(facts.status_edited())
    } else {
        facts.at_risk(
            STATUS_CORRUPT,
            "The operator cannot read its own status, and will fail in the middle of a transition.",
        )
    };
    let finding = finding.evidence(flaw).background([facts.status_line()]);
    // Rebuilding the record after an abort runs the aborted spec again.
    let fault = if facts.status.failure() == Some(Failure::Aborted) && fixes == REBUILD && facts.is_active() {
        let text = "Rebuild it from the child, which also tries the template again:";
        FixableFinding::from(finding).or_retry(facts, text, fixes)
    } else {
        FixableFinding::from(finding).fix(facts, "Rebuild it from the children:", fixes)
    };
    if fault.finding.is_repairable() {
        return Some(fault);
    }
    let by_hand = Advice::say(
        "Set blueGreenState to ACTIVE_BLUE or ACTIVE_GREEN, for the child that holds the state. Never clear the whole status.",
    );
    Some(fault.advise([by_hand]))
}
