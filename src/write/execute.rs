//! Carries out a confirmed plan. It plans again before every write, and writes only what was confirmed.

use std::time::Duration;

use super::journal;
use super::wait::Wait;
use crate::analysis::confirmed::{Confirmed, Next, Permit};
use crate::analysis::plan::{Action, Plan, Step};
use crate::base::error::{Error, Result};
use crate::cluster::{Cluster, Failure, Notice, within};
use crate::files::journal::{Journal, JournalDir};
use crate::snapshot::{Object, View};
use crate::source::Source;

/// How often the write of one step may be rejected because another writer has changed the object.
const MAX_CONFLICTS: u32 = 30;
/// How often the write of one step may go unanswered.
const MAX_UNANSWERED_WRITES: u32 = 2;
const EVENT_TIMEOUT: Duration = Duration::from_secs(5);

/// Sends every step as a dry run, so that a missing right stops the repair before it starts.
pub async fn dry_run(cluster: &Cluster, plan: &Plan) -> Result<()> {
    for step in &plan.steps {
        // A conflict is harmless: the server checks rights before it checks the version, and the real write reads
        // afresh.
        if let Err(failure) = cluster.dry_run(step).await
            && !failure.is_conflict()
        {
            let mut message = format!("a dry run of \"{}\" failed: {failure}", step.title());
            if failure.is_missing_right() {
                message.push_str(". The table of roles in docs/install.md says which one this command needs");
            }
            return Err(Error::cluster(message));
        }
    }
    Ok(())
}

/// The writing of one confirmed plan.
pub struct Execution<'a> {
    pub cluster: &'a Cluster,
    pub confirmed: Confirmed<'a>,
    pub folder: JournalDir,
    pub journal: Journal,
    /// The wait for a deleted object to go, or for a savepoint.
    pub wait: Wait<'a>,
    /// Whether to leave an Event on the subject, which tells colleagues what was done.
    pub leaves_event: bool,
}

impl Execution<'_> {
    pub async fn run(&mut self, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        let outcome = self.carry_out_all(source, planner).await;
        let has_written = self.journal.entries.iter().any(|entry| entry.confirmed);
        if self.leaves_event && has_written && !self.journal.is_rehearsal() {
            self.leave_event(outcome.is_ok()).await;
        }
        outcome
    }

    async fn carry_out_all(&mut self, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        while let Some(step) = self.confirmed.remaining().first() {
            self.carry_out(step, source, &planner).await?;
        }
        Ok(())
    }

    async fn leave_event(&self, is_complete: bool) {
        let journal = &self.journal;
        let notice = Notice {
            about: &journal.subject(),
            uid: journal.subject_uid.as_deref(),
            command: journal.command(),
            deed: if is_complete { journal.deed() } else { format!("part of {}", journal.deed()) },
            journal: &journal.id,
        };
        let why = match within(EVENT_TIMEOUT, Box::pin(self.cluster.leave_notice(notice))).await {
            Some(Ok(())) => return,
            Some(Err(failure)) => failure.to_string(),
            None => "the server did not answer".to_owned(),
        };
        self.cluster.printer.warn(&format!("no Event was left for your colleagues: {why}"));
    }

    /// Reads, decides and writes until `step` is done or no longer needed.
    async fn carry_out(&mut self, step: &Step, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        let id = step.object.id();
        let mut conflicts = 0;
        let mut unanswered_writes = 0;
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
                    // A write that went unanswered and is no longer needed has been stored.
                    let was_written = unanswered_writes > 0;
                    let status = if was_written || step.action.only_waits() { "done" } else { "no longer needed" };
                    self.cluster.printer.status(&format!("{}: {status}", step.title()));
                    if was_written {
                        self.confirmed.written();
                    } else {
                        self.confirmed.skip();
                    }
                    return Ok(());
                }
            };
            match self.write(permit).await? {
                Ok(()) => {
                    self.cluster.printer.status(&format!("{} {}", id.full_name(), past_tense(&step.action)));
                    self.confirmed.written();
                    return Ok(());
                }
                Err(failure) if failure.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(failure) if failure.is_conflict() => {
                    return Err(Error::cluster(format!("another writer keeps changing {id}")).hint("stop it first"));
                }
                Err(failure) if failure.may_have_been_stored() && unanswered_writes < MAX_UNANSWERED_WRITES => {
                    self.cluster.printer.warn(&format!("{failure}; reading {id} to see whether the write was stored"));
                    unanswered_writes += 1;
                }
                Err(failure) => return Err(Error::cluster(format!("\"{}\" failed: {failure}", step.title()))),
            }
        }
    }

    /// Waits until the object is gone, or its savepoint has ended.
    async fn await_end(
        &self,
        step: &Step,
        object: &Object,
        source: &mut Source,
        planner: impl Fn(&View) -> Plan,
    ) -> Result<()> {
        let id = object.id();
        let awaits_deletion = step.action == Action::AwaitGone;
        if awaits_deletion {
            self.cluster.printer.status(&format!("Waiting until {id} is gone..."));
        } else {
            self.cluster.printer.status(&format!("Waiting for the savepoint of {id}..."));
        }
        let is_pending = |view: &View| matches!(self.confirmed.next(view, &planner), Ok(Next::Await(_)));
        let has_timed_out = self.wait.while_true(source, is_pending).await?;
        if !has_timed_out {
            return Ok(());
        }
        let problem = if awaits_deletion {
            format!("{id} is still held by {}", object.meta().finalizers.join(", "))
        } else {
            format!("the savepoint of {id} has not ended")
        };
        Err(Error::cluster(format!("{problem} after {:?}", self.wait.patience)))
    }

    /// Saves the journal before and after the write. The outer error is the journal's, and the inner one the server's.
    async fn write(&mut self, permit: Permit) -> Result<Result<(), Failure>> {
        if let Some(order) = &mut self.journal.order
            && order.way_back.is_none()
            && let Some(path) = &permit.step().way_back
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
        match &answer {
            Ok(()) => {
                if let Some(entry) = self.journal.entries.last_mut() {
                    entry.confirmed = true;
                }
            }
            // The entry stays, unconfirmed.
            Err(failure) if failure.may_have_been_stored() => {}
            Err(_) => {
                self.journal.entries.pop();
            }
        }
        self.folder.save(&self.journal)?;
        Ok(answer)
    }
}

fn past_tense(action: &Action) -> &'static str {
    match action {
        Action::Create => "created",
        Action::Delete => "deleted",
        Action::HandBack(_) => "released",
        _ => "patched",
    }
}
