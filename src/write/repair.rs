//! Carries out a repair, and diagnoses until its faults are gone or it is clear that they stay.

use super::follow::Reading;
use super::verify::Goal;
use super::{Engine, Extent, Work, interruptible, journal, undo, untouched};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::{Error, Result};
use crate::report::plan::Attempt;
use crate::snapshot::{Listing, View};
use crate::source::Source;

/// One subject's repair, as two pure functions.
pub struct Repair<'a> {
    pub plan: &'a dyn Fn(&View) -> Plan,
    pub diagnose: &'a dyn Fn(&View) -> Diagnosis,
    /// The objects whose changes can move the subject on.
    pub watches: Vec<Listing>,
    /// The journal that this job takes back.
    pub undoes: Option<String>,
}

impl Engine<'_> {
    /// Plans from a fresh read, shows the plan and, on a cluster, carries it out.
    pub async fn run(&self, source: &mut Source, repair: &Repair<'_>) -> Result<Attempt> {
        let mut attempt = Attempt::new(self.present(source, repair.plan).await?);
        let outcome = match self.settled_outcome(source, &attempt.plan).await {
            Some(outcome) => outcome,
            None => self.carry_out(source, repair, &mut attempt).await,
        };
        self.conclude(attempt, outcome)
    }

    async fn carry_out(&self, source: &mut Source, repair: &Repair<'_>, attempt: &mut Attempt) -> Result<Outcome> {
        let plan = &attempt.plan;
        let both = source.read(|view| ((repair.diagnose)(view), (repair.diagnose)(&plan.outcome(view))));
        let (before, after) = interruptible(both).await.map_err(untouched)?;
        let faults = before.faults().map(|finding| finding.cause.id.to_owned()).collect();
        let mut work = Work { planner: repair.plan, watches: &repair.watches, journal: None, is_sequel: false };
        let written =
            self.write(source, plan, &mut work, |here| journal::begin(plan, here, faults, repair.undoes.clone())).await;
        if let Some(journal) = &work.journal {
            attempt.journal = Some(journal.id.clone());
            let has_only_patched = journal.entries.iter().all(|entry| journal::patch_of(entry).is_some())
                && journal.entries.iter().any(|entry| !entry.wakes);
            attempt.can_be_undone = has_only_patched && (written.is_err() || plan.irreversible.is_empty());
        }
        if let Err(stop) = written {
            return stop;
        }
        if self.options.extent == Extent::Write || repair.undoes.is_some() {
            return Ok(if work.journal.is_none() { Outcome::NothingToDo } else { Outcome::Applied });
        }
        let follow = async {
            let verified = self.verify(source, repair, Goal::new(plan, &after)).await?;
            let undo = |view: &View| work.journal.as_ref().map(|journal| undo::plan(view, journal, repair.diagnose));
            Ok((verified, source.read(undo).await?))
        };
        let ((outcome, diagnosis), undo) = interruptible(follow)
            .await
            .map_err(|error| Error::cluster(format!("{error}. Every step was written, and the result not seen.")))?;
        attempt.can_be_undone &= undo.is_some_and(|undo| !undo.steps.is_empty());
        self.show_diagnosis(source, &diagnosis)?;
        Ok(outcome)
    }

    async fn verify(&self, source: &mut Source, repair: &Repair<'_>, mut goal: Goal) -> Result<(Outcome, Diagnosis)> {
        let mut told = None;
        let read = |diagnosis: &Diagnosis| {
            let reading = goal.read(diagnosis);
            if !matches!(reading, Reading::Final(_)) && told.replace(goal.news()) != Some(goal.news()) {
                self.printer.status(goal.news());
            }
            reading
        };
        self.wait(&repair.watches).until(source, repair.diagnose, read).await
    }
}
