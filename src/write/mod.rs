//! Takes a plan from the screen to the cluster: dry run, confirm, journal, write, watch.
//!
//! It knows no controller. A plan comes from a pure function, which the engine asks again before each write. A `repair`
//! and an `action` differ only in what goes into the journal, and in how they read their goal. An undo is a repair.

pub mod action;
mod execute;
mod follow;
mod journal;
mod past;
pub mod rehearsal;
mod repair;
#[cfg(test)]
mod tests;
pub mod undo;
mod verify;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use execute::Execution;
use follow::Wait;
pub use past::past_actions;
pub use repair::Repair;

use crate::analysis::confirmed::Confirmed;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::hazard::HazardKind;
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::{Error, Result};
use crate::cluster::Cluster;
use crate::files::journal::{ClusterIdentity, Journal, JournalDir};
use crate::report::plan::{Attempt, Commands, INTERRUPTED};
use crate::report::{self, Audience};
use crate::snapshot::{Kind, Listing, View};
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
    DryRun,
    Write,
    WriteAndWatch,
}

impl Extent {
    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteAndWatch)
    }
}

pub struct Engine<'a> {
    pub options: Options,
    pub printer: &'a Printer,
    pub audience: Audience,
    /// Whether standard output is kept for JSON or manifests.
    pub stdout_is_data: bool,
}

/// What the engine needs to write one subject's plan.
struct Work<'a> {
    planner: &'a dyn Fn(&View) -> Plan,
    watches: &'a [Listing],
    /// The journal of an earlier run that this one goes on with, and afterwards that of what was written.
    journal: Option<Journal>,
    /// Whether these are the closing steps of a plan that the user has confirmed already.
    is_sequel: bool,
}

/// Why a plan was not written to its end.
type Stop = Result<Outcome>;

impl Engine<'_> {
    /// Has the server check the plan, asks the user, and writes it.
    async fn write(
        &self,
        source: &mut Source,
        plan: &Plan,
        work: &mut Work<'_>,
        begin_journal: impl FnOnce(ClusterIdentity) -> Journal,
    ) -> Result<(), Stop> {
        let Some(cluster) = source.cluster() else { return Err(Ok(Outcome::Planned)) };
        let prepare = async {
            if !work.is_sequel {
                self.check_consent(plan)?;
                execute::dry_run(&cluster, plan).await?;
            }
            Ok((self.journals()?, identify(source).await?))
        };
        let (folder, here) = interruptible(prepare).await.map_err(|error| Err(untouched(error)))?;
        if !self.options.is_confirmed && !work.is_sequel && !self.ask(&cluster, plan).await {
            return Err(Ok(Outcome::Declined));
        }
        let mut execution = Execution {
            cluster: &cluster,
            confirmed: Confirmed::new(plan),
            folder,
            journal: work.journal.take().unwrap_or_else(|| begin_journal(here)),
            wait: self.wait(work.watches),
            tells_colleagues: !work.is_sequel,
        };
        let written = interruptible(execution.run(source, work.planner)).await;
        work.journal = Some(execution.journal).filter(|journal| !journal.entries.is_empty());
        written
            .map_err(|error| Err(work.journal.as_ref().map_or_else(|| untouched(&error), |it| half_done(&error, it))))
    }

    fn wait<'w>(&self, watches: &'w [Listing]) -> Wait<'w> {
        Wait { watches, patience: self.options.patience }
    }

    fn journals(&self) -> Result<JournalDir> {
        JournalDir::new(self.options.journal_dir.clone())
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
    async fn settled_outcome(&self, source: &Source, plan: &Plan) -> Option<Stop> {
        Some(match (source.cluster(), self.options.extent) {
            _ if plan.is_unknown => Ok(Outcome::Unknown),
            _ if plan.steps.is_empty() && plan.refusals.is_empty() => Ok(Outcome::NothingToDo),
            _ if plan.steps.is_empty() => Ok(Outcome::Refused),
            (None, _) | (_, Extent::Show) => Ok(Outcome::Planned),
            (Some(cluster), Extent::DryRun) => {
                interruptible(execute::dry_run(&cluster, plan)).await.map(|()| Outcome::DryRun).map_err(untouched)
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

    fn show_diagnosis(&self, source: &Source, diagnosis: &Diagnosis) -> Result<()> {
        let mut page = Page::default();
        self.audience.diagnosis(page.end_line(), diagnosis, source.snapshot().clock.now);
        report::not_checked(&mut page, &diagnosis.not_checked);
        self.show(&page)
    }

    async fn ask(&self, cluster: &Cluster, plan: &Plan) -> bool {
        // Nobody should confirm a plan that went into a file.
        if !self.stdout_is_data && !terminal::stdout_is_terminal() {
            self.printer.page_on_stderr(&report::plan::page(&self.audience, plan, Commands::Hidden));
        }
        let question = format!("Carry out this plan on {}?", cluster.name());
        interruptible(async { Ok(self.printer.confirm(&question).await) }).await.unwrap_or(false)
    }

    pub fn require_accepted(&self, hazards: &[HazardKind]) -> Result<()> {
        let ids: Vec<_> = hazards.iter().map(ToString::to_string).collect();
        if ids.iter().all(|id| self.options.accepted.contains(id)) {
            return Ok(());
        }
        Err(Error::usage(format!("this plan has a hazard, and needs --accept {}", ids.join(","))))
    }

    fn check_consent(&self, plan: &Plan) -> Result<()> {
        self.require_accepted(&plan.hazard_kinds())?;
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
    // It tidies up after itself, and is never taken up again.
    if journal.is_rehearsal() {
        return error.clone();
    }
    let written = journal
        .entries
        .iter()
        .map(|entry| format!("{}{}", entry.object(), if entry.confirmed { "" } else { " (perhaps)" }));
    Error::cluster(format!(
        "{error}. The plan is only partly done; written so far: {}. Run the command again to plan and do the rest.",
        written.collect::<Vec<_>>().join(", ")
    ))
}
