//! How an edit gets through a Blue/Green parent.
//!
//! A parent passes an edit on only to a child that is ready. For any other, the edit takes the direct route: into the
//! template, then into the parent's record so that the parent does nothing about it, and last into the child. In that
//! order, the worst that a pause between two writes brings is that the parent makes a transition of the same edit.

use std::time::Duration;

use serde_json::{Value, json};

use super::target::ActionTarget;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{Denial, Order};
use crate::analysis::plan::{Part, Step};
use crate::base::error::Result;
use crate::compare;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, ParentJobState, Stamp, State};
use crate::flink::api::spec::{Spec, SpecChange};
use crate::flink::causes::bluegreen::fixes::{await_gone, record};
use crate::flink::model::bluegreen::{Class, ParentFacts, Row, for_child};

/// For the parent's own answer to the template, which would otherwise land on top of ours.
const ANSWER: Duration = Duration::from_secs(2);
/// What a child has from its own past, and not from the template.
const CHILDS_OWN: [&str; 3] = ["initialSavepointPath", "savepointRedeployNonce", "savepointTriggerNonce"];

pub fn needs_direct_route(target: &ActionTarget, verb: Verb, edit: &Value) -> Result<bool> {
    let Some(facts) = target.parent.filter(|facts| facts.is_active()) else { return Ok(false) };
    let is_unseen = target.holds(edit)? && facts.class == Some(Class::Ignore) && !undeployed(target).is_empty();
    Ok(![Verb::Suspend, Verb::Resume].contains(&verb)
        && !target.resource().spec.is_suspended()
        && (!target.job.is_sound() || is_unseen))
}

/// Denies an edit in the middle of a transition, where it would go to the new colour and its state.
pub fn require_rest(target: &ActionTarget, verb: Verb) -> Result<(), Denial> {
    let Some(facts) = target.parent else { return Ok(()) };
    let abort = target.act("To stay on the old colour:", Intent::to(Verb::Abort));
    let is_starting =
        matches!(facts.row(), Some(Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition | Row::Redeploy));
    match (facts.status.state(), facts.other()) {
        _ if is_starting && !facts.gave_up_on_savepoint() => {
            Err(Denial::new(format!("A transition is starting, so {verb} has to wait for its end.")).advice([abort]))
        }
        (Some(State::Transitioning(_)), Some(old)) if old.is_working() => {
            let why = format!("A transition is under way, and {} still has {}.", old.colour, old.spec.short_image());
            let promote = facts.named().filter(|_| facts.row() == Some(Row::AwaitDelay)).map(|new| {
                target.act(
                    &format!("Or to go on with {}, which has {}:", new.colour, new.spec.short_image()),
                    Intent::to(Verb::Promote),
                )
            });
            Err(Denial::new(why).advice([abort]).advice(promote))
        }
        (Some(State::Transitioning(_)), _) if verb == Verb::Suspend => {
            Err(Denial::new("The operator suspends no job that it is still waiting for.").advice([target.diagnose()]))
        }
        (Some(State::Active(_) | State::Transitioning(_)), _)
            if facts.named().is_some_and(|it| !it.object.is_terminating()) =>
        {
            Ok(())
        }
        _ => Err(Denial::new("The parent has no active child.").advice([target.diagnose()])),
    }
}

/// The same, and denies a transition onto a child that is left over, which would resume from its own old state.
pub fn require_room(target: &ActionTarget, order: &Order) -> Result<(), Denial> {
    require_rest(target, order.verb)?;
    let Some((facts, other)) = target.parent.and_then(|facts| Some((facts, facts.other()?))) else { return Ok(()) };
    let is_harmless = order.restore_point().is_some() || [Verb::Suspend, Verb::Resume].contains(&order.verb);
    if other.object.is_terminating() || (other.is_parked() && is_harmless) {
        return Ok(());
    }
    let why =
        format!("{} is left from an earlier attempt, and a transition would resume it from old state.", other.colour);
    let is_aborted = facts.status.failure() == Some(Failure::Aborted);
    Err(Denial::new(why).advice([if is_aborted {
        target.act("Clear it away first:", Intent::to(Verb::Abort))
    } else {
        target.diagnose()
    }]))
}

/// The wait for a child that is on its way out.
pub fn retirement(target: &ActionTarget) -> Option<Step> {
    target.parent?.other().filter(|other| other.object.is_terminating()).map(await_gone)
}

/// How the template differs from what the job runs.
pub fn undeployed(target: &ActionTarget) -> Vec<SpecChange> {
    let child = target.parent.and_then(|facts| Some((facts, facts.child(colour(target))?)));
    child.map(|(facts, child)| facts.changes_from_running(child)).unwrap_or_default()
}

pub fn colour(target: &ActionTarget) -> Colour {
    Colour::of(&target.resource().object).unwrap_or(Colour::Blue)
}

/// The edited template, as the parent would write it into the child.
pub fn spec_for_child(target: &ActionTarget, order: &Order) -> Result<Spec> {
    let own = &target.resource().spec.value()["job"];
    let kept = CHILDS_OWN.iter().filter(|field| order.edit["job"][field].is_null());
    let kept: Value = kept.map(|field| (*field, own[field].clone())).collect();
    let mut value = target.edited(&order.edit)?.value().clone();
    json_patch::merge(&mut value, &json!({"job": kept}));
    for_child(&mut value, colour(target));
    Spec::read(value)
}

/// The writes of the direct route that follow the one to the template.
pub fn direct_steps(target: &ActionTarget, order: &Order) -> Result<Vec<Step>> {
    let (colour, child) = (colour(target), target.resource());
    let edit = compare::merge_patch(child.spec.value(), spec_for_child(target, order)?.value());
    let stays =
        |facts: &&ParentFacts| facts.status.state().map(State::colour) == Some(colour) && !facts.is_in_transition();
    let is_open = edit != json!({}) && *target.job.id() == order.job;
    let Some(facts) = target.parent.filter(stays).filter(|_| is_open) else { return Ok(Vec::new()) };
    let is_quiet = facts.is_active() && facts.class == Some(Class::Ignore) && facts.status.failure().is_none();
    let edited = target.object.patched(&target.patch(&order.edit))?;
    let mut steps = Vec::new();
    if !is_quiet || !target.holds(&order.edit)? {
        let status = json!({
            "blueGreenState": State::Active(colour).to_string(),
            "jobStatus": {"state": ParentJobState::Running.to_string()},
            "error": null,
            "savepointTriggerId": null,
            "deploymentReadyTimestamp": Stamp::UNSET,
            "lastReconciledSpec": record::of_spec(&edited),
        });
        let why = format!(
            "Marks the edit as done in lastReconciledSpec: the operator passes none on while {colour} is not ready."
        );
        let step = Step::patch(&edited, Part::Status, json!({"status": status}), why);
        steps.push(Step { overrides: true, settle: ANSWER, shown_as: Some(Vec::new()), ..step });
    }
    let why = format!("Makes the same edit in {colour} itself.");
    steps.push(Step::patch(&child.object, Part::Main, json!({"spec": edit}), why));
    Ok(steps)
}
