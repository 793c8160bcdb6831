//! One subject of a followed fleet: when it is due, what must be read for it first, and how old its verdict is.
//!
//! No rule declares its deadlines. A judgement is a pure function of the snapshot and the time, so making it for a
//! later time tells how long it stands. One that is made again at each poll needs no such look ahead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dated::{DatedJobSummary, EXPIRY};
use super::follow::Follower;
use super::requests::{Priority, Requests};
use crate::analysis::controller::Controller;
use crate::analysis::diagnosis::Verdict;
use crate::analysis::summary::JobSummary;
use crate::base::digest::digest;
use crate::snapshot::{Need, ObjectRef, Trace, View};

const SOON: Duration = Duration::from_secs(1);
/// The later times for which a judgement is tried. If it is the same at two neighbours, it is taken to be so in
/// between.
const HORIZONS: [Duration; 4] =
    [Duration::from_secs(5), Duration::from_mins(1), Duration::from_mins(12), Duration::from_hours(6)];

pub struct Member {
    id: ObjectRef,
    pub trace: Trace,
    stage: Stage,
    /// Whether it is judged again at each poll, whatever else happens.
    is_polled: bool,
    /// `None` until its first judgement.
    standing: Option<Arc<JobSummary>>,
    /// Whether Flink was heard for `standing`, even if that was a while ago.
    rests_on_flink: bool,
    /// The time of the oldest evidence behind `standing` that no watch keeps up to date.
    oldest_polled: Option<Instant>,
    /// When the oldest evidence behind `standing` was last known to be true.
    as_of: Instant,
    /// The earliest time for its next judgement. It keeps a storm of events from causing a storm of requests.
    not_before: Instant,
}

/// Whether a member must be judged. Its judgement waits for answers from Flink that were asked for at `since` or later.
#[derive(Clone, Copy)]
enum Stage {
    Resting {
        until: Instant,
    },
    /// A poll or a deadline has come.
    Due {
        since: Instant,
    },
    /// An object that it has read has changed, last at `latest`.
    Changed {
        since: Instant,
        latest: Instant,
    },
}

/// What a member is judged with.
pub struct JudgingContext<'a, 'c> {
    pub follower: &'a mut Follower<'c>,
    pub requests: &'a mut Requests<'c>,
    pub controller: &'a dyn Controller,
    /// Polls are timed from here.
    pub started: Instant,
    /// Whether some kind of subject cannot be listed.
    pub has_unlisted_kinds: bool,
}

/// A change in the fleet: a subject has come, has gone, or has another verdict.
pub struct VerdictChange {
    pub before: Option<Arc<JobSummary>>,
    pub after: Option<Arc<JobSummary>>,
}

impl Member {
    pub fn new(id: ObjectRef, now: Instant) -> Self {
        Self {
            id,
            trace: Trace::default(),
            stage: Stage::Changed { since: now, latest: now },
            is_polled: false,
            standing: None,
            rests_on_flink: false,
            oldest_polled: None,
            as_of: now,
            not_before: now,
        }
    }

    pub fn dated(&self) -> Option<DatedJobSummary> {
        Some(DatedJobSummary { standing: Arc::clone(self.standing.as_ref()?), as_of: self.as_of })
    }

    pub fn is_judged(&self) -> bool {
        self.standing.is_some()
    }

    pub fn leave(self) -> Option<VerdictChange> {
        Some(VerdictChange { before: Some(self.standing?), after: None })
    }

    /// Notes that something which it has read has changed.
    pub fn touch(&mut self, now: Instant) {
        let since = match self.stage {
            Stage::Changed { since, .. } => since,
            Stage::Resting { .. } | Stage::Due { .. } => now.max(self.not_before),
        };
        self.stage = Stage::Changed { since, latest: now };
    }

    /// Whether it must be touched to notice an answer that was read for another member, as no judgement of it is
    /// coming.
    pub fn relies_on_touch(&self) -> bool {
        !self.is_polled && matches!(self.stage, Stage::Resting { .. })
    }

    /// Makes it wait for new answers. What was asked during an outage has failed, and says nothing of the job.
    pub fn ask_again(&mut self, now: Instant) {
        if let Stage::Due { since } | Stage::Changed { since, .. } = &mut self.stage {
            *since = now;
        }
    }

    /// Its place in the queue, if there is work to do for it.
    pub fn place_in_queue(&mut self, now: Instant) -> Option<(Priority, Instant)> {
        if matches!(self.stage, Stage::Resting { until } if until <= now) {
            self.stage = Stage::Due { since: now };
        }
        self.place().filter(|(_, since)| *since <= now)
    }

    fn place(&self) -> Option<(Priority, Instant)> {
        match self.stage {
            Stage::Resting { .. } => None,
            Stage::Due { since } => Some((Priority::Routine, since)),
            Stage::Changed { since, .. } => Some((Priority::Urgent, since)),
        }
    }

    /// Notes that the watches have told of every change up to `heard`. An expired verdict that this renews is due
    /// again.
    pub fn confirm(&mut self, heard: Instant, now: Instant) {
        if matches!(self.stage, Stage::Changed { .. }) {
            return;
        }
        let was_expired = self.is_expired(now);
        self.date_verdict(heard);
        if was_expired && !self.is_expired(now) && matches!(self.stage, Stage::Resting { .. }) {
            self.stage = Stage::Due { since: now };
        }
    }

    /// A verdict is as old as its oldest evidence, whether that was polled or came by a watch.
    fn date_verdict(&mut self, heard: Instant) {
        self.as_of = self.oldest_polled.map_or(heard, |polled| polled.min(heard));
    }

    /// Takes back the good news of a verdict that is too old. Only a new judgement brings any back.
    pub fn expire(&mut self, now: Instant) -> Option<VerdictChange> {
        if !self.is_expired(now) {
            return None;
        }
        let standing = match &self.standing {
            Some(old) => old.without_good_news(),
            None => JobSummary::unknown(&self.id),
        };
        self.set_standing(standing)
    }

    fn is_expired(&self, now: Instant) -> bool {
        now.duration_since(self.as_of) >= EXPIRY
    }

    /// Whether all that it read the last time is recent enough to judge by. It asks for what is not.
    pub fn has_answers_or_asks(&self, context: &mut JudgingContext) -> bool {
        let Some((priority, since)) = self.place() else { return false };
        let outdated: Vec<_> =
            self.trace.needs.iter().filter(|need| context.follower.is_outdated(need, since)).collect();
        context.requests.ask(outdated.iter().copied(), priority);
        outdated.is_empty()
    }

    /// Judges it from what is at hand. If the judgement turns out to need more, it is made again once that has come.
    pub fn judge(&mut self, context: &mut JudgingContext) -> Option<VerdictChange> {
        let (priority, since) = self.place()?;
        let (standing, trace) = context.follower.attempt(|view| JobSummary::judge(context.controller, view, &self.id));
        self.trace = trace;
        if !self.has_answers_or_asks(context) {
            return None;
        }
        let now = Instant::now();
        let poll = context.follower.poll();
        self.is_polled = context.follower.time_until_refresh(&self.trace).is_some_and(|interval| interval <= poll);
        let resting = Stage::Resting { until: self.next_due(context, &standing, now) };
        let previous_stage = std::mem::replace(&mut self.stage, resting);
        if self.is_polled
            && let Stage::Changed { latest, .. } = previous_stage
        {
            self.not_before = now + SOON;
            // Flink's answers may be from before the latest change.
            if latest > since {
                self.touch(latest);
            }
        }
        if let Some(old) = &self.standing
            && self.only_seems_better(old, &standing, priority, context)
        {
            self.oldest_polled = Some(self.as_of);
            return self.set_standing(old.without_good_news());
        }
        self.rests_on_flink = standing.is_verified == Some(true);
        let heard = context.follower.heard().unwrap_or(now);
        self.oldest_polled = context.follower.oldest_polled(&self.trace);
        self.date_verdict(heard);
        self.set_standing(if self.is_expired(now) { standing.without_good_news() } else { standing })
    }

    /// Whether bad news would end only because we see less, which must not resolve an alert. What Flink has said stands
    /// until it is heard again, or the job's objects show that something is being done.
    fn only_seems_better(
        &self,
        old: &JobSummary,
        new: &JobSummary,
        priority: Priority,
        context: &JudgingContext,
    ) -> bool {
        let is_untouched = priority == Priority::Routine || new.is_processing == Some(true);
        let is_flink_silent = self.rests_on_flink && new.is_verified == Some(false) && is_untouched;
        let is_unread = context.has_unlisted_kinds && new.verdict == Verdict::Unknown;
        old.is_bad_news() && new.verdict > old.verdict && (is_flink_silent || is_unread)
    }

    fn next_due(&self, context: &mut JudgingContext, standing: &JobSummary, now: Instant) -> Instant {
        if self.is_polled {
            return self.next_poll(context.started, context.follower.poll(), now);
        }
        // More events usually follow the first, so it looks ahead only once they have stopped.
        if matches!(self.stage, Stage::Changed { .. }) {
            return now + SOON;
        }
        let limit = context.follower.time_until_refresh(&self.trace).unwrap_or(Duration::MAX);
        let judge = |view: &View| JobSummary::judge(context.controller, view, &self.id);
        let mut holds_for = SOON;
        for horizon in HORIZONS {
            let span = horizon.min(limit);
            if context.follower.foresee(span, judge).as_ref() != Some(standing) {
                break;
            }
            holds_for = span;
        }
        now + holds_for
    }

    /// Each JobManager has its own second of the period. That spreads the polls, and lets its jobs share an answer.
    fn next_poll(&self, started: Instant, poll: Duration, now: Instant) -> Instant {
        let service = self.trace.needs.iter().find_map(|need| match need {
            Need::Flink { service, .. } => Some(service),
            _ => None,
        });
        let ObjectRef { namespace, name, .. } = service.unwrap_or(&self.id);
        let period = poll.as_secs().max(1);
        let own_second = digest((namespace, name)) % period;
        let next_second = now.duration_since(started).as_secs() + 1;
        let seconds_to_wait = (own_second + period - next_second % period) % period;
        started + Duration::from_secs(next_second + seconds_to_wait)
    }

    /// Stores the new standing, and returns the change unless only its figures have moved.
    fn set_standing(&mut self, standing: JobSummary) -> Option<VerdictChange> {
        let standing = Arc::new(standing);
        let before = self.standing.replace(Arc::clone(&standing));
        if before.as_ref().is_some_and(|before| before.tells_the_same_as(&standing)) {
            return None;
        }
        Some(VerdictChange { before, after: Some(standing) })
    }
}
