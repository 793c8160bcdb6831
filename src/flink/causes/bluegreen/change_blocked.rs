//! Finds a change that the parent's controller still means to deploy, and cannot.

use serde_json::json;

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{
    ACTIVE_CHILD_UNHEALTHY, CHANGE_HELD_NOT_READY, IGNORED_FIELDS_LOOP, PATCH_NOT_APPLIED, SAVEPOINT_PENDING,
    SAVEPOINT_TRIGGER_FAILED,
};
use super::wording::{change_lines, child_line, describe_child};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::analysis::intent::Intent;
use crate::base::time;
use crate::flink::api::parent::State;
use crate::flink::api::resource::JobState;
use crate::flink::api::version::Release;
use crate::flink::evidence::settings::DEFAULT_CHECKPOINT_TIMEOUT;
use crate::flink::model::bluegreen::{Looping, PATIENCE, ParentFacts, Row};

pub fn ignored_fields_loop(facts: &ParentFacts) -> Option<FixableFinding> {
    let fields = &facts.parent.template.ignored_fields;
    if fields.is_empty() || !facts.may_be_unreleased() {
        return None;
    }
    let names = fields.iter().map(|(pointer, _)| pointer[1..].replace('/', ".")).collect::<Vec<_>>().join(", ");
    let removals: Vec<_> = fields
        .iter()
        .map(|(pointer, _)| json!({"op": "remove", "path": format!("/spec/template/spec{pointer}")}))
        .collect();
    let lasting = Advice::run(
        format!("The lasting fix is operator 1.14 or later, or to remove {names} from your manifest:"),
        Command::on("patch", facts.id()).with(["--type=json", "-p", &json!(removals).to_string()]),
    );
    let Some(looping) = facts.looping else {
        let mut finding = facts.note(
            IGNORED_FIELDS_LOOP,
            format!("On an operator build from before 1.14, {names} will make the next transition loop."),
        );
        if facts.release == Release::Unreleased {
            finding.severity = Severity::AtRisk;
        }
        return Some(finding.advice([lasting]).into());
    };
    let proof = match looping {
        Looping::Seen(moved) => {
            format!("abortTimestamp moved by {} between two readings of one generation", time::brief(moved))
        }
        Looping::ByItsRecord => {
            facts.watch();
            "The last reconciliation set a new abortTimestamp, and a lastReconciledSpec that only a build from before 1.14 writes"
                .to_owned()
        }
    };
    let finding = facts
        .stuck(
            IGNORED_FIELDS_LOOP,
            "The operator sees a spec change each time it looks, so the transition neither ends nor aborts (FLINK-38517).",
        )
        .since(facts.spec_written())
        .evidence(format!("The template has {names}, which the operator strips from lastReconciledSpec"))
        .evidence(proof);
    let fault = FixableFinding::from(finding.likely_if(looping == Looping::ByItsRecord));
    Some(fault.fix(facts, "Finish this transition:", &[Fix::RestoreIgnoredFields]).advise([lasting]))
}

pub fn change_held_not_ready(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named()?;
    if facts.row() != Some(Row::Hold) || active.object.is_terminating() {
        return None;
    }
    let finding = facts
        .stuck(
            CHANGE_HELD_NOT_READY,
            format!("The operator holds every change, even a redeploy, until {} is ready.", active.colour),
        )
        .background([child_line(active)])
        .evidence_from(change_lines(&facts.changes_from(active, &facts.parent.template), &active.colour.to_string()))
        .advice([describe_child(active, &format!("Find out why {} is not ready:", active.colour))])
        .run(
            format!("If {} will not recover, edit its own spec. The held change then runs by itself:", active.colour),
            Command::on("edit", active.object.id()),
        );
    Some(finding.into())
}

pub fn savepoint_trigger_failed(facts: &ParentFacts) -> Option<FixableFinding> {
    if !facts.gave_up_on_savepoint() {
        return None;
    }
    let active = facts.named()?;
    let finding = facts
        .stuck(SAVEPOINT_TRIGGER_FAILED, "The change needs a savepoint, and the operator could not trigger one.")
        .evidence(facts.status_line());
    let fault = if facts.status.lacked_savepoint_directory() {
        let meaning = format!(
            "\"null\" means that {} has no savepoint directory. It is read from the running child, never the template",
            active.colour
        );
        let by_hand =
            "Take a savepoint yourself and deploy from it, with state.savepoints.dir in the template from then on:";
        let restore = facts.action(Intent::restore("RESTORE-POINT")).filling_in("RESTORE-POINT");
        let retry = "Or set state.savepoints.dir in the operator's defaults, then:";
        FixableFinding::from(finding.evidence(meaning).run(by_hand, restore)).or_retry(facts, retry, &[Fix::Wake])
    } else {
        let retry = "Once the cause has passed, have it try again:";
        FixableFinding::from(finding).fix(facts, retry, &[Fix::RemoveLeftover, Fix::Wake])
    };
    Some(FixableFinding { next: Some("Nothing. The operator has set no timer to try again.".to_owned()), ..fault })
}

pub fn savepoint_pending(facts: &ParentFacts) -> Option<FixableFinding> {
    let Some(State::Savepointing(colour)) = facts.status.state() else { return None };
    let spec = facts.named().map_or(&facts.parent.template, |child| &child.spec);
    let configured = facts.settings(spec).checkpoint_timeout();
    let doubt = if configured.is_ok() { "" } else { ", unless the operator's defaults allow more" };
    let timeout = configured.unwrap_or(DEFAULT_CHECKPOINT_TIMEOUT);
    if !facts.view.is_older(facts.status.heartbeat, timeout.max(PATIENCE))
        || facts.pass.as_ref().is_some_and(|pass| pass.throws)
    {
        return None;
    }
    let finding = facts
        .stuck(
            SAVEPOINT_PENDING,
            format!("The savepoint of {colour} has not ended, and the operator waits for it without a deadline."),
        )
        .likely()
        .evidence(format!(
            "It was triggered {}; the checkpoint timeout is {}{doubt}",
            facts.view.ago(facts.status.heartbeat),
            time::brief(timeout)
        ))
        .background(facts.named().map(child_line))
        .advice([
            facts.operator_log("It may only be large. Check it in the Flink UI, and check that the operator is alive.")
        ]);
    Some(FixableFinding::from(finding).or_retry(
        facts,
        "Or give up on it, and take a new one:",
        &[Fix::RemoveLeftover, Fix::AbandonSavepoint],
    ))
}

pub fn patch_not_applied(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named()?;
    if facts.row() != Some(Row::Idle) || !active.is_behind() || active.object.is_terminating() {
        return None;
    }
    let written = active.object.spec_written().max(facts.status.heartbeat);
    // An error from before the spec was written is about the previous one.
    let is_invalid = active.status.error.as_ref().is_some_and(|error| error.contains("ValidationException"))
        && active.object.status_written() >= active.object.spec_written();
    let is_late = active.is_lagging() && facts.view.is_older(written, PATIENCE);
    if !is_invalid && !is_late {
        return None;
    }
    let seen = active.status.observed_generation?;
    let latest = active.object.meta().generation?;
    let finding = facts
        .stuck(
            PATCH_NOT_APPLIED,
            format!("The parent reports success, but {} has not accepted its new spec.", active.colour),
        )
        .since(written)
        .evidence(format!("{} is at generation {latest} and has observed {seen}", active.colour))
        .evidence(child_line(active))
        .advice([describe_child(active, "Find out why, and correct the parent's template:")]);
    Some(finding.into())
}

pub fn active_child_unhealthy(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.working_child()?;
    if !matches!(facts.row(), Some(Row::Idle | Row::Drop)) {
        return None;
    }
    let colour = active.colour;
    if !active.is_ready() {
        let fate =
            if facts.status.failure().is_some() { "held until it is" } else { "marked as done and never deployed" };
        let summary = format!("{colour} is not ready, whatever the parent says. A change made now is {fate}.");
        let hold = format!("Do not edit the template until {colour} is ready.");
        let way_out = format!("If {colour} will not recover, `rollback` and `restore` reach it as it is.");
        let mut finding = facts
            .at_risk(ACTIVE_CHILD_UNHEALTHY, summary)
            .since(active.changed())
            .background([child_line(active)])
            .advice([Advice::say(hold).to(Purpose::Hold)])
            .advice([describe_child(active, &format!("Find out why {colour} is not ready:"))])
            .advice([Advice::say(way_out).to(Purpose::FindCause)]);
        if active.job_state() == JobState::Finished && active.error_message().is_none() && !active.is_upgrading() {
            finding.severity = Severity::Note;
        }
        return Some(finding.into());
    }
    let edits = facts.changes_from(active, &facts.status.recorded()?.template);
    if edits.is_empty() || facts.status.failure().is_some() {
        return None;
    }
    let summary = format!(
        "{colour} does not run the template. If it was edited by hand, the next change to the parent overwrites that."
    );
    let finding = facts
        .at_risk(ACTIVE_CHILD_UNHEALTHY, summary)
        .likely()
        .evidence_from(change_lines(&edits, &colour.to_string()))
        .run("Carry over what you want to keep, and raise restartNonce with it:", facts.command("diff"));
    Some(finding.into())
}
