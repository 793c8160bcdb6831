//! Verdicts with their ages. Whether one has expired is decided when it is shown, so it expires even if the judging
//! hangs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::analysis::summary::{ClusterSummary, JobSummary};

/// The age at which good news no longer counts. It is twice the time between two polls of Flink, and three times as
/// long as a working watch stays silent.
pub const EXPIRY: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct DatedJobSummary {
    pub standing: Arc<JobSummary>,
    /// When the oldest of its evidence was last known to be true.
    pub as_of: Instant,
}

/// What is known of one cluster's jobs.
#[derive(Clone)]
pub struct DatedClusterSummary {
    pub context: String,
    /// When the list of jobs was last known to be complete, or `None` while some are known to be missing.
    pub complete_as_of: Option<Instant>,
    pub jobs: Arc<[DatedJobSummary]>,
}

impl DatedClusterSummary {
    pub fn unreached(context: String) -> Self {
        Self { context, complete_as_of: None, jobs: [].into() }
    }

    pub fn is_up(&self) -> bool {
        self.complete_as_of.is_some_and(|time| time.elapsed() < EXPIRY)
    }

    /// What can still be said at this moment.
    pub fn now(&self) -> ClusterSummary {
        let now = Instant::now();
        let jobs = self.jobs.iter().map(|job| job.at(now)).collect();
        ClusterSummary { context: self.context.clone(), is_up: self.is_up(), jobs }
    }
}

impl DatedJobSummary {
    fn at(&self, now: Instant) -> JobSummary {
        let age = now.duration_since(self.as_of);
        let standing = if age < EXPIRY { JobSummary::clone(&self.standing) } else { self.standing.without_good_news() };
        JobSummary { age: Some(age), ..standing }
    }
}
