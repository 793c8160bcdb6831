//! Takes a plan from the screen to the cluster: confirm, rehearse, journal, write, watch. It knows no domain.

mod execute;
pub mod journal;
pub mod undo;
mod verify;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use execute::Execution;
use journal::{ClusterIdentity, Journal, JournalDir};

use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::confirmed::Confirmed;
use crate::analysis::finding::{Advice, Diagnosis};
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::{Error, Result};
use crate::cluster::{Cluster, parse_duration};
use crate::report::plan::{Attempt, Commands, title};
use crate::report::{self, Voice};
use crate::snapshot::{Kind, View};
use crate::source::Source;
use crate::terminal::{self, BOLD, Page};

/// The flags of every command that writes.
#[derive(Debug, clap::Args)]
pub struct Flags {
    /// Write without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop (client), or also have the server check each step (server)
    #[arg(long, value_enum, value_name = "MODE", default_value = "none")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: DryRun,
    /// Go ahead despite this hazard, which the plan names; may be repeated
    #[arg(long, value_name = "HAZARD", value_delimiter = ',')]
    accept: Vec<String>,
    /// Do not watch what the controller does afterwards
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for a deletion, and then for the controller; 0 means no limit
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    timeout: Duration,
    /// Folder for journals, instead of the user's state folder
    #[arg(long, value_name = "DIR")]
    pub journal_dir: Option<PathBuf>,
}

impl Flags {
    pub fn is_dry_run(&self) -> bool {
        self.dry_run != DryRun::None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum DryRun {
    None,
    Client,
    Server,
}

/// One subject's repair, as two pure functions.
pub struct Repair<'a> {
    pub plan: &'a dyn Fn(&View) -> Plan,
    pub diagnose: &'a dyn Fn(&View) -> Diagnosis,
    /// The journal that this job takes back.
    pub undoes: Option<String>,
}

pub struct Engine<'a> {
    pub flags: &'a Flags,
    pub voice: &'a Voice,
    /// Whether standard output is kept for JSON or manifests.
    pub stdout_is_data: bool,
}

impl Engine<'_> {
    /// Plans from a fresh read, shows the plan and, on a cluster, carries it out.
    pub async fn run(&self, source: &mut Source, repair: &Repair<'_>) -> Result<Attempt> {
        source.forget();
        let plan = interruptible(source.read(repair.plan)).await?;
        let cluster = source.cluster();
        self.show(&report::plan::page(
            self.voice,
            &plan,
            if cluster.is_some() { Commands::Hidden } else { Commands::Shown },
        ))?;
        let mut attempt = Attempt { plan, outcome: Outcome::Planned, journal: None, error: None };
        let outcome = match cluster {
            _ if attempt.plan.steps.is_empty() && attempt.plan.refusals.is_empty() => Ok(Outcome::NothingToDo),
            _ if attempt.plan.steps.is_empty() => Ok(Outcome::Refused),
            Some(cluster) if self.flags.dry_run != DryRun::Client => {
                self.carry_out(source, &cluster, repair, &mut attempt).await
            }
            _ => Ok(Outcome::Planned),
        };
        attempt.outcome = outcome.unwrap_or_else(|error| {
            attempt.error = Some(error.to_string());
            Outcome::Failed
        });
        self.conclude(&attempt)?;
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
        if self.flags.dry_run == DryRun::Server {
            return interruptible(execute::rehearse(cluster, plan)).await.map(|()| Outcome::DryRun).map_err(untouched);
        }
        let mut execution = interruptible(self.prepare(source, cluster, repair, plan)).await.map_err(untouched)?;
        if !self.flags.yes && !self.ask(cluster, plan).await {
            return Ok(Outcome::Declined);
        }
        let written = interruptible(execution.run(source, repair.plan)).await;
        let journal = execution.journal;
        attempt.journal = (!journal.entries.is_empty()).then(|| journal.id.clone());
        written
            .map_err(|error| if journal.entries.is_empty() { untouched(error) } else { half_done(&error, &journal) })?;
        if self.flags.no_wait || repair.undoes.is_some() {
            return Ok(if journal.entries.is_empty() { Outcome::NothingToDo } else { Outcome::Applied });
        }
        let verified = interruptible(verify::verify(source, plan, self.flags.timeout, repair.diagnose)).await;
        let (outcome, diagnosis) = verified
            .map_err(|error| Error::new(format!("{error}. Every step was written, and the result not seen.")))?;
        let mut page = Page::default();
        report::diagnosis::detail(page.end_line(), self.voice, &diagnosis, source.snapshot().clock.now);
        self.voice.not_checked(&mut page, &diagnosis.not_checked);
        self.show(&page)?;
        Ok(outcome)
    }

    /// Everything that can stop a repair before the user is asked.
    async fn prepare<'p>(
        &self,
        source: &mut Source,
        cluster: &'p Cluster,
        repair: &Repair<'_>,
        plan: &'p Plan,
    ) -> Result<Execution<'p>> {
        self.check_consent(plan)?;
        execute::rehearse(cluster, plan).await?;
        let faults = source.read(repair.diagnose).await?.faults().map(|finding| finding.cause.id.to_owned()).collect();
        Ok(Execution {
            cluster,
            confirmed: Confirmed::new(plan),
            folder: JournalDir::new(self.flags.journal_dir.clone())?,
            journal: Journal::new(plan, identify(source).await?, faults, repair.undoes.clone()),
            patience: self.flags.timeout,
        })
    }

    async fn ask(&self, cluster: &Cluster, plan: &Plan) -> bool {
        // Nobody should confirm a plan that went into a file.
        if !self.stdout_is_data && !io::stdout().is_terminal() {
            report::plan::page(self.voice, plan, Commands::Hidden).print_to_stderr();
        }
        let question = format!("Carry out this plan on {}?", cluster.server());
        interruptible(async { Ok(terminal::confirm(&question).await) }).await.unwrap_or(false)
    }

    fn check_consent(&self, plan: &Plan) -> Result<()> {
        if let Some(hazard) = plan.hazards.iter().find(|hazard| self.flags.accept.iter().all(|id| id != hazard.id)) {
            return Err(Error::new(format!("this plan has a hazard, and needs --accept {}", hazard.id)));
        }
        if !self.flags.yes && !terminal::can_ask() {
            return Err(Error::new("there is no terminal to ask on, so this needs --yes"));
        }
        Ok(())
    }

    fn conclude(&self, attempt: &Attempt) -> Result<()> {
        let mut page = Page::default();
        if attempt.outcome == Outcome::DryRun {
            page.end_line();
            for step in &attempt.plan.steps {
                page.line(terminal::PLAIN, &format!("{} (server dry run)", title(step)));
            }
        }
        let verdict = match attempt.outcome {
            Outcome::NothingToDo | Outcome::Refused | Outcome::Failed => "",
            Outcome::Planned | Outcome::DryRun => "Nothing was written (dry run).",
            Outcome::Declined => "Nothing was written.",
            Outcome::Applied => "Written. The result was not watched.",
            Outcome::Recovered => "Recovered: no fault is left in what could be checked.",
            Outcome::UnderWay => "Under way: the controller is moving again.",
            Outcome::Partial => "The plan did its part. What remains above is up to you.",
            Outcome::NotHelped => "Written, but it has not helped: see above.",
        };
        if !verdict.is_empty() {
            page.end_line().line(BOLD, verdict);
        }
        if let Some(id) = &attempt.journal {
            let folder =
                self.flags.journal_dir.iter().flat_map(|folder| ["--journal-dir", folder.to_str().unwrap_or_default()]);
            self.voice.advice(
                &mut page,
                "",
                &[Advice::run("To take it back:", Command::kubectl([PLUGIN, "undo", id]).with(folder))],
            );
        }
        if let Some(error) = &attempt.error {
            terminal::error(&Error::new(self.voice.secrets.text(error)));
        }
        self.show(&page)
    }

    fn show(&self, page: &Page) -> Result<()> {
        if self.stdout_is_data {
            page.print_to_stderr();
            return Ok(());
        }
        page.print()
    }
}

pub async fn identify(source: &mut Source) -> Result<ClusterIdentity> {
    let namespace = source.read(|view| view.get(&Kind::NAMESPACE.named("", "kube-system"))).await?;
    Ok(ClusterIdentity {
        server: source.cluster().map(|cluster| cluster.server()).unwrap_or_default(),
        uid: namespace.ok().flatten().and_then(|namespace| namespace.meta().uid.clone()),
    })
}

/// Once this has run, Ctrl-C no longer ends the process by itself, so every later wait must go through it too.
fn interruptible<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    let work = Box::pin(work);
    async {
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Err(Error::new("interrupted")),
            result = work => result,
        }
    }
}

fn untouched(error: impl Display) -> Error {
    Error::new(format!("{error}. Nothing was written."))
}

fn half_done(error: &Error, journal: &Journal) -> Error {
    let written = journal
        .entries
        .iter()
        .map(|entry| format!("{}{}", entry.object, if entry.confirmed { "" } else { " (perhaps)" }));
    Error::new(format!(
        "{error}. The plan is only partly done; written so far: {}. Run the command again to plan and do the rest.",
        written.collect::<Vec<_>>().join(", ")
    ))
}
