//! How a repair or an action waits: for a savepoint, for a deletion, and then for its goal.
//!
//! It follows the cluster by watches. Two watches may be out of step, so it reads afresh before it ends the wait.

use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::snapshot::{Listing, Trace, View};
use crate::source::Source;
use crate::source::follow::{Follower, Link};

/// How often to judge again without an event, since a deadline passes without one.
const TICK: Duration = Duration::from_secs(1);
/// How often to ask for what cannot be watched, such as Flink's answers.
const POLL_INTERVAL: Duration = Duration::from_secs(3);
/// Objects are read one by one while the controller writes them, so a bad reading proves something only if it lasts.
pub const SETBACK_MUST_LAST: Duration = Duration::from_secs(3);

/// What one look at the cluster means for the wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading<O> {
    /// The wait ends with this outcome.
    Final(O),
    /// The wait ends with this outcome once it has been seen for so long without a break.
    IfItLasts(O, Duration),
    /// The wait goes on. This is its outcome if time runs out now.
    Open(O),
}

pub struct Wait<'a> {
    pub watches: &'a [Listing],
    /// Zero means no limit.
    pub patience: Duration,
}

impl Wait<'_> {
    /// This wait with only the time that is left of it. Even with none left, it looks once.
    pub fn begun_at(self, start: Instant) -> Self {
        if self.patience.is_zero() {
            return self;
        }
        Self { patience: self.patience.saturating_sub(start.elapsed()).max(Duration::from_nanos(1)), ..self }
    }

    /// Waits for as long as `condition` holds. Returns whether it still held when time ran out.
    pub async fn while_true(&self, source: &mut Source, condition: impl Fn(&View) -> bool) -> Result<bool> {
        let interpret = |holds: &bool| if *holds { Reading::Open(()) } else { Reading::Final(()) };
        let ((), still_holds) = self.until(source, condition, interpret).await?;
        Ok(still_holds)
    }

    /// Judges whenever something changes, until `interpret` ends the wait. Returns the outcome and the last judgement.
    pub async fn until<T, O: Copy + PartialEq>(
        &self,
        source: &mut Source,
        judge: impl Fn(&View) -> T,
        mut interpret: impl FnMut(&T) -> Reading<O>,
    ) -> Result<(O, T)> {
        let cluster = source.cluster();
        let mut follower = cluster.as_deref().map(|cluster| Follower::new(source.blank(), cluster, POLL_INTERVAL));
        let mut timer = WaitTimer { limit: self.patience, started: Instant::now(), suspected: None };
        loop {
            source.refresh().await?;
            let seen = source.read(&judge).await?;
            if let Some(outcome) = timer.outcome(interpret(&seen)) {
                return Ok((outcome, seen));
            }
            match &mut follower {
                Some(follower) => {
                    let seems_over = |seen: &T| timer.outcome(interpret(seen)).is_some();
                    self.follow(follower, &judge, seems_over).await?;
                }
                None => tokio::time::sleep(TICK).await,
            }
        }
    }

    /// Returns once the wait seems to be over, or the watches cannot be trusted.
    async fn follow<T>(
        &self,
        follower: &mut Follower<'_>,
        judge: impl Fn(&View) -> T,
        mut seems_over: impl FnMut(&T) -> bool,
    ) -> Result<()> {
        follower.watch(self.watches.iter().cloned());
        follower.keep_only([].iter());
        let mut trace = Trace::default();
        let started = Instant::now();
        loop {
            follower.listen(TICK, |_| {}).await;
            match follower.link() {
                Link::Up => {}
                Link::Starting if started.elapsed() >= TICK => return Ok(()),
                Link::Lost(_) if started.elapsed() >= POLL_INTERVAL => return Ok(()),
                Link::Starting | Link::Lost(_) => continue,
            }
            let judged = follower.judge_each(&[()], [&trace], |view, ()| judge(view)).await?.remove(0);
            trace = judged.trace;
            follower.keep_only([&trace].into_iter());
            if seems_over(&judged.value) {
                return Ok(());
            }
        }
    }
}

/// Decides from one reading after another when a wait is over.
struct WaitTimer<O> {
    limit: Duration,
    started: Instant,
    /// The outcome that has yet to last, and since when it has been seen.
    suspected: Option<(O, Instant)>,
}

impl<O: Copy + PartialEq> WaitTimer<O> {
    /// `None` while the wait goes on.
    fn outcome(&mut self, reading: Reading<O>) -> Option<O> {
        let earlier = self.suspected.take();
        let (outcome, is_final) = match reading {
            Reading::Final(outcome) => (outcome, true),
            Reading::Open(outcome) => (outcome, false),
            Reading::IfItLasts(outcome, span) => {
                let since = match earlier {
                    Some((earlier_outcome, since)) if earlier_outcome == outcome => since,
                    _ => Instant::now(),
                };
                self.suspected = Some((outcome, since));
                (outcome, since.elapsed() >= span)
            }
        };
        let is_late = !self.limit.is_zero() && self.started.elapsed() >= self.limit;
        if is_final || is_late { Some(outcome) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setback_counts_only_if_it_lasts_without_a_break() {
        let long_ago = Instant::now().checked_sub(SETBACK_MUST_LAST).unwrap();
        let patience = || WaitTimer { limit: Duration::ZERO, started: long_ago, suspected: Some(("bad", long_ago)) };
        assert_eq!(patience().outcome(Reading::IfItLasts("bad", SETBACK_MUST_LAST)), Some("bad"));
        assert_eq!(patience().outcome(Reading::IfItLasts("unread", SETBACK_MUST_LAST)), None);
        let mut interrupted = patience();
        assert_eq!(interrupted.outcome(Reading::Open("fine")), None);
        assert_eq!(interrupted.outcome(Reading::IfItLasts("bad", SETBACK_MUST_LAST)), None);
        assert_eq!(WaitTimer { limit: SETBACK_MUST_LAST, ..patience() }.outcome(Reading::Open("late")), Some("late"));
    }
}
