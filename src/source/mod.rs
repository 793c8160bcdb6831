//! The driver: runs a pure judgement, fetches what it asked for, and runs it again.
//!
//! Files and a cluster look the same through it, except that files have nothing more to fetch. `follow` keeps the
//! snapshot up to date for a judgement that is made again and again, and `fleet` decides which are due.

pub mod dated;
mod feed;
pub mod fleet;
pub mod follow;
mod links;
mod member;
mod metric_caches;
mod read_ahead;
mod requests;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::future::try_join;
use futures::{StreamExt, TryStreamExt, stream};
use metric_caches::{MetricCaches, REFRESH_INTERVAL};
use read_ahead::HeadStart;

use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::base::words::counted;
use crate::cluster::Cluster;
use crate::snapshot::{Answer, Basis, Clock, Depth, Need, Origin, ParsedObjects, Snapshot, Trace, Unread, View};
use crate::storage::Storage;
use crate::terminal::{Meter, Printer};

const MAX_ROUNDS: usize = 16;
/// Each request takes a connection of its own.
const MAX_CONCURRENT_REQUESTS: usize = 8;
/// These cost the API server little, and each may sit out its deadline.
const MAX_CONCURRENT_PROXIED: usize = 24;
const OBSERVE_INTERVAL: Duration = Duration::from_secs(1);

/// A snapshot, and the cluster behind it if there is one.
pub struct Source {
    snapshot: Snapshot,
    cluster: Option<Rc<Cluster>>,
    storage: Storage,
    metric_caches: MetricCaches,
    /// It is shown every object that a judgement reads, so that it knows their secrets.
    printer: Rc<Printer>,
}

/// How long a command waits where one reading cannot tell.
#[derive(Clone, Copy, Default)]
pub struct Patience {
    /// For further versions of an object.
    pub watching: Duration,
    /// Whether it waits for a second reading of a job's lag.
    pub for_trends: bool,
}

impl Patience {
    /// What `--observe` allows.
    pub fn of(observe: Duration) -> Self {
        Self { watching: observe, for_trends: observe > REFRESH_INTERVAL }
    }
}

/// A judgement, and what it has read.
pub struct Judged<T> {
    pub value: T,
    pub trace: Trace,
}

impl Source {
    pub fn from_files(snapshot: Snapshot, printer: &Rc<Printer>) -> Self {
        Self {
            snapshot,
            cluster: None,
            storage: Storage::default(),
            metric_caches: MetricCaches::default(),
            printer: Rc::clone(printer),
        }
    }

    pub fn from_cluster(cluster: Cluster, at: Option<Timestamp>) -> Self {
        let clock =
            at.map_or(Clock { now: cluster.now(), basis: Basis::Server }, |now| Clock { now, basis: Basis::Given });
        Self {
            snapshot: Snapshot::new(Origin::Cluster, clock),
            printer: Rc::clone(&cluster.printer),
            cluster: Some(Rc::new(cluster)),
            storage: Storage::default(),
            metric_caches: MetricCaches::default(),
        }
    }

    /// A source on the same cluster that has read nothing yet.
    pub fn blank(&self) -> Self {
        let mut snapshot = Snapshot::new(Origin::Cluster, self.snapshot.clock);
        snapshot.depth = self.snapshot.depth;
        snapshot.is_shallow = self.snapshot.is_shallow;
        snapshot.storage = self.snapshot.storage.as_ref().map(|_| BTreeMap::new());
        Self { cluster: self.cluster(), ..Self::from_files(snapshot, &self.printer) }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn set_depth(&mut self, depth: Depth) {
        self.snapshot.depth = depth;
    }

    pub fn set_shallow(&mut self, is_shallow: bool) {
        self.snapshot.is_shallow = is_shallow;
    }

    /// Whether judgements may look into the directories in which jobs keep their state.
    pub fn allow_storage(&mut self, is_allowed: bool) {
        self.snapshot.storage = is_allowed.then(Default::default);
    }

    pub fn cluster(&self) -> Option<Rc<Cluster>> {
        self.cluster.clone()
    }

    /// The gate to anything that is meant to be applied.
    pub fn refuse_if_masked(&self) -> Result<()> {
        if !self.snapshot.is_masked() {
            return Ok(());
        }
        Err(Error::usage("this snapshot is masked, so what is made from it would write masks over secrets")
            .hint("take it with --show-secrets"))
    }

    pub async fn read<T>(&mut self, judge: impl Fn(&View) -> T) -> Result<T> {
        let mut values = self.read_each(&[()], |view, ()| judge(view)).await?;
        Ok(values.remove(0))
    }

    pub async fn read_each<I, T>(&mut self, items: &[I], judge: impl Fn(&View, &I) -> T) -> Result<Vec<T>> {
        self.observe_each(items, Patience::default(), |_, _| {}, judge).await
    }

    /// Like [`Self::read_each`], then reads again where a judgement asks for that and `patience` allows it.
    /// `prefetch` asks cheaply for what `judge` will want of Flink.
    pub async fn observe_each<I, T>(
        &mut self,
        items: &[I],
        Patience { watching: patience, for_trends }: Patience,
        prefetch: impl Fn(&View, &I),
        judge: impl Fn(&View, &I) -> T,
    ) -> Result<Vec<T>> {
        let each: Vec<_> = items.iter().collect();
        let head_start = self.read_ahead(&each, prefetch, &judge).await;
        let mut all = self.settle_rest(&each, head_start, &judge).await?;
        let started = Instant::now();
        let mut announced = false;
        while self.cluster.is_some() && started.elapsed() < patience {
            let (open, slots): (Vec<_>, Vec<_>) =
                items.iter().zip(&mut all).filter(|(_, slot)| !slot.trace.watched.is_empty()).unzip();
            if open.is_empty() {
                break;
            }
            if !std::mem::replace(&mut announced, true) {
                let count = counted(open.len(), "object");
                self.printer
                    .status(&format!("Watching {count} for up to {patience:?} to be sure (--observe=0 skips this)..."));
            }
            tokio::time::sleep(OBSERVE_INTERVAL.min(patience)).await;
            self.fetch(slots.iter().flat_map(|slot| &slot.trace.watched).cloned().map(Need::Get).collect()).await?;
            for (slot, judged) in slots.into_iter().zip(self.settle(&open, &judge).await?) {
                *slot = judged;
            }
        }
        if for_trends && self.cluster.is_some() {
            self.sample_again(items, &mut all, &judge).await?;
        }
        Ok(all.into_iter().map(|judged| judged.value).collect())
    }

    async fn sample_again<I, T>(
        &mut self,
        items: &[I],
        all: &mut [Judged<T>],
        judge: &impl Fn(&View, &I) -> T,
    ) -> Result<()> {
        let (open, slots): (Vec<_>, Vec<_>) =
            items.iter().zip(all).filter(|(_, slot)| !slot.trace.resampled.is_empty()).unzip();
        if open.is_empty() {
            return Ok(());
        }
        let pause = REFRESH_INTERVAL + OBSERVE_INTERVAL;
        self.printer
            .status(&format!("Waiting {pause:?} to see whether the lag of {} grows...", counted(open.len(), "job")));
        tokio::time::sleep(pause).await;
        self.fetch(slots.iter().flat_map(|slot| &slot.trace.resampled).cloned().collect()).await?;
        for (slot, judged) in slots.into_iter().zip(self.settle(&open, judge).await?) {
            *slot = judged;
        }
        Ok(())
    }

    /// Drops everything read from the cluster, so that the next judgement reads afresh.
    pub fn forget(&mut self) {
        if self.cluster.is_some() {
            self.snapshot.forget();
        }
    }

    /// Reads everything afresh in a single round, which keeps the gap between a read and a write short.
    pub async fn refresh(&mut self) -> Result<()> {
        let needs = self.snapshot.answers().map(|(need, _)| need.clone()).collect();
        self.forget();
        self.fetch(needs).await
    }

    async fn settle<I, T>(&mut self, items: &[&I], judge: &impl Fn(&View, &I) -> T) -> Result<Vec<Judged<T>>> {
        self.settle_rest(items, HeadStart::none(items.len()), judge).await
    }

    async fn settle_rest<I, T>(
        &mut self,
        items: &[&I],
        HeadStart { mut results, mut lacking }: HeadStart<T>,
        judge: &impl Fn(&View, &I) -> T,
    ) -> Result<Vec<Judged<T>>> {
        // A fleet's would take too much memory to keep from one round to the next.
        let mut parsed = ParsedObjects::default();
        for _ in 0..MAX_ROUNDS {
            let (mut needs, mut probes) = (BTreeSet::new(), BTreeSet::new());
            let mut meter = Meter::new("Judging", Some(results.iter().filter(|result| result.is_none()).count()));
            for (index, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_none()) {
                if let Some(known_needs) = lacking.remove(&index) {
                    needs.extend(known_needs);
                    meter.tick();
                    continue;
                }
                let view = View::with_parsed(&self.snapshot, std::mem::take(&mut parsed));
                let value = judge(&view, items[index]);
                let notes = view.into_notes();
                *result = (!notes.is_provisional()).then_some(Judged { value, trace: notes.trace });
                needs.extend(notes.needs);
                probes.extend(notes.probes);
                self.printer.learn(notes.consulted);
                if items.len() == 1 {
                    parsed = notes.parsed;
                }
                meter.tick();
            }
            if needs.is_empty() && probes.is_empty() {
                return Ok(results.into_iter().flatten().collect());
            }
            match items {
                [only] => self.fetch_and_work_ahead(needs, &mut parsed, |view| drop(judge(view, only))).await?,
                _ => self.fetch(needs).await?,
            }
            if let Some(known) = &mut self.snapshot.storage {
                known.extend(self.storage.probe(probes).await);
            }
        }
        Err(Error::cluster(format!("gave up after {MAX_ROUNDS} rounds of reading")))
    }

    /// A service can take far longer than the API server's own objects. So `judge` gets those as soon as they are in, for
    /// the sake of what it keeps in `parsed`.
    async fn fetch_and_work_ahead(
        &mut self,
        needs: BTreeSet<Need>,
        parsed: &mut ParsedObjects,
        judge: impl Fn(&View),
    ) -> Result<()> {
        let (slow, quick): (BTreeSet<_>, BTreeSet<_>) =
            needs.into_iter().partition(|it| matches!(it, Need::Service { .. }));
        let Some(cluster) = self.cluster().filter(|_| !slow.is_empty() && !quick.is_empty()) else {
            return self.fetch(&slow | &quick).await;
        };
        let mut answers = Vec::new();
        let ask = fetch_each(&cluster, slow, MAX_CONCURRENT_PROXIED, |need, answer| answers.push((need, answer)));
        let work = async {
            self.fetch(quick).await?;
            let view = View::with_parsed(&self.snapshot, std::mem::take(parsed));
            judge(&view);
            *parsed = view.into_notes().parsed;
            Ok(())
        };
        Box::pin(try_join(ask, work)).await?;
        for (need, answer) in answers {
            self.record(need, answer);
        }
        Ok(())
    }

    async fn fetch(&mut self, needs: BTreeSet<Need>) -> Result<()> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        let most = if needs.iter().all(Need::is_text) { MAX_CONCURRENT_PROXIED } else { MAX_CONCURRENT_REQUESTS };
        self.metric_caches.refresh_for(&cluster, &needs, MAX_CONCURRENT_PROXIED).await;
        fetch_each(&cluster, needs, most, |need, answer| self.record(need, answer)).await?;
        if self.snapshot.clock.basis == Basis::Server {
            self.snapshot.clock.now = cluster.now();
        }
        Ok(())
    }

    fn record(&mut self, need: Need, answer: Result<Answer, Unread>) {
        if let (Some(_), Ok(Answer::Text(text))) = (need.metrics_of(), &answer) {
            self.snapshot.samples.add(&need, Timestamp::now(), text);
        }
        self.snapshot.record(need, answer);
    }
}

/// Makes at most `most` requests at a time, and hands each answer to `take` as it comes.
async fn fetch_each(
    cluster: &Cluster,
    needs: BTreeSet<Need>,
    most: usize,
    mut take: impl FnMut(Need, Result<Answer, Unread>),
) -> Result<()> {
    // A list takes the server longest, so it goes first.
    let mut needs = Vec::from_iter(needs);
    needs.sort_by_key(|need| !matches!(need, Need::List(_) | Need::Owners(_)));
    let mut meter = Meter::new("Reading details", Some(needs.len()));
    let requests =
        needs.into_iter().map(async |need| Box::pin(cluster.fetch(&need)).await.map(|answer| (need, answer)));
    let mut answers = stream::iter(requests).buffer_unordered(most);
    while let Some((need, answer)) = answers.try_next().await? {
        take(need, answer);
        meter.tick();
    }
    Ok(())
}
