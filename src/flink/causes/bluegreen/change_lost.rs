//! A change is on record as reconciled, and never ran.

use super::fixes::Fix;
use super::{
    ABORTED_CHANGE_NOT_RETRIED, CHANGE_DROPPED_NOT_READY, FixableFinding, STALE_FAILING, TRANSITION_START_FAILED,
    UNAPPLIED_CHANGE_ARMED, change_lines, child_line, look_at,
};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding::Finding;
use crate::flink::api::parent::Failure;
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};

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
        let changes = Some(facts.changes_from(active, &facts.parent.template)).filter(|changes| !changes.is_empty())?;
        let image = facts.parent.template.short_image();
        let what = if image == active.spec.short_image() { "The last change" } else { image };
        (what, change_lines(&changes, &active.colour.to_string()))
    } else {
        ("The last change", Vec::new())
    };
    let is_doubtful = facts.children.is_err() || matches!(failure, Failure::Other | Failure::SavepointNotTriggered);
    let found = |cause, summary: String| {
        let finding = facts.stuck(cause, summary).likely_if(is_doubtful);
        // Only a transition that failed to start has an error that says more than the finding does.
        let finding = if failure == Failure::NotStarted {
            finding.evidence(facts.status_line())
        } else {
            finding.background([facts.status_line()])
        };
        finding.background(evidence)
    };
    let fault = match failure {
        Failure::Aborted if facts.status.was_aborted_by_hand() => aborted(
            facts,
            found(
                ABORTED_CHANGE_NOT_RETRIED,
                "The release was aborted by hand, and the template still has it.".to_owned(),
            ),
        ),
        Failure::Aborted => aborted(
            facts,
            found(ABORTED_CHANGE_NOT_RETRIED, "The operator gave up, and will not try again.".to_owned()),
        ),
        Failure::NotStarted => not_started(
            facts,
            found(TRANSITION_START_FAILED, format!("{what} was marked as done, but its transition failed to start.")),
        ),
        _ => {
            let summary = format!(
                "{what} arrived while the active child was not ready. The operator marked it as done and never deployed it."
            );
            FixableFinding::from(found(CHANGE_DROPPED_NOT_READY, summary)).fix(
                facts,
                "Have the operator see the change again:",
                REDO,
            )
        }
    };
    let unread = Advice::run("Diagnose it with its children before you change anything:", facts.command("diagnose"));
    Some(fault.advise(facts.children.is_err().then_some(unread)))
}

const REDO: &[Fix] = &[Fix::RemoveLeftover, Fix::RebuildRecord];

fn aborted(facts: &ParentFacts, finding: Finding) -> FixableFinding {
    let leftover = facts.other();
    let endangers_state = leftover.is_some() && facts.parent.template.is_stateful();
    let finding = finding
        .background(leftover.map(child_line))
        .advice(endangers_state.then(|| facts.freeze()))
        .advice(leftover.map(|child| look_at(child, &format!("Find out why {} did not become ready:", child.colour))));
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
    match facts.unwatched_target() {
        Some(target) => {
            let finding = finding
                .evidence(format!("{}, with the new spec, and no transition is watching it", child_line(target)));
            FixableFinding::from(finding).fix(facts, "Let the operator finish that transition:", &[Fix::Adopt])
        }
        None => FixableFinding::from(
            finding.advise("Remove the cause that the error names; an expired trigger id needs nothing."),
        )
        .fix(facts, "Then have the operator see the change again:", REDO),
    }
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
    let active = facts
        .working_child()
        .filter(|child| facts.row() == Some(Row::Idle) && child.is_ready() && !child.is_behind())?;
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
