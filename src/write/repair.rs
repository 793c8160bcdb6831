//! Carries out a repair, and diagnoses until its faults are gone or it is clear that they stay.

use super::engine::{Engine, WriteMode, WriteRequest, nothing_was_written};
use super::interrupt::interruptible;
use super::verify::Goal;
use super::wait::Reading;
use super::{journal, undo};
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
    /// The id of the journal that this takes back, if it is an undo.
    pub undoes: Option<String>,
}

impl Engine<'_> {
    /// Plans from a fresh read, shows the plan and, on a cluster, carries it out.
    pub async fn run(&self, source: &mut Source, repair: &Repair<'_>) -> Result<Attempt> {
        let mut attempt = Attempt::new(self.plan_and_show(source, repair.plan).await?);
        let outcome = match self.outcome_without_writing(source, &attempt.plan).await {
            Some(outcome) => outcome,
            None => self.carry_out(source, repair, &mut attempt).await,
        };
        self.conclude(attempt, outcome)
    }

    async fn carry_out(&self, source: &mut Source, repair: &Repair<'_>, attempt: &mut Attempt) -> Result<Outcome> {
        let plan = &attempt.plan;
        let before_and_after = source.read(|view| ((repair.diagnose)(view), (repair.diagnose)(&plan.outcome(view))));
        let (before, after) = interruptible(before_and_after).await.map_err(nothing_was_written)?;
        let faults = before.faults().map(|finding| finding.cause.id.to_owned()).collect();

        let mut request =
            WriteRequest { planner: repair.plan, watches: &repair.watches, journal: None, is_follow_up: false };
        let begin_journal = |cluster| journal::begin(plan, cluster, faults, repair.undoes.clone());
        let written = self.write(source, plan, &mut request, begin_journal).await;
        if let Some(journal) = &request.journal {
            attempt.journal = Some(journal.id.clone());
            let has_only_patched = journal.entries.iter().all(|entry| journal::patch_of(entry).is_some());
            let has_done_more_than_wake = journal.entries.iter().any(|entry| !entry.wakes);
            let is_reversible = written.is_err() || plan.irreversible.is_empty();
            attempt.can_be_undone = has_only_patched && has_done_more_than_wake && is_reversible;
        }
        if let Err(stop) = written {
            return stop.into_result();
        }
        if self.options.extent == WriteMode::Write || repair.undoes.is_some() {
            return Ok(if request.journal.is_none() { Outcome::NothingToDo } else { Outcome::Applied });
        }

        let observe = async {
            let (outcome, diagnosis) = self.verify(source, repair, Goal::new(plan, &after)).await?;
            let plan_undo = |view: &View| Some(undo::plan(view, request.journal.as_ref()?, repair.diagnose));
            Ok((outcome, diagnosis, source.read(plan_undo).await?))
        };
        let (outcome, diagnosis, undo_plan) = interruptible(observe)
            .await
            .map_err(|error| Error::cluster(format!("{error}. Every step was written, and the result not seen.")))?;
        attempt.can_be_undone &= undo_plan.is_some_and(|plan| !plan.steps.is_empty());
        self.show_diagnosis(source, &diagnosis)?;
        Ok(outcome)
    }

    async fn verify(&self, source: &mut Source, repair: &Repair<'_>, mut goal: Goal) -> Result<(Outcome, Diagnosis)> {
        let mut last_status = None;
        let interpret = |diagnosis: &Diagnosis| {
            let reading = goal.read(diagnosis);
            let status = goal.status_line();
            if !matches!(reading, Reading::Final(_)) && last_status != Some(status) {
                self.printer.status(status);
                last_status = Some(status);
            }
            reading
        };
        self.wait(&repair.watches).until(source, repair.diagnose, interpret).await
    }
}
