//! The one gate to a write. The connection to the cluster writes nothing without a [`Permit`]. Only [`Confirmed::next`]
//! makes one, and only for the step that is next in the plan that the user confirmed.

use serde_json::Value;

use super::plan::{Plan, PlannedStart, Refusal, Step};
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::compare;
use crate::snapshot::{Object, View};

/// A plan that the user has agreed to, and how far it has come.
pub struct Confirmed<'p> {
    plan: &'p Plan,
    /// How many of its steps have been written or skipped.
    passed: usize,
    has_written: bool,
}

/// What to do about the first of the remaining steps.
pub enum Next {
    Write(Permit),
    /// What the step waits for has not happened to this object yet.
    Await(Object),
    /// It has been done, or is no longer needed.
    Skip,
}

/// A confirmed step, on its object as that was last read.
pub struct Permit(Box<Step>);

impl Permit {
    pub fn step(&self) -> &Step {
        &self.0
    }
}

impl<'p> Confirmed<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self { plan, passed: 0, has_written: false }
    }

    pub fn remaining(&self) -> &'p [Step] {
        &self.plan.steps[self.passed..]
    }

    pub fn skip(&mut self) {
        self.passed = self.plan.steps.len().min(self.passed + 1);
    }

    pub fn written(&mut self) {
        self.has_written = true;
        self.skip();
    }

    /// Plans again, and says what to do about the next step. It fails if the new plan holds anything that was not
    /// confirmed.
    pub fn next(&self, view: &View, planner: impl Fn(&View) -> Plan) -> Result<Next> {
        let fresh = self.plan_again(view, planner);
        self.check_terms(&fresh)?;
        if !self.has_confirmed_in_order(&fresh.steps) {
            // If the controller would now have to be woken in another way, somebody has edited the object. That edit
            // has woken it already.
            let only_wakes = self.remaining().iter().chain(&fresh.steps).all(|step| step.wakes);
            return if only_wakes { Ok(Next::Skip) } else { Err(self.changed()) };
        }
        if fresh.steps.is_empty()
            && let Some(refusal) = self.unexpected_refusal(&fresh)
        {
            return Err(self.refused(refusal));
        }

        let Some(step) = fresh.steps.into_iter().next() else { return Ok(Next::Skip) };
        let is_next_confirmed_step = self.remaining().first().is_some_and(|confirmed| confirmed.is_same(&step));
        if !is_next_confirmed_step {
            return Ok(Next::Skip);
        }
        if step.action.only_waits() {
            return Ok(Next::Await(step.object));
        }
        self.check_start(fresh.start.as_ref())?;
        Ok(Next::Write(Permit(Box::new(step))))
    }

    /// Whether `steps` are the remaining confirmed steps in their order, perhaps with some left out.
    fn has_confirmed_in_order(&self, steps: &[Step]) -> bool {
        let mut confirmed = self.remaining().iter();
        steps.iter().all(|step| confirmed.any(|known| known.is_same(step)))
    }

    /// Asks the planner for the steps that remain.
    ///
    /// The cluster may show no sign that the controller has yet to see our last edit, and the planner then finds
    /// nothing to do. So if only waking steps are left and nothing has reacted to the edit, the planner is shown the
    /// object without it, and its waking steps are taken.
    fn plan_again(&self, view: &View, planner: impl Fn(&View) -> Plan) -> Plan {
        let plan = planner(view);
        if !plan.steps.is_empty() || !self.remaining().iter().all(|step| step.wakes) {
            return plan;
        }
        let Some(last_edit) = self.plan.steps[..self.passed].last() else { return plan };
        let Some(rewound) = rewind(view, last_edit) else { return plan };
        let mut plan = planner(&rewound);
        plan.steps.retain(|step| step.wakes);
        plan
    }

    /// Checks what was agreed to besides the steps: it is the same object, a plan can be made, and no hazard is new.
    fn check_terms(&self, fresh: &Plan) -> Result<()> {
        if fresh.subject_uid != self.plan.subject_uid {
            return Err(Error::cluster(match fresh.refusals.first() {
                Some(refusal) if fresh.subject_uid.is_none() => refusal.why.clone(),
                _ => format!("{} was deleted and created again", self.plan.subject),
            }));
        }
        if let Some(refusal) = fresh.refusals.iter().find(|refusal| refusal.cause.is_none() && self.is_new(refusal)) {
            return Err(self.refused(refusal));
        }
        let is_accepted = |kind| self.plan.hazards.iter().any(|known| known.kind == kind);
        match fresh.hazards.iter().find(|hazard| !is_accepted(hazard.kind)) {
            Some(new) => Err(self.changed_because(&format!("it now has the hazard {}. {}", new.kind, new.why))),
            None => Ok(()),
        }
    }

    /// Checks that the job would start with the confirmed spec and state. A patch of one field makes the operator
    /// deploy the whole spec, from the state that the status names at that time.
    fn check_start(&self, fresh: Option<&PlannedStart>) -> Result<()> {
        let Some(fresh) = fresh else { return Ok(()) };
        let Some(confirmed) = &self.plan.start else { return Err(self.changed_because("it would now start the job")) };
        let changes = compare::differences(&confirmed.spec, &fresh.spec);
        if !changes.is_empty() {
            let fields: Vec<_> = changes.iter().map(|change| &change.path).collect();
            return Err(self.changed_because(&format!("somebody has changed {}", some_of(&fields))));
        }
        if fresh.path != confirmed.path {
            let start = fresh.path.as_deref().unwrap_or("other state");
            return Err(self.changed_because(&format!("the job would now start from {start}")));
        }
        Ok(())
    }

    /// The refusal that explains why `fresh` has no steps although confirmed writes remain, if there is one.
    ///
    /// After a write, a plan refuses the faults that it left to the user. That is expected, and only the refusal of a
    /// fault that it promised to fix counts.
    fn unexpected_refusal<'f>(&self, fresh: &'f Plan) -> Option<&'f Refusal> {
        if self.remaining().iter().all(|step| step.action.only_waits() || step.wakes) {
            return None;
        }
        let is_promised = |refusal: &Refusal| refusal.cause.is_some_and(|cause| self.plan.fixes.contains(&cause));
        fresh.refusals.iter().find(|refusal| self.is_new(refusal) && (!self.has_written || is_promised(refusal)))
    }

    fn is_new(&self, refusal: &Refusal) -> bool {
        self.plan.refusals.iter().all(|known| known.cause != refusal.cause)
    }

    fn changed(&self) -> Error {
        Error::cluster(format!("{} changed, and the plan is no longer the one confirmed", self.plan.subject))
    }

    fn changed_because(&self, how: &str) -> Error {
        Error::cluster(format!("{}: {}", self.changed(), how.trim_end_matches('.')))
    }

    fn refused(&self, refusal: &Refusal) -> Error {
        let why = refusal.why.trim_end_matches('.');
        Error::cluster(if self.plan.intent.is_some() { why.to_owned() } else { format!("{}: {why}", self.changed()) })
    }
}

/// The view without `edit`, if its object is still as the edit left it.
fn rewind<'s>(view: &View<'s>, edit: &Step) -> Option<View<'s>> {
    let current = view.get(edit.object.id()).if_present()?;
    let earlier = current.patched(&edit.inverse()?).ok()?;
    if without_metadata(&current) != without_metadata(&edit.result()?) {
        return None;
    }
    Some(view.supposing(edit.object.id(), Some(earlier)))
}

fn without_metadata(object: &Object) -> Value {
    let mut value = object.value().clone();
    value["metadata"].take();
    value
}
