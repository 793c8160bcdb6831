//! The one gate to a write. A [`Permit`] is all that the cluster connection stores, only [`Confirmed::next`] makes
//! one, and it does so only for the very step that the user confirmed as the next.

use super::plan::{Plan, PlannedStart, Refusal, Step};
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::compare;
use crate::snapshot::{Object, View};

/// A plan that the user has agreed to, and how far it has come.
pub struct Confirmed<'p> {
    plan: &'p Plan,
    /// How many of its steps are behind us, written or not.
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

    /// Plans again. It fails if the new plan holds anything that was not confirmed.
    pub fn next(&self, view: &View, planner: impl Fn(&View) -> Plan) -> Result<Next> {
        let fresh = self.plan_again(view, planner);
        self.check_terms(&fresh)?;
        let mut confirmed = self.remaining().iter();
        if !fresh.steps.iter().all(|step| confirmed.any(|known| known.is_same(step))) {
            // Whatever made another wake necessary was an edit of the object, which wakes its controller too.
            let is_only_a_wake = self.remaining().iter().chain(&fresh.steps).all(|step| step.wakes);
            return if is_only_a_wake { Ok(Next::Skip) } else { Err(self.changed()) };
        }
        if fresh.steps.is_empty() {
            return self.setback(&fresh).map_or(Ok(Next::Skip), |refusal| Err(self.refused(refusal)));
        }
        Ok(match fresh.steps.into_iter().zip(self.remaining()).next() {
            Some((step, known)) if known.is_same(&step) && step.action.only_waits() => Next::Await(step.object),
            Some((step, known)) if known.is_same(&step) => {
                self.check_start(fresh.start.as_ref())?;
                Next::Write(Permit(Box::new(step)))
            }
            _ => Next::Skip,
        })
    }

    /// A cluster may keep no sign that an edit is unseen, so while nothing has reacted to our last one, the planner is
    /// shown the object without it and asked how it would wake the controller.
    fn plan_again(&self, view: &View, planner: impl Fn(&View) -> Plan) -> Plan {
        let plan = planner(view);
        if !plan.steps.is_empty() || !self.remaining().iter().all(|step| step.wakes) {
            return plan;
        }
        let Some(rewound) = self.plan.steps[..self.passed].last().and_then(|edit| rewind(view, edit)) else {
            return plan;
        };
        let mut plan = planner(&rewound);
        plan.steps.retain(|step| step.wakes);
        plan
    }

    /// All that was agreed to besides the steps: the very object, its hazards, and that a plan can be made at all.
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
            Some(new) => Err(self.changed_so(&format!("it now has the hazard {}. {}", new.kind, new.why))),
            None => Ok(()),
        }
    }

    /// A patch of one field has the whole spec deployed, from wherever the status then says. So both must be as confirmed.
    fn check_start(&self, fresh: Option<&PlannedStart>) -> Result<()> {
        let Some(fresh) = fresh else { return Ok(()) };
        let Some(confirmed) = &self.plan.start else { return Err(self.changed_so("it would now start the job")) };
        let changes = compare::differences(&confirmed.spec, &fresh.spec);
        if !changes.is_empty() {
            let fields: Vec<_> = changes.iter().map(|change| &change.path).collect();
            return Err(self.changed_so(&format!("somebody has changed {}", some_of(&fields))));
        }
        if fresh.path != confirmed.path {
            let start = fresh.path.as_deref().unwrap_or("other state");
            return Err(self.changed_so(&format!("the job would now start from {start}")));
        }
        Ok(())
    }

    /// Once its steps are done, a plan refuses whatever it left to the user, but not what it promised to fix.
    fn setback<'f>(&self, fresh: &'f Plan) -> Option<&'f Refusal> {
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

    fn changed_so(&self, how: &str) -> Error {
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
    let content = |object: &Object| {
        let mut value = object.value().clone();
        value["metadata"].take();
        value
    };
    let earlier = current.patched(&edit.inverse()?).ok()?;
    (content(&current) == content(&edit.result()?)).then(|| view.supposing(edit.object.id(), Some(earlier)))
}
