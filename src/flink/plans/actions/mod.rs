//! What the user decides to do to a job: savepoints, restores, restarts, rollbacks, and the end of a transition.
//!
//! `order` makes the choices once. `edit` and `transition` then draft what is left of an order, asking the models through
//! `forecast` what each write leads to, and `goal` says how far the operator has come with it. `creation` brings a deleted
//! job back, and `relocation` moves one. `gitops` and `closing` leave the job ready for its next release.

mod closing;
mod creation;
mod edit;
mod forecast;
mod gitops;
mod goal;
pub mod inventory;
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
use crate::analysis::order::{Denial, Order, SavepointOrder};
use crate::analysis::plan::{Action, Plan, Step, after_steps};
use crate::analysis::progress::{Progress, Stage};
use crate::base::error::ErrorKind;
use crate::flink::api::Given;
use crate::flink::wait::minding_the_operator;
use crate::snapshot::{Object, ObjectRef, View};

pub fn order(given: &Given, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<Order, Denial> {
    if intent.verb == Verb::Restore && intent.new_job.is_some() {
        return creation::order(given, view, intent);
    }
    ActionTarget::open(given, view, subject, None, |target| order::make(target, intent))
}

pub fn carry_out(given: &Given, view: &View, subject: &ObjectRef, order: &Order) -> Result<Plan, Denial> {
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

fn plan_savepoint(target: &ActionTarget, order: &Order, draft: &mut Draft) -> Result<(), Denial> {
    savepoint::plan(target, order, draft)?;
    if matches!(order.savepoint, Some(SavepointOrder::Nonce(_))) {
        let will_write = draft.steps.iter().any(|step| step.object.id() == target.object.id());
        draft.steps.extend(gitops::hand_back(target.object, order, will_write));
    }
    Ok(())
}

fn plan_edit(target: &ActionTarget, order: &Order, draft: &mut Draft) -> Result<(), Denial> {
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

/// `is_written_first` says whether earlier steps have yet to write the object, and then to hand it back.
fn closing_steps(object: &Object, order: &Order, is_written_first: bool) -> Vec<Step> {
    let put_back = closing::step(object, &order.closing);
    // Removing a field leaves us nothing to own.
    let sets_a_value = order.closing["job"].as_object().is_some_and(|job| job.values().any(|value| !value.is_null()));
    if put_back.is_none() && (is_written_first || !sets_a_value) {
        return Vec::new();
    }
    let hand_back = gitops::hand_back(object, order, put_back.is_some()).filter(|_| sets_a_value);
    put_back.into_iter().chain(hand_back).collect()
}

pub fn close(given: &Given, view: &View, subject: &ObjectRef, order: &Order) -> Result<Plan, Denial> {
    let mut draft = Draft { intent: Some(order.verb), ..Draft::default() };
    if let Some(new) = &order.new_job {
        let created = view.existing(&new.id)?;
        if order.verb == Verb::Move {
            let old = view.existing(subject)?;
            draft.steps.extend(closing::step(&old, &order.closing));
            draft.steps.extend(relocation::note_takeover(&old));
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
        // It had none when the user confirmed its creation.
        plan.subject_uid = None;
    }
    Ok(plan)
}

pub fn goal(given: &Given, view: &View, subject: &ObjectRef, order: &Order) -> Progress {
    let progress = goal::progress(given, view, subject, order).unwrap_or_else(|Denial { why, .. }| {
        Progress::new(if why.kind == ErrorKind::Refused { Stage::Failed } else { Stage::Unknown }, why.to_string())
    });
    minding_the_operator(view, subject, progress)
}
