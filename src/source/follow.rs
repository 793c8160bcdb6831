//! Keeps a snapshot up to date by watches, for judgements that are made again and again.
//!
//! What no watch covers, such as a log or one ConfigMap, is read again only for a judgement that has used it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{LocalBoxStream, SelectAll};

use super::driver::Source;
use super::feed::{self, FeedUpdate};
use super::feed_states::FeedStates;
pub use super::feed_states::Link;
use super::judged::Judged;
use super::requests::Reply;
use crate::base::error::Result;
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::cluster::{Cluster, RunningClock};
use crate::snapshot::{Answer, Clock, Kind, Listing, Need, Object, Trace, Unread, View};

/// How long an answer is used that is neither watched nor polled. It is well below the age at which a Lease expires.
const ANSWER_LIFETIME: Duration = Duration::from_secs(30);
/// When to ask Flink again after a refusal, since the right may have been granted.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(5);
/// Events come in bursts. Those within this time of the first are judged together.
const BURST_WINDOW: Duration = Duration::from_millis(100);
/// How far our clock may be ahead of the server's before it is set back.
const MAX_CLOCK_LEAD: SignedDuration = SignedDuration::from_mins(2);

pub struct Follower<'c> {
    source: Source,
    cluster: &'c Cluster,
    /// How often to ask for what cannot be watched: Flink's answers, and lists that we lack the right to watch.
    poll: Duration,
    updates: SelectAll<LocalBoxStream<'c, (Listing, FeedUpdate)>>,
    feed_states: FeedStates,
    /// When each request was made that no feed covers.
    asked: BTreeMap<Need, Instant>,
    clock: RunningClock,
}

impl<'c> Follower<'c> {
    pub fn new(mut source: Source, cluster: &'c Cluster, poll: Duration) -> Self {
        source.snapshot.follow();
        Self {
            source,
            cluster,
            poll,
            updates: SelectAll::new(),
            feed_states: FeedStates::default(),
            asked: BTreeMap::new(),
            clock: RunningClock::showing(cluster.now()),
        }
    }

    pub fn watch(&mut self, listings: impl IntoIterator<Item = Listing>) {
        for listing in listings {
            if self.feed_states.add(&listing) {
                self.asked.remove(&Need::List(listing.clone()));
                let feed = feed::of(self.cluster, listing.clone(), self.poll);
                self.updates.push(feed.map(move |update| (listing.clone(), update)).boxed_local());
            }
        }
    }

    /// Watches every list that `judge` lacks.
    pub fn watch_lists_of<T>(&mut self, judge: impl Fn(&View) -> T) {
        let view = View::new(&self.source.snapshot);
        judge(&view);
        for need in view.into_notes().needs {
            if let Need::List(listing) = need {
                self.watch([listing]);
            }
        }
    }

    pub fn link(&self) -> Link {
        self.feed_states.overall()
    }

    /// While the link is up, the time up to which the watches have told of every change.
    pub fn heard(&self) -> Option<Instant> {
        self.feed_states.heard()
    }

    pub fn poll(&self) -> Duration {
        self.poll
    }

    pub fn cluster(&self) -> &'c Cluster {
        self.cluster
    }

    pub fn clock(&self) -> Clock {
        Clock { now: self.now(), ..self.source.snapshot.clock }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now().max(self.cluster.now())
    }

    /// Waits for a change, or until `limit` has passed, and shows `note` each version of an object that goes by.
    pub async fn listen(&mut self, limit: Duration, mut note: impl FnMut(&Object)) {
        let mut until = tokio::time::Instant::now() + limit;
        while let Ok(next) = tokio::time::timeout_at(until, self.updates.next()).await {
            let Some((listing, update)) = next else { return tokio::time::sleep_until(until).await };
            until = until.min(tokio::time::Instant::now() + BURST_WINDOW);
            if let FeedUpdate::Changed(object) = &update {
                note(object);
            }
            self.apply(listing, update);
            // While there is a backlog, the next update is always ready and the time-out never fires.
            if tokio::time::Instant::now() >= until {
                return;
            }
        }
    }

    fn apply(&mut self, listing: Listing, update: FeedUpdate) {
        let update = match update {
            // Otherwise one list that the server cannot give would stop every judgement.
            FeedUpdate::Lost(why) if self.feed_states.fails_alone(&listing) => {
                FeedUpdate::Whole(Err(Unread::Failed(why)))
            }
            update => update,
        };
        self.feed_states.note(&listing, &update);
        match update {
            FeedUpdate::Changed(object) => self.source.snapshot.put(object),
            FeedUpdate::Gone(id) => self.source.snapshot.delete(&id),
            FeedUpdate::Whole(objects) => self.record_list(listing, objects),
            FeedUpdate::Unchanged | FeedUpdate::Lost(_) => {}
        }
    }

    fn record_list(&mut self, listing: Listing, objects: Result<Vec<Object>, Unread>) {
        let snapshot = &mut self.source.snapshot;
        let need = Need::List(listing);
        // The wording of one failure varies, and each change of it would have every subject judged again.
        if let (Some(Unread::Failed(_)), Err(Unread::Failed(_))) = (snapshot.failure(&need), &objects) {
            return;
        }
        if let Err(why) = &objects
            && snapshot.answers().any(|(known, answer)| *known == need && answer.is_ok())
        {
            let resource = need.kind().resource();
            self.source.printer.warn(&format!("going on without {resource} on {}: {why}", self.cluster.name()));
        }
        snapshot.record(need, objects.map(Answer::Objects));
    }

    /// Judges from what the watches have brought. `earlier` is what the same judgements read the last time.
    pub async fn judge_each<'t, I, T>(
        &mut self,
        items: &[I],
        earlier: impl IntoIterator<Item = &'t Trace>,
        judge: impl Fn(&View, &I) -> T,
    ) -> Result<Vec<Judged<T>>> {
        let used = earlier.into_iter().flat_map(|trace| &trace.needs);
        let is_stale = |need: &&Need| self.asked.get(need).is_some_and(|at| at.elapsed() >= self.lifetime(need));
        let stale: BTreeSet<_> = used.filter(is_stale).cloned().collect();
        self.asked.extend(stale.iter().map(|need| (need.clone(), Instant::now())));
        self.source.fetch(stale).await?;
        self.set_clock();
        let mut all = self.source.settle(&items.iter().collect::<Vec<_>>(), &judge).await?;
        for Judged { trace, .. } in &mut all {
            trace.needs.retain(|need| !self.feed_states.cover(need));
            for need in &trace.needs {
                self.asked.entry(need.clone()).or_insert_with(Instant::now);
            }
            self.source.snapshot.keep_versions_of(trace.watched.iter().cloned());
        }
        Ok(all)
    }

    /// Judges from what is at hand, without a request. The trace also has the reads that the judgement lacked, and the
    /// value must not be used while there are any.
    pub fn attempt<T>(&mut self, judge: impl Fn(&View) -> T) -> (T, Trace) {
        self.set_clock();
        let view = View::new(&self.source.snapshot);
        let value = judge(&view);
        let mut notes = view.into_notes();
        notes.trace.needs.retain(|need| !self.feed_states.cover(need));
        notes.trace.needs.append(&mut notes.needs);
        self.source.printer.learn(notes.consulted);
        self.source.snapshot.keep_versions_of(notes.trace.watched.iter().cloned());
        (value, notes.trace)
    }

    /// Whether `need` must be asked for a judgement that fell due at `since`. What Flink said before then does not
    /// count.
    pub fn is_outdated(&self, need: &Need, since: Instant) -> bool {
        let lifetime = if self.is_polled(need) { Duration::ZERO } else { ANSWER_LIFETIME };
        self.asked.get(need).is_none_or(|asked| *asked + lifetime < since)
    }

    pub fn record(&mut self, Reply { need, answer, asked }: Reply) {
        self.asked.insert(need.clone(), asked);
        self.source.record(need, answer);
    }

    /// When the oldest polled answer of a judgement was asked for. A failed request does not count, as it told nothing.
    pub fn oldest_polled(&self, trace: &Trace) -> Option<Instant> {
        let answered = trace.needs.iter().filter(|need| self.source.snapshot.failure(need).is_none());
        answered.filter(|need| self.is_polled(need)).filter_map(|need| self.asked.get(need).copied()).min()
    }

    /// Judges from requests of its own, which cannot be out of step as two watches can.
    pub async fn read_afresh<I, T>(&mut self, items: &[I], judge: impl Fn(&View, &I) -> T) -> Result<Vec<T>> {
        self.set_clock();
        self.source.blank().read_each(items, judge).await
    }

    /// What `judge` will say after `span` if nothing changes, unless that would take another read.
    pub fn foresee<T>(&mut self, span: Duration, judge: impl Fn(&View) -> T) -> Option<T> {
        self.source.snapshot.clock.now = time::after(self.now(), span.try_into().unwrap_or(SignedDuration::MAX));
        let view = View::new(&self.source.snapshot);
        let value = judge(&view);
        if view.is_provisional() { None } else { Some(value) }
    }

    /// Returns a test of whether anything that a trace has read has changed since the last call, or `None` if nothing
    /// at all has changed.
    pub fn take_changes(&mut self) -> Option<impl Fn(&Trace) -> bool + use<>> {
        let changes = self.source.snapshot.take_changes();
        if changes.is_empty() {
            return None;
        }
        // Traces leave out the lists that are watched, so it touches every trace if one of those fails or comes back.
        let touches_all =
            self.feed_states.listings().any(|listing| changes.needs.contains(&Need::List(listing.clone())));
        Some(move |trace: &Trace| touches_all || changes.touch(trace))
    }

    /// How soon a judgement must be made again for the sake of answers that no watch covers. Most of those set no
    /// limit, since they change only along with a watched object.
    pub fn time_until_refresh(&self, trace: &Trace) -> Option<Duration> {
        trace.needs.iter().filter_map(|need| self.refresh_interval(need)).min()
    }

    fn refresh_interval(&self, need: &Need) -> Option<Duration> {
        let failure = self.source.snapshot.failure(need);
        if matches!((need, failure), (Need::Flink { .. }, Some(Unread::Forbidden(_)))) {
            return Some(PAUSE_AFTER_REFUSAL);
        }
        let has_failed = matches!(failure, Some(Unread::Failed(_) | Unread::TimedOut(_)));
        if has_failed || self.is_polled(need) { Some(self.poll) } else { None }
    }

    /// Drops every answer that none of these has used.
    pub fn keep_only<'t>(&mut self, traces: impl Iterator<Item = &'t Trace> + Clone) {
        let used: BTreeSet<_> = traces.clone().flat_map(|trace| &trace.needs).collect();
        let is_watched = |need: &Need| match need {
            Need::List(listing) => self.feed_states.listings().any(|watched| watched == listing),
            _ => false,
        };
        let answered = self.source.snapshot.answers().map(|(need, _)| need);
        let unused: Vec<_> = answered.filter(|need| !used.contains(need) && !is_watched(need)).cloned().collect();
        for need in unused {
            self.asked.remove(&need);
            self.source.snapshot.release(&need);
        }
        self.source.snapshot.keep_versions_only_of(traces.flat_map(|trace| &trace.watched).cloned().collect());
        self.source.printer.release_learned();
    }

    /// Whether its answer can change at any time, with no watch to tell of that.
    fn is_polled(&self, need: &Need) -> bool {
        match (need, self.source.snapshot.failure(need)) {
            (Need::Flink { .. }, failure) => !matches!(failure, Some(Unread::Forbidden(_))),
            (Need::Get(id), None) => self.may_not_list(&id.kind),
            _ => false,
        }
    }

    /// How long an answer is used. A JobManager that has timed out is asked less often, as it would keep us waiting
    /// again.
    fn lifetime(&self, need: &Need) -> Duration {
        match (need, self.source.snapshot.failure(need)) {
            (Need::Flink { .. } | Need::Service { .. }, None | Some(Unread::Failed(_))) => self.poll,
            (Need::Get(id), None) if self.may_not_list(&id.kind) => self.poll,
            _ => ANSWER_LIFETIME,
        }
    }

    fn may_not_list(&self, kind: &Kind) -> bool {
        let is_refused = |listing: &Listing| self.source.snapshot.failure(&Need::List(listing.clone())).is_some();
        self.feed_states.listings().any(|listing| listing.kind == *kind && is_refused(listing))
    }

    /// Our own clock may run fast, or stand still while the machine sleeps.
    fn set_clock(&mut self) {
        let server = self.cluster.now();
        let ours = self.clock.now();
        if server > ours || (self.link() == Link::Up && ours.duration_since(server) > MAX_CLOCK_LEAD) {
            self.clock = RunningClock::showing(server);
        }
        self.source.snapshot.clock.now = self.now();
    }
}
