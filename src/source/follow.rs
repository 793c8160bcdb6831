//! Keeps a source up to date by watches, for a judgement that is made again and again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{self, LocalBoxStream, SelectAll};

use super::Source;
use crate::base::error::Result;
use crate::base::time::Timestamp;
use crate::cluster::{Cluster, RunningClock, WatchEvent};
use crate::snapshot::{Answer, Listing, Need, Object, Read, Unread, View};

/// What no watch covers, such as the operator's own Deployment, is read again this often.
const REREAD: Duration = Duration::from_secs(30);
/// Everything is, while something that can be listed cannot be watched. So is Flink, which cannot be watched at all.
const POLL: Duration = Duration::from_secs(3);
/// Events come in bursts, which one judgement will do for.
const BURST: Duration = Duration::from_millis(100);

pub struct Follower<'c> {
    pub source: Source,
    events: SelectAll<LocalBoxStream<'c, (Listing, Result<WatchEvent>)>>,
    /// The watches that are not delivering.
    broken: BTreeSet<Listing>,
    /// When the snapshot was last emptied; `None` if it should be now.
    since: Option<Instant>,
    flink_since: Instant,
    clock: RunningClock,
}

impl<'c> Follower<'c> {
    pub fn new(source: Source, cluster: &'c Cluster, listings: BTreeSet<Listing>) -> Self {
        let watch =
            |listing: Listing| cluster.watch(listing.clone()).map(move |it| (listing.clone(), it)).boxed_local();
        let events = stream::select_all(listings.into_iter().map(watch));
        Self {
            source,
            events,
            broken: BTreeSet::new(),
            since: Some(Instant::now()),
            flink_since: Instant::now(),
            clock: RunningClock::showing(cluster.now()),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Has the next judgement read everything afresh.
    pub fn distrust(&mut self) {
        self.since = None;
    }

    /// Waits for a change, or until `limit` has passed, and shows `note` each version of an object that goes by.
    pub async fn listen(&mut self, limit: Duration, mut note: impl FnMut(&Object)) {
        let mut until = tokio::time::Instant::now() + limit;
        while let Ok(next) = tokio::time::timeout_at(until, self.events.next()).await {
            let Some((listing, event)) = next else { return tokio::time::sleep_until(until).await };
            until = until.min(tokio::time::Instant::now() + BURST);
            let snapshot = &mut self.source.snapshot;
            match event {
                Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                    note(&object);
                    snapshot.record(Need::Get(object.id().clone()), Ok(Answer::Objects(vec![object])));
                }
                Ok(WatchEvent::Deleted(object)) => {
                    snapshot.record(Need::Get(object.id().clone()), Ok(Answer::Objects(Vec::new())));
                }
                Ok(WatchEvent::Listed(_) | WatchEvent::Resumed) => {
                    self.broken.remove(&listing);
                    self.distrust();
                }
                Ok(WatchEvent::Interrupted(_)) | Err(_) => drop(self.broken.insert(listing)),
            }
        }
    }

    /// As [`Source::read_each`].
    pub async fn read_each<I, T>(&mut self, items: &[I], judge: impl Fn(&View, &I) -> T) -> Result<Vec<T>> {
        let is_out_of_reach = |it| {
            matches!(
                View::new(&self.source.snapshot).list(it),
                Read::Unread(Unread::Forbidden(_) | Unread::NotInstalled(_))
            )
        };
        let lifetime = if self.broken.iter().all(is_out_of_reach) { REREAD } else { POLL };
        if self.since.is_none_or(|since| since.elapsed() >= lifetime) {
            self.source.forget();
            self.since = Some(Instant::now());
        }
        if self.flink_since.elapsed() >= POLL {
            self.source.snapshot.forget_flink();
            self.flink_since = Instant::now();
        }
        if let Some(server) = self.source.cluster().map(|cluster| cluster.now()).filter(|server| *server > self.now()) {
            self.clock = RunningClock::showing(server);
        }
        self.source.snapshot.clock.now = self.now();
        self.source.read_each(items, judge).await
    }
}
