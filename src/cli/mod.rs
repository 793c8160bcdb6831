//! The command line: one file for each command, flags in and calls out.

mod args;
mod commands;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{churn, completion, diagnose, diff, explain, preview, repair, scheduler, snapshot, undo, wait};

use crate::analysis::controller::Controller;
use crate::analysis::finding::Cause;
use crate::base::error::{Error, Result};
use crate::flink::{self, Flink};
use crate::report::Voice;
use crate::secrets::Secrets;
use crate::snapshot::Kind;
use crate::yunikorn::{self, YuniKorn};
use crate::{cluster, terminal};

/// Says why a Flink Blue/Green transition is stuck, and repairs it in place.
///
/// Exit status: 0 fine; 1 something was found; 2 could not do the job.
#[derive(Parser)]
#[command(version, bin_name = "kubectl bluegreen", max_term_width = 110, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Say whether what was applied is running, and if not, why and what to do
    Diagnose(diagnose::Args),
    /// Compare an object with the record of what was last reconciled
    Diff(diff::Args),
    /// Say what applying a manifest would change, and what the controller would do about it
    Preview(preview::Args),
    /// Follow a change until the applied spec runs, and fail as soon as it never will
    Wait(wait::Args),
    /// Find writers that loop without getting anywhere, by a watch or from an audit log
    Churn(churn::Args),
    /// Plan a repair, confirm it, carry it out and watch the result
    Repair(repair::Args),
    /// Take a repair back
    Undo(undo::Args),
    /// Save all that a diagnosis reads as one file, with secrets masked, for -f
    Snapshot(snapshot::Args),
    /// Show, validate, checksum or re-encode YuniKorn's queue config
    #[command(subcommand)]
    Scheduler(scheduler::Command),
    /// Print the manual page of a cause, or list the causes
    Explain(explain::Args),
    /// Print a shell's completion script
    Completion(completion::Args),
}

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Context {
    /// Flink operator version to assume, such as 1.15.0, instead of reading its Deployment
    #[arg(long, global = true, value_name = "VERSION")]
    operator_version: Option<flink::Version>,
    /// YuniKorn version to assume, such as 1.7.0, instead of reading its Deployment
    #[arg(long, global = true, value_name = "VERSION")]
    scheduler_version: Option<yunikorn::Version>,
    /// Show values under secret-looking keys
    #[arg(long, global = true)]
    show_secrets: bool,
    #[command(flatten)]
    cluster: cluster::Flags,
}

/// Every supported controller.
struct Controllers {
    flink: Flink,
    yunikorn: YuniKorn,
}

impl Controllers {
    fn all(&self) -> Vec<&dyn Controller> {
        vec![&self.flink, &self.yunikorn]
    }

    fn kinds(&self) -> Vec<Kind> {
        self.all().into_iter().flat_map(Controller::kinds).cloned().collect()
    }

    fn causes(&self) -> Vec<Cause> {
        self.all().into_iter().flat_map(Controller::causes).chain(crate::churn::CAUSES.iter().copied()).collect()
    }

    fn cause(&self, id: &str) -> Result<Cause> {
        let found = self.causes().into_iter().find(|cause| cause.id == id);
        found.ok_or_else(|| Error::new(format!("there is no cause {id:?}; `kubectl bluegreen explain` lists them")))
    }
}

impl Context {
    fn controllers(&self) -> Controllers {
        Controllers {
            flink: Flink::new(self.operator_version.clone(), self.secrets()),
            yunikorn: YuniKorn { version: self.scheduler_version },
        }
    }

    fn secrets(&self) -> Secrets {
        if self.show_secrets { Secrets::Shown } else { Secrets::Masked }
    }

    fn voice(&self) -> Voice {
        Voice { secrets: self.secrets(), cluster_flags: self.cluster.to_repeat() }
    }
}

/// Of two results, the greater is the one to report: a finding is news even where something else was unreadable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine,
    Failed,
    Found,
}

pub async fn run() -> ExitCode {
    if completion::answer() {
        return ExitCode::SUCCESS;
    }
    let Cli { command, context } = Cli::parse();
    let exit = match command {
        Command::Diagnose(args) => diagnose::run(&context, args).await,
        Command::Diff(args) => diff::run(&context, args).await,
        Command::Preview(args) => preview::run(&context, args).await,
        Command::Churn(args) => churn::run(&context, args).await,
        Command::Wait(args) => wait::run(&context, args).await,
        Command::Repair(args) => repair::run(&context, args).await,
        Command::Undo(args) => undo::run(&context, args).await,
        Command::Snapshot(args) => snapshot::run(&context, args).await,
        Command::Scheduler(command) => scheduler::run(&context, command).await,
        Command::Explain(args) => explain::run(&context, &args),
        Command::Completion(args) => completion::run(&context, args).await,
    };
    match exit.inspect_err(terminal::error) {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Found) => ExitCode::from(1),
        Ok(Exit::Failed) | Err(_) => ExitCode::from(2),
    }
}
