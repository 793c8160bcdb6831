//! Makes many requests side by side.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use crate::base::error::Result;
use crate::cluster::Cluster;
use crate::snapshot::{Answer, Need, Unread};
use crate::terminal::Meter;

/// Makes at most `most` requests at a time, and hands each answer to `take` as it comes.
pub async fn fetch_each(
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
