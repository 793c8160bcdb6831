//! All that one listing selects, for as long as we run, whatever our rights are and whatever befalls the server.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, LocalBoxStream};

use crate::cluster::{Cluster, WatchEvent};
use crate::snapshot::{Listing, Object, ObjectRef, Unread};

/// A right may be granted, or a CRD installed.
const AFTER_REFUSAL: Duration = Duration::from_mins(5);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

pub enum News {
    /// All that there is, or why we cannot have it.
    Whole(Result<Vec<Object>, Unread>),
    Changed(Object),
    Gone(ObjectRef),
    /// What we have may be out of date from now on.
    Lost(String),
    Resumed,
}

/// Where the listing may be listed and not watched, it is listed again after each `poll`.
pub fn of(cluster: &Cluster, listing: Listing, poll: Duration) -> LocalBoxStream<'_, News> {
    let feed = Feed {
        watch: cluster.watch(listing.clone()).boxed_local(),
        cluster,
        listing,
        poll,
        has_listed: false,
        pause: None,
    };
    stream::unfold(feed, async |mut feed| Some((feed.next().await, feed))).boxed_local()
}

struct Feed<'c> {
    cluster: &'c Cluster,
    listing: Listing,
    poll: Duration,
    watch: LocalBoxStream<'c, Result<WatchEvent, Unread>>,
    has_listed: bool,
    /// How long to wait for a new watch, once this one has ended.
    pause: Option<Duration>,
}

impl Feed<'_> {
    async fn next(&mut self) -> News {
        loop {
            if let Some(pause) = self.pause.take() {
                tokio::time::sleep(pause).await;
                (self.watch, self.has_listed) = (self.cluster.watch(self.listing.clone()).boxed_local(), false);
            }
            match self.watch.next().await {
                Some(Ok(WatchEvent::Listed(objects))) => {
                    self.has_listed = true;
                    return News::Whole(Ok(objects));
                }
                Some(Ok(WatchEvent::Added(object) | WatchEvent::Modified(object))) => return News::Changed(object),
                Some(Ok(WatchEvent::Deleted(object))) => return News::Gone(object.id().clone()),
                Some(Ok(WatchEvent::Interrupted(failure))) => return News::Lost(failure.to_string()),
                Some(Ok(WatchEvent::Resumed)) => return News::Resumed,
                Some(Err(Unread::Forbidden(_))) if self.has_listed => self.pause = Some(self.poll),
                Some(Err(why @ (Unread::Forbidden(_) | Unread::NotInstalled(_)))) => {
                    self.pause = Some(AFTER_REFUSAL);
                    return News::Whole(Err(why));
                }
                Some(Err(why)) => {
                    self.pause = Some(AFTER_FAILURE);
                    return News::Lost(why.to_string());
                }
                None => self.pause = Some(AFTER_FAILURE),
            }
        }
    }
}
