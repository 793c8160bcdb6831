//! The status points away from the child that holds the state, or nothing runs.

use serde_json::json;

use super::fixes::Fix;
use super::{
    ABORTED_AFTER_CUTOVER, ACTIVE_CHILD_SUSPENDED, BOTH_CHILDREN_SUSPENDED, FIRST_DEPLOY_ABORTED, FixableFinding,
    GREEN_STRANDED, INITIALIZING_IGNORED, SUSPENDED_TARGET_PROMOTED, child_line, look_at,
};
use crate::analysis::advice::Advice;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Colour;
use crate::flink::api::parent::{ParentJobState, State};
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, Row, has_own_state};

const THEN_CORRECT: &str = "Apply a corrected manifest. Only that resumes the job, from its own state.";
const OR_RETRY: &str = "Or, if the cause has passed, also run the same spec again:";

/// The remedy that all of these share: name the holder, then correct the spec or retry.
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
    let state = child
        .restore_point()
        .map_or_else(|| "its status names no savepoint".to_owned(), |path| format!("it would resume from {path}"));
    format!("{}; {state}", child_line(child))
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
    let mut finding = facts
        .stuck(GREEN_STRANDED, format!("The parent has forgotten green, which holds the state. {when} starts blue without it, then deletes green."))
        .background([facts.status_line()])
        .evidence_from(facts.child(Colour::Green).map(state_line))
        .advice([facts.freeze()]);
    if facts.parent.template.is_suspended() {
        finding.severity = Severity::AtRisk;
    }
    let Some(blue) = facts.child(Colour::Blue) else { return Some(activate(facts, finding, Colour::Green)) };
    let choose = facts.patch_status(&json!({"blueGreenState": State::Active(Colour::Green).to_string()}));
    Some(
        finding
            .evidence(state_line(blue))
            .run("Blue exists too. Decide which holds the right state and name it, here green:", choose)
            .into(),
    )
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
        .advice(child.map(|child| look_at(child, "Find out why it did not become ready:")));
    Some(match child {
        None if facts.children.is_ok() => finding
            .evidence("That child has since been deleted")
            .advise("Any change to the template deploys blue anew. If the job had state, set job.initialSavepointPath in that change.")
            .into(),
        // Once active, such a child could no longer be patched; as it is, any edit reaches it.
        Some(child) if !child.was_deployed() && child.colour == Colour::Blue => {
            let finding = finding.advise("It was never deployed, so no state is at stake. Apply a corrected manifest.");
            FixableFinding::from(finding).or_retry(facts, "Or, if the cause has passed, run the same spec again:", &[Fix::ForgetRecord])
        }
        _ => activate(facts, finding, child.map_or(Colour::Blue, |child| child.colour)),
    })
}

pub fn initializing_ignored(facts: &ParentFacts) -> Option<FixableFinding> {
    if facts.row() != Some(Row::Dormant) || facts.status.failure().is_some() {
        return None;
    }
    let finding = facts
        .stuck(INITIALIZING_IGNORED, "The operator ignores the template for good: in this state it deploys only with no lastReconciledSpec, or after a failure.")
        .background([facts.status_line()])
        .evidence_from(facts.named().map(state_line));
    Some(match facts.named() {
        _ if facts.has_stranded_green() => finding.advise("Do not remove lastReconciledSpec while green exists: see green-stranded.").into(),
        Some(_) => FixableFinding::from(finding).fix(facts, "Have it deploy blue again, from blue's own state:", &[Fix::ForgetRecord]),
        None => finding
            .advise("No blue child is in sight. Make sure that there is no green one, and if the job had state, set job.initialSavepointPath.")
            .run("Then remove lastReconciledSpec, and wake the operator by changing any key in spec.configuration:", facts.patch_status(&json!({"lastReconciledSpec": null})))
            .into(),
    })
}

/// The suspended survivor of an abort that named a child which was already on its way out. If instead somebody
/// deleted the active child after an ordinary abort, the survivor is a leftover with old state.
pub fn survivor<'c>(facts: &'c ParentFacts) -> Option<&'c Child> {
    let other = facts.other().filter(|other| other.is_parked())?;
    let had_taken_over = match facts.named().map(|old| old.object.meta().deletion_timestamp) {
        Some(None) => false,
        _ if facts.status.ready_since.time().is_some() => true,
        Some(deleted) => deleted <= facts.status.heartbeat,
        None => has_own_state(other),
    };
    (facts.is_active() && had_taken_over && facts.was_aborted(other.colour)).then_some(other)
}

pub fn aborted_after_cutover(facts: &ParentFacts) -> Option<FixableFinding> {
    let survivor = survivor(facts)?;
    let (colour, old) = (survivor.colour, survivor.colour.other());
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
    let (active, other) = (facts.named()?, facts.other()?);
    if !facts.is_active()
        || !active.is_parked()
        || !other.is_parked()
        || facts.status.job_state == Some(ParentJobState::Suspended) && facts.parent.template.is_suspended()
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
    let (active, other) = (facts.named()?, facts.other()?);
    if !facts.is_active() || !active.is_parked() || !other.is_working() {
        return None;
    }
    let (colour, running) = (active.colour, other.colour);
    let summary = format!(
        "The operator made the suspended {colour} active while {running} still does the work. The next edit resumes {colour} from old state and deletes {running}."
    );
    let finding = facts
        .stuck(SUSPENDED_TARGET_PROMOTED, summary)
        .background([facts.status_line()])
        .evidence_from([state_line(active), child_line(other)])
        .advice([facts.freeze()]);
    Some(FixableFinding::from(finding).fix(
        facts,
        &format!("Make {running} active again, and remove {colour}:"),
        &[Fix::Demote],
    ))
}

pub fn active_child_suspended(facts: &ParentFacts) -> Option<FixableFinding> {
    let active = facts.named().filter(|child| facts.row() == Some(Row::Idle) && child.is_parked())?;
    if facts.parent.template.is_suspended() || facts.other().is_some_and(|other| !other.object.is_terminating()) {
        return None;
    }
    let finding = facts
        .stuck(
            ACTIVE_CHILD_SUSPENDED,
            format!(
                "{} is suspended though the template says running. Its state is safe, but nothing runs.",
                active.colour
            ),
        )
        .evidence(state_line(active))
        .advise(format!(
            "Apply a corrected manifest. Any change to the template resumes {} from its own state.",
            active.colour
        ));
    let fault = FixableFinding { fixes: vec![Fix::RemoveLeftover], ..finding.into() };
    Some(fault.or_retry(facts, "Or, if the cause has passed, run the same spec again:", &[Fix::Resume]))
}
