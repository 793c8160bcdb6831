//! Makes JobManagers refresh their caches of metrics.
//!
//! A JobManager answers a request for metrics out of its cache, however old that is, and only then refreshes it. So a
//! moment before the real request it gets one whose answer is thrown away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};

use crate::cluster::Cluster;
use crate::snapshot::{Need, ObjectRef};

/// Flink refreshes the cache no more often than this.
pub const REFRESH_INTERVAL: Duration = Duration::from_secs(10);
/// The time for the TaskManagers to answer the JobManager.
const REFRESH_TIME: Duration = Duration::from_millis(600);

/// When each JobManager was last made to refresh.
#[derive(Default)]
pub struct MetricCaches(BTreeMap<ObjectRef, Instant>);

impl MetricCaches {
    pub async fn refresh_for(&mut self, cluster: &Cluster, needs: &BTreeSet<Need>, most_at_once: usize) {
        self.0.retain(|_, refreshed| refreshed.elapsed() < REFRESH_INTERVAL);
        // One request for each JobManager is enough.
        let mut stale = BTreeMap::new();
        for need in needs {
            if let Some(service) = need.metrics_of()
                && !self.0.contains_key(service)
            {
                stale.insert(service, need);
            }
        }
        if stale.is_empty() {
            return;
        }
        let ask = async |need| drop(Box::pin(cluster.fetch(need)).await);
        stream::iter(stale.values().copied()).for_each_concurrent(most_at_once, ask).await;
        self.0.extend(stale.into_keys().map(|service| (service.clone(), Instant::now())));
        tokio::time::sleep(REFRESH_TIME).await;
    }
}
