//! Gets an edit through a Blue/Green parent to its child.
//!
//! A parent passes an edit on only to a child that is ready. For any other child, the edit takes the direct route. It
//! is written to the template, then to the parent's `lastReconciledSpec` so that the parent ignores it, and last to the
//! child. In that order, a pause between two writes can at worst make the parent start a transition for the same edit.

use std::time::Duration;

use serde_json::{Value, json};

use super::target::ActionTarget;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Part, Step};
use crate::base::error::Result;
use crate::compare;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, ParentJobState, State, StatusTimestamp};
use crate::flink::api::spec::{Spec, SpecChange};
use crate::flink::causes::bluegreen::fixes::{await_gone, record};
use crate::flink::model::bluegreen::{Class, Row, for_child};

/// How long the parent gets to react to the new template. Its write to the status would otherwise overwrite ours.
const PARENT_REACTION_TIME: Duration = Duration::from_secs(2);
/// The fields under `job` that a child has from its own past, and not from the template.
const CHILD_OWN_FIELDS: [&str; 3] = ["initialSavepointPath", "savepointRedeployNonce", "savepointTriggerNonce"];

pub fn needs_direct_route(target: &ActionTarget, verb: Verb, edit: &Value) -> Result<bool> {
    let Some(facts) = target.parent.filter(|facts| facts.is_active()) else { return Ok(false) };
    let is_unseen = target.holds(edit)? && facts.class == Some(Class::Ignore) && !undeployed(target).is_empty();
    Ok(![Verb::Suspend, Verb::Resume].contains(&verb)
        && !target.resource().spec.is_suspended()
        && (!target.job.is_sound() || is_unseen))
}

/// Denies an edit in the middle of a transition, where it would go to the new colour and its state.
pub fn require_no_transition(target: &ActionTarget, verb: Verb) -> Result<(), ActionRefusal> {
    let Some(facts) = target.parent else { return Ok(()) };
    let abort = target.act("To stay on the old colour:", Intent::to(Verb::Abort));
    let is_starting =
        matches!(facts.row(), Some(Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition | Row::Redeploy));
    if is_starting && !facts.gave_up_on_savepoint() {
        let why = format!("A transition is starting, so {verb} has to wait for its end.");
        return Err(ActionRefusal::new(why).advice([abort]));
    }
    let state = facts.status.state();
    if matches!(state, Some(State::Transitioning(_))) {
        if let Some(old) = facts.other()
            && old.is_working()
        {
            let why = format!("A transition is under way, and {} still has {}.", old.colour, old.spec.short_image());
            let mut advice = vec![abort];
            if let Some(new) = facts.named()
                && facts.row() == Some(Row::AwaitDelay)
            {
                let text = format!("Or to go on with {}, which has {}:", new.colour, new.spec.short_image());
                advice.push(target.act(&text, Intent::to(Verb::Promote)));
            }
            return Err(ActionRefusal::new(why).advice(advice));
        }
        if verb == Verb::Suspend {
            let why = "The operator suspends no job that it is still waiting for.";
            return Err(ActionRefusal::new(why).advice([target.diagnose()]));
        }
    }
    let has_active_child = matches!(state, Some(State::Active(_) | State::Transitioning(_)))
        && facts.named().is_some_and(|child| !child.object.is_terminating());
    if !has_active_child {
        return Err(ActionRefusal::new("The parent has no active child.").advice([target.diagnose()]));
    }
    Ok(())
}

/// Denies an edit during a transition. It also denies one that starts a transition onto a child that is left from an
/// earlier attempt, because that child would resume from its own old state.
pub fn require_room_for_transition(target: &ActionTarget, order: &ResolvedIntent) -> Result<(), ActionRefusal> {
    require_no_transition(target, order.verb)?;
    let Some(facts) = target.parent else { return Ok(()) };
    let Some(other) = facts.other() else { return Ok(()) };
    let is_harmless = order.restore_point().is_some() || [Verb::Suspend, Verb::Resume].contains(&order.verb);
    if other.object.is_terminating() || (other.is_meant_to_be_suspended() && is_harmless) {
        return Ok(());
    }
    let why =
        format!("{} is left from an earlier attempt, and a transition would resume it from old state.", other.colour);
    let advice = if facts.status.failure() == Some(Failure::Aborted) {
        target.act("Clear it away first:", Intent::to(Verb::Abort))
    } else {
        target.diagnose()
    };
    Err(ActionRefusal::new(why).advice([advice]))
}

/// The step that waits until the other colour is gone, if it is being deleted.
pub fn await_terminating_child(target: &ActionTarget) -> Option<Step> {
    target.parent?.other().filter(|other| other.object.is_terminating()).map(await_gone)
}

/// How the template differs from what the job runs.
pub fn undeployed(target: &ActionTarget) -> Vec<SpecChange> {
    let Some(facts) = target.parent else { return Vec::new() };
    let Some(child) = facts.child(colour(target)) else { return Vec::new() };
    facts.changes_from_running(child)
}

pub fn colour(target: &ActionTarget) -> Colour {
    Colour::of(&target.resource().object).unwrap_or(Colour::Blue)
}

/// The edited template, as the parent would write it into the child.
pub fn spec_for_child(target: &ActionTarget, order: &ResolvedIntent) -> Result<Spec> {
    let own = &target.resource().spec.value()["job"];
    let kept = CHILD_OWN_FIELDS.iter().filter(|field| order.edit["job"][field].is_null());
    let kept: Value = kept.map(|field| (*field, own[field].clone())).collect();
    let mut value = target.edited(&order.edit)?.value().clone();
    json_patch::merge(&mut value, &json!({"job": kept}));
    for_child(&mut value, colour(target));
    Spec::read(value)
}

/// The writes of the direct route that follow the one to the template.
pub fn direct_steps(target: &ActionTarget, order: &ResolvedIntent) -> Result<Vec<Step>> {
    let colour = colour(target);
    let child = target.resource();
    let edit = compare::merge_patch(child.spec.value(), spec_for_child(target, order)?.value());
    let Some(facts) = target.parent else { return Ok(Vec::new()) };
    let stays_active = facts.status.state().map(State::colour) == Some(colour) && !facts.is_in_transition();
    let is_still_to_write = edit != json!({}) && *target.job.id() == order.job;
    if !stays_active || !is_still_to_write {
        return Ok(Vec::new());
    }
    let is_quiet = facts.is_active() && facts.class == Some(Class::Ignore) && facts.status.failure().is_none();
    let edited = target.object.patched(&target.patch(&order.edit))?;
    let mut steps = Vec::new();
    if !is_quiet || !target.holds(&order.edit)? {
        let status = json!({
            "blueGreenState": State::Active(colour).to_string(),
            "jobStatus": {"state": ParentJobState::Running.to_string()},
            "error": null,
            "savepointTriggerId": null,
            "deploymentReadyTimestamp": StatusTimestamp::UNSET,
            "lastReconciledSpec": record::of_spec(&edited),
        });
        let why = format!(
            "Marks the edit as done in lastReconciledSpec: the operator passes none on while {colour} is not ready."
        );
        let step = Step::patch(&edited, Part::Status, json!({"status": status}), why);
        steps.push(Step { overrides: true, settle: PARENT_REACTION_TIME, shown_as: Some(Vec::new()), ..step });
    }
    let why = format!("Makes the same edit in {colour} itself.");
    steps.push(Step::patch(&child.object, Part::Main, json!({"spec": edit}), why));
    Ok(steps)
}
