//! Carries out what the user has decided to do, and watches until its goal is met or missed.
//!
//! The order is made once and stored in the journal. A run that finds the same command unfinished there goes on with
//! that order, so that it finishes the action and does not do it twice.

use std::time::{Duration, Instant};

use super::engine::{Engine, Stop, WriteMode, WriteRequest};
use super::interrupt::interruptible;
use super::journal;
use super::wait::{Reading, SETBACK_MUST_LAST, Wait};
use crate::analysis::controller::Actor;
use crate::analysis::intent::Intent;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Outcome, Plan};
use crate::analysis::progress::{Progress, Stage};
use crate::base::error::{Error, Result};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::files::journal::Journal;
use crate::report::plan::{Attempt, INTERRUPTED};
use crate::snapshot::{Listing, ObjectRef, View};
use crate::source::Source;

/// After this time, the same command starts a new action and does not go on with the unfinished one.
const RESUMABLE_FOR: SignedDuration = SignedDuration::from_mins(15);
/// How long the result may stay unreadable. A JobManager that has just started takes a while to answer through its
/// Service.
const MAX_UNREADABLE_TIME: Duration = Duration::from_secs(16);
/// How long to wait after the closing steps. The controller reconciles once or twice for an edit that restarts nothing.
const MAX_SETTLING_TIME: Duration = Duration::from_mins(1);

/// An action that the user has asked for, on one subject.
pub struct RequestedAction<'a> {
    pub actor: &'a dyn Actor,
    pub subject: &'a ObjectRef,
    pub intent: &'a Intent,
}

/// An action whose main steps have been written, or that stopped before they were.
pub struct StartedAction<'a> {
    task: RequestedAction<'a>,
    attempt: Attempt,
    written: Result<WrittenOrder, Stop>,
}

/// An order whose result is left to watch.
struct WrittenOrder {
    order: ResolvedIntent,
    /// `None` if there was nothing to write.
    journal: Option<Journal>,
}

impl Engine<'_> {
    /// Makes the plan, and neither shows nor writes it.
    pub async fn draft(&self, source: &mut Source, task: &RequestedAction<'_>) -> Result<Plan> {
        source.refuse_if_masked()?;
        let order = task.order(source).await?;
        source.read(|view| task.plan(view, &order)).await
    }

    /// Plans the action, shows the plan and writes its main steps. [`Self::finish`] does the rest.
    pub async fn begin<'t>(&self, source: &mut Source, task: RequestedAction<'t>) -> Result<StartedAction<'t>> {
        source.forget();
        let (order, journal) = match interruptible(self.find_unfinished_order(source, &task)).await? {
            Some((order, journal)) => (Ok(order), Some(journal)),
            None => (interruptible(task.order(source)).await?, None),
        };
        let planner = |view: &View| task.plan(view, &order);
        let mut attempt = Attempt::new(self.plan_and_show(source, &planner).await?);
        let watches = task.actor.watches(task.subject);
        let mut request = WriteRequest { planner: &planner, watches: &watches, journal, is_follow_up: false };
        let may_write = source.cluster().is_some() && self.options.extent.writes();
        let plan = &attempt.plan;
        let written = match (self.outcome_without_writing(source, plan).await, &order) {
            // An earlier run may have written every step, and its result is still to be watched.
            (Some(Ok(Outcome::NothingToDo)), Ok(order)) if may_write => Ok(order.clone()),
            (Some(Ok(outcome)), _) => Err(Stop::Ended(outcome)),
            (Some(Err(error)), _) => Err(Stop::Failed(error)),
            (None, Ok(order)) => {
                let begin_journal = |cluster| journal::begin_action(plan, cluster, task.intent, order);
                self.write(source, plan, &mut request, begin_journal).await.map(|()| order.clone())
            }
            (None, Err(_)) => Err(Stop::Ended(Outcome::Refused)),
        };

        let journal = request.journal.filter(|journal| !journal.entries.is_empty());
        if let Some(journal) = &journal {
            attempt.journal = Some(journal.id.clone());
            attempt.way_back = journal.order.as_ref().and_then(|order| order.way_back.clone());
        }
        if let Ok(order) = order {
            attempt.new_job = order.new_job.map(|new_job| new_job.id);
        }
        Ok(StartedAction { task, attempt, written: written.map(|order| WrittenOrder { order, journal }) })
    }

    /// Watches the result for what is left of the time-out that began at `since`, and then tidies up.
    pub async fn finish(&self, source: &mut Source, started: StartedAction<'_>, since: Instant) -> Result<Attempt> {
        let StartedAction { task, mut attempt, written } = started;
        let WrittenOrder { order, mut journal } = match written {
            Ok(written) => written,
            Err(stop) => return self.conclude(attempt, stop.into_result()),
        };
        let has_closing = !attempt.plan.closing.is_empty();
        let mut outcome = match self.options.extent {
            WriteMode::Write if journal.is_none() => Ok(Outcome::NothingToDo),
            WriteMode::Write => Ok(Outcome::Applied),
            _ => {
                let watched = interruptible(self.watch_goal(source, &task, &order, &mut attempt, since)).await;
                watched.map_err(|error| {
                    let rest = if has_closing { "see the result and tidy up" } else { "see the result" };
                    Error::cluster(format!("{error}. The change was written. Run the command again to {rest}."))
                })
            }
        };

        let may_tidy_up = match outcome {
            Ok(Outcome::NothingToDo | Outcome::Done) => true,
            // A new job that has never run can find its state only by the path in its spec, so that must stay.
            Ok(Outcome::Missed) => order.new_job.is_none(),
            _ => false,
        };
        if may_tidy_up && self.options.extent == WriteMode::WriteAndWatch && has_closing {
            match self.write_closing_steps(source, &task, &order, &mut attempt, &mut journal).await {
                Ok(()) if outcome == Ok(Outcome::NothingToDo) => outcome = Ok(Outcome::Done),
                Ok(()) => {}
                // The missed goal matters more than this failure. The conclusion says what is still to be put back.
                Err(_) if outcome == Ok(Outcome::Missed) => {}
                Err(stop) => outcome = stop.into_result(),
            }
        }

        let has_ended = matches!(outcome, Ok(Outcome::Applied | Outcome::Done | Outcome::Missed));
        if has_ended && let Some(mut journal) = journal {
            if let Some(stored_order) = &mut journal.order {
                stored_order.ended = true;
            }
            self.journals()?.save(&journal)?;
        }
        self.conclude(attempt, outcome)
    }

    /// Writes the closing steps that the plan has shown, and waits until the controller is at rest again.
    async fn write_closing_steps(
        &self,
        source: &mut Source,
        task: &RequestedAction<'_>,
        order: &ResolvedIntent,
        attempt: &mut Attempt,
        journal: &mut Option<Journal>,
    ) -> Result<(), Stop> {
        let shown = &attempt.plan;
        let empty_plan = Plan { intent: shown.intent, ..Plan::new(&shown.subject, shown.subject_uid.clone()) };
        let plan = Plan { steps: shown.closing.clone(), ..empty_plan.clone() };
        let planner = |view: &View| match task.actor.close(view, task.subject, order) {
            Ok(plan) => plan,
            Err(denial) => empty_plan.clone().denied(denial),
        };
        let watches = task.watches(order);
        let is_follow_up = journal.is_some();
        let mut request = WriteRequest { planner: &planner, watches: &watches, journal: journal.take(), is_follow_up };
        let begin_journal = |cluster| journal::begin_action(&plan, cluster, task.intent, order);
        let written = self.write(source, &plan, &mut request, begin_journal).await;
        *journal = request.journal;
        written?;
        attempt.is_closed = true;

        if attempt.progress.as_ref().is_some_and(|progress| progress.stage == Stage::Done) {
            let is_busy = |view: &View| task.actor.goal(view, task.subject, order).stage == Stage::UnderWay;
            let wait = Wait { watches: &watches, patience: MAX_SETTLING_TIME };
            interruptible(wait.while_true(source, is_busy)).await?;
        }
        Ok(())
    }

    /// The order of an earlier run of this command that was cut short, if it can still be carried out.
    async fn find_unfinished_order(
        &self,
        source: &mut Source,
        task: &RequestedAction<'_>,
    ) -> Result<Option<(ResolvedIntent, Journal)>> {
        let folder = self.journals()?;
        let Some(cluster) = source.cluster() else { return Ok(None) };
        let Ok((journals, _unreadable)) = folder.of_changes() else { return Ok(None) };
        let uid = source.read(|view| view.get(task.subject).if_present()?.meta().uid.clone()).await?;
        let latest = journals.into_iter().rfind(|journal| match journal.subject_uid {
            Some(_) => journal.subject_uid == uid,
            // That run was to create its subject.
            None => journal.subject() == *task.subject && journal.cluster.server == cluster.server(),
        });
        let Some(journal) = latest else { return Ok(None) };
        let age = Timestamp::now().duration_since(journal.created_at);
        if age >= RESUMABLE_FOR {
            return Ok(None);
        }
        let Some(order) = journal::unfinished_order(&journal, task.intent) else { return Ok(None) };
        if !source.read(|view| task.actor.carry_out(view, task.subject, &order).is_ok()).await? {
            return Ok(None);
        }
        let verb = order.verb;
        let age = time::brief(age);
        self.printer.status(&format!("Going on with the {verb} that was begun {age} ago (journal {}).", journal.id));
        Ok(Some((order, journal)))
    }

    async fn watch_goal(
        &self,
        source: &mut Source,
        task: &RequestedAction<'_>,
        order: &ResolvedIntent,
        attempt: &mut Attempt,
        since: Instant,
    ) -> Result<Outcome> {
        let has_written = attempt.journal.is_some();
        let mut printed_steps = Vec::new();
        let interpret = |Progress { stage, step, .. }: &Progress| match stage {
            Stage::Done if printed_steps.is_empty() && !has_written => Reading::Final(Outcome::NothingToDo),
            Stage::Done => Reading::Final(Outcome::Done),
            Stage::Failed => Reading::IfItLasts(Outcome::Missed, SETBACK_MUST_LAST),
            Stage::Unknown => Reading::IfItLasts(Outcome::Unknown, MAX_UNREADABLE_TIME),
            Stage::UnderWay => {
                self.print_step_once(step, &mut printed_steps);
                Reading::Open(Outcome::TimedOut)
            }
        };
        let watches = task.watches(order);
        let goal = |view: &View| task.actor.goal(view, task.subject, order);
        let (outcome, progress) = self.wait(&watches).begun_at(since).until(source, goal, interpret).await?;
        attempt.progress = Some(progress);
        if outcome == Outcome::Missed {
            let diagnosis = source.read(|view| task.actor.diagnose(view, order.destination(task.subject))).await?;
            self.show_diagnosis(source, &diagnosis)?;
        }
        Ok(outcome)
    }
}

impl StartedAction<'_> {
    /// Whether the user has said no, or stopped the command.
    pub fn was_called_off(&self) -> bool {
        match &self.written {
            Err(Stop::Ended(outcome)) => *outcome == Outcome::Declined,
            Err(Stop::Failed(error)) => error.message.starts_with(INTERRUPTED),
            Ok(_) => false,
        }
    }
}

impl RequestedAction<'_> {
    async fn order(&self, source: &mut Source) -> Result<Result<ResolvedIntent, ActionRefusal>> {
        source.read(|view| self.actor.order(view, self.subject, self.intent)).await
    }

    fn watches(&self, order: &ResolvedIntent) -> Vec<Listing> {
        self.actor.watches(order.destination(self.subject))
    }

    fn plan(&self, view: &View, order: &Result<ResolvedIntent, ActionRefusal>) -> Plan {
        self.actor.plan_action(view, self.subject, self.intent.verb, order)
    }
}
