//! The limits on requests to storage: how long they may take, how often they are retried, and how many run at once.

use std::time::Duration;

use object_store::{ClientConfigKey, RetryConfig};

use crate::snapshot::Unread;

/// How long a server may stay silent.
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(20);
/// How long a listing with all its pages, or a download, may take.
pub const TRANSFER_DEADLINE: Duration = Duration::from_mins(15);
pub const MAX_CONCURRENT_REQUESTS: usize = 16;

/// A request that has failed at once is made once more. One that has timed out is not.
pub fn retry() -> RetryConfig {
    RetryConfig { max_retries: 1, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() }
}

/// The library's own limit is on a whole answer, which a large `_metadata` would exceed on a slow link.
pub fn time_limits() -> [(ClientConfigKey, String); 2] {
    [
        (ClientConfigKey::ReadTimeout, format!("{}s", REQUEST_DEADLINE.as_secs())),
        (ClientConfigKey::Timeout, format!("{}s", TRANSFER_DEADLINE.as_secs())),
    ]
}

pub async fn within<T>(deadline: Duration, work: impl Future<Output = T>) -> Result<T, Unread> {
    let late = |_| Unread::TimedOut(format!("storage timed out after {deadline:?}"));
    tokio::time::timeout(deadline, work).await.map_err(late)
}
