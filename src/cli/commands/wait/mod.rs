//! `wait`

mod goal;
mod waiter;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use goal::Goal;
use waiter::{Terms, Waiter};

use crate::analysis::controller::{Controller, Rollout};
use crate::analysis::finding::Cause;
use crate::analysis::progress::{Gate, Stage, Until};
use crate::base::error::{Error, Result};
use crate::base::time::{SignedDuration, Timestamp};
use crate::cli::args::selection::{Selection, checked_selector};
use crate::cli::args::{manifest, target};
use crate::cli::{Context, Exit};
use crate::cluster::{parse_duration, within};
use crate::files;
use crate::flink::BARE_NAME_KINDS;
use crate::snapshot::Depth;
use crate::source::Source;
use crate::source::follow::Follower;
use crate::terminal::Format;

#[derive(clap::Args)]
pub struct Args {
    /// NAME, TYPE, TYPE NAME or TYPE/NAME. The spec that it has now is awaited
    #[arg(value_name = "TARGET", required_unless_present_any = ["files", "selector", "all_namespaces"])]
    targets: Vec<String>,
    /// Await the very spec of each Flink object in this file or folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", conflicts_with = "selector")]
    files: Vec<PathBuf>,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long, value_parser = checked_selector)]
    selector: Option<String>,
    /// How long to wait before exiting 2; 0 sets no limit
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    timeout: Duration,
    /// Await the objects of every namespace
    #[arg(short = 'A', long, conflicts_with = "files")]
    all_namespaces: bool,
    /// Also require that the job runs this long without a restart, and completes a checkpoint
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    stable_for: Option<Duration>,
    /// Go by the job's status, and do not ask Flink
    #[arg(long, conflicts_with = "stable_for")]
    shallow: bool,
    /// A finding that is meant, such as state-skipped, and so does not fail the wait; may be repeated. This takes the id of
    /// a cause, unlike the commands that write, which take a hazard
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    /// How far a Blue/Green transition must come
    #[arg(long, value_enum, default_value = "done")]
    until: Milestone,
    /// Print the outcome in this format, and the steps on standard error
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Milestone {
    /// The new colour runs; the old one may too
    Ready,
    /// The old colour is gone
    Done,
}

impl Args {
    fn gate(&self, since: Timestamp, accepted: Vec<Cause>) -> Gate {
        let until = match self.until {
            Milestone::Ready => Until::Ready,
            Milestone::Done => Until::Done,
        };
        Gate {
            until,
            stable_for: self.stable_for.map(|span| span.try_into().unwrap_or(SignedDuration::MAX)),
            needs_flink: !self.shallow,
            since,
            accepted,
        }
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let started = Instant::now();
    let flink = context.controllers().flink;
    let accepted = context.controllers().accepted(&args.accept)?;
    let first_reads = async {
        if args.files.is_empty() { named(context, &flink, &args).await } else { declared(context, &flink, &args).await }
    };
    let (mut source, goals) = within(waiter::with_overtime(args.timeout), Box::pin(first_reads))
        .await
        .ok_or_else(|| waiter::silent(args.timeout))??;
    let cluster = source.cluster().ok_or_else(|| Error::input("only a cluster can be waited for"))?;
    source.set_depth(Depth::Deep);
    source.set_shallow(args.shallow);
    let mut follower = Follower::new(source, &cluster, waiter::POLL);
    follower.watch(goals.iter().flat_map(|goal| flink.watches(&goal.id)));
    let terms = Terms { gate: args.gate(cluster.now(), accepted), started, limit: args.timeout, output: args.output };
    let mut waiter = Waiter::new(context, &flink, follower, goals, terms);

    let stage = waiter.follow().await?;
    waiter.conclude(stage).await?;
    match stage {
        Stage::Done => Ok(Exit::Fine),
        Stage::Failed => Ok(Exit::Found),
        Stage::UnderWay | Stage::Unknown => Err(waiter.timed_out()),
    }
}

async fn named(context: &Context, rollout: &dyn Rollout, args: &Args) -> Result<(Source, Vec<Goal>)> {
    let selection = Selection::on_cluster(args.targets.clone(), args.all_namespaces, args.selector.clone());
    let mut input = selection.open(context, rollout.kinds()).await?;
    let found = input.subjects(&[rollout]).await?;
    if found.items.is_empty() || !found.not_checked.is_empty() {
        let gap = found.not_checked.first().map_or("nothing matches", |gap| &gap.why);
        return Err(Error::input(format!("cannot wait: {gap}")));
    }
    Ok((input.source, found.items.into_iter().map(|subject| Goal::present(subject.id)).collect()))
}

async fn declared(context: &Context, rollout: &dyn Rollout, args: &Args) -> Result<(Source, Vec<Goal>)> {
    let (mut manifests, skipped) = manifest::read_all(context, &args.files)?;
    // The part that cannot be read may be the one that matters.
    if let Some(reason) = skipped.first() {
        return Err(reason.clone());
    }
    manifests.retain(|manifest| rollout.kinds().contains(&manifest.id().kind));
    let targets = target::parse(&args.targets, rollout.kinds(), BARE_NAME_KINDS)?;
    if let Some(stray) = targets.iter().find(|target| !manifests.iter().any(|it| target.covers(it.id()))) {
        return Err(Error::usage(format!("{}: holds no {stray}", files::names(&args.files))));
    }
    manifests.retain(|manifest| target::selects(&targets, manifest.id()));
    if manifests.is_empty() {
        return Err(Error::input(format!("{}: holds no Flink object to wait for", files::names(&args.files))));
    }
    let cluster = context.connect().await?;
    let mut goals: Vec<Goal> = Vec::new();
    for manifest in manifests {
        let namespace = if manifest.namespace().is_empty() { cluster.namespace() } else { manifest.namespace() };
        let kind = rollout.kinds().iter().find(|kind| **kind == manifest.id().kind).unwrap_or(&manifest.id().kind);
        let id = kind.named(namespace, manifest.name());
        // As with kubectl apply, the last one stands.
        goals.retain(|earlier| earlier.id != id);
        goals.push(Goal::declared(id, manifest));
    }
    Ok((Source::from_cluster(cluster, None), goals))
}
