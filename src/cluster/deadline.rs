//! A time limit on a piece of work.

use std::time::Duration;

/// `None` if the limit passes first. As in kubectl, zero means no limit.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    if limit.is_zero() { Some(work.await) } else { tokio::time::timeout(limit, work).await.ok() }
}
