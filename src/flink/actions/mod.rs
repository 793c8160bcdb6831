//! What the user decides to do to a job: savepoints, restores, restarts, rollbacks, and the end of a transition.
//!
//! `order` makes the choices once. `edit` and `transition` then plan what is left of an order, asking the models through
//! `forecast` what each write leads to, and `goal` says how far the operator has come with it.

mod case;
mod edit;
mod forecast;
mod gitops;
mod goal;
mod order;
mod parent;
mod previous;
mod savepoint;
mod state;
mod transition;

use case::Case;

use super::Flink;
use super::deployment::restore_points::RestorePoints;
use super::progress::minding_the_operator;
use crate::analysis::controller::Actor;
use crate::analysis::order::{Denial, Intent, Order, Verb};
use crate::analysis::plan::Plan;
use crate::analysis::progress::{Progress, Stage};
use crate::analysis::restore_point::Inventory;
use crate::base::error::{ErrorKind, Result};
use crate::snapshot::{ObjectRef, View};

impl Actor for Flink {
    fn order(&self, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<Order, Denial> {
        Case::open(&self.given, view, subject, None, |case| order::make(case, intent))
    }

    fn carry_out(&self, view: &View, subject: &ObjectRef, order: &Order) -> Result<Plan, Denial> {
        Case::open(&self.given, view, subject, Some(&order.job), |case| {
            case.require_operator()?;
            let mut plan = Plan { intent: Some(order.verb), ..Plan::new(subject, case.object.meta().uid.clone()) };
            match order.verb {
                Verb::Savepoint => savepoint::plan(case, order, &mut plan)?,
                Verb::Abort => transition::abort(case, &order.job, &mut plan)?,
                Verb::Promote => transition::promote(case, &mut plan)?,
                Verb::Restore | Verb::Restart | Verb::Suspend | Verb::Resume | Verb::Rollback => {
                    edit::plan(case, order, &mut plan)?;
                }
            }
            Ok(plan)
        })
    }

    fn goal(&self, view: &View, subject: &ObjectRef, order: &Order) -> Progress {
        let progress = goal::progress(&self.given, view, subject, order).unwrap_or_else(|Denial { why, .. }| {
            Progress::new(if why.kind == ErrorKind::Refused { Stage::Failed } else { Stage::Unknown }, why.to_string())
        });
        minding_the_operator(view, subject, progress)
    }
}

impl Flink {
    pub fn restore_points(&self, view: &View, subject: &ObjectRef) -> Result<Inventory> {
        let listed = Case::open(&self.given, view, subject, None, |case| {
            case.require_job()?;
            let RestorePoints { known, newer_in } = RestorePoints::of(&case.job);
            let (subject, job) = (subject.clone(), case.job.id().clone());
            Ok(Inventory { subject, job, points: known, newer_in, not_checked: view.not_checked() })
        });
        listed.map_err(|denial| denial.why)
    }
}

#[cfg(test)]
mod tests;
