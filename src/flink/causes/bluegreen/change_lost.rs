//! Finds a change that the parent has recorded as reconciled, and that never ran.

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{
    ABORTED_CHANGE_NOT_RETRIED, CHANGE_DROPPED_NOT_READY, STALE_FAILING, TRANSITION_START_FAILED,
    UNAPPLIED_CHANGE_ARMED,
};
use super::wording::{change_lines, child_line, describe_child};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding::Finding;
use crate::flink::api::parent::Failure;
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};

/// The fixes that make the operator see the change as new again.
const REDO: &[Fix] = &[Fix::RemoveLeftover, Fix::RebuildRecord];

pub fn lost_change(facts: &ParentFacts) -> Option<FixableFinding> {
    if !facts.is_active() || facts.class != Some(Class::Ignore) {
        return None;
    }
    let failure = facts.status.failure()?;
    let (what, evidence) = if facts.children.is_ok() {
        if facts.row() != Some(Row::Idle) {
            return None;
        }
        let active = facts.working_child()?;
        let changes = facts.changes_from(active, &facts.parent.template);
        if changes.is_empty() {
            return None;
        }
        let image = facts.parent.template.short_image();
        let what = if image == active.spec.short_image() { "The last change" } else { image };
        (what, change_lines(&changes, &active.colour.to_string()))
    } else {
        ("The last change", Vec::new())
    };
    let (cause, summary) = match failure {
        Failure::Aborted if facts.status.was_aborted_by_hand() => {
            (ABORTED_CHANGE_NOT_RETRIED, "The release was aborted by hand, and the template still has it.".to_owned())
        }
        Failure::Aborted => (ABORTED_CHANGE_NOT_RETRIED, "The operator gave up, and will not try again.".to_owned()),
        Failure::NotStarted => {
            (TRANSITION_START_FAILED, format!("{what} was marked as done, but its transition failed to start."))
        }
        _ => (
            CHANGE_DROPPED_NOT_READY,
            format!(
                "{what} arrived while the active child was not ready. The operator marked it as done and never deployed it."
            ),
        ),
    };
    let is_doubtful = facts.children.is_err() || matches!(failure, Failure::Other | Failure::SavepointNotTriggered);
    let finding = facts.stuck(cause, summary).likely_if(is_doubtful);
    // Only a transition that failed to start has an error that says more than the finding does.
    let finding = if failure == Failure::NotStarted {
        finding.evidence(facts.status_line())
    } else {
        finding.background([facts.status_line()])
    };
    let finding = finding.background(evidence);
    let fault = match failure {
        Failure::Aborted => aborted(facts, finding),
        Failure::NotStarted => not_started(facts, finding),
        _ => FixableFinding::from(finding).fix(facts, "Have the operator see the change again:", REDO),
    };
    if facts.children.is_ok() {
        return Some(fault);
    }
    let diagnose = Advice::run("Diagnose it with its children before you change anything:", facts.command("diagnose"));
    Some(fault.advise([diagnose]))
}

fn aborted(facts: &ParentFacts, mut finding: Finding) -> FixableFinding {
    let leftover = facts.other();
    if let Some(child) = leftover {
        finding = finding.background([child_line(child)]);
        if facts.parent.template.is_stateful() {
            finding = finding.advice([facts.freeze()]);
        }
        finding =
            finding.advice([describe_child(child, &format!("Find out why {} did not become ready:", child.colour))]);
    }
    let fault = FixableFinding::from(finding).fix(
        facts,
        "Clear away the failed attempt:",
        &[Fix::RemoveLeftover, Fix::ClearTrigger, Fix::ClearReady],
    );
    let when = if fault.finding.is_repairable() || leftover.is_some() { "Only then apply" } else { "Apply" };
    // Without the nonce, a small correction would push the aborted spec onto the active child in place.
    let which =
        if facts.status.was_aborted_by_hand() { "earlier manifest, or a corrected one" } else { "corrected manifest," };
    let correct = format!("{when} the {which} with restartNonce raised.");
    fault.advise([Advice::say(correct)]).or_retry(
        facts,
        "Or, if the cause has passed, try the same spec again:",
        &[Fix::RebuildRecord],
    )
}

fn not_started(facts: &ParentFacts, finding: Finding) -> FixableFinding {
    if let Some(target) = facts.unwatched_target() {
        let evidence = format!("{}, with the new spec, and no transition is watching it", child_line(target));
        let fault = FixableFinding::from(finding.evidence(evidence));
        return fault.fix(facts, "Let the operator finish that transition:", &[Fix::Adopt]);
    }
    let finding = finding.advise("Remove the cause that the error names; an expired trigger id needs nothing.");
    FixableFinding::from(finding).fix(facts, "Then have the operator see the change again:", REDO)
}

pub fn unapplied_change_armed(facts: &ParentFacts) -> Option<FixableFinding> {
    let (active, undeployed) = facts.recorded_and_not_running()?;
    let summary = match facts.class? {
        Class::Ignore => format!(
            "A small edit, such as an autoscaler setting or a suspend, would push the undeployed spec onto {}, in place.",
            active.colour
        ),
        Class::PatchChild | Class::Suspend | Class::Resume => {
            format!(
                "The pending edit looks small to the operator, and pushes the whole undeployed spec onto {}, in place.",
                active.colour
            )
        }
        Class::Transition | Class::SavepointRedeploy => return None,
    };
    let paths: Vec<_> = undeployed.iter().map(|change| change.difference.path.to_string()).collect();
    let finding = facts
        .at_risk(UNAPPLIED_CHANGE_ARMED, summary)
        .evidence(format!("Applied and not running: {}", paths.join(", ")));
    let rule = Advice::say("Until that change runs or is reverted, raise restartNonce with any other edit.");
    Some(finding.advice([rule.to(Purpose::Precaution)]).into())
}

pub fn stale_failing(facts: &ParentFacts) -> Option<FixableFinding> {
    facts.status.failure()?;
    let active = facts.working_child()?;
    if facts.row() != Some(Row::Idle) || !active.is_ready() || active.is_behind() {
        return None;
    }
    if !facts.changes_from(active, &facts.parent.template).is_empty() {
        return None;
    }
    let finding = facts
        .at_risk(
            STALE_FAILING,
            format!(
                "The parent still says FAILING, though {} runs the template. A real failure would go unnoticed.",
                active.colour
            ),
        )
        .since(facts.status.heartbeat)
        .background([facts.status_line()]);
    Some(FixableFinding::from(finding).fix(facts, "Clear the old failure:", &[Fix::ClearFailing]))
}
