//! Plans the actions that edit the job's spec: restore, restart, suspend, resume and rollback.

use serde_json::Value;

use super::target::ActionTarget;
use super::{closing, forecast, move_notes, parent, restore_point, savepoint};
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Part, Step};
use crate::base::error::Result;
use crate::base::words::joined;
use crate::flink::api::resource::Lifecycle;
use crate::flink::api::spec::{Spec, SpecChange, Weight};
use crate::flink::evidence::pod::Role;
use crate::flink::plans::draft::Draft;
use crate::flink::plans::effect;
use crate::flink::state::Continuity;

pub fn plan(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    if !closing::was_written(target, order)? {
        parent::require_room_for_transition(target, order)?;
        move_notes::require_no_successor(target, order)?;
    }
    let mut writes = remaining_writes(target, order)?;
    let Some(last) = writes.last_mut() else { return Ok(()) };
    match (forecast::of(target, order), &order.savepoint) {
        (Ok(forecast), _) => {
            last.then = forecast.then;
            draft.warnings.extend(forecast.warnings);
        }
        // While the operator records a savepoint, the job briefly reads as not ready. The edit is written only after
        // the wait for that savepoint, and is judged again then.
        (Err(_), Some(savepoint)) if savepoint::is_pending(target, savepoint)? => {}
        (Err(denial), _) => return Err(denial),
    }
    restore_point::check(target, order, draft)?;
    warn_of_undeployed_changes(target, order, draft);
    warn_of_futile_restart(target, order, draft);
    warn_of_savepoint_from_restart(target, order, draft);

    draft.steps.extend(move_notes::note_return(target, order)?);
    draft.steps.extend(parent::await_terminating_child(target));
    let way_back = match &order.savepoint {
        Some(savepoint) => savepoint::secure(target, savepoint, draft)?,
        None if drops_state(target, order)? => restore_point::way_back(target, order, draft),
        None => None,
    };
    draft.steps.extend(writes.into_iter().map(|step| Step { way_back: way_back.clone(), ..step }));
    Ok(())
}

fn remaining_writes(target: &ActionTarget, order: &ResolvedIntent) -> Result<Vec<Step>> {
    let mut writes = Vec::new();
    if !closing::was_written(target, order)? {
        writes.push(write_to_subject(target, order));
    } else if !target.holds(&order.edit)? {
        return Ok(writes);
    }
    if order.is_direct {
        writes.extend(parent::direct_steps(target, order)?);
    }
    Ok(writes)
}

/// The patch to the subject itself. The plan shows its change to the spec, but not the annotations that it sets too.
fn write_to_subject(target: &ActionTarget, order: &ResolvedIntent) -> Step {
    let mut patch = target.patch(&order.edit);
    let changes = Step::patch(target.object, Part::Main, patch.clone(), "").changes();
    closing::leave_note(&mut patch, order);
    move_notes::leave_note(&mut patch, target, order);
    Step { shown_as: Some(changes), ..Step::patch(target.object, Part::Main, patch, purpose(order)) }
}

/// What the edit does to the job's state. Some choices depend on that before the plan is sealed.
fn continuity(target: &ActionTarget, order: &ResolvedIntent) -> Result<Option<Continuity>> {
    let mut steps = Vec::from_iter(parent::await_terminating_child(target));
    steps.extend(remaining_writes(target, order)?);
    let starts = effect::starts(target.given, target.view, target.object, &steps)?;
    Ok(starts.into_iter().map(|start| start.continuity).reduce(Continuity::or_worse))
}

/// Whether the job gives up state that it has now, and so needs a way back.
pub fn drops_state(target: &ActionTarget, order: &ResolvedIntent) -> Result<bool> {
    Ok(order.restore_point().is_some() || matches!(continuity(target, order)?, Some(Continuity::Lost(..))))
}

fn warn_of_futile_restart(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) {
    let ailing = target.job.pods(Role::JobManager).find(|pod| pod.ailing(target.view.now()).is_some());
    if let Some(pod) = ailing
        && order.verb == Verb::Restart
    {
        draft.warnings.push(format!(
            "Its JobManager is in {}. A restart with the same spec and state is likely to end the same way.",
            pod.condition()
        ));
    }
}

fn purpose(order: &ResolvedIntent) -> &'static str {
    match (order.verb, order.restore_point()) {
        (Verb::Suspend, _) if order.stops_with_savepoint() => "Stops the job with a savepoint.",
        (Verb::Restore, None) => "Has the job deployed with no state.",
        (Verb::Suspend, _) => "Suspends the job.",
        (Verb::Resume, _) => "Resumes the job.",
        (Verb::Restart, _) => "Restarts the job.",
        (Verb::Rollback, None) => "Puts the earlier spec back.",
        (Verb::Rollback, Some(_)) => "Puts the earlier spec back, and has it deployed from this restore point.",
        _ => "Has the job deployed from this restore point.",
    }
}

/// Whether a nonce is in the spec, and the operator has yet to act on it.
pub fn is_nonce_pending(target: &ActionTarget, nonce: fn(&Spec) -> Option<i64>) -> bool {
    target.resource().record().and_then(Result::ok).is_some_and(|record| nonce(&record) != nonce(target.spec))
        && target.parent.is_none_or(|facts| facts.status.failure().is_none() && facts.start().is_some())
}

/// A parent restarts its job with a transition, and its savepoint looks the same as that of a release.
fn warn_of_savepoint_from_restart(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) {
    let child = &target.resource().spec;
    let is_from_cutover = order.restore_point().is_some_and(|path| child.initial_savepoint() == Some(path));
    if order.verb == Verb::Rollback && target.parent.is_some() && is_from_cutover && child.restart_nonce().is_some() {
        let why =
            "This is the savepoint of the last cutover. If that was a restart after the release, the release wrote it.";
        draft.warnings.push(why.to_owned());
    }
}

/// Any edit also deploys the changes that were applied earlier and are not running yet.
fn warn_of_undeployed_changes(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) {
    let resource = target.resource();
    let mut changes = match target.parent {
        Some(_) => parent::undeployed(target),
        None => resource.deployed().map(|deployed| resource.changes_since(target.view, &deployed)).unwrap_or_default(),
    };
    let was_given_up = match target.parent {
        Some(facts) => facts.status.failure().is_some(),
        None => resource.lifecycle == Lifecycle::RolledBack,
    };
    changes.retain(|change| {
        change.weight > Weight::Ignore && !change.is_job_state() && !is_part_of_edit(&order.edit, change)
    });
    if changes.is_empty() {
        return;
    }
    let paths = joined(changes.iter().map(|change| &change.difference.path));
    if was_given_up && order.verb != Verb::Rollback {
        let why = format!(
            "This also deploys a change that failed or was dropped: {paths}. `rollback --state current` takes that out of the spec first."
        );
        draft.hazard(HazardKind::UndeployedChange, why);
    } else {
        draft.warnings.push(format!("This also deploys what was applied and is not running yet: {paths}."));
    }
}

/// Whether the merge patch `edit` sets the changed field, or replaces something that contains it.
fn is_part_of_edit(edit: &Value, change: &SpecChange) -> bool {
    let mut patch = edit;
    for key in change.difference.path.keys() {
        if !patch.is_object() {
            return true;
        }
        let Some(below) = patch.get(key) else { return false };
        patch = below;
    }
    true
}
