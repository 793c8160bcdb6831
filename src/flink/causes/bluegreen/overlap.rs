//! Finds a second child that should not be there.

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{BOTH_RUNNING, LEFTOVER_CHILD, RETIRED_CHILD_TERMINATING};
use super::wording::{child_line, describe_child};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::base::time::SignedDuration;
use crate::flink::api::parent::State;
use crate::flink::api::resource::JobState;
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{PATIENCE, ParentFacts, Row};

/// The operator waits this long for a cluster to shut down.
const SHUTDOWN_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

pub fn retired_child_terminating(facts: &ParentFacts) -> Option<FixableFinding> {
    let is_target = facts.is_in_transition() && facts.named().is_some_and(|target| target.object.is_terminating());
    let child = if is_target { facts.named() } else { facts.other() }?;
    let colour = child.colour;
    let deleted = Some(child.object.meta().deletion_timestamp?);
    let is_held = facts.view.is_older(deleted, SHUTDOWN_TIMEOUT);
    let finding = if is_target {
        facts.at_risk(
            RETIRED_CHILD_TERMINATING,
            format!("{colour} is being deleted, so this transition will lose its target."),
        )
    } else if is_held && facts.row() == Some(Row::DeleteOld) {
        facts.stuck(
            RETIRED_CHILD_TERMINATING,
            format!("{colour} cannot finish terminating, and that holds the parent in the transition."),
        )
    } else if is_held || facts.start().is_some_and(|(next, _)| next == colour) {
        facts.at_risk(
            RETIRED_CHILD_TERMINATING,
            format!("{colour} is still terminating. A transition now would write onto it and lose its target."),
        )
    } else {
        return None;
    };
    let wait =
        format!("Make no edit until {colour} is gone. Do not strip its finalizer, which would leave its job running.");
    let finding = finding
        .since(deleted)
        .evidence(format!(
            "It was deleted {} and is held by {}",
            facts.view.ago(deleted),
            child.object.meta().finalizers.join(", ")
        ))
        .evidence_from(child.error_message())
        .advice([Advice::say(wait).to(Purpose::Hold), describe_child(child, "Find out what its cleanup waits for:")]);
    Some(finding.into())
}

pub fn both_running(facts: &ParentFacts) -> Option<FixableFinding> {
    let named = facts.named()?;
    let other = facts.other()?;
    if named.job_state() != JobState::Running || other.job_state() != JobState::Running {
        return None;
    }
    let since = other.object.meta().deletion_timestamp.or(facts.status.heartbeat);
    let is_lasting = if other.object.is_terminating() {
        facts.view.is_older(since, SHUTDOWN_TIMEOUT)
    } else if facts.is_in_transition() {
        facts.looping.is_some() || facts.is_overdue() || facts.pass.as_ref()?.throws
    } else {
        // An aborted target takes a moment to stop, and a new one exists a moment before the status says so.
        facts.unwatched_target().is_some() || facts.view.is_older(since.max(other.created()), PATIENCE)
    };
    if !is_lasting {
        return None;
    }
    let finding = facts
        .at_risk(BOTH_RUNNING, "Both jobs are running, so their output is duplicated.")
        .since(since)
        .evidence(format!(
            "{} runs {} and {} runs {}",
            named.colour,
            named.spec.short_image(),
            other.colour,
            other.spec.short_image()
        ))
        .advice([Advice::say("Do not guess which job to stop.").to(Purpose::Hold)])
        .advice([describe_child(other, &format!("Find out what keeps {} running:", other.colour))]);
    // The operator no longer updates the status of a terminating child.
    Some(finding.likely_if(other.object.is_terminating()).into())
}

pub fn leftover_child(facts: &ParentFacts) -> Option<FixableFinding> {
    let named = facts.named().filter(|child| !child.object.is_terminating())?;
    let leftover = facts.other()?;
    let colour = leftover.colour;
    let active = named.colour;
    if leftover.object.is_terminating() {
        if !leftover.spec.is_suspended() {
            return None;
        }
        // This is not a fault, but a repair that was interrupted still has to wait for it.
        let summary = format!("The suspended {colour} is being deleted. Make no edit until it is gone.");
        return Some(FixableFinding { fixes: vec![Fix::RemoveLeftover], ..facts.note(LEFTOVER_CHILD, summary).into() });
    }
    let is_spare = if leftover.spec.is_suspended() {
        facts.holds_the_state(active)
    } else {
        facts.unwatched_target().is_none() && !named.spec.is_suspended()
    };
    if !leftover.was_deployed() || !is_spare {
        return None;
    }
    let is_change_held =
        facts.row() == Some(Row::Hold) && facts.parent.template.is_stateful() && leftover.is_meant_to_be_suspended();
    let summary = danger_of_leftover(facts, named, leftover, is_change_held)?;
    let mut finding = facts
        .at_risk(LEFTOVER_CHILD, summary)
        .evidence_from(leftover.restore_point().map(|path| format!("{colour} would resume from {path}")));
    if is_change_held {
        // There will be no time for this once the active child is ready.
        let text = format!("Delete {colour} now, before {active} is ready. That leaves its savepoint where it is:");
        return Some(
            finding.advice([Advice::run(text, Command::on("delete", leftover.object.id())).to(Purpose::Hold)]).into(),
        );
    }
    if facts.parent.template.is_stateful() && facts.start().is_some_and(|(next, _)| next == colour) {
        finding = finding.evidence("That transition is starting now");
    } else if facts.parent.template.is_stateful() && facts.is_active() {
        finding = finding.advice([facts.freeze()]);
    }
    let mut fault =
        FixableFinding::from(finding).fix(facts, &format!("Remove the suspended {colour}:"), &[Fix::RemoveLeftover]);
    if !fault.finding.is_repairable() {
        let text = format!(
            "Once {active} is ready and no transition is under way, and if {colour} holds nothing that you need:"
        );
        let delete = Advice::run(text, Command::on("delete", leftover.object.id())).to(Purpose::Clear);
        fault.finding = fault.finding.evidence(child_line(named)).advice([delete]);
    }
    Some(fault)
}

/// What the leftover child could lead to, if anything.
fn danger_of_leftover(facts: &ParentFacts, named: &Child, leftover: &Child, is_change_held: bool) -> Option<String> {
    let colour = leftover.colour;
    let active = named.colour;
    let template = &facts.parent.template;
    match facts.status.state()? {
        State::Transitioning(_) if leftover.spec.is_suspended() && named.created() < leftover.created() => {
            return Some(format!(
                "If this in-place change of {active} aborts, {active} is suspended and the unused {colour} becomes active."
            ));
        }
        State::Initializing | State::Transitioning(_) => return None,
        State::Active(_) | State::Savepointing(_) => {}
    }
    if named.spec.is_suspended() && !template.is_suspended() {
        None
    } else if !template.is_stateful() {
        Some(format!("If an in-place change of {active} aborts, the unused {colour} becomes active."))
    } else if is_change_held {
        Some(format!(
            "The moment {active} is ready, the held change resumes {colour} from its old state, and {active}'s newer state is lost (FLINK-41404)."
        ))
    } else {
        Some(format!(
            "The next transition would resume {colour} from its old state and ignore the new savepoint (FLINK-41404)."
        ))
    }
}
