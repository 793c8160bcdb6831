//! The one wait of a repair or an action: for a savepoint, for a deletion, and then for the goal.
//!
//! It follows by watch. Two watches may be out of step, so whatever would end the wait is read afresh first.

use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::snapshot::{Listing, Trace, View};
use crate::source::Source;
use crate::source::follow::{Follower, Link};

/// Deadlines pass without any event.
const TICK: Duration = Duration::from_secs(1);
/// For what cannot be watched, such as Flink's answers.
const POLL: Duration = Duration::from_secs(3);
/// Objects are read one by one while the controller writes them, so a bad reading proves something only if it lasts.
pub const DOUBT: Duration = Duration::from_secs(3);

/// What one look at the cluster comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading<O> {
    Final(O),
    /// Final once it has been seen for so long.
    IfItLasts(O, Duration),
    /// What it comes to if time runs out now.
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

    /// Judges whenever something changes, until `read` finds that final. Gives the outcome and the last judgement.
    pub async fn until<T, O: Copy + PartialEq>(
        &self,
        source: &mut Source,
        judge: impl Fn(&View) -> T,
        mut read: impl FnMut(&T) -> Reading<O>,
    ) -> Result<(O, T)> {
        let cluster = source.cluster();
        let mut follower = cluster.as_deref().map(|cluster| Follower::new(source.blank(), cluster, POLL));
        let mut clock = Patience { limit: self.patience, started: Instant::now(), suspected: None };
        loop {
            source.refresh().await?;
            let seen = source.read(&judge).await?;
            if let Some(outcome) = clock.outcome(read(&seen)) {
                return Ok((outcome, seen));
            }
            match &mut follower {
                Some(follower) => self.follow(follower, &judge, |seen| clock.outcome(read(seen)).is_some()).await?,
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
        let (mut trace, started) = (Trace::default(), Instant::now());
        loop {
            follower.listen(TICK, |_| {}).await;
            match follower.link() {
                Link::Up => {}
                Link::Starting if started.elapsed() >= TICK => return Ok(()),
                Link::Lost(_) if started.elapsed() >= POLL => return Ok(()),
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

struct Patience<O> {
    limit: Duration,
    started: Instant,
    /// The outcome that has yet to last, and since when it has been seen.
    suspected: Option<(O, Instant)>,
}

impl<O: Copy + PartialEq> Patience<O> {
    /// `None` while the wait goes on.
    fn outcome(&mut self, reading: Reading<O>) -> Option<O> {
        let earlier = self.suspected.take();
        let (outcome, is_final) = match reading {
            Reading::Final(outcome) => (outcome, true),
            Reading::Open(outcome) => (outcome, false),
            Reading::IfItLasts(outcome, span) => {
                let since = earlier.filter(|(same, _)| *same == outcome).map_or_else(Instant::now, |(_, since)| since);
                self.suspected = Some((outcome, since));
                (outcome, since.elapsed() >= span)
            }
        };
        let is_late = !self.limit.is_zero() && self.started.elapsed() >= self.limit;
        (is_final || is_late).then_some(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setback_counts_only_if_it_lasts_without_a_break() {
        let long_ago = Instant::now().checked_sub(DOUBT).unwrap();
        let patience = || Patience { limit: Duration::ZERO, started: long_ago, suspected: Some(("bad", long_ago)) };
        assert_eq!(patience().outcome(Reading::IfItLasts("bad", DOUBT)), Some("bad"));
        assert_eq!(patience().outcome(Reading::IfItLasts("unread", DOUBT)), None);
        let mut interrupted = patience();
        assert_eq!(interrupted.outcome(Reading::Open("fine")), None);
        assert_eq!(interrupted.outcome(Reading::IfItLasts("bad", DOUBT)), None);
        assert_eq!(Patience { limit: DOUBT, ..patience() }.outcome(Reading::Open("late")), Some("late"));
    }
}
