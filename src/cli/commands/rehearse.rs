//! `rehearse`

use std::path::PathBuf;

use serde_json::json;

use super::act::restore_point;
use crate::analysis::controller::Controller;
use crate::analysis::intent::StateChoice;
use crate::analysis::plan::Outcome;
use crate::analysis::rehearsal::{Conclusion, FitReport, Rehearsal};
use crate::base::digest::digest;
use crate::base::error::{Error, Result};
use crate::base::time::{SignedDuration, Timestamp};
use crate::cli::args::manifest::Manifest;
use crate::cli::args::selection::Selection;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::flink::rehearsal::{FlinkRehearsal, RehearsalOptions, checked_label};
use crate::report::rehearsal::{self, Json};
use crate::snapshot::{Depth, Object};
use crate::terminal::{Format, Page};
use crate::write::rehearsal::RehearsalOutcome;

/// The pod outlasts our own wait by this much, so that we can still see what was holding it up.
const GRACE: SignedDuration = SignedDuration::from_secs(30);
/// Even without a time-out, a pod that we leave behind must end.
const LONGEST_DEADLINE: SignedDuration = SignedDuration::from_hours(6);

#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.default_value("10m").help("How long to wait for the savepoint and the answer")))]
#[command(mut_arg("dry_run", |arg| arg.help("Show the pod and stop (client), or also have the server check each step (server)")))]
#[command(mut_arg("accept", |arg| arg.hide(true)), mut_arg("no_wait", |arg| arg.hide(true)))]
#[command(after_help = "Exit status: 0 no misfit found; 1 does not fit, or loses state; 2 could not check.")]
pub struct Args {
    /// The job to rehearse, if the manifest holds several
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// The manifest of the release, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST")]
    manifest: PathBuf,
    /// The savepoint or checkpoint to check it against, or "latest" [default: a new savepoint, if the job runs]
    #[arg(long, value_name = "PATH", value_parser = restore_point)]
    from: Option<StateChoice>,
    /// Also call `initializeState()` and `open()` of the job's functions, which finds a changed or renamed state
    #[arg(long)]
    open: bool,
    /// Give the pod this label, as for a network policy; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = checked_label)]
    labels: Vec<(String, String)>,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    if args.writing.no_wait {
        return Err(Error::usage("a rehearsal is made for its answer, so it takes no --no-wait"));
    }
    if args.from == Some(StateChoice::Nothing) {
        return Err(Error::usage("--from none leaves no state to hold the release against"));
    }
    let flink = context.controllers().flink;
    let manifest = Manifest::read(std::slice::from_ref(&args.manifest))?;
    context.printer.learn(manifest.objects().iter().cloned());
    let mut input = Selection::on_cluster(args.targets, false, None).open(context, flink.kinds()).await?;
    let job = manifest.named_job(context, &input)?;
    let source = &mut input.source;
    source.set_depth(Depth::Deep);
    let engine = args.writing.engine(context, source, args.output.is_some());
    let patience = SignedDuration::try_from(engine.options.patience).ok().filter(|patience| !patience.is_zero());
    let options = RehearsalOptions {
        session_cluster: session_cluster(&manifest, &job)?,
        manifest: job,
        from: args.from,
        opens_functions: args.open,
        labels: args.labels.into_iter().collect(),
        deadline: patience.map_or(LONGEST_DEADLINE, |patience| patience.saturating_add(GRACE)),
        suffix: format!("{:06x}", digest((Timestamp::now(), std::process::id())) >> 40),
    };

    let prepared = source.read(|view| FlinkRehearsal::prepare(&flink.given, view, &options)).await?;
    let (ending, journal) = match &prepared {
        Ok(rehearsal) => engine.rehearse(source, rehearsal).await?,
        Err(denial) => (RehearsalOutcome::Answered(FitReport::refused(denial.clone())), None),
    };
    let subject = options.manifest.id();
    match (&ending, &args.output) {
        (_, Some(output)) => {
            let mut json = match &ending {
                RehearsalOutcome::NotRun(outcome) => Json::not_run(&engine.audience, subject, outcome.into()),
                RehearsalOutcome::Answered(report) => Json::of(&engine.audience, subject, report),
            };
            json.pod = prepared.as_ref().ok().map(|rehearsal| engine.audience.masked(rehearsal.pod()));
            json.journal = journal;
            context.print(output, &json)?;
        }
        (RehearsalOutcome::Answered(report), None) => {
            let mut page = Page::default();
            if prepared.is_ok() {
                page.end_line();
            }
            context.printer.page(page.append(rehearsal::page(&engine.audience, subject, report)))?;
        }
        (RehearsalOutcome::NotRun(_), None) => context.printer.status("Nothing was written, and nothing was checked."),
    }
    Ok(match ending {
        RehearsalOutcome::NotRun(Outcome::Planned | Outcome::DryRun) => Exit::Fine,
        RehearsalOutcome::NotRun(_) => Exit::Failed,
        RehearsalOutcome::Answered(report) => match report.conclusion() {
            Conclusion::NoMisfitFound => Exit::Fine,
            Conclusion::DoesNotFit | Conclusion::LosesState => Exit::Found,
            Conclusion::CouldNotCheck => Exit::Failed,
        },
    })
}

/// The cluster of a session job, if the manifest holds that too.
fn session_cluster(manifest: &Manifest, job: &Object) -> Result<Option<Object>> {
    let is_its_cluster = |object: &&Object| {
        object.id().kind.name == "FlinkDeployment"
            && job.value()["spec"]["deploymentName"] == object.name()
            && ["", job.namespace()].contains(&object.namespace())
    };
    let cluster = manifest.objects().iter().find(is_its_cluster);
    cluster.map(|cluster| cluster.patched(&json!({"metadata": {"namespace": job.namespace()}}))).transpose()
}
