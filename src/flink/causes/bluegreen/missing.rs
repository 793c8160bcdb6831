//! A child or a status field that the controller relies on is gone.

use serde_json::json;

use super::fixes::Fix;
use super::{
    ACTIVE_CHILD_MISSING, CHILDREN_MISSING, FixableFinding, STATUS_CORRUPT, TARGET_CHILD_MISSING, child_line, stopped,
};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::Finding;
use crate::base::time::SignedDuration;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, Phase, Record, Stamp, State};
use crate::flink::api::timers::WAKE_KEY;
use crate::flink::model::bluegreen::{Obstacle, ParentFacts, Row, SkippedCleanup};

/// A list of children may have been read this much earlier than their parent.
const READ_SKEW: SignedDuration = SignedDuration::from_secs(10);

/// A target may have been created between our two reads.
fn unless_just_created(facts: &ParentFacts, finding: Finding) -> Finding {
    let is_doubtful = facts.is_in_transition() && !facts.view.is_older(facts.status.heartbeat, READ_SKEW);
    if is_doubtful {
        facts.watch();
    }
    finding.likely_if(is_doubtful)
}

/// Only the user can choose where a job starts over from.
fn start_over(facts: &ParentFacts) -> Vec<Advice> {
    let restore =
        facts.patch_template(&json!({"job": {"initialSavepointPath": "RESTORE-POINT"}})).filling_in("RESTORE-POINT");
    let reset =
        facts.patch_status(&json!({"blueGreenState": State::Initializing.to_string(), "lastReconciledSpec": null}));
    let wake = Command::patch(
        facts.id(),
        &json!({"spec": {"configuration": {WAKE_KEY: facts.view.now().as_second().to_string()}}}),
    );
    let steps = [
        Advice::run(
            "Choose the savepoint or checkpoint to restore. Without one, the job starts with no state:",
            restore,
        ),
        Advice::run("Then reset the parent:", reset),
        Advice::run("And wake the operator:", wake),
    ];
    let restart = facts.skipped_cleanup(Colour::Blue).map(|skipped| {
        let restart = SkippedCleanup::restart(facts);
        Advice { text: format!("{} {}", skipped.danger(), restart.text), ..restart }
    });
    restart.into_iter().chain(steps.into_iter().skip(usize::from(!facts.parent.template.is_stateful()))).collect()
}

pub fn children_missing(facts: &ParentFacts) -> Option<FixableFinding> {
    let children = facts
        .children
        .as_ref()
        .ok()
        .filter(|_| facts.status.state().is_some() && facts.row() == Some(Row::Confused))?;
    if !children.known.is_empty() || !children.misfits.is_empty() || !children.strays.is_empty() {
        return None;
    }
    let finding = facts
        .stuck(CHILDREN_MISSING, "No child exists, so nothing runs, whatever the parent says. Edits have no effect.");
    Some(
        unless_just_created(facts, finding.since(None).background([facts.status_line()]).advice(start_over(facts)))
            .into(),
    )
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
        // Even to stay behind would wipe out the signs, and leave the next release to lose its state.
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
    let finding = facts
        .stuck(
            ACTIVE_CHILD_MISSING,
            format!("{colour}, the active child, {fate}, and the operator does not create it again."),
        )
        .since(facts.named().and_then(|child| child.object.meta().deletion_timestamp))
        .background([facts.status_line()])
        .evidence_from(
            facts
                .named()
                .and_then(|child| child.restore_point())
                .map(|path| format!("The last known restore point of {colour} is {path}")),
        )
        .background(facts.other().map(child_line));
    // The operator's cutover came first, and its status did not.
    if let Some(new) = facts.other().filter(|new| new.is_working() && facts.status.was_aborted_by_hand()) {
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
    finding
        .evidence_from(survivor.restore_point().map(|path| format!("{colour} last started or stopped at {path}")))
        .advice([facts.freeze()])
        .run(format!("{colour} may be left from an earlier attempt, with old state. Only if its state is the right one, make it active and diagnose again:"), activate)
        .advice([Advice::say(format!("Otherwise delete {colour} and diagnose again, to start over from a restore point of your choice.")).to(Purpose::Otherwise)])
}

pub fn status_corrupt(facts: &ParentFacts) -> Option<FixableFinding> {
    let status = &facts.status;
    let blocks = facts.pass.as_ref().is_some_and(|pass| pass.obstacle == Some(Obstacle::Status));
    let is_initializing = status.state() == Some(State::Initializing);
    let (flaw, fixes): (_, &[Fix]) = match (&status.phase, &status.record, &status.ready_since, &status.deadline) {
        (Phase::NoStatus | Phase::Unknown(_), ..) => return None,
        (Phase::NoState, ..) => ("The status has no blueGreenState".to_owned(), &[Fix::NameOnlyChild]),
        (_, Record::Unreadable(reason), ..) if is_initializing => {
            (format!("lastReconciledSpec cannot be read: {reason}"), &[Fix::NameOnlyChild])
        }
        (_, Record::Unreadable(reason), ..) => (format!("lastReconciledSpec cannot be read: {reason}"), REBUILD),
        (_, Record::Missing, ..) if !is_initializing => ("lastReconciledSpec is missing".to_owned(), REBUILD),
        (_, _, Stamp::Unparsable(text), _) => {
            (format!("deploymentReadyTimestamp is {text:?}, which is not an instant"), &[Fix::ClearReady])
        }
        _ if facts.row() == Some(Row::NoDeadline) => {
            ("abortTimestamp is unset or unreadable, and the target is not ready".to_owned(), &[Fix::SetDeadline])
        }
        _ => return None,
    };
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
    let fault = if status.failure() == Some(Failure::Aborted) && fixes == REBUILD && facts.is_active() {
        FixableFinding::from(finding).or_retry(
            facts,
            "Rebuild it from the child, which also tries the template again:",
            fixes,
        )
    } else {
        FixableFinding::from(finding).fix(facts, "Rebuild it from the children:", fixes)
    };
    let by_hand = Advice::say(
        "Set blueGreenState to ACTIVE_BLUE or ACTIVE_GREEN, for the child that holds the state. Never clear the whole status.",
    );
    let needs_a_choice = !fault.finding.is_repairable();
    Some(fault.advise(needs_a_choice.then_some(by_hand)))
}

const REBUILD: &[Fix] = &[Fix::RemoveLeftover, Fix::RebuildRecord];
