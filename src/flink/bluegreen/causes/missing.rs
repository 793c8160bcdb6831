//! A child or a status field that the controller relies on is gone.

use serde_json::json;

use super::{
    ACTIVE_CHILD_MISSING, CHILDREN_MISSING, FREEZE, Fault, STATUS_CORRUPT, TARGET_CHILD_MISSING, child_line, stopped,
};
use crate::analysis::command::Command;
use crate::analysis::finding::{Advice, Finding};
use crate::base::time::SignedDuration;
use crate::flink::api::Colour;
use crate::flink::bluegreen::facts::Case;
use crate::flink::bluegreen::options::WAKE_KEY;
use crate::flink::bluegreen::parent::{Failure, Phase, Record, Stamp, State};
use crate::flink::bluegreen::pass::{Obstacle, Row};
use crate::flink::bluegreen::plan::Mend;
use crate::flink::bluegreen::used_name::SkippedCleanup;

/// A list of children may have been read this much earlier than their parent.
const READ_SKEW: SignedDuration = SignedDuration::from_secs(10);

/// A target may have been created between our two reads.
fn unless_just_created(case: &Case, finding: Finding) -> Finding {
    let is_doubtful = case.is_in_transition() && !case.view.is_older(case.status.heartbeat, READ_SKEW);
    if is_doubtful {
        case.watch();
    }
    finding.likely_if(is_doubtful)
}

/// Only the user can choose where a job starts over from.
fn start_over(case: &Case) -> Vec<Advice> {
    let restore = case.patch_template(&json!({"job": {"initialSavepointPath": "RESTORE-POINT"}}));
    let reset =
        case.patch_status(&json!({"blueGreenState": State::Initializing.to_string(), "lastReconciledSpec": null}));
    let wake = Command::patch(
        case.id(),
        &json!({"spec": {"configuration": {WAKE_KEY: case.view.now().as_second().to_string()}}}),
    );
    let steps = [
        Advice::run(
            "Choose the savepoint or checkpoint to restore. Without one, the job starts with no state:",
            restore,
        ),
        Advice::run("Then reset the parent:", reset),
        Advice::run("And wake the operator:", wake),
    ];
    let restart = case.skipped_cleanup(Colour::Blue).map(|skipped| {
        let restart = SkippedCleanup::restart(case);
        Advice { text: format!("{} {}", skipped.danger(), restart.text), ..restart }
    });
    restart.into_iter().chain(steps.into_iter().skip(usize::from(!case.parent.template.is_stateful()))).collect()
}

pub fn children_missing(case: &Case) -> Option<Fault> {
    let children =
        case.children.as_ref().ok().filter(|_| case.status.state().is_some() && case.row() == Some(Row::Confused))?;
    if !children.known.is_empty() || !children.misfits.is_empty() || !children.strays.is_empty() {
        return None;
    }
    let finding = case
        .stuck(CHILDREN_MISSING, "No child exists, so nothing runs, whatever the parent says. Edits have no effect.");
    Some(unless_just_created(case, finding.since(None).evidence(case.status_line()).advice(start_over(case))).into())
}

pub fn target_child_missing(case: &Case) -> Option<Fault> {
    let other = case.other().filter(|_| case.row() == Some(Row::TargetMissing))?;
    let summary = format!(
        "{}, the target of the transition, is gone. The operator neither creates it again nor aborts.",
        other.colour.other()
    );
    let finding = unless_just_created(
        case,
        case.stuck(TARGET_CHILD_MISSING, summary).evidence(case.status_line()).evidence(child_line(other)),
    );
    if !other.is_working() {
        return Some(choose_survivor(case, finding).into());
    }
    if let Some(skipped) = case.skipped_cleanup(other.colour.other()) {
        let summary = format!("{} {}", finding.summary, skipped.danger());
        return Some(
            Finding { summary, ..finding }.evidence(skipped.evidence).advice(SkippedCleanup::way_out(case)).into(),
        );
    }
    let text = format!("Go back to {} and start the transition again:", other.colour);
    Some(Fault::from(finding).mend(case, &text, &[Mend::Retreat]))
}

pub fn active_child_missing(case: &Case) -> Option<Fault> {
    let (State::Active(colour) | State::Savepointing(colour)) = case.status.state()? else { return None };
    let is_gone = case.named().map_or(case.other().is_some(), |child| child.object.is_terminating());
    if !is_gone || case.row() == Some(Row::Confused) || stopped::survivor(case).is_some() {
        return None;
    }
    let fate = if case.named().is_some() { "is being deleted" } else { "is gone" };
    let finding = case
        .stuck(
            ACTIVE_CHILD_MISSING,
            format!("{colour}, the active child, {fate}, and the operator does not create it again."),
        )
        .since(case.named().and_then(|child| child.object.meta().deletion_timestamp))
        .evidence(case.status_line())
        .evidence_from(
            case.named()
                .and_then(|child| child.restore_point())
                .map(|path| format!("The last restore point on record for {colour} is {path}")),
        )
        .evidence_from(case.other().map(child_line));
    Some(choose_survivor(case, finding).into())
}

fn choose_survivor(case: &Case, finding: Finding) -> Finding {
    let Some(survivor) = case.other().filter(|other| !other.object.is_terminating()) else {
        return finding.advice(start_over(case));
    };
    let colour = survivor.colour;
    let activate =
        case.patch_status(&json!({"blueGreenState": State::Active(colour).to_string(), "savepointTriggerId": null}));
    finding
        .evidence_from(survivor.restore_point().map(|path| format!("{colour} last started or stopped at {path}")))
        .advise(FREEZE)
        .run(format!("{colour} may be a leftover with old state. Only if its state is the right one, make it active and diagnose again:"), activate)
        .advise(format!("Otherwise delete {colour} and diagnose again, to start over from a restore point of your choice."))
}

pub fn status_corrupt(case: &Case) -> Option<Fault> {
    let status = &case.status;
    let blocks = case.step.as_ref().is_some_and(|step| step.obstacle == Some(Obstacle::Status));
    let is_initializing = status.state() == Some(State::Initializing);
    let (flaw, mends): (_, &[Mend]) = match (&status.phase, &status.record, &status.ready_since, &status.deadline) {
        (Phase::NoStatus | Phase::Unknown(_), ..) => return None,
        (Phase::NoState, ..) => ("The status has no blueGreenState".to_owned(), &[Mend::NameOnlyChild]),
        (_, Record::Unreadable(reason), ..) if is_initializing => {
            (format!("lastReconciledSpec cannot be read: {reason}"), &[Mend::NameOnlyChild])
        }
        (_, Record::Unreadable(reason), ..) => (format!("lastReconciledSpec cannot be read: {reason}"), REBUILD),
        (_, Record::Missing, ..) if !is_initializing => ("lastReconciledSpec is missing".to_owned(), REBUILD),
        (_, _, Stamp::Unparsable(text), _) => {
            (format!("deploymentReadyTimestamp is {text:?}, which is not an instant"), &[Mend::ClearReady])
        }
        _ if case.row() == Some(Row::NoDeadline) => {
            ("abortTimestamp is unset or unreadable, and the target is not ready".to_owned(), &[Mend::SetDeadline])
        }
        _ => return None,
    };
    let finding = if blocks || case.class.is_none() {
        case.stuck(STATUS_CORRUPT, "The operator cannot read its own status, so it ignores every change.")
            .since(case.status_edited())
    } else {
        case.at_risk(
            STATUS_CORRUPT,
            "The operator cannot read its own status, and will throw in the middle of a transition.",
        )
    };
    let finding = finding.evidence(flaw).evidence(case.status_line());
    // Rebuilding the record after an abort runs the aborted spec again.
    let fault = if status.failure() == Some(Failure::Aborted) && mends == REBUILD && case.is_active() {
        Fault::from(finding).or_retry(case, "Rebuild it from the child, which also tries the template again:", mends)
    } else {
        Fault::from(finding).mend(case, "Rebuild it from the children:", mends)
    };
    let by_hand = Advice::say(
        "Set blueGreenState to ACTIVE_BLUE or ACTIVE_GREEN, for the child that holds the state. Never clear the whole status.",
    );
    let needs_a_choice = !fault.finding.repairable;
    Some(fault.advise(needs_a_choice.then_some(by_hand)))
}

const REBUILD: &[Mend] = &[Mend::RemoveLeftover, Mend::RebuildRecord];
