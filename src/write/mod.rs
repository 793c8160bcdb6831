//! Takes a plan from the screen to the cluster: confirm, rehearse, journal, write, watch.
//!
//! It knows no controller. A repair comes as two pure functions, one that plans and one that diagnoses, and the engine
//! asks them again before each write and after the last. An undo is one more such repair. An `action` takes
//! the same way, and is then watched by a goal of its own.

pub mod action;
mod execute;
mod journal;
#[cfg(test)]
mod tests;
pub mod undo;
mod verify;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use execute::Execution;
use verify::Goal;

use crate::analysis::confirmed::Confirmed;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::{Error, Result};
use crate::cluster::Cluster;
use crate::files::journal::{ClusterIdentity, Journal, JournalDir};
use crate::report::plan::{Attempt, Commands, INTERRUPTED};
use crate::report::{self, Audience};
use crate::snapshot::{Kind, View};
use crate::source::Source;
use crate::terminal::{self, Page, Printer};

/// How far the user lets a plan go.
pub struct Options {
    pub extent: Extent,
    /// Whether they have said yes beforehand.
    pub is_confirmed: bool,
    /// The ids of the hazards that they accept.
    pub accepted: Vec<String>,
    /// For a deletion, and then for the controller; zero means no limit.
    pub patience: Duration,
    pub journal_dir: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Show,
    /// The server checks each step, and stores none.
    Rehearse,
    Write,
    WriteAndWatch,
}

impl Extent {
    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteAndWatch)
    }
}

/// One subject's repair, as two pure functions.
pub struct Repair<'a> {
    pub plan: &'a dyn Fn(&View) -> Plan,
    pub diagnose: &'a dyn Fn(&View) -> Diagnosis,
    /// The journal that this job takes back.
    pub undoes: Option<String>,
}

pub struct Engine<'a> {
    pub options: Options,
    pub printer: &'a Printer,
    pub audience: Audience,
    /// Whether standard output is kept for JSON or manifests.
    pub stdout_is_data: bool,
}

impl Engine<'_> {
    /// Plans from a fresh read, shows the plan and, on a cluster, carries it out.
    pub async fn run(&self, source: &mut Source, repair: &Repair<'_>) -> Result<Attempt> {
        let mut attempt = Attempt::new(self.present(source, repair.plan).await?);
        let outcome = match (self.settled_outcome(source, &attempt.plan).await, source.cluster()) {
            (Some(outcome), _) => outcome,
            (None, Some(cluster)) => self.carry_out(source, &cluster, repair, &mut attempt).await,
            (None, None) => Ok(Outcome::Planned),
        };
        self.conclude(attempt, outcome)
    }

    /// Plans from a fresh read, and shows the plan.
    async fn present(&self, source: &mut Source, planner: &dyn Fn(&View) -> Plan) -> Result<Plan> {
        source.refuse_if_masked()?;
        source.forget();
        let plan = interruptible(source.read(planner)).await?;
        let commands = if source.cluster().is_some() { Commands::Hidden } else { Commands::Shown };
        self.show(&report::plan::page(&self.audience, &plan, commands))?;
        Ok(plan)
    }

    /// How a plan ends that is not going to be written.
    async fn settled_outcome(&self, source: &Source, plan: &Plan) -> Option<Result<Outcome>> {
        Some(match (source.cluster(), self.options.extent) {
            _ if plan.is_unknown => Ok(Outcome::Unknown),
            _ if plan.steps.is_empty() && plan.refusals.is_empty() => Ok(Outcome::NothingToDo),
            _ if plan.steps.is_empty() => Ok(Outcome::Refused),
            (None, _) | (_, Extent::Show) => Ok(Outcome::Planned),
            (Some(cluster), Extent::Rehearse) => {
                interruptible(execute::rehearse(&cluster, plan)).await.map(|()| Outcome::DryRun).map_err(untouched)
            }
            (_, Extent::Write | Extent::WriteAndWatch) => return None,
        })
    }

    fn conclude(&self, mut attempt: Attempt, outcome: Result<Outcome>) -> Result<Attempt> {
        attempt.outcome = outcome.unwrap_or_else(|error| {
            self.printer.error(&error);
            attempt.error = Some(error.to_string());
            Outcome::Failed
        });
        let journal_dir = self.options.journal_dir.as_ref().map(|folder| folder.to_string_lossy());
        self.show(&report::plan::conclusion(&self.audience, &attempt, journal_dir.as_deref()))?;
        Ok(attempt)
    }

    async fn carry_out(
        &self,
        source: &mut Source,
        cluster: &Cluster,
        repair: &Repair<'_>,
        attempt: &mut Attempt,
    ) -> Result<Outcome> {
        let plan = &attempt.plan;
        let (mut execution, goal) =
            interruptible(self.prepare(source, cluster, repair, plan)).await.map_err(untouched)?;
        if !self.options.is_confirmed && !self.ask(cluster, plan).await {
            return Ok(Outcome::Declined);
        }
        let written = interruptible(execution.run(source, repair.plan)).await;
        let journal = execution.journal;
        if journal.entries.is_empty() {
            written.map_err(untouched)?;
        } else {
            attempt.journal = Some(journal.id.clone());
            let has_only_patched = journal.entries.iter().all(|entry| journal::patch_of(entry).is_some())
                && journal.entries.iter().any(|entry| !entry.wakes);
            attempt.can_be_undone = has_only_patched && (written.is_err() || plan.irreversible.is_empty());
            written.map_err(|error| half_done(&error, &journal))?;
        }
        if self.options.extent == Extent::Write || repair.undoes.is_some() {
            return Ok(if journal.entries.is_empty() { Outcome::NothingToDo } else { Outcome::Applied });
        }
        let watch = async {
            let verified = verify::verify(source, self.printer, goal, self.options.patience, repair.diagnose).await?;
            Ok((verified, source.read(|view| undo::plan(view, &journal, repair.diagnose)).await?))
        };
        let ((outcome, diagnosis), undo) = interruptible(watch)
            .await
            .map_err(|error| Error::cluster(format!("{error}. Every step was written, and the result not seen.")))?;
        attempt.can_be_undone &= !undo.steps.is_empty();
        self.show_diagnosis(source, &diagnosis)?;
        Ok(outcome)
    }

    fn show_diagnosis(&self, source: &Source, diagnosis: &Diagnosis) -> Result<()> {
        let mut page = Page::default();
        self.audience.diagnosis(page.end_line(), diagnosis, source.snapshot().clock.now);
        report::not_checked(&mut page, &diagnosis.not_checked);
        self.show(&page)
    }

    /// Everything that can stop a repair before the user is asked.
    async fn prepare<'p>(
        &self,
        source: &mut Source,
        cluster: &'p Cluster,
        repair: &Repair<'_>,
        plan: &'p Plan,
    ) -> Result<(Execution<'p>, Goal)> {
        self.check_consent(plan)?;
        execute::rehearse(cluster, plan).await?;
        let (before, after) =
            source.read(|view| ((repair.diagnose)(view), (repair.diagnose)(&plan.outcome(view)))).await?;
        let faults = before.faults().map(|finding| finding.cause.id.to_owned()).collect();
        let execution = Execution {
            cluster,
            confirmed: Confirmed::new(plan),
            folder: JournalDir::new(self.options.journal_dir.clone())?,
            journal: journal::begin(plan, identify(source).await?, faults, repair.undoes.clone()),
            patience: self.options.patience,
        };
        Ok((execution, Goal::new(plan, &after)))
    }

    async fn ask(&self, cluster: &Cluster, plan: &Plan) -> bool {
        // Nobody should confirm a plan that went into a file.
        if !self.stdout_is_data && !terminal::stdout_is_terminal() {
            self.printer.page_on_stderr(&report::plan::page(&self.audience, plan, Commands::Hidden));
        }
        let question = format!("Carry out this plan on {}?", cluster.name());
        interruptible(async { Ok(self.printer.confirm(&question).await) }).await.unwrap_or(false)
    }

    fn check_consent(&self, plan: &Plan) -> Result<()> {
        let mut open: Vec<_> = plan.hazards.iter().map(|hazard| hazard.kind.to_string()).collect();
        open.retain(|id| !self.options.accepted.contains(id));
        open.dedup();
        if !open.is_empty() {
            return Err(Error::usage(format!("this plan has a hazard, and needs --accept {}", open.join(","))));
        }
        if !self.options.is_confirmed && !terminal::can_ask() {
            return Err(Error::usage("there is no terminal to ask on, so this needs --yes"));
        }
        Ok(())
    }

    fn show(&self, page: &Page) -> Result<()> {
        if self.stdout_is_data {
            self.printer.page_on_stderr(page);
            return Ok(());
        }
        self.printer.page(page)
    }
}

pub async fn identify(source: &mut Source) -> Result<ClusterIdentity> {
    let namespace = source.read(|view| view.get(&Kind::NAMESPACE.named("", "kube-system"))).await?;
    Ok(ClusterIdentity {
        server: source.cluster().map(|cluster| cluster.server()).unwrap_or_default(),
        uid: namespace.if_present().and_then(|namespace| namespace.meta().uid.clone()),
    })
}

/// Once this has run, Ctrl-C no longer ends the process by itself, so every later wait must go through it too.
fn interruptible<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    let work = Box::pin(work);
    async {
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Err(Error::cluster(INTERRUPTED)),
            result = work => result,
        }
    }
}

fn untouched(error: impl Display) -> Error {
    Error::cluster(format!("{error}. Nothing was written."))
}

fn half_done(error: &Error, journal: &Journal) -> Error {
    let written = journal
        .entries
        .iter()
        .map(|entry| format!("{}{}", entry.object(), if entry.confirmed { "" } else { " (perhaps)" }));
    Error::cluster(format!(
        "{error}. The plan is only partly done; written so far: {}. Run the command again to plan and do the rest.",
        written.collect::<Vec<_>>().join(", ")
    ))
}
