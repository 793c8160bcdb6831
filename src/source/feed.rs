//! An endless stream of updates for one listing. It lists and watches, and starts over after a refusal or a failure.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, LocalBoxStream};
use tokio::time::Instant;

use crate::cluster::{Cluster, WatchEvent};
use crate::snapshot::{Listing, Object, ObjectRef, Unread};

/// A refused list is tried again, since a right may be granted or a CRD installed. A server that is starting refuses
/// too, so the first pause is short. It doubles up to the longest.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);
const MAX_PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

pub enum FeedUpdate {
    /// Every object of the listing, or why it cannot be listed.
    Whole(Result<Vec<Object>, Unread>),
    Changed(Object),
    Gone(ObjectRef),
    /// What we have is still up to date.
    Unchanged,
    /// What we have may be out of date from now on, until it comes whole again.
    Lost(String),
}

/// Where the listing can be listed and not watched, it is listed again after each `poll`.
pub fn of(cluster: &Cluster, listing: Listing, poll: Duration) -> LocalBoxStream<'_, FeedUpdate> {
    let feed = Feed {
        cluster,
        listing,
        poll,
        stage: Stage::Pausing { until: Instant::now() },
        listed_at: None,
        has_watch_failed: false,
        pause_after_refusal: PAUSE_AFTER_REFUSAL,
    };
    stream::unfold(feed, async |mut feed| Some((feed.next().await, feed))).boxed_local()
}

struct Feed<'c> {
    cluster: &'c Cluster,
    listing: Listing,
    poll: Duration,
    stage: Stage<'c>,
    /// When the present watch brought its list, if it has.
    listed_at: Option<Instant>,
    /// Whether a watch has broken, and none has worked since.
    has_watch_failed: bool,
    pause_after_refusal: Duration,
}

enum Stage<'c> {
    Pausing { until: Instant },
    Watching(LocalBoxStream<'c, Result<WatchEvent, Unread>>),
}

impl Feed<'_> {
    async fn next(&mut self) -> FeedUpdate {
        loop {
            let update = match &mut self.stage {
                Stage::Pausing { until } => {
                    tokio::time::sleep_until(*until).await;
                    self.listed_at = None;
                    self.stage = Stage::Watching(self.cluster.watch(self.listing.clone()).boxed_local());
                    None
                }
                Stage::Watching(watch) => match watch.next().await {
                    Some(Ok(event)) => self.on_event(event),
                    Some(Err(why)) => self.on_failure(why),
                    None => self.on_failure(Unread::Failed("the watch has ended".to_owned())),
                },
            };
            if let Some(update) = update {
                return update;
            }
        }
    }

    fn on_event(&mut self, event: WatchEvent) -> Option<FeedUpdate> {
        let update = match event {
            WatchEvent::Listed(objects) => {
                self.listed_at = Some(Instant::now());
                self.pause_after_refusal = PAUSE_AFTER_REFUSAL;
                return Some(FeedUpdate::Whole(Ok(objects)));
            }
            WatchEvent::Interrupted(failure) => return self.on_failure(Unread::Failed(failure.to_string())),
            WatchEvent::Resumed => return None,
            WatchEvent::Added(object) | WatchEvent::Modified(object) => FeedUpdate::Changed(object),
            WatchEvent::Deleted(object) => FeedUpdate::Gone(object.id().clone()),
            WatchEvent::Unchanged => FeedUpdate::Unchanged,
        };
        self.has_watch_failed = false;
        Some(update)
    }

    /// Sets the time at which to list again. A broken watch is never resumed, since the server may come back with other
    /// data, as it does from a backup.
    fn on_failure(&mut self, why: Unread) -> Option<FeedUpdate> {
        let now = Instant::now();
        let (until, update) = match (self.listed_at, why) {
            // Listing works and watching does not, so the list is polled.
            (Some(listed_at), Unread::Forbidden(_)) => (listed_at + self.poll, None),
            (Some(listed_at), _) if self.has_watch_failed => (listed_at + self.poll, None),
            (None, why @ (Unread::Forbidden(_) | Unread::NotInstalled(_))) => {
                let pause = self.pause_after_refusal;
                self.pause_after_refusal = MAX_PAUSE_AFTER_REFUSAL.min(pause * 2);
                (now + pause, Some(FeedUpdate::Whole(Err(why))))
            }
            (_, why) => (now + PAUSE_AFTER_FAILURE, Some(FeedUpdate::Lost(why.to_string()))),
        };
        self.has_watch_failed = self.listed_at.is_some();
        self.stage = Stage::Pausing { until };
        update
    }
}
