//! Carries out a rehearsal: makes its objects, waits for the answer, and removes them however that has ended.

use std::time::{Duration, Instant};

use super::engine::{Engine, Stop, WriteRequest};
use super::interrupt::interruptible;
use super::journal;
use super::wait::Reading;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Outcome, Plan};
use crate::analysis::rehearsal::{FitReport, Rehearsal, RehearsalProgress};
use crate::base::error::{Error, Result};
use crate::files::journal::Journal;
use crate::report;
use crate::report::plan::{Commands, INTERRUPTED};
use crate::snapshot::View;
use crate::source::Source;

/// How long something may be in the pod's way. A volume can take this long to attach, and causes warnings meanwhile.
const MAX_HINDRANCE_TIME: Duration = Duration::from_mins(1);

pub enum RehearsalOutcome {
    /// Nothing was written: it was a dry run, or the user has said no.
    NotRun(Outcome),
    Answered(FitReport),
}

impl Engine<'_> {
    /// Returns how the rehearsal has ended, and the id of its journal if anything was written.
    pub async fn rehearse(
        &self,
        source: &mut Source,
        rehearsal: &dyn Rehearsal,
    ) -> Result<(RehearsalOutcome, Option<String>)> {
        let plan = match interruptible(source.read(|view| rehearsal.plan(view))).await? {
            Ok(plan) => plan,
            Err(denial) => return Ok((RehearsalOutcome::Answered(FitReport::refused(denial)), None)),
        };
        let mut page = report::rehearsal::pod(&self.audience, rehearsal.pod());
        if self.options.extent.writes() {
            page.end_line().append(report::plan::page(&self.audience, &plan, Commands::Hidden));
            self.show(&page)?;
        } else {
            self.show(&page)?;
            for warning in &plan.warnings {
                self.printer.warn(warning);
            }
        }
        if let Some(outcome) = self.outcome_without_writing(source, &plan).await {
            return Ok((RehearsalOutcome::NotRun(outcome?), None));
        }

        let planner = |view: &View| or_denied(&plan, rehearsal.plan(view));
        let watches = rehearsal.watches();
        let mut request = WriteRequest { planner: &planner, watches: &watches, journal: None, is_follow_up: false };
        let started = Instant::now();
        let begin_journal = |cluster| journal::begin_rehearsal(&plan, cluster);
        let answer = match self.write(source, &plan, &mut request, begin_journal).await {
            Ok(()) => interruptible(self.await_answer(source, rehearsal, started)).await,
            Err(Stop::Ended(outcome)) => return Ok((RehearsalOutcome::NotRun(outcome), None)),
            Err(Stop::Failed(error)) if request.journal.is_none() => return Err(error),
            Err(Stop::Failed(error)) => why_not_started(source, rehearsal, error).await,
        };
        let journal_id = request.journal.as_ref().map(|journal| journal.id.clone());
        if let Err(error) = self.tidy_up(source, rehearsal, &plan, request.journal).await {
            self.printer.warn(&format!("not all was tidied up: {error}. The cluster removes the pod by itself."));
        }
        Ok((RehearsalOutcome::Answered(answer?), journal_id))
    }

    async fn await_answer(
        &self,
        source: &mut Source,
        rehearsal: &dyn Rehearsal,
        started: Instant,
    ) -> Result<FitReport> {
        let mut printed_steps = Vec::new();
        let interpret = |progress: &RehearsalProgress| match progress {
            RehearsalProgress::Ended(_) => Reading::Final(()),
            RehearsalProgress::Hindered(_) => Reading::IfItLasts((), MAX_HINDRANCE_TIME),
            RehearsalProgress::UnderWay(step) => {
                self.print_step_once(step, &mut printed_steps);
                Reading::Open(())
            }
        };
        let watches = rehearsal.watches();
        let wait = self.wait(&watches).begun_at(started);
        let ((), progress) = wait.until(source, |view| rehearsal.progress(view), interpret).await?;
        Ok(match progress {
            RehearsalProgress::Ended(report) | RehearsalProgress::Hindered(report) => report,
            RehearsalProgress::UnderWay(step) => {
                FitReport::could_not_check("timed-out", format!("There was no answer when --timeout ran out. {step}"))
            }
        })
    }

    async fn tidy_up(
        &self,
        source: &mut Source,
        rehearsal: &dyn Rehearsal,
        shown: &Plan,
        journal: Option<Journal>,
    ) -> Result<()> {
        source.forget();
        let planner = |view: &View| or_denied(shown, rehearsal.tidy_up(view));
        let plan = interruptible(source.read(planner)).await?;
        if let Some(refusal) = plan.refusals.first() {
            return Err(Error::cluster(&refusal.why));
        }
        let mut request = WriteRequest { planner: &planner, watches: &[], journal, is_follow_up: true };
        match self.write(source, &plan, &mut request, |cluster| journal::begin_rehearsal(&plan, cluster)).await {
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) | Err(Stop::Ended(_)) => Ok(()),
        }
    }
}

/// Prefers the planner's refusal to `error`, since that says more, as when the savepoint has failed.
async fn why_not_started(source: &mut Source, rehearsal: &dyn Rehearsal, error: Error) -> Result<FitReport> {
    if error.message.starts_with(INTERRUPTED) {
        return Err(error);
    }
    let denial = interruptible(source.read(|view| rehearsal.plan(view))).await?.err();
    Ok(FitReport::refused(denial.unwrap_or_else(|| error.into())))
}

fn or_denied(shown: &Plan, planned: Result<Plan, ActionRefusal>) -> Plan {
    planned.unwrap_or_else(|denial| Plan::new(&shown.subject, shown.subject_uid.clone()).denied(denial))
}
