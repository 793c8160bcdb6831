//! `wait`

mod goal;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use goal::Goal;

use super::preview::read_manifests;
use super::selection::Selection;
use super::{Context, Exit};
use crate::cluster::{Cluster, parse_duration, within};
use crate::domain::Rollout;
use crate::error::{Error, Result};
use crate::progress::{Progress, Stage};
use crate::report::diagnosis::{Layout, Report};
use crate::report::progress::{Display, Frame};
use crate::snapshot::{View, files};
use crate::source::Source;
use crate::source::follow::Follower;
use crate::terminal::Page;
use crate::time;

/// Deadlines pass without any event.
const TICK: Duration = Duration::from_secs(1);
/// Objects are read one by one, and a pass of the operator writes several. A failure counts once it has lasted this long.
const SETTLING: Duration = Duration::from_secs(2);
/// What a read that began in time, or the last diagnosis, may take beyond the time-out.
const OVERTIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// NAME, TYPE, TYPE NAME or TYPE/NAME. The spec that it has now is awaited
    #[arg(value_name = "TARGET", required_unless_present_any = ["files", "selector"])]
    targets: Vec<String>,
    /// Await the very spec of each Flink object in this file or folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", conflicts_with_all = ["targets", "selector"])]
    files: Vec<PathBuf>,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long, value_parser = super::selection::checked_selector)]
    selector: Option<String>,
    /// How long to wait before exiting 2; 0 sets no limit
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    timeout: Duration,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (started, flink) = (Instant::now(), context.domains().flink);
    let (source, goals) = if args.files.is_empty() {
        named(context, &flink, &args).await?
    } else {
        declared(context, &flink, &args).await?
    };
    let cluster = source.cluster().ok_or_else(|| Error::new("only a cluster can be waited for"))?;
    let listings = goals.iter().flat_map(|goal| flink.watches(&goal.id)).collect();
    let follower = Follower::new(source, &cluster, listings);
    let mut vigil = Vigil { context, rollout: &flink, follower, goals, all: Vec::new(), started, limit: args.timeout };

    let stage = vigil.keep().await?;
    if stage == Stage::Done {
        return Ok(Exit::Fine);
    }
    vigil.explain(stage).await?;
    if stage == Stage::Failed { Ok(Exit::Found) } else { Err(vigil.timed_out()) }
}

async fn named(context: &Context, rollout: &dyn Rollout, args: &Args) -> Result<(Source, Vec<Goal>)> {
    let (targets, selector) = (args.targets.clone(), args.selector.clone());
    let selection = Selection { targets, selector, files: Vec::new(), all_namespaces: false, at: None };
    let mut input = selection.open(context, rollout.kinds()).await?;
    let found = input.subjects(&[rollout]).await?;
    if found.items.is_empty() || !found.not_checked.is_empty() {
        let gap = found.not_checked.first().map_or("nothing matches", |gap| &gap.why);
        return Err(Error::new(format!("cannot wait: {gap}")));
    }
    Ok((input.source, found.items.into_iter().map(|subject| Goal::present(subject.id)).collect()))
}

async fn declared(context: &Context, rollout: &dyn Rollout, args: &Args) -> Result<(Source, Vec<Goal>)> {
    let (mut manifests, skipped) = read_manifests(context, &args.files)?;
    // The part that cannot be read may be the one that matters.
    if let Some(reason) = skipped.first() {
        return Err(Error::new(reason));
    }
    manifests.retain(|manifest| rollout.kinds().contains(&manifest.id().kind));
    if manifests.is_empty() {
        return Err(Error::new(format!("{}: holds no Flink object to wait for", files::names(&args.files))));
    }
    let cluster = Cluster::connect(&context.cluster).await?;
    let mut goals: Vec<Goal> = Vec::new();
    for manifest in manifests {
        let namespace = Some(manifest.namespace()).filter(|name| !name.is_empty()).unwrap_or(cluster.namespace());
        let kind = rollout.kinds().iter().find(|kind| **kind == manifest.id().kind).unwrap_or(&manifest.id().kind);
        let id = kind.named(namespace, manifest.name());
        // As with kubectl apply, the last one stands.
        goals.retain(|earlier| earlier.id != id);
        goals.push(Goal::declared(id, manifest));
    }
    Ok((Source::from_cluster(cluster, None), goals))
}

struct Vigil<'a> {
    context: &'a Context,
    rollout: &'a dyn Rollout,
    follower: Follower<'a>,
    goals: Vec<Goal>,
    /// The latest progress of each goal.
    all: Vec<Progress>,
    started: Instant,
    limit: Duration,
}

impl Vigil<'_> {
    /// Follows the goals until all are done, one has failed, or the time is up.
    async fn keep(&mut self) -> Result<Stage> {
        let (mut display, voice) = (Display::open(), self.context.voice());
        // What cannot be read at the start is a missing right. Later on it is an outage, which may pass.
        self.all = self.judge().await?;
        if let Some((goal, progress)) = self.at(Stage::Unknown).next() {
            return Err(Error::new(format!("cannot wait for {}: {}", goal.id, progress.step)));
        }
        loop {
            // Two watches may be out of step, so an outcome counts only when it is read afresh.
            match self.stage() {
                Stage::Failed => self.confirm(SETTLING).await,
                Stage::Done => self.confirm(Duration::ZERO).await,
                Stage::UnderWay | Stage::Unknown => {}
            }
            let subjects = self.goals.iter().map(|goal| &goal.id).zip(&self.all).collect();
            let elapsed = self.started.elapsed().try_into().unwrap_or_default();
            display.show(&voice, &Frame { subjects, now: self.follower.now(), elapsed })?;
            match self.stage() {
                outcome @ (Stage::Done | Stage::Failed) => return Ok(outcome),
                stage if self.left().is_zero() => return Ok(stage),
                Stage::Unknown => self.follower.distrust(),
                Stage::UnderWay => {}
            }
            let (rollout, pause) = (self.rollout, TICK.min(self.left()));
            let note = |object: &_| self.goals.iter_mut().for_each(|goal| goal.note(rollout, object));
            self.follower.listen(pause, note).await;
            self.update().await;
        }
    }

    async fn confirm(&mut self, pause: Duration) {
        let suspected = self.stage();
        tokio::time::sleep(pause).await;
        self.follower.distrust();
        self.update().await;
        if self.stage() == Stage::Failed && suspected != Stage::Failed {
            Box::pin(self.confirm(SETTLING)).await;
        }
    }

    async fn update(&mut self) {
        let judged = within(self.left().saturating_add(OVERTIME), self.judge()).await;
        self.all = judged.unwrap_or_else(|| Err(Error::new("the server does not answer"))).unwrap_or_else(|error| {
            vec![Progress::new(Stage::Unknown, format!("It could not be read: {error}")); self.goals.len()]
        });
    }

    async fn judge(&mut self) -> Result<Vec<Progress>> {
        let judge = |view: &View, goal: &Goal| (view.get(&goal.id), goal.progress(self.rollout, view));
        let (objects, all): (Vec<_>, _) = self.follower.read_each(&self.goals, judge).await?.into_iter().unzip();
        for (goal, object) in self.goals.iter_mut().zip(objects) {
            object.iter().flatten().for_each(|object| goal.note(self.rollout, object));
        }
        Ok(all)
    }

    /// Prints the diagnosis of the goals that are at `stage`, where it has something to say.
    async fn explain(&mut self, stage: Stage) -> Result<()> {
        let ids: Vec<_> =
            self.at(stage).filter(|(goal, _)| goal.is_applied()).map(|(goal, _)| goal.id.clone()).collect();
        let diagnose = |view: &View, id: &_| view.get(id).ok().flatten().map(|_| self.rollout.diagnose(view, id));
        let diagnoses = within(OVERTIME, self.follower.read_each(&ids, diagnose)).await.and_then(Result::ok);
        for diagnosis in diagnoses.into_iter().flatten().flatten().filter(|diagnosis| !diagnosis.findings.is_empty()) {
            let report = Report::new(self.follower.source.snapshot().clock, vec![diagnosis], Vec::new());
            Page::default().end_line().print()?;
            report.page(&self.context.voice(), Layout::default()).print()?;
        }
        Ok(())
    }

    fn timed_out(&self) -> Error {
        let open = self.at(Stage::Unknown).chain(self.at(Stage::UnderWay));
        let steps: Vec<_> = open.map(|(goal, progress)| format!("{}: {}", goal.id, progress.step)).collect();
        let limit = time::brief(self.limit.try_into().unwrap_or_default());
        Error::new(format!("timed out after {limit}. {}", self.context.secrets().text(&steps.join(" "))))
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = (&Goal, &Progress)> {
        self.goals.iter().zip(&self.all).filter(move |(_, progress)| progress.stage == stage)
    }

    fn stage(&self) -> Stage {
        let mut stages = [Stage::Failed, Stage::Unknown, Stage::UnderWay].into_iter();
        stages.find(|stage| self.at(*stage).next().is_some()).unwrap_or(Stage::Done)
    }

    fn left(&self) -> Duration {
        if self.limit.is_zero() { Duration::MAX } else { self.limit.saturating_sub(self.started.elapsed()) }
    }
}
