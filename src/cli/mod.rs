//! The command line: flags in, calls out.
//!
//! `args` holds the flags that several commands share, and resolves them into a source and its subjects. `commands` has
//! a file or folder for each command. Types of clap stop here, and so does the choice of an exit status.

mod args;
mod attempts;
mod commands;
mod completer;
mod context;
mod controllers;
mod examples;
mod exit;
mod fleet_watcher;
mod help;
mod round;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{
    act, churn, completion, diagnose, diff, explain, history, inspect, monitor, options, preview, rehearse, repair,
    restore_points, scheduler, snapshot, status, undo, version, wait,
};
use context::{Context, GlobalFlags};
use exit::Exit;

use crate::analysis::intent::Verb;
use crate::base::error::{Error, ErrorKind, Result};

const ABOUT: &str = "\
Says whether what you applied is running, why not, and what to do about it.

Examples:
  kubectl bluegreen status -A                     # every job, worst first
  kubectl bluegreen diagnose orders -n payments   # one job: why, and what to do
  kubectl bluegreen repair orders -n payments     # shows a plan, then asks
  kubectl bluegreen preview -f orders.yaml        # before kubectl apply
  kubectl bluegreen wait -f orders.yaml           # after it

It covers the Flink operator's Blue/Green deployments, plain FlinkDeployments
and session jobs, YuniKorn's scheduler, and drift and update loops on any object.

Exit status: 0 fine; 1 something was found; 2 could not do the job.";

#[derive(Parser)]
#[command(version, about = ABOUT, bin_name = "kubectl bluegreen", max_term_width = 110, args_override_self = true)]
#[command(after_help = "kubectl's other connection flags work too; `kubectl bluegreen options` lists them.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: GlobalFlags,
}

#[derive(Subcommand)]
enum Command {
    /// List the jobs, one line each: what runs, and what is wrong
    Status(status::Args),
    /// Tell what happened to a job, in order
    History(history::Args),
    /// Follow the jobs, serve Prometheus metrics and log each change
    Monitor(monitor::Args),
    /// Say why a job is stuck or at risk, and what to do
    Diagnose(diagnose::Args),
    /// Compare an object with what was last reconciled or applied
    Diff(diff::Args),
    /// Say what applying a manifest would do, and to which state
    Preview(preview::Args),
    /// Check in a pod whether a release fits the job's state
    Rehearse(rehearse::Args),
    /// Wait until the applied spec runs; fail once it never will
    Wait(wait::Args),
    /// Find writers that loop, by a watch or from an audit log
    Churn(churn::Args),
    /// Plan a repair, confirm it, carry it out and watch the result
    Repair(repair::Args),
    /// Take a repair back
    Undo(undo::Args),
    /// List a job's savepoints and checkpoints, newest state first
    RestorePoints(restore_points::Args),
    /// Show what a savepoint holds, and whether its files are there
    Inspect(inspect::Args),
    /// Take a savepoint, wait for it and print its path
    Savepoint(act::Many),
    /// Start a job from a restore point, or bring a deleted one back
    Restore(act::Restore),
    /// Move a job and its state to another name, namespace or kind
    Move(act::Move),
    /// Go back to the previous release, with the state you choose
    Rollback(act::Rollback),
    /// End a transition on the old colour, which never stops
    Abort(act::One),
    /// End a transition on the new colour now
    Promote(act::One),
    /// Restart a job with its state
    Restart(act::Stopping),
    /// Stop a job, and keep its state
    Suspend(act::Suspend),
    /// Start a suspended job from its state
    Resume(act::Many),
    /// Save all that a diagnosis reads as one masked file, for -f
    Snapshot(snapshot::Args),
    /// Read, check or change YuniKorn's queue config
    #[command(subcommand)]
    Scheduler(scheduler::Command),
    /// Explain a cause or a hazard, or list the causes
    Explain(explain::Args),
    /// Print the versions of the plugin, the operator and the scheduler
    Version(version::Args),
    /// Print a shell's completion script
    Completion(completion::Args),
    /// List the connection flags, which every command takes
    Options,
}

pub fn main() -> ExitCode {
    if completer::answer(Cli::command) {
        return ExitCode::SUCCESS;
    }
    let words = args::verbosity::with_levels_joined(std::env::args_os());
    let matches = help::grouped(examples::added_to(Cli::command())).get_matches_from(words);
    let Cli { command, flags } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let context = Context::from(flags);
    let exit = run_to_the_end(&context, command).unwrap_or_else(|error| {
        context.printer.error(&error);
        if error.kind == ErrorKind::Refused { Exit::Found } else { Exit::Failed }
    });
    exit.into()
}

fn run_to_the_end(context: &Context, command: Command) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::system(format!("cannot start: {cause}")))?;
    let exit = runtime.block_on(Box::pin(run(context, command)));
    // A plain drop would hang after Ctrl-C at a prompt, since the prompt's thread still waits for its line.
    runtime.shutdown_background();
    exit
}

async fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Status(args) => status::run(context, args).await,
        Command::History(args) => history::run(context, args).await,
        Command::Monitor(args) => monitor::run(context, args).await,
        Command::Diagnose(args) => diagnose::run(context, args).await,
        Command::Diff(args) => diff::run(context, args).await,
        Command::Preview(args) => preview::run(context, args).await,
        Command::Rehearse(args) => rehearse::run(context, args).await,
        Command::Churn(args) => churn::run(context, args).await,
        Command::Wait(args) => wait::run(context, args).await,
        Command::Repair(args) => repair::run(context, args).await,
        Command::Undo(args) => undo::run(context, args).await,
        Command::RestorePoints(args) => restore_points::run(context, args).await,
        Command::Inspect(args) => inspect::run(context, args).await,
        Command::Savepoint(args) => act::run(context, args.to(Verb::Savepoint)).await,
        Command::Restore(args) => act::run(context, args.try_into()?).await,
        Command::Move(args) => act::run(context, args.try_into()?).await,
        Command::Rollback(args) => act::run(context, args.try_into()?).await,
        Command::Abort(args) => act::run(context, args.to(Verb::Abort)).await,
        Command::Promote(args) => act::run(context, args.to(Verb::Promote)).await,
        Command::Restart(args) => act::run(context, args.to(Verb::Restart)).await,
        Command::Suspend(args) => act::run(context, args.into()).await,
        Command::Resume(args) => act::run(context, args.to(Verb::Resume)).await,
        Command::Snapshot(args) => snapshot::run(context, args).await,
        Command::Scheduler(command) => scheduler::run(context, command).await,
        Command::Explain(args) => explain::run(context, &args),
        Command::Version(args) => version::run(context, args).await,
        Command::Completion(args) => completion::run(context, args).await,
        Command::Options => options::run(context),
    }
}
