//! A job's latest run of failures, from Flink's history or else from the operator's Events.

use super::events::Event;
use super::rest::LiveJob;
use crate::base::time::{self, SignedDuration, Timestamp};

/// The tasks that one fault takes down report it within this time.
const ONE_FAILOVER: SignedDuration = SignedDuration::from_secs(5);
/// Failures further apart than this are not one run. A checkpoint takes 10 minutes to time out.
const LONGEST_GAP: SignedDuration = SignedDuration::from_mins(30);
/// The retries after one lost TaskManager are over by then.
const SHORTEST_LOOP: SignedDuration = SignedDuration::from_secs(30);
/// A job that has run for this long, and for twice as long as between its last failures, has recovered.
pub const RECOVERY: SignedDuration = SignedDuration::from_secs(90);
/// It takes this many failures to make a loop.
const FAILURES_IN_A_LOOP: usize = 3;
/// An Event's count is capped at this, to bound the work of listing its repeats.
const MAX_REPEATS: u64 = 10_000;

pub struct Failures {
    /// Newest first, and never empty.
    times: Vec<Timestamp>,
    /// The time at which this was known.
    now: Timestamp,
}

impl Failures {
    pub fn in_flink(job: &LiveJob) -> Option<Self> {
        let faults = job.exceptions.iter().filter(|exception| !is_expected(&exception.stacktrace));
        Self::of(faults.filter_map(|exception| exception.timestamp).collect(), job.now()?)
    }

    /// The failures that the Events report at or after `since`.
    pub fn in_events<'e>(
        events: impl Iterator<Item = &'e Event>,
        since: Option<Timestamp>,
        now: Timestamp,
    ) -> Option<Self> {
        let mut times = Vec::new();
        for event in events {
            if !is_expected(&event.message) {
                times.extend(times_of_repeats(event));
            }
        }
        // Events have their times only to the second.
        times.retain(|time| Some(time.as_second()) >= since.map(Timestamp::as_second));
        Self::of(times, now)
    }

    fn of(mut times: Vec<Timestamp>, now: Timestamp) -> Option<Self> {
        if times.is_empty() {
            return None;
        }
        times.sort_unstable_by(|a, b| b.cmp(a));
        times.dedup_by(|earlier, later| later.duration_since(*earlier) < ONE_FAILOVER);
        let run = 1 + times.windows(2).take_while(|pair| pair[0].duration_since(pair[1]) <= LONGEST_GAP).count();
        times.truncate(run);
        Some(Self { times, now })
    }

    pub fn count(&self) -> usize {
        self.times.len()
    }

    pub fn first(&self) -> Timestamp {
        self.times[self.count() - 1]
    }

    pub fn last(&self) -> Timestamp {
        self.times[0]
    }

    /// How long the job has gone without a failure.
    pub fn quiet(&self) -> SignedDuration {
        self.now.duration_since(self.last())
    }

    /// Whether it is too early to say that the job has got over them.
    pub fn are_recent(&self) -> bool {
        self.quiet() < SignedDuration::from_mins(5)
    }

    /// The usual time from one failure to the next, if the job is still in a loop of failures.
    pub fn loop_period(&self) -> Option<SignedDuration> {
        let third = self.times.get(FAILURES_IN_A_LOOP - 1)?;
        let period = self.last().duration_since(*third) / 2;
        let is_loop = self.last().duration_since(self.first()) >= SHORTEST_LOOP;
        let has_recovered = self.quiet() >= RECOVERY.max(period.saturating_mul(2));
        if is_loop && !has_recovered { Some(period) } else { None }
    }

    /// Such as `The job has failed 4 times in 2m, last 10s ago`.
    pub fn line(&self) -> String {
        let span = time::to_the_second(self.now.duration_since(self.first()));
        let quiet = time::to_the_second(self.quiet());
        match self.count() {
            1 => format!("The job failed {quiet} ago"),
            count => format!("The job has failed {count} times in {span}, last {quiet} ago"),
        }
    }
}

/// An Event has only a count and two times, so its repeats are assumed to be evenly spread between them.
fn times_of_repeats(event: &Event) -> Vec<Timestamp> {
    let (Some(first), Some(last)) = (event.first, event.last) else { return Vec::new() };
    let Ok(count) = i32::try_from(event.count.min(MAX_REPEATS)) else { return Vec::new() };
    let mut times = Vec::new();
    for repeats_back in 0..count {
        let offset = first.duration_since(last).saturating_mul(repeats_back).checked_div(count - 1);
        times.push(time::after(last, offset.unwrap_or_default()));
    }
    times
}

/// Whether the failure comes from a TaskManager that was told to stop, as when a node is drained.
fn is_expected(trace: &str) -> bool {
    trace.starts_with("org.apache.flink.util.FlinkExpectedException")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_loop(seconds_ago: &[i64]) -> bool {
        let now = Timestamp::UNIX_EPOCH;
        let times = seconds_ago.iter().map(|ago| now - SignedDuration::from_secs(*ago)).collect();
        Failures::of(times, now).is_some_and(|failures| failures.loop_period().is_some())
    }

    #[test]
    fn a_loop_is_three_failovers_that_have_not_stopped() {
        assert!(is_loop(&[10, 32, 54]));
        assert!(is_loop(&[900, 1_560, 2_220]), "each checkpoint times out");
        assert!(is_loop(&(0..40).collect::<Vec<_>>()), "it fails at once, every second");
        assert!(!is_loop(&[10, 10, 11, 11, 12]), "one failover of many regions");
        assert!(!is_loop(&[10, 18, 24, 26]), "retries on a TaskManager that is gone");
        assert!(!is_loop(&[100, 122, 144]), "it has recovered");
        assert!(!is_loop(&[10, 7_000, 14_000]), "unrelated failovers");
    }
}
