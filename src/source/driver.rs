//! Runs a pure judgement, fetches what it asked for, and runs it again.
//!
//! Files and a cluster look the same through it, except that files have nothing more to fetch.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{LocalBoxFuture, try_join};

use super::fetch::fetch_each;
use super::judged::{HeadStart, Judged};
use super::metric_caches::{MetricCaches, REFRESH_INTERVAL};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::base::words::counted;
use crate::cluster::Cluster;
use crate::snapshot::{Answer, Basis, Clock, Depth, Need, Origin, ParsedObjects, Probe, Snapshot, Unread, View};
use crate::storage::Storage;
use crate::terminal::{Meter, Printer};

const MAX_ROUNDS: usize = 16;
/// Each request takes a connection of its own.
const MAX_CONCURRENT_REQUESTS: usize = 8;
/// Requests that the API server only passes on cost it little, and each may take until its time-out.
const MAX_CONCURRENT_PROXIED: usize = 24;
const OBSERVE_INTERVAL: Duration = Duration::from_secs(1);

/// A snapshot, and the cluster behind it if there is one.
pub struct Source {
    pub(super) snapshot: Snapshot,
    cluster: Option<Rc<Cluster>>,
    storage: Storage,
    metric_caches: MetricCaches,
    /// It is shown every object that a judgement reads, so that it knows their secrets.
    pub(super) printer: Rc<Printer>,
}

/// How long a command waits where one reading cannot tell.
#[derive(Clone, Copy, Default)]
pub struct ObservationLimits {
    /// For further versions of an object.
    pub watching: Duration,
    /// Whether it waits for a second reading of a job's lag.
    pub for_trends: bool,
}

impl ObservationLimits {
    /// What `--observe` allows.
    pub fn of(observe: Duration) -> Self {
        Self { watching: observe, for_trends: observe > REFRESH_INTERVAL }
    }
}

/// A single item's judgement, and where it leaves the objects that it has parsed.
struct WorkAhead<'a> {
    judge: &'a dyn Fn(&View),
    parsed: &'a mut ParsedObjects,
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
        let clock = match at {
            Some(now) => Clock { now, basis: Basis::Given },
            None => Clock { now: cluster.now(), basis: Basis::Server },
        };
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
        self.snapshot.storage = if is_allowed { Some(BTreeMap::new()) } else { None };
    }

    pub fn cluster(&self) -> Option<Rc<Cluster>> {
        self.cluster.clone()
    }

    /// Must be called before anything is made that is meant to be applied.
    pub fn refuse_if_masked(&self) -> Result<()> {
        if !self.snapshot.is_masked() {
            return Ok(());
        }
        Err(Error::usage("this snapshot is masked, so what is made from it would write masks over secrets")
            .hint("take it with --show-secrets"))
    }

    /// Runs `judge` until it has all that it asks for, and returns its last answer.
    pub async fn read<T>(&mut self, judge: impl Fn(&View) -> T) -> Result<T> {
        let mut values = self.read_each(&[()], |view, ()| judge(view)).await?;
        Ok(values.remove(0))
    }

    pub async fn read_each<I, T>(&mut self, items: &[I], judge: impl Fn(&View, &I) -> T) -> Result<Vec<T>> {
        let all = self.settle(&items.iter().collect::<Vec<_>>(), &judge).await?;
        Ok(all.into_iter().map(|judged| judged.value).collect())
    }

    /// Like [`Self::read_each`], then reads again where a judgement asks for that and `patience` allows it.
    /// `prefetch` asks cheaply for what `judge` will want of Flink.
    pub async fn observe_each<I, T>(
        &mut self,
        items: &[I],
        patience: ObservationLimits,
        prefetch: impl Fn(&View, &I),
        judge: impl Fn(&View, &I) -> T,
    ) -> Result<Vec<T>> {
        let each: Vec<_> = items.iter().collect();
        let head_start = self.read_ahead(&each, prefetch, &judge).await;
        let mut all = self.settle_rest(&each, head_start, &judge).await?;
        if self.cluster.is_some() {
            self.watch_for_changes(items, &mut all, patience.watching, &judge).await?;
            if patience.for_trends {
                self.sample_again(items, &mut all, &judge).await?;
            }
        }
        Ok(all.into_iter().map(|judged| judged.value).collect())
    }

    /// Reads the objects that judgements want further versions of, and judges again, until none is wanted or time is
    /// up.
    async fn watch_for_changes<I, T>(
        &mut self,
        items: &[I],
        all: &mut [Judged<T>],
        patience: Duration,
        judge: &impl Fn(&View, &I) -> T,
    ) -> Result<()> {
        let started = Instant::now();
        let mut is_announced = false;
        while started.elapsed() < patience {
            let (open, slots): (Vec<_>, Vec<_>) =
                items.iter().zip(&mut *all).filter(|(_, slot)| !slot.trace.watched.is_empty()).unzip();
            if open.is_empty() {
                break;
            }
            if !is_announced {
                let count = counted(open.len(), "object");
                self.printer
                    .status(&format!("Watching {count} for up to {patience:?} to be sure (--observe=0 skips this)..."));
                is_announced = true;
            }
            tokio::time::sleep(OBSERVE_INTERVAL.min(patience)).await;
            let watched = slots.iter().flat_map(|slot| &slot.trace.watched);
            self.fetch(watched.cloned().map(Need::Get).collect()).await?;
            for (slot, judged) in slots.into_iter().zip(self.settle(&open, judge).await?) {
                *slot = judged;
            }
        }
        Ok(())
    }

    /// Waits for Flink's metrics to move on, and makes those judgements again that want a second reading.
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

    /// Judges and fetches in turn, until no item's judgement lacks anything.
    pub(super) async fn settle<I, T>(
        &mut self,
        items: &[&I],
        judge: &impl Fn(&View, &I) -> T,
    ) -> Result<Vec<Judged<T>>> {
        self.settle_rest(items, HeadStart::none(items.len()), judge).await
    }

    async fn settle_rest<I, T>(
        &mut self,
        items: &[&I],
        HeadStart { mut results, mut lacking }: HeadStart<T>,
        judge: &impl Fn(&View, &I) -> T,
    ) -> Result<Vec<Judged<T>>> {
        // Parsed objects are kept between rounds only for a single item. Those of a fleet would take too much memory.
        let mut parsed = ParsedObjects::default();
        for _ in 0..MAX_ROUNDS {
            let mut needs = BTreeSet::new();
            let mut probes = BTreeSet::new();
            let unsettled = results.iter().filter(|result| result.is_none()).count();
            let mut meter = Meter::new("Judging", Some(unsettled));
            for (index, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_none()) {
                if let Some(known_needs) = lacking.remove(&index) {
                    needs.extend(known_needs);
                    meter.tick();
                    continue;
                }
                let view = View::with_parsed(&self.snapshot, std::mem::take(&mut parsed));
                let value = judge(&view, items[index]);
                let notes = view.into_notes();
                if !notes.is_provisional() {
                    *result = Some(Judged { value, trace: notes.trace });
                }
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
            let judge_first = |view: &View| drop(judge(view, items[0]));
            let work_ahead = (items.len() == 1).then_some(WorkAhead { judge: &judge_first, parsed: &mut parsed });
            self.fetch_round(needs, probes, work_ahead).await?;
        }
        Err(Error::cluster(format!("gave up after {MAX_ROUNDS} rounds of reading")))
    }

    /// The future is boxed so that this is compiled once, and not into each kind of judgement.
    fn fetch_round<'a>(
        &'a mut self,
        needs: BTreeSet<Need>,
        probes: BTreeSet<Probe>,
        work_ahead: Option<WorkAhead<'a>>,
    ) -> LocalBoxFuture<'a, Result<()>> {
        let round = async move {
            match work_ahead {
                Some(work_ahead) => self.fetch_and_work_ahead(needs, work_ahead).await?,
                None => self.fetch(needs).await?,
            }
            if let Some(known) = &mut self.snapshot.storage {
                known.extend(self.storage.probe(probes).await);
            }
            Ok(())
        };
        round.boxed_local()
    }

    /// A request to a Service can take far longer than one for the API server's own objects. So `judge` runs as soon as
    /// the objects are in, and leaves them in `parsed` for the next round, while the Service has yet to answer.
    async fn fetch_and_work_ahead(
        &mut self,
        needs: BTreeSet<Need>,
        WorkAhead { judge, parsed }: WorkAhead<'_>,
    ) -> Result<()> {
        let (slow, quick): (BTreeSet<_>, BTreeSet<_>) =
            needs.into_iter().partition(|need| matches!(need, Need::Service { .. }));
        let Some(cluster) = self.cluster() else { return Ok(()) };
        if slow.is_empty() || quick.is_empty() {
            return self.fetch(&slow | &quick).await;
        }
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

    pub(super) async fn fetch(&mut self, needs: BTreeSet<Need>) -> Result<()> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        let most = if needs.iter().all(Need::is_text) { MAX_CONCURRENT_PROXIED } else { MAX_CONCURRENT_REQUESTS };
        self.metric_caches.refresh_for(&cluster, &needs, MAX_CONCURRENT_PROXIED).await;
        fetch_each(&cluster, needs, most, |need, answer| self.record(need, answer)).await?;
        if self.snapshot.clock.basis == Basis::Server {
            self.snapshot.clock.now = cluster.now();
        }
        Ok(())
    }

    pub(super) fn record(&mut self, need: Need, answer: Result<Answer, Unread>) {
        if need.metrics_of().is_some()
            && let Ok(Answer::Text(text)) = &answer
        {
            self.snapshot.samples.add(&need, Timestamp::now(), text);
        }
        self.snapshot.record(need, answer);
    }
}
