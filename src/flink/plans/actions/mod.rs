//! The actions that a user takes on a job: savepoints, restores, restarts, rollbacks, and the end of a transition.
//!
//! `order` makes an action's choices, once. `edit` and `transition` then draft the steps that remain, and `forecast`
//! asks the models what each write leads to. `goal` says how far the operator has come. `creation` brings a deleted job
//! back, and `relocation` moves one. `gitops` and `closing` leave the job ready for its next release.

mod closing;
mod creation;
mod edit;
mod fields;
mod forecast;
mod gitops;
mod goal;
pub mod inventory;
mod move_notes;
mod order;
mod parent;
mod previous;
mod relocation;
mod restore_point;
pub mod savepoint;
mod target;
mod transition;

pub use target::ActionTarget;

use super::draft::Draft;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{ActionRefusal, ResolvedIntent, SavepointOrder};
use crate::analysis::plan::{Action, Plan, Step, after_steps};
use crate::analysis::progress::{Progress, Stage};
use crate::base::error::ErrorKind;
use crate::flink::api::OperatorAssumptions;
use crate::flink::wait::note_operator_outage;
use crate::snapshot::{Object, ObjectRef, View};

pub fn order(
    given: &OperatorAssumptions,
    view: &View,
    subject: &ObjectRef,
    intent: &Intent,
) -> Result<ResolvedIntent, ActionRefusal> {
    if intent.verb == Verb::Restore && intent.new_job.is_some() {
        return creation::order(given, view, intent);
    }
    ActionTarget::open(given, view, subject, None, |target| order::make(target, intent))
}

pub fn carry_out(
    given: &OperatorAssumptions,
    view: &View,
    subject: &ObjectRef,
    order: &ResolvedIntent,
) -> Result<Plan, ActionRefusal> {
    if let (Verb::Restore, Some(new)) = (order.verb, &order.new_job) {
        return creation::plan(given, view, order, new);
    }
    ActionTarget::open(given, view, subject, Some(&order.job), |target| {
        target.require_operator()?;
        let mut draft = Draft { intent: Some(order.verb), ..Draft::default() };
        match order.verb {
            Verb::Savepoint => plan_savepoint(target, order, &mut draft)?,
            Verb::Abort => transition::abort(target, &order.job, &mut draft)?,
            Verb::Promote => transition::promote(target, &mut draft)?,
            Verb::Restore | Verb::Restart | Verb::Suspend | Verb::Resume | Verb::Rollback => {
                plan_edit(target, order, &mut draft)?;
            }
            Verb::Move => relocation::plan(target, order, &mut draft)?,
        }
        draft.seal(given, view, target.object)
    })
}

fn plan_savepoint(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    savepoint::plan(target, order, draft)?;
    if matches!(order.savepoint, Some(SavepointOrder::Nonce(_))) {
        let will_write = draft.steps.iter().any(|step| step.object.id() == target.object.id());
        draft.steps.extend(gitops::hand_back(target.object, order, will_write));
    }
    Ok(())
}

fn plan_edit(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    draft.for_git = Some(gitops::change(target, order));
    let will_write = !closing::was_written(target, order)?;
    if will_write {
        gitops::warn(target, order, draft);
    }
    edit::plan(target, order, draft)?;
    if order.stops_with_savepoint()
        && order.closing["job"].get("upgradeMode").is_some()
        && !target.edited(&order.closing)?.is_stateful()
    {
        let how =
            "Its upgradeMode is stateless, so `resume` would start it empty. `restore --from PATH` keeps the state.";
        draft.warnings.push(how.to_owned());
    }
    draft.steps.extend(gitops::hand_back(target.object, order, will_write));
    let edited = after_steps(target.view, &draft.steps).existing(target.object.id())?;
    draft.closing = closing_steps(&edited, order, !draft.steps.is_empty());
    Ok(())
}

/// `is_written_first` says whether earlier steps of the plan still write the object, and so hand it back themselves.
fn closing_steps(object: &Object, order: &ResolvedIntent, is_written_first: bool) -> Vec<Step> {
    let put_back = closing::step(object, &order.closing);
    // If the closing only removes fields, we own none afterwards, and have nothing to hand back.
    let sets_a_value = order.closing["job"].as_object().is_some_and(|job| job.values().any(|value| !value.is_null()));
    if put_back.is_none() && (is_written_first || !sets_a_value) {
        return Vec::new();
    }
    let will_write = put_back.is_some();
    let mut steps = Vec::from_iter(put_back);
    if sets_a_value {
        steps.extend(gitops::hand_back(object, order, will_write));
    }
    steps
}

/// Plans what is left to do once the order has met its goal.
pub fn close(
    given: &OperatorAssumptions,
    view: &View,
    subject: &ObjectRef,
    order: &ResolvedIntent,
) -> Result<Plan, ActionRefusal> {
    let mut draft = Draft { intent: Some(order.verb), ..Draft::default() };
    if let Some(new) = &order.new_job {
        let created = view.existing(&new.id)?;
        if order.verb == Verb::Move {
            let old = view.existing(subject)?;
            draft.steps.extend(closing::step(&old, &order.closing));
            draft.steps.extend(move_notes::note_takeover(&old));
        }
        draft.steps.extend(creation::closing_steps(&created, order, new));
    } else {
        draft.steps = closing_steps(&view.existing(subject)?, order, false);
    }
    if draft.steps.iter().any(|step| matches!(step.action, Action::Patch { .. })) {
        ActionTarget::open(given, view, order.destination(subject), None, closing::require_taken_up)?;
    }
    let mut plan = draft.seal(given, view, &view.existing(subject)?)?;
    if order.destination(subject) == subject && order.new_job.is_some() {
        // The subject did not exist yet when the user confirmed its creation, so it had no uid.
        plan.subject_uid = None;
    }
    Ok(plan)
}

pub fn goal(given: &OperatorAssumptions, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Progress {
    let progress = goal::progress(given, view, subject, order).unwrap_or_else(|ActionRefusal { why, .. }| {
        Progress::new(if why.kind == ErrorKind::Refused { Stage::Failed } else { Stage::Unknown }, why.to_string())
    });
    note_operator_outage(view, subject, progress)
}
