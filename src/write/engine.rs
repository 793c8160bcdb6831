//! The steps that repairs, actions and rehearsals share: showing a plan, asking the user, writing, and concluding.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use super::cluster_identity::identify;
use super::execute::{self, Execution};
use super::interrupt::interruptible;
use super::wait::Wait;
use crate::analysis::confirmed::Confirmed;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::hazard::HazardKind;
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::{Error, Result};
use crate::cluster::Cluster;
use crate::files::journal::{ClusterIdentity, Journal, JournalDir};
use crate::report::plan::{Attempt, Commands};
use crate::report::{self, Audience};
use crate::snapshot::{Listing, View};
use crate::source::Source;
use crate::terminal::{self, Page, Printer};

/// How far the user lets a plan go.
pub struct Options {
    pub extent: WriteMode,
    /// Whether they have said yes beforehand.
    pub is_confirmed: bool,
    /// The ids of the hazards that they accept.
    pub accepted: Vec<String>,
    /// How long to wait for a deletion, and then for the controller. Zero means no limit.
    pub patience: Duration,
    pub journal_dir: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Show,
    /// The server checks each step, and stores none.
    DryRun,
    Write,
    WriteAndWatch,
}

impl WriteMode {
    pub(super) fn writes(self) -> bool {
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
pub(super) struct WriteRequest<'a> {
    pub planner: &'a dyn Fn(&View) -> Plan,
    pub watches: &'a [Listing],
    /// Before the write, the journal of an earlier run that this one goes on with. Afterwards, that of what was
    /// written.
    pub journal: Option<Journal>,
    /// Whether these steps tidy up after a plan that the user has confirmed already, so that nobody is asked again.
    pub is_follow_up: bool,
}

/// Why a plan was not written to its end.
pub(super) enum Stop {
    /// Nothing went wrong. For example, it was a dry run or the user said no.
    Ended(Outcome),
    Failed(Error),
}

impl Stop {
    pub(super) fn into_result(self) -> Result<Outcome> {
        match self {
            Self::Ended(outcome) => Ok(outcome),
            Self::Failed(error) => Err(error),
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Engine<'_> {
    /// Has the server check the plan, asks the user, and writes it.
    pub(super) async fn write(
        &self,
        source: &mut Source,
        plan: &Plan,
        request: &mut WriteRequest<'_>,
        begin_journal: impl FnOnce(ClusterIdentity) -> Journal,
    ) -> Result<(), Stop> {
        let Some(cluster) = source.cluster() else { return Err(Stop::Ended(Outcome::Planned)) };
        let prepare = async {
            if !request.is_follow_up {
                self.check_consent(plan)?;
                execute::dry_run(&cluster, plan).await?;
            }
            Ok((self.journals()?, identify(source).await?))
        };
        let (folder, identity) = interruptible(prepare).await.map_err(nothing_was_written)?;
        let must_ask = !self.options.is_confirmed && !request.is_follow_up;
        if must_ask && !self.ask(&cluster, plan).await {
            return Err(Stop::Ended(Outcome::Declined));
        }

        let mut execution = Execution {
            cluster: &cluster,
            confirmed: Confirmed::new(plan),
            folder,
            journal: request.journal.take().unwrap_or_else(|| begin_journal(identity)),
            wait: self.wait(request.watches),
            leaves_event: !request.is_follow_up,
        };
        let mut written = interruptible(execution.run(source, request.planner)).await;
        let journal = execution.journal;
        if journal.entries.is_empty() {
            written = written.map_err(nothing_was_written);
        } else {
            written = written.map_err(|error| partly_written(error, &journal));
            request.journal = Some(journal);
        }
        written.map_err(Stop::Failed)
    }

    pub(super) fn wait<'w>(&self, watches: &'w [Listing]) -> Wait<'w> {
        Wait { watches, patience: self.options.patience }
    }

    pub(super) fn journals(&self) -> Result<JournalDir> {
        JournalDir::new(self.options.journal_dir.clone())
    }

    /// Plans from a fresh read, and shows the plan.
    pub(super) async fn plan_and_show(&self, source: &mut Source, planner: &dyn Fn(&View) -> Plan) -> Result<Plan> {
        source.refuse_if_masked()?;
        source.forget();
        let plan = interruptible(source.read(planner)).await?;
        let commands = if source.cluster().is_some() { Commands::Hidden } else { Commands::Shown };
        self.show(&report::plan::page(&self.audience, &plan, commands))?;
        Ok(plan)
    }

    /// How a plan ends that is not going to be written, or `None` if it is. A server-side dry run happens here.
    pub(super) async fn outcome_without_writing(&self, source: &Source, plan: &Plan) -> Option<Result<Outcome>> {
        if plan.is_unknown {
            return Some(Ok(Outcome::Unknown));
        }
        if plan.steps.is_empty() {
            return Some(Ok(if plan.refusals.is_empty() { Outcome::NothingToDo } else { Outcome::Refused }));
        }
        let Some(cluster) = source.cluster() else { return Some(Ok(Outcome::Planned)) };
        match self.options.extent {
            WriteMode::Show => Some(Ok(Outcome::Planned)),
            WriteMode::DryRun => {
                let checked = interruptible(execute::dry_run(&cluster, plan)).await;
                Some(checked.map(|()| Outcome::DryRun).map_err(nothing_was_written))
            }
            WriteMode::Write | WriteMode::WriteAndWatch => None,
        }
    }

    /// Records the outcome in the attempt, and tells the user how it ended.
    pub(super) fn conclude(&self, mut attempt: Attempt, outcome: Result<Outcome>) -> Result<Attempt> {
        match outcome {
            Ok(outcome) => attempt.outcome = outcome,
            Err(error) => {
                self.printer.error(&error);
                attempt.error = Some(error.to_string());
                attempt.outcome = Outcome::Failed;
            }
        }
        let journal_dir = self.options.journal_dir.as_ref().map(|folder| folder.to_string_lossy());
        self.show(&report::plan::conclusion(&self.audience, &attempt, journal_dir.as_deref()))?;
        Ok(attempt)
    }

    /// Prints a step that is under way, unless it is among those that were printed already.
    pub(super) fn print_step_once(&self, step: &str, printed: &mut Vec<String>) {
        if !printed.iter().any(|earlier| earlier == step) {
            self.printer.status(step);
            printed.push(step.to_owned());
        }
    }

    pub(super) fn show_diagnosis(&self, source: &Source, diagnosis: &Diagnosis) -> Result<()> {
        let mut page = Page::default();
        self.audience.diagnosis(page.end_line(), diagnosis, source.snapshot().clock.now);
        report::not_checked(&mut page, &diagnosis.not_checked);
        self.show(&page)
    }

    async fn ask(&self, cluster: &Cluster, plan: &Plan) -> bool {
        // If the plan went into a file or a pipe, show it again, so that nobody confirms what they have not seen.
        if !self.stdout_is_data && !terminal::stdout_is_terminal() {
            self.printer.page_on_stderr(&report::plan::page(&self.audience, plan, Commands::Hidden));
        }
        let question = format!("Carry out this plan on the cluster {}?", cluster.name());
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

    pub(super) fn show(&self, page: &Page) -> Result<()> {
        if self.stdout_is_data {
            self.printer.page_on_stderr(page);
            return Ok(());
        }
        self.printer.page(page)
    }
}

pub(super) fn nothing_was_written(error: impl Display) -> Error {
    Error::cluster(format!("{error}. Nothing was written."))
}

fn partly_written(error: Error, journal: &Journal) -> Error {
    // A rehearsal tidies up after itself, and no second run goes on with it.
    if journal.is_rehearsal() {
        return error;
    }
    let mut written = Vec::new();
    for entry in &journal.entries {
        let doubt = if entry.confirmed { "" } else { " (perhaps)" };
        written.push(format!("{}{doubt}", entry.object()));
    }
    Error::cluster(format!(
        "{error}. The plan is only partly done; written so far: {}. Run the command again to plan and do the rest.",
        written.join(", ")
    ))
}
