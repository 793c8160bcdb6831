//! What the user decides to do to a job: savepoints, restores, restarts, rollbacks, and the end of a transition.
//!
//! `order` makes the choices once. `edit` and `transition` then draft what is left of an order, asking the models through
//! `forecast` what each write leads to, and `goal` says how far the operator has come with it.

mod edit;
mod forecast;
mod gitops;
mod goal;
mod order;
mod parent;
mod previous;
mod restore_point;
mod savepoint;
mod target;
mod transition;

use target::ActionTarget;

use super::draft::Draft;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{Denial, Order};
use crate::analysis::plan::Plan;
use crate::analysis::progress::{Progress, Stage};
use crate::analysis::restore_point::Inventory;
use crate::base::error::{ErrorKind, Result};
use crate::flink::api::Given;
use crate::flink::state::restore_points::RestorePoints;
use crate::flink::wait::minding_the_operator;
use crate::snapshot::{ObjectRef, View};

pub fn order(given: &Given, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<Order, Denial> {
    ActionTarget::open(given, view, subject, None, |target| order::make(target, intent))
}

pub fn carry_out(given: &Given, view: &View, subject: &ObjectRef, order: &Order) -> Result<Plan, Denial> {
    ActionTarget::open(given, view, subject, Some(&order.job), |target| {
        target.require_operator()?;
        let mut draft = Draft { intent: Some(order.verb), ..Draft::default() };
        match order.verb {
            Verb::Savepoint => savepoint::plan(target, order, &mut draft)?,
            Verb::Abort => transition::abort(target, &order.job, &mut draft)?,
            Verb::Promote => transition::promote(target, &mut draft)?,
            Verb::Restore | Verb::Restart | Verb::Suspend | Verb::Resume | Verb::Rollback => {
                edit::plan(target, order, &mut draft)?;
            }
        }
        draft.seal(given, view, target.object)
    })
}

pub fn goal(given: &Given, view: &View, subject: &ObjectRef, order: &Order) -> Progress {
    let progress = goal::progress(given, view, subject, order).unwrap_or_else(|Denial { why, .. }| {
        Progress::new(if why.kind == ErrorKind::Refused { Stage::Failed } else { Stage::Unknown }, why.to_string())
    });
    minding_the_operator(view, subject, progress)
}

pub fn restore_points(given: &Given, view: &View, subject: &ObjectRef) -> Result<Inventory> {
    let listed = ActionTarget::open(given, view, subject, None, |target| {
        target.require_job()?;
        let points = RestorePoints::of(&target.job);
        let newer_in = points.newer_in(&target.job);
        let (subject, job) = (subject.clone(), target.job.id().clone());
        Ok(Inventory { subject, job, points: points.known, newer_in, not_checked: view.not_checked() })
    });
    listed.map_err(|denial| denial.why)
}
