//! Carries out a confirmed plan. It plans again before every write, and writes only what was confirmed.

use std::time::Duration;

use super::follow::{Reading, Wait};
use super::journal;
use crate::analysis::confirmed::{Confirmed, Next, Permit};
use crate::analysis::plan::{Action, Plan, Step};
use crate::base::error::{Error, Result};
use crate::cluster::{Cluster, Failure, Notice, within};
use crate::files::journal::{Journal, JournalDir};
use crate::snapshot::{Object, View};
use crate::source::Source;

/// How often one step may lose to another writer.
const MAX_CONFLICTS: u32 = 30;
/// How often one step may go unanswered.
const MAX_SILENCES: u32 = 2;
const NOTICE_PATIENCE: Duration = Duration::from_secs(5);

/// Sends every step as a dry run, so that a missing right stops the repair before it starts.
pub async fn dry_run(cluster: &Cluster, plan: &Plan) -> Result<()> {
    for step in &plan.steps {
        match cluster.dry_run(step).await {
            // The server checks rights before it checks the version, and the real write reads afresh.
            Err(failure) if !failure.is_conflict() => {
                return Err(Error::cluster(format!("a dry run of \"{}\" failed: {failure}", step.title())));
            }
            _ => {}
        }
    }
    Ok(())
}

pub struct Execution<'a> {
    pub cluster: &'a Cluster,
    pub confirmed: Confirmed<'a>,
    pub folder: JournalDir,
    pub journal: Journal,
    /// The wait for a deleted object to go, or for a savepoint.
    pub wait: Wait<'a>,
    pub tells_colleagues: bool,
}

impl Execution<'_> {
    pub async fn run(&mut self, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        let mut outcome = Ok(());
        while let (Some(step), Ok(())) = (self.confirmed.remaining().first(), &outcome) {
            outcome = self.carry_out(step, source, &planner).await;
        }
        let has_changed_the_job = !self.journal.is_rehearsal();
        if self.tells_colleagues && has_changed_the_job && self.journal.entries.iter().any(|entry| entry.confirmed) {
            self.tell_colleagues(outcome.is_ok()).await;
        }
        outcome
    }

    async fn tell_colleagues(&self, is_whole: bool) {
        let journal = &self.journal;
        let notice = Notice {
            about: &journal.subject(),
            uid: journal.subject_uid.as_deref(),
            command: journal.command(),
            deed: format!("{}{}", if is_whole { "" } else { "part of " }, journal.deed()),
            journal: &journal.id,
        };
        let left = within(NOTICE_PATIENCE, Box::pin(self.cluster.leave_notice(notice))).await;
        if let Err(why) = left.map_or(Err("the server did not answer".to_owned()), |it| it.map_err(|it| it.to_string()))
        {
            self.cluster.printer.warn(&format!("no Event was left for your colleagues: {why}"));
        }
    }

    /// Reads, decides and writes until `step` is behind us.
    async fn carry_out(&mut self, step: &Step, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        let id = step.object.id();
        let (mut conflicts, mut silences) = (0, 0);
        tokio::time::sleep(step.settle).await;
        loop {
            source.refresh().await?;
            let permit = match source.read(|view| self.confirmed.next(view, &planner)).await?? {
                Next::Write(permit) => permit,
                Next::Await(object) => {
                    self.await_end(step, &object, source, &planner).await?;
                    continue;
                }
                Next::Skip => {
                    let is_done = step.action.only_waits() || silences > 0;
                    self.cluster.printer.status(&format!(
                        "{}: {}",
                        step.title(),
                        if is_done { "done" } else { "no longer needed" }
                    ));
                    if silences > 0 {
                        self.confirmed.written();
                    } else {
                        self.confirmed.skip();
                    }
                    return Ok(());
                }
            };
            match self.write(permit).await? {
                Ok(()) => {
                    let verb = match step.action {
                        Action::Create => "created",
                        Action::Delete => "deleted",
                        Action::HandBack(_) => "released",
                        _ => "patched",
                    };
                    self.cluster.printer.status(&format!("{} {verb}", id.full_name()));
                    self.confirmed.written();
                    return Ok(());
                }
                Err(failure) if failure.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(failure) if failure.is_conflict() => {
                    return Err(Error::cluster(format!("another writer keeps changing {id}")).hint("stop it first"));
                }
                Err(failure) if failure.may_have_been_stored() && silences < MAX_SILENCES => {
                    self.cluster.printer.warn(&format!("{failure}; reading {id} to see whether the write was stored"));
                    silences += 1;
                }
                Err(failure) => return Err(Error::cluster(format!("\"{}\" failed: {failure}", step.title()))),
            }
        }
    }

    async fn await_end(
        &self,
        step: &Step,
        object: &Object,
        source: &mut Source,
        planner: impl Fn(&View) -> Plan,
    ) -> Result<()> {
        let (id, finalizers) = (object.id(), object.meta().finalizers.join(", "));
        let (waiting, lasting) = match step.action {
            Action::AwaitGone => (format!("until {id} is gone"), format!("{id} is still held by {finalizers}")),
            _ => (format!("for the savepoint of {id}"), format!("the savepoint of {id} has not ended")),
        };
        self.cluster.printer.status(&format!("Waiting {waiting}..."));
        let is_pending = |view: &View| matches!(self.confirmed.next(view, &planner), Ok(Next::Await(_)));
        let read = |is_pending: &bool| if *is_pending { Reading::Open(()) } else { Reading::Final(()) };
        match self.wait.until(source, is_pending, read).await? {
            ((), true) => Err(Error::cluster(format!("{lasting} after {:?}", self.wait.patience))),
            ((), false) => Ok(()),
        }
    }

    /// The outer error is the journal's, the inner one the server's.
    async fn write(&mut self, permit: Permit) -> Result<Result<(), Failure>> {
        if let Some((order, path)) = self.journal.order.as_mut().zip(permit.step().way_back.as_ref())
            && order.way_back.is_none()
        {
            self.cluster.printer.status(&format!("The way back is {path}"));
            order.way_back = Some(path.clone());
        }
        self.journal.entries.extend(journal::entry(permit.step()));
        if let Err(error) = self.folder.save(&self.journal) {
            self.journal.entries.pop();
            return Err(error);
        }
        let answer = self.cluster.write(permit).await;
        match (&answer, self.journal.entries.last_mut()) {
            (Ok(()), Some(entry)) => entry.confirmed = true,
            (Err(failure), _) if !failure.may_have_been_stored() => drop(self.journal.entries.pop()),
            _ => {}
        }
        self.folder.save(&self.journal)?;
        Ok(answer)
    }
}
