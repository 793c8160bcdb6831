//! Follows the goals of `wait` until they are reached, missed or out of time.

use std::time::{Duration, Instant};

use super::goal::Goal;
use crate::analysis::controller::Rollout;
use crate::analysis::diagnosis::Verdict;
use crate::analysis::progress::{Gate, Progress, Stage};
use crate::base::error::{Error, Result};
use crate::base::time;
use crate::cli::Context;
use crate::cluster::within;
use crate::report::diagnosis::{Layout, Report};
use crate::report::outcome;
use crate::report::progress::{Frame, Log, pictures};
use crate::snapshot::{Trace, View};
use crate::source::follow::{Follower, Link};
use crate::terminal::{Format, PLAIN, Page, Screen};

/// The goals are judged this often even if nothing happens, since a deadline passes without any event.
const TICK: Duration = Duration::from_secs(1);
/// How often things are read that cannot be watched.
pub const POLL: Duration = Duration::from_secs(3);
/// Objects are read one by one, and a pass of the operator writes several. A failure counts once it has lasted this long.
const SETTLING: Duration = Duration::from_secs(2);
/// What a read that began in time, or the last diagnosis, may take beyond the time-out.
const OVERTIME: Duration = Duration::from_secs(2);

pub struct Waiter<'a> {
    context: &'a Context,
    rollout: &'a dyn Rollout,
    follower: Follower<'a>,
    goals: Vec<Goal>,
    /// The latest progress of each goal.
    progress: Vec<Progress>,
    /// What that was judged from.
    traces: Vec<Trace>,
    terms: Terms,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Watched,
    Afresh,
}

/// What the flags ask for.
pub struct Terms {
    pub gate: Gate,
    pub started: Instant,
    pub limit: Duration,
    pub output: Option<Format>,
}

impl<'a> Waiter<'a> {
    pub fn new(
        context: &'a Context,
        rollout: &'a dyn Rollout,
        follower: Follower<'a>,
        goals: Vec<Goal>,
        terms: Terms,
    ) -> Self {
        Self { context, rollout, follower, goals, progress: Vec::new(), traces: Vec::new(), terms }
    }

    /// Follows the goals until all are done, one has failed, or the time is up.
    pub async fn follow(&mut self) -> Result<Stage> {
        let mut screen = if self.terms.output.is_none() { Screen::open() } else { None };
        let mut log = Log::default();
        // What cannot be read at the start is a missing right. Later on it is an outage, which may pass.
        self.progress = within(self.left().saturating_add(OVERTIME), self.judge(Reading::Afresh))
            .await
            .ok_or_else(|| silent(self.terms.limit))??;
        if let Some((goal, progress)) = self.at(Stage::Unknown).next() {
            return Err(Error::unread(format!("cannot wait for {}: {}", goal.id, progress.step)));
        }
        loop {
            // Two watches may be out of step, so an outcome counts only when it is read afresh.
            match self.stage() {
                Stage::Failed => self.confirm(SETTLING).await,
                Stage::Done => self.confirm(Duration::ZERO).await,
                Stage::UnderWay | Stage::Unknown => {}
            }
            self.show(screen.as_mut(), &mut log)?;
            match self.stage() {
                outcome @ (Stage::Done | Stage::Failed) => return Ok(outcome),
                stage if self.left().is_zero() => return Ok(stage),
                Stage::Unknown | Stage::UnderWay => {}
            }
            let pause = if self.follower.link() == Link::Up { TICK } else { POLL };
            let pause = pause.min(self.left());
            let note = |object: &_| self.goals.iter_mut().for_each(|goal| goal.note(self.rollout, object));
            self.follower.listen(pause, note).await;
            let is_watched = self.follower.link() == Link::Up && self.stage() != Stage::Unknown;
            self.update(if is_watched { Reading::Watched } else { Reading::Afresh }).await;
        }
    }

    /// Draws the picture again on a screen. Anywhere else it prints the steps that are new.
    fn show(&self, screen: Option<&mut Screen>, log: &mut Log) -> Result<()> {
        let printer = &self.context.printer;
        let subjects = self.goals.iter().map(|goal| &goal.id).zip(&self.progress).collect();
        let elapsed = self.terms.started.elapsed().try_into().unwrap_or_default();
        let frame = Frame { subjects, now: self.follower.now(), elapsed };
        if let Some(screen) = screen {
            let (width, _) = Screen::room();
            return screen.draw(printer, &pictures(&frame, width));
        }
        let mut page = Page::default();
        for line in log.news(&frame) {
            if self.terms.output.is_some() {
                printer.status(&line);
            } else {
                page.line(PLAIN, &line);
            }
        }
        printer.page(&page)
    }

    async fn confirm(&mut self, pause: Duration) {
        let suspected = self.stage();
        tokio::time::sleep(pause).await;
        self.update(Reading::Afresh).await;
        if self.stage() == Stage::Failed && suspected != Stage::Failed {
            Box::pin(self.confirm(SETTLING)).await;
        }
    }

    async fn update(&mut self, reading: Reading) {
        let judged = within(self.left().saturating_add(OVERTIME), self.judge(reading)).await;
        let judged = judged.unwrap_or_else(|| Err(Error::unread("the server does not answer")));
        self.progress = judged.unwrap_or_else(|error| {
            vec![Progress::new(Stage::Unknown, format!("It could not be read: {error}")); self.goals.len()]
        });
    }

    async fn judge(&mut self, reading: Reading) -> Result<Vec<Progress>> {
        let judge = |view: &View, goal: &Goal| {
            (view.get(&goal.id).if_present(), goal.progress(self.rollout, view, &self.terms.gate))
        };
        let judged = if reading == Reading::Afresh {
            self.follower.read_afresh(&self.goals, judge).await?
        } else {
            let judged = self.follower.judge_each(&self.goals, &self.traces, judge).await?;
            let (values, traces) = judged.into_iter().map(|judged| (judged.value, judged.trace)).unzip();
            self.traces = traces;
            self.follower.keep_only(self.traces.iter());
            values
        };
        let (objects, all): (Vec<_>, _) = judged.into_iter().unzip();
        for (goal, object) in self.goals.iter_mut().zip(objects) {
            if let Some(object) = object {
                goal.note(self.rollout, &object);
            }
        }
        Ok(all)
    }

    /// Prints the outcome, with the diagnosis of the goals that keep it from being done.
    pub async fn conclude(&mut self, stage: Stage) -> Result<()> {
        let open = self.at(stage).filter(|(goal, _)| stage != Stage::Done && goal.is_applied());
        let ids: Vec<_> = open.map(|(goal, _)| goal.id.clone()).collect();
        let diagnose = |view: &View, id: &_| view.get(id).if_present().map(|_| self.rollout.diagnose(view, id));
        let patience = self.left().saturating_add(OVERTIME);
        let diagnoses = within(patience, self.follower.read_afresh(&ids, diagnose)).await.and_then(Result::ok);
        let diagnoses: Vec<_> = diagnoses.into_iter().flatten().flatten().collect();
        let audience = self.context.audience(Some(self.follower.cluster()));
        if let Some(output) = &self.terms.output {
            let subjects = self.goals.iter().map(|goal| &goal.id).zip(&self.progress);
            return self.context.print(output, &outcome::json(&audience, stage, subjects, &diagnoses));
        }
        for diagnosis in diagnoses.into_iter().filter(|diagnosis| !diagnosis.findings.is_empty()) {
            self.context.printer.page(Page::default().end_line())?;
            // The wait asks more than a diagnosis does, so a good verdict would only contradict it.
            if diagnosis.verdict() == Verdict::Healthy {
                let mut page = Page::default();
                audience.why_and_what_to_do(&mut page, &diagnosis.subject, &diagnosis.findings);
                self.context.printer.page(&page)?;
                continue;
            }
            let report = Report::new(self.follower.clock(), vec![diagnosis], Vec::new());
            self.context.printer.page(&report.page(&audience, Layout::default()))?;
        }
        Ok(())
    }

    pub fn timed_out(&self) -> Error {
        let open = self.at(Stage::Unknown).chain(self.at(Stage::UnderWay));
        let steps: Vec<_> = open.map(|(goal, progress)| format!("{}: {}", goal.id, progress.step)).collect();
        let limit = time::brief(self.terms.limit.try_into().unwrap_or_default());
        Error::unread(format!("timed out after {limit}. {}", steps.join(" ")))
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = (&Goal, &Progress)> {
        self.goals.iter().zip(&self.progress).filter(move |(_, progress)| progress.stage == stage)
    }

    fn stage(&self) -> Stage {
        let mut stages = [Stage::Failed, Stage::Unknown, Stage::UnderWay].into_iter();
        stages.find(|stage| self.at(*stage).next().is_some()).unwrap_or(Stage::Done)
    }

    fn left(&self) -> Duration {
        if self.terms.limit.is_zero() {
            Duration::MAX
        } else {
            self.terms.limit.saturating_sub(self.terms.started.elapsed())
        }
    }
}

pub fn silent(limit: Duration) -> Error {
    let limit = time::brief(limit.try_into().unwrap_or_default());
    Error::unread(format!("timed out after {limit}, before the server had answered"))
}

pub fn with_overtime(limit: Duration) -> Duration {
    if limit.is_zero() { limit } else { limit.saturating_add(OVERTIME) }
}
