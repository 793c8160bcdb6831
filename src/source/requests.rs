//! Requests that are made beside the judging, so that one which hangs holds up only the judgement that needs it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::fetch::fetch_each;
use super::metric_caches::MetricCaches;
use crate::cluster::Cluster;
use crate::snapshot::{Answer, Need, Unread};

/// So many batches may keep the server busy at a time.
const MAX_BUSY_BATCHES: usize = 12;
/// A batch that takes longer than this is taken to be only waiting, and makes room for the next.
const BUSY_TIME: Duration = Duration::from_millis(200);
/// Each request takes a connection of its own. Together these stay below the usual limit of 1,024 open files.
const MAX_BATCHES: usize = 192;
const MAX_REQUESTS_OF_A_BATCH: usize = 4;
/// Answers that come within this time are handed over together, since every subject is looked at after each handover.
const GATHERING_TIME: Duration = Duration::from_millis(100);

pub struct Requests<'c> {
    cluster: &'c Cluster,
    /// All that is queued or under way.
    open: BTreeSet<Need>,
    urgent: VecDeque<BTreeSet<Need>>,
    routine: VecDeque<BTreeSet<Need>>,
    under_way: FuturesUnordered<LocalBoxFuture<'c, (u64, Vec<Reply>)>>,
    /// When each batch that is under way was begun, by its number.
    begun: BTreeMap<u64, Instant>,
    last_batch_number: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Urgent,
    Routine,
}

pub struct Reply {
    pub need: Need,
    pub answer: Result<Answer, Unread>,
    pub asked: Instant,
}

impl<'c> Requests<'c> {
    pub fn new(cluster: &'c Cluster) -> Self {
        Self {
            cluster,
            open: BTreeSet::new(),
            urgent: VecDeque::new(),
            routine: VecDeque::new(),
            under_way: FuturesUnordered::new(),
            begun: BTreeMap::new(),
            last_batch_number: 0,
        }
    }

    /// Queues those of `needs` that are not open already, as one batch whose answers come together.
    pub fn ask<'n>(&mut self, needs: impl IntoIterator<Item = &'n Need>, priority: Priority) {
        let batch: BTreeSet<_> = needs.into_iter().filter(|need| !self.open.contains(need)).cloned().collect();
        if batch.is_empty() {
            return;
        }
        self.open.extend(batch.iter().cloned());
        match priority {
            Priority::Urgent => self.urgent.push_back(batch),
            Priority::Routine => self.routine.push_back(batch),
        }
    }

    /// Whether one more batch could be under way before any has been answered.
    pub fn has_room(&self) -> bool {
        self.urgent.len() + self.routine.len() + self.begun.len() < MAX_BATCHES
    }

    /// Makes the requests until a batch has been answered, or returns `None` if there are none. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<Reply>> {
        loop {
            self.begin_more();
            let is_queued = !(self.urgent.is_empty() && self.routine.is_empty());
            tokio::select! {
                answered = self.under_way.next() => {
                    let (number, replies) = answered?;
                    self.begun.remove(&number);
                    for reply in &replies {
                        self.open.remove(&reply.need);
                    }
                    return Some(replies);
                }
                () = tokio::time::sleep(BUSY_TIME / 2), if is_queued => {}
            }
        }
    }

    /// Adds to `replies` until shortly after the first has come, which is never if nothing was asked.
    pub async fn gather(&mut self, replies: &mut Vec<Reply>) {
        let Some(first) = self.next().await else { return std::future::pending().await };
        replies.extend(first);
        let until = tokio::time::Instant::now() + GATHERING_TIME;
        while let Ok(Some(more)) = tokio::time::timeout_at(until, self.next()).await {
            replies.extend(more);
        }
    }

    fn begin_more(&mut self) {
        let recent = self.begun.values().rev().take_while(|begun| begun.elapsed() < BUSY_TIME).count();
        let room = MAX_BUSY_BATCHES.saturating_sub(recent).min(MAX_BATCHES - self.begun.len());
        for _ in 0..room {
            let Some(batch) = self.urgent.pop_front().or_else(|| self.routine.pop_front()) else { return };
            self.last_batch_number += 1;
            let number = self.last_batch_number;
            self.begun.insert(number, Instant::now());
            self.under_way.push(fetch(self.cluster, batch).map(move |replies| (number, replies)).boxed_local());
        }
    }
}

async fn fetch(cluster: &Cluster, mut batch: BTreeSet<Need>) -> Vec<Reply> {
    let asked = Instant::now();
    // Flink's cache of metrics is out of date by each poll.
    MetricCaches::default().refresh_for(cluster, &batch, MAX_REQUESTS_OF_A_BATCH).await;
    let mut replies = Vec::new();
    let take = |need, answer| replies.push(Reply { need, answer, asked });
    if let Err(error) = fetch_each(cluster, batch.clone(), MAX_REQUESTS_OF_A_BATCH, take).await {
        batch.retain(|need| replies.iter().all(|reply| reply.need != *need));
        let failed = |need| Reply { need, answer: Err(Unread::Failed(error.to_string())), asked };
        replies.extend(batch.into_iter().map(failed));
    }
    replies
}
