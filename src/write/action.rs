//! Carries out what the user has decided to do, and watches until its goal is met or missed.
//!
//! The order is made once and journalled. A run that finds the same command unfinished there goes on with that order,
//! so that it finishes the job and does not do it twice.

use std::time::{Duration, Instant};

use super::execute::{self, Execution};
use super::{Engine, Extent, half_done, identify, interruptible, journal, untouched};
use crate::analysis::confirmed::Confirmed;
use crate::analysis::controller::Actor;
use crate::analysis::order::{Denial, Intent, Order};
use crate::analysis::plan::{Outcome, Plan};
use crate::analysis::progress::{Progress, Stage};
use crate::base::error::{Error, Result};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::cluster::Cluster;
use crate::files::journal::{Journal, JournalDir};
use crate::report::plan::Attempt;
use crate::snapshot::{ObjectRef, View};
use crate::source::Source;

/// Later than this, the same command is a new wish.
const RESUMABLE: SignedDuration = SignedDuration::from_mins(15);
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Objects are read one by one while the controller writes them, so a bad reading proves something only if it lasts.
const DOUBT: Duration = Duration::from_secs(4);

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
    rest: Result<(Order, Option<Journal>), Result<Outcome>>,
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
        let (order, mut journal) = match interruptible(self.unfinished(source, &task)).await? {
            Some((order, journal)) => (Ok(order), Some(journal)),
            None => (interruptible(task.order(source)).await?, None),
        };
        let mut attempt = Attempt::new(self.present(source, &|view| task.plan(view, &order)).await?);
        let rest = match (self.settled_outcome(source, &attempt.plan).await, order, source.cluster()) {
            (Some(Ok(Outcome::NothingToDo)), Ok(order), Some(_)) if self.options.extent.writes() => Ok(order),
            (Some(outcome), ..) => Err(outcome),
            (None, Ok(order), Some(cluster)) => {
                match self.write(source, &cluster, &task, &order, &attempt.plan, &mut journal).await {
                    Ok(true) => Ok(order),
                    Ok(false) => Err(Ok(Outcome::Declined)),
                    Err(error) => Err(Err(error)),
                }
            }
            (None, ..) => Err(Ok(Outcome::Planned)),
        };
        let journal = journal.filter(|journal| !journal.entries.is_empty());
        attempt.journal = journal.as_ref().map(|journal| journal.id.clone());
        attempt.way_back = journal.as_ref().and_then(|journal| journal.order.as_ref()?.way_back.clone());
        Ok(Begun { task, attempt, rest: rest.map(|order| (order, journal)) })
    }

    pub async fn finish(&self, source: &mut Source, Begun { task, mut attempt, rest }: Begun<'_>) -> Result<Attempt> {
        let (order, journal) = match rest {
            Ok(rest) => rest,
            Err(outcome) => return self.conclude(attempt, outcome),
        };
        let outcome = match self.options.extent {
            Extent::Write if journal.is_none() => Ok(Outcome::NothingToDo),
            Extent::Write => Ok(Outcome::Applied),
            _ => interruptible(self.watch(source, &task, &order, &mut attempt)).await.map_err(|error| {
                Error::cluster(format!("{error}. Every step was written. Run the command again to see the result."))
            }),
        };
        if let (Ok(Outcome::Applied | Outcome::Done | Outcome::Missed), Some(mut journal)) = (&outcome, journal) {
            journal.order.iter_mut().for_each(|order| order.ended = true);
            self.journals()?.save(&journal)?;
        }
        self.conclude(attempt, outcome)
    }

    /// The order of an earlier run of this command that was cut short, if it can still be carried out.
    async fn unfinished(&self, source: &mut Source, task: &Task<'_>) -> Result<Option<(Order, Journal)>> {
        let (Some(_), Ok((journals, _))) = (source.cluster(), self.journals()?.all()) else { return Ok(None) };
        let uid = source.read(|view| view.get(task.subject).if_present()?.meta().uid.clone()).await?;
        let latest = journals.into_iter().rfind(|journal| uid.is_some() && journal.subject_uid == uid);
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

    /// Whether the user agreed.
    async fn write(
        &self,
        source: &mut Source,
        cluster: &Cluster,
        task: &Task<'_>,
        order: &Order,
        plan: &Plan,
        journal: &mut Option<Journal>,
    ) -> Result<bool> {
        let prepare = async {
            self.check_consent(plan)?;
            execute::rehearse(cluster, plan).await?;
            identify(source).await
        };
        let here = interruptible(prepare).await.map_err(untouched)?;
        if !self.options.is_confirmed && !self.ask(cluster, plan).await {
            return Ok(false);
        }
        let mut execution = Execution {
            cluster,
            confirmed: Confirmed::new(plan),
            folder: self.journals()?,
            journal: journal.take().unwrap_or_else(|| journal::begin_action(plan, here, task.intent, order)),
            patience: self.options.patience,
        };
        let order = Ok(order.clone());
        let written = interruptible(execution.run(source, |view| task.plan(view, &order))).await;
        let journal = journal.insert(execution.journal);
        match written {
            Ok(()) => Ok(true),
            Err(error) if journal.entries.is_empty() => Err(untouched(error)),
            Err(error) => Err(half_done(&error, journal)),
        }
    }

    async fn watch(
        &self,
        source: &mut Source,
        task: &Task<'_>,
        order: &Order,
        attempt: &mut Attempt,
    ) -> Result<Outcome> {
        let (started, mut told, mut last_sound) = (Instant::now(), Vec::new(), Instant::now());
        let outcome = loop {
            source.refresh().await?;
            let progress = source.read(|view| task.actor.goal(view, task.subject, order)).await?;
            let Progress { stage, step, .. } = attempt.progress.insert(progress);
            let is_late = !self.options.patience.is_zero() && started.elapsed() >= self.options.patience;
            match stage {
                Stage::Done if told.is_empty() && attempt.journal.is_none() => break Outcome::NothingToDo,
                Stage::Done => break Outcome::Done,
                Stage::Failed if is_late || last_sound.elapsed() > DOUBT => break Outcome::Missed,
                Stage::Unknown if is_late || last_sound.elapsed() > DOUBT * 4 => break Outcome::Unknown,
                Stage::UnderWay if is_late => break Outcome::TimedOut,
                Stage::UnderWay => last_sound = Instant::now(),
                Stage::Failed | Stage::Unknown => {}
            }
            if *stage == Stage::UnderWay && !told.contains(step) {
                self.printer.status(step);
                told.push(step.clone());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        };
        if outcome == Outcome::Missed {
            let diagnosis = source.read(|view| task.actor.diagnose(view, task.subject)).await?;
            self.show_diagnosis(source, &diagnosis)?;
        }
        Ok(outcome)
    }

    fn journals(&self) -> Result<JournalDir> {
        JournalDir::new(self.options.journal_dir.clone())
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

    fn plan(&self, view: &View, order: &Result<Order, Denial>) -> Plan {
        let planned = order.as_ref().map_err(Denial::clone).and_then(|it| self.actor.carry_out(view, self.subject, it));
        planned.unwrap_or_else(|denial| {
            let uid = view.get(self.subject).if_present().and_then(|object| object.meta().uid.clone());
            Plan { intent: Some(self.intent.verb), ..Plan::new(self.subject, uid) }.denied(denial)
        })
    }
}
