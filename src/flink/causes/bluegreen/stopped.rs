//! Finds a status that points away from the child that holds the state, or a parent under which nothing runs.

use serde_json::json;

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{
    ABORTED_AFTER_CUTOVER, ACTIVE_CHILD_SUSPENDED, BOTH_CHILDREN_SUSPENDED, FIRST_DEPLOY_ABORTED, GREEN_STRANDED,
    INITIALIZING_IGNORED, SUSPENDED_TARGET_PROMOTED,
};
use super::wording::{child_line, describe_child};
use crate::analysis::advice::Advice;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Colour;
use crate::flink::api::parent::{ParentJobState, State};
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, Row, has_own_state};

const THEN_CORRECT: &str = "Apply a corrected manifest. Only that resumes the job, from its own state.";
const OR_RETRY: &str = "Or, if the cause has passed, also run the same spec again:";

/// The remedy that these causes share. It makes the child that holds the state active, and the user then corrects the
/// spec or retries it.
fn activate(facts: &ParentFacts, finding: Finding, holder: Colour) -> FixableFinding {
    let unread = Advice::run("Diagnose it with its children:", facts.command("diagnose"));
    if facts.children.is_err() {
        return finding.likely().advice([unread]).into();
    }
    let text = format!("Make {holder} the active child, so that the next edit is safe:");
    let fault = FixableFinding::from(finding).fix(facts, &text, &[Fix::Activate(holder), Fix::RemoveLeftover]);
    if fault.finding.is_repairable() {
        return fault.advise([Advice::say(THEN_CORRECT)]).or_retry(facts, OR_RETRY, &[]);
    }
    fault.advise([Advice::say(
        "Upgrade the operator to 1.14 or later, which can resume a suspended child, then diagnose again.",
    )])
}

fn state_line(child: &Child) -> String {
    match child.restore_point() {
        Some(path) => format!("{}; it would resume from {path}", child_line(child)),
        None => format!("{}; its status names no savepoint", child_line(child)),
    }
}

pub fn green_stranded(facts: &ParentFacts) -> Option<FixableFinding> {
    if !facts.has_stranded_green() {
        return None;
    }
    let when = if matches!(facts.row(), Some(Row::Initialize | Row::FirstDeploy)) {
        "The next reconciliation"
    } else {
        "The next template edit"
    };
    let summary = format!(
        "The parent has forgotten green, which holds the state. {when} starts blue without it, then deletes green."
    );
    let mut finding = facts
        .stuck(GREEN_STRANDED, summary)
        .background([facts.status_line()])
        .evidence_from(facts.child(Colour::Green).map(state_line))
        .advice([facts.freeze()]);
    if facts.parent.template.is_suspended() {
        finding.severity = Severity::AtRisk;
    }
    let Some(blue) = facts.child(Colour::Blue) else { return Some(activate(facts, finding, Colour::Green)) };
    let choose = facts.patch_status(&json!({"blueGreenState": State::Active(Colour::Green).to_string()}));
    let text = "Blue exists too. Decide which holds the right state and name it, here green:";
    Some(finding.evidence(state_line(blue)).run(text, choose).into())
}

pub fn first_deploy_aborted(facts: &ParentFacts) -> Option<FixableFinding> {
    if facts.row() != Some(Row::Dormant)
        || facts.status.failure().is_none()
        || facts.class.is_none()
        || facts.has_stranded_green()
    {
        return None;
    }
    let child = facts.named().or(facts.other());
    let finding = facts
        .stuck(FIRST_DEPLOY_ABORTED, "The only child did not become ready in time and was suspended. Nothing runs.")
        .background([facts.status_line()])
        .evidence_from(child.map(state_line))
        .advice(child.map(|child| describe_child(child, "Find out why it did not become ready:")));
    let Some(child) = child else {
        if facts.children.is_err() {
            return Some(activate(facts, finding, Colour::Blue));
        }
        let fix = "Any change to the template deploys blue anew. If the job had state, set job.initialSavepointPath in that change.";
        return Some(finding.evidence("That child has since been deleted").advise(fix).into());
    };
    // A child that was never deployed could no longer be patched once it was made active. As it is, any edit reaches
    // it.
    if !child.was_deployed() && child.colour == Colour::Blue {
        let finding = finding.advise("It was never deployed, so no state is at stake. Apply a corrected manifest.");
        let retry = "Or, if the cause has passed, run the same spec again:";
        return Some(FixableFinding::from(finding).or_retry(facts, retry, &[Fix::ForgetRecord]));
    }
    Some(activate(facts, finding, child.colour))
}

pub fn initializing_ignored(facts: &ParentFacts) -> Option<FixableFinding> {
    if facts.row() != Some(Row::Dormant) || facts.status.failure().is_some() {
        return None;
    }
    let summary = "The operator ignores the template for good: in this state it deploys only with no \
                   lastReconciledSpec, or after a failure.";
    let finding = facts
        .stuck(INITIALIZING_IGNORED, summary)
        .background([facts.status_line()])
        .evidence_from(facts.named().map(state_line));
    if facts.has_stranded_green() {
        return Some(finding.advise("Do not remove lastReconciledSpec while green exists: see green-stranded.").into());
    }
    if facts.named().is_some() {
        let text = "Have it deploy blue again, from blue's own state:";
        return Some(FixableFinding::from(finding).fix(facts, text, &[Fix::ForgetRecord]));
    }
    let check = "No blue child is in sight. Make sure that there is no green one, and if the job had state, set \
                 job.initialSavepointPath.";
    let reset = "Then remove lastReconciledSpec, and wake the operator by changing any key in spec.configuration:";
    Some(finding.advise(check).run(reset, facts.patch_status(&json!({"lastReconciledSpec": null}))).into())
}

/// The new child, if an abort has suspended it after the operator had already deleted the old one. It then holds the
/// only copy of the state. If somebody deleted the active child after an ordinary abort instead, the other child is a
/// leftover with old state, and is not returned.
pub fn survivor<'c>(facts: &'c ParentFacts) -> Option<&'c Child> {
    let other = facts.other().filter(|other| other.is_meant_to_be_suspended())?;
    let was_ready = facts.status.ready_since.time().is_some();
    let had_taken_over = match facts.named() {
        Some(old) => {
            let deleted = old.object.meta().deletion_timestamp;
            deleted.is_some() && (was_ready || deleted <= facts.status.heartbeat)
        }
        None => was_ready || has_own_state(other),
    };
    if facts.is_active() && had_taken_over && facts.was_aborted(other.colour) { Some(other) } else { None }
}

pub fn aborted_after_cutover(facts: &ParentFacts) -> Option<FixableFinding> {
    let survivor = survivor(facts)?;
    let colour = survivor.colour;
    let old = colour.other();
    let summary = format!(
        "The abort came after {old} was deleted. Nothing runs, and {colour} holds the only copy of the state: do not delete it."
    );
    let finding = facts
        .stuck(ABORTED_AFTER_CUTOVER, summary)
        .background([facts.status_line()])
        .evidence(facts.named().map_or_else(|| format!("{old} is gone"), child_line))
        .evidence(state_line(survivor))
        .advice([facts.freeze()]);
    Some(activate(facts, finding.likely_if(facts.status.ready_since.time().is_none()), colour))
}

pub fn both_children_suspended(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named()?;
    let other = facts.other()?;
    let is_suspended_on_purpose =
        facts.status.job_state == Some(ParentJobState::Suspended) && facts.parent.template.is_suspended();
    if !facts.is_active()
        || !active.is_meant_to_be_suspended()
        || !other.is_meant_to_be_suspended()
        || is_suspended_on_purpose
    {
        return None;
    }
    let holder = Colour::BOTH.into_iter().find(|colour| facts.holds_the_state(*colour));
    let summary = match holder {
        Some(holder) if holder == active.colour => {
            format!("Both children are suspended, and nothing runs. {holder} holds the state.")
        }
        Some(holder) => format!(
            "Both children are suspended, and the status names the wrong one. {holder} holds the state: do not delete it."
        ),
        None => "Both children are suspended, and their statuses do not show which holds the state.".to_owned(),
    };
    let finding = facts
        .stuck(BOTH_CHILDREN_SUSPENDED, summary)
        .background([facts.status_line()])
        .evidence_from([active, other].map(state_line))
        .advice([facts.freeze()]);
    if let Some(holder) = holder {
        return Some(activate(facts, finding, holder));
    }
    let choose = facts.patch_status(&json!({"blueGreenState": State::Active(other.colour).to_string()}));
    let text = format!(
        "Compare the two savepoints. Name the child with the right one, here {}, and only then delete the other:",
        other.colour
    );
    Some(finding.run(text, choose).into())
}

pub fn suspended_target_promoted(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named()?;
    let other = facts.other()?;
    if !facts.is_active() || !active.is_meant_to_be_suspended() || !other.is_working() {
        return None;
    }
    let colour = active.colour;
    let running = other.colour;
    let summary = format!(
        "The operator made the suspended {colour} active while {running} still does the work. The next edit resumes {colour} from old state and deletes {running}."
    );
    let finding = facts
        .stuck(SUSPENDED_TARGET_PROMOTED, summary)
        .background([facts.status_line()])
        .evidence_from([state_line(active), child_line(other)])
        .advice([facts.freeze()]);
    let text = format!("Make {running} active again, and remove {colour}:");
    Some(FixableFinding::from(finding).fix(facts, &text, &[Fix::Demote]))
}

pub fn active_child_suspended(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named()?;
    if facts.row() != Some(Row::Idle) || !active.is_meant_to_be_suspended() {
        return None;
    }
    if facts.parent.template.is_suspended() || facts.other().is_some_and(|other| !other.object.is_terminating()) {
        return None;
    }
    let colour = active.colour;
    let summary =
        format!("{colour} is suspended though the template says running. Its state is safe, but nothing runs.");
    let fix = format!("Apply a corrected manifest. Any change to the template resumes {colour} from its own state.");
    let finding = facts.stuck(ACTIVE_CHILD_SUSPENDED, summary).evidence(state_line(active)).advise(fix);
    let fault = FixableFinding { fixes: vec![Fix::RemoveLeftover], ..finding.into() };
    Some(fault.or_retry(facts, "Or, if the cause has passed, run the same spec again:", &[Fix::Resume]))
}
