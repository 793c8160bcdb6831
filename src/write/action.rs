//! Carries out what the user has decided to do, and watches until its goal is met or missed.
//!
//! The order is made once and journalled. A run that finds the same command unfinished there goes on with that order,
//! so that it finishes the job and does not do it twice.

use std::time::{Duration, Instant};

use super::follow::{DOUBT, Reading, Wait};
use super::{Engine, Extent, Stop, Work, interruptible, journal};
use crate::analysis::controller::Actor;
use crate::analysis::intent::Intent;
use crate::analysis::order::{Denial, Order};
use crate::analysis::plan::{Outcome, Plan};
use crate::analysis::progress::{Progress, Stage};
use crate::base::error::{Error, Result};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::files::journal::Journal;
use crate::report::plan::Attempt;
use crate::snapshot::{Listing, ObjectRef, View};
use crate::source::Source;

/// Later than this, the same command is a new wish.
const RESUMABLE: SignedDuration = SignedDuration::from_mins(15);
/// A JobManager that has just started takes a while to answer through its service.
const UNREADABLE_FOR: Duration = Duration::from_secs(16);
/// A controller takes a pass or two over an edit that restarts nothing.
const SETTLING: Duration = Duration::from_mins(1);

pub struct Task<'a> {
    pub actor: &'a dyn Actor,
    pub subject: &'a ObjectRef,
    pub intent: &'a Intent,
}

/// An action whose writes are behind us.
pub struct Begun<'a> {
    task: Task<'a>,
    attempt: Attempt,
    /// What is left to watch, or how it has ended.
    rest: Result<(Order, Option<Journal>), Stop>,
}

impl Engine<'_> {
    /// The plan, with nothing shown or written.
    pub async fn draft(&self, source: &mut Source, task: &Task<'_>) -> Result<Plan> {
        source.refuse_if_masked()?;
        let order = task.order(source).await?;
        source.read(|view| task.plan(view, &order)).await
    }

    pub async fn begin<'t>(&self, source: &mut Source, task: Task<'t>) -> Result<Begun<'t>> {
        source.forget();
        let (order, journal) = match interruptible(self.unfinished(source, &task)).await? {
            Some((order, journal)) => (Ok(order), Some(journal)),
            None => (interruptible(task.order(source)).await?, None),
        };
        let planner = |view: &View| task.plan(view, &order);
        let mut attempt = Attempt::new(self.present(source, &planner).await?);
        let mut work =
            Work { planner: &planner, watches: &task.actor.watches(task.subject), journal, is_sequel: false };
        let may_write = source.cluster().is_some() && self.options.extent.writes();
        let plan = &attempt.plan;
        let written = match (self.settled_outcome(source, plan).await, &order) {
            (Some(Ok(Outcome::NothingToDo)), Ok(order)) if may_write => Ok(order.clone()),
            (Some(stop), _) => Err(stop),
            (None, Ok(order)) => {
                let begin_journal = |here| journal::begin_action(plan, here, task.intent, order);
                self.write(source, plan, &mut work, begin_journal).await.map(|()| order.clone())
            }
            (None, Err(_)) => Err(Ok(Outcome::Refused)),
        };
        let journal = work.journal.filter(|journal| !journal.entries.is_empty());
        attempt.journal = journal.as_ref().map(|journal| journal.id.clone());
        attempt.way_back = journal.as_ref().and_then(|journal| journal.order.as_ref()?.way_back.clone());
        attempt.new_job = order.ok().and_then(|order| order.new_job).map(|new| new.id);
        Ok(Begun { task, attempt, rest: written.map(|order| (order, journal)) })
    }

    /// Watches the result for what is left of the time-out that began at `since`, and then tidies up.
    pub async fn finish(&self, source: &mut Source, begun: Begun<'_>, since: Instant) -> Result<Attempt> {
        let Begun { task, mut attempt, rest } = begun;
        let (order, mut journal) = match rest {
            Ok(rest) => rest,
            Err(outcome) => return self.conclude(attempt, outcome),
        };
        let has_closing = !attempt.plan.closing.is_empty();
        let mut outcome = match self.options.extent {
            Extent::Write if journal.is_none() => Ok(Outcome::NothingToDo),
            Extent::Write => Ok(Outcome::Applied),
            _ => interruptible(self.watch(source, &task, &order, &mut attempt, since)).await.map_err(|error| {
                let rest = if has_closing { "see the result and tidy up" } else { "see the result" };
                Error::cluster(format!("{error}. The change was written. Run the command again to {rest}."))
            }),
        };
        let has_ended = match outcome {
            Ok(Outcome::NothingToDo | Outcome::Done) => true,
            // A new job that has never run has nothing but the path in its spec to find its state by.
            Ok(Outcome::Missed) => order.new_job.is_none(),
            _ => false,
        };
        if has_ended && self.options.extent == Extent::WriteAndWatch && has_closing {
            match self.close(source, &task, &order, &mut attempt, &mut journal).await {
                Ok(()) if outcome == Ok(Outcome::NothingToDo) => outcome = Ok(Outcome::Done),
                Ok(()) => {}
                // The miss is the news. The conclusion says what is still to be put back.
                Err(_) if outcome == Ok(Outcome::Missed) => {}
                Err(stop) => outcome = stop,
            }
        }
        if let (Ok(Outcome::Applied | Outcome::Done | Outcome::Missed), Some(mut journal)) = (&outcome, journal) {
            journal.order.iter_mut().for_each(|order| order.ended = true);
            self.journals()?.save(&journal)?;
        }
        self.conclude(attempt, outcome)
    }

    /// Writes the closing steps that the plan has shown, and waits until the controller is at rest again.
    async fn close(
        &self,
        source: &mut Source,
        task: &Task<'_>,
        order: &Order,
        attempt: &mut Attempt,
        journal: &mut Option<Journal>,
    ) -> Result<(), Stop> {
        let shown = &attempt.plan;
        let bare = Plan { intent: shown.intent, ..Plan::new(&shown.subject, shown.subject_uid.clone()) };
        let plan = Plan { steps: shown.closing.clone(), ..bare.clone() };
        let planner =
            |view: &View| task.actor.close(view, task.subject, order).unwrap_or_else(|why| bare.clone().denied(why));
        let watches = task.watches(order);
        let is_sequel = journal.is_some();
        let mut work = Work { planner: &planner, watches: &watches, journal: journal.take(), is_sequel };
        let begin_journal = |here| journal::begin_action(&plan, here, task.intent, order);
        let written = self.write(source, &plan, &mut work, begin_journal).await;
        *journal = work.journal;
        written?;
        attempt.is_closed = true;
        if attempt.progress.as_ref().is_some_and(|progress| progress.stage == Stage::Done) {
            let is_busy = |view: &View| task.actor.goal(view, task.subject, order).stage == Stage::UnderWay;
            let read = |is_busy: &bool| if *is_busy { Reading::Open(()) } else { Reading::Final(()) };
            let wait = Wait { watches: &watches, patience: SETTLING };
            interruptible(wait.until(source, is_busy, read)).await.map_err(Err)?;
        }
        Ok(())
    }

    /// The order of an earlier run of this command that was cut short, if it can still be carried out.
    async fn unfinished(&self, source: &mut Source, task: &Task<'_>) -> Result<Option<(Order, Journal)>> {
        let (Some(cluster), Ok((journals, _))) = (source.cluster(), self.journals()?.of_changes()) else {
            return Ok(None);
        };
        let uid = source.read(|view| view.get(task.subject).if_present()?.meta().uid.clone()).await?;
        let latest = journals.into_iter().rfind(|journal| match journal.subject_uid {
            Some(_) => journal.subject_uid == uid,
            // That run was to create its subject.
            None => journal.subject() == *task.subject && journal.cluster.server == cluster.server(),
        });
        let Some(journal) = latest else { return Ok(None) };
        let age = Timestamp::now().duration_since(journal.created_at);
        let Some(order) = journal::unfinished_order(&journal, task.intent).filter(|_| age < RESUMABLE) else {
            return Ok(None);
        };
        if !source.read(|view| task.actor.carry_out(view, task.subject, &order).is_ok()).await? {
            return Ok(None);
        }
        let (verb, age) = (order.verb, time::brief(age));
        self.printer.status(&format!("Going on with the {verb} that was begun {age} ago (journal {}).", journal.id));
        Ok(Some((order, journal)))
    }

    async fn watch(
        &self,
        source: &mut Source,
        task: &Task<'_>,
        order: &Order,
        attempt: &mut Attempt,
        since: Instant,
    ) -> Result<Outcome> {
        let (mut told, has_written) = (Vec::new(), attempt.journal.is_some());
        let read = |Progress { stage, step, .. }: &Progress| match stage {
            Stage::Done if told.is_empty() && !has_written => Reading::Final(Outcome::NothingToDo),
            Stage::Done => Reading::Final(Outcome::Done),
            Stage::Failed => Reading::IfItLasts(Outcome::Missed, DOUBT),
            Stage::Unknown => Reading::IfItLasts(Outcome::Unknown, UNREADABLE_FOR),
            Stage::UnderWay => {
                if !told.contains(step) {
                    self.printer.status(step);
                    told.push(step.clone());
                }
                Reading::Open(Outcome::TimedOut)
            }
        };
        let watches = task.watches(order);
        let goal = |view: &View| task.actor.goal(view, task.subject, order);
        let (outcome, progress) = self.wait(&watches).begun_at(since).until(source, goal, read).await?;
        attempt.progress = Some(progress);
        if outcome == Outcome::Missed {
            let diagnosis = source.read(|view| task.actor.diagnose(view, order.destination(task.subject))).await?;
            self.show_diagnosis(source, &diagnosis)?;
        }
        Ok(outcome)
    }
}

impl Begun<'_> {
    /// Whether the user has said no, or stopped the command.
    pub fn was_called_off(&self) -> bool {
        match &self.rest {
            Err(Ok(outcome)) => *outcome == Outcome::Declined,
            Err(Err(error)) => error.message.starts_with(super::INTERRUPTED),
            Ok(_) => false,
        }
    }
}

impl Task<'_> {
    async fn order(&self, source: &mut Source) -> Result<Result<Order, Denial>> {
        source.read(|view| self.actor.order(view, self.subject, self.intent)).await
    }

    fn watches(&self, order: &Order) -> Vec<Listing> {
        self.actor.watches(order.destination(self.subject))
    }

    fn plan(&self, view: &View, order: &Result<Order, Denial>) -> Plan {
        self.actor.plan_action(view, self.subject, self.intent.verb, order)
    }
}
