//! Follows many subjects, and judges again only those that an event, a poll or a deadline touches.
//!
//! It never waits for one subject. A subject whose answers have yet to come is passed over, and its verdict grows
//! older.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::dated::DatedClusterSummary;
use super::feed_states::Link;
use super::follow::Follower;
pub use super::member::VerdictChange;
use super::member::{JudgingContext, Member};
use super::requests::{Priority, Reply, Requests};
use crate::analysis::controller::{Controller, Scope};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Listing, Need, ObjectRef, Trace, Unread};

/// How often to look for polls and deadlines that are due.
const TICK: Duration = Duration::from_secs(1);
/// How long judging may go on without a break, so that no event or answer waits for long.
const MAX_JUDGING_TIME: Duration = Duration::from_millis(100);
/// The length of that break, in which the connections deliver.
const JUDGING_BREAK: Duration = Duration::from_millis(2);
/// How often to drop the answers that no judgement uses any more.
const TIDY_INTERVAL: Duration = Duration::from_mins(1);

pub struct Fleet<'c> {
    follower: Follower<'c>,
    requests: Requests<'c>,
    controller: &'c dyn Controller,
    scope: Scope,
    is_wanted: &'c dyn Fn(&ObjectRef) -> bool,
    membership: Membership,
    members: BTreeMap<ObjectRef, Member>,
    link: Link,
    started: Instant,
    /// When there is work to do even if no update comes.
    next_wake_up: Instant,
    last_tidied: Instant,
}

/// What the last search for the fleet's subjects has read.
#[derive(Default)]
struct Membership {
    /// Whether nothing that it has read has changed since.
    is_current: bool,
    trace: Trace,
    /// The kinds whose subjects may be missing.
    unread: Vec<(Kind, Unread)>,
}

impl<'c> Fleet<'c> {
    pub fn new(
        mut follower: Follower<'c>,
        controller: &'c dyn Controller,
        scope: Scope,
        is_wanted: &'c dyn Fn(&ObjectRef) -> bool,
    ) -> Self {
        // A child need not have its parent's labels.
        follower.watch(controller.kinds().iter().map(|kind| Listing::new(kind, scope.namespace.as_deref())));
        follower.watch_lists_of(|view| controller.prefetch_fleet(view, &scope));
        let now = Instant::now();
        Self {
            requests: Requests::new(follower.cluster()),
            follower,
            controller,
            scope,
            is_wanted,
            membership: Membership::default(),
            members: BTreeMap::new(),
            link: Link::Starting,
            started: now,
            next_wake_up: now,
            last_tidied: now,
        }
    }

    pub fn sample(&self) -> DatedClusterSummary {
        DatedClusterSummary {
            context: self.follower.cluster().name(),
            complete_as_of: if self.link == Link::Up { self.follower.heard() } else { None },
            jobs: self.members.values().filter_map(Member::dated).collect(),
        }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn now(&self) -> Timestamp {
        self.follower.now()
    }

    /// Works until a verdict or the link has changed, or a second has passed. The first call lasts until each subject
    /// has a verdict, or the cluster is found to be lost.
    pub async fn next(&mut self) -> Vec<VerdictChange> {
        let called = Instant::now();
        let link = self.link.clone();
        let mut turns = Vec::new();
        while self.link == Link::Starting || (turns.is_empty() && self.link == link && called.elapsed() < TICK) {
            let mut replies = Vec::new();
            tokio::select! {
                () = self.follower.listen(self.next_wake_up.saturating_duration_since(Instant::now()), |_| {}) => {}
                () = self.requests.gather(&mut replies) => {}
            }
            self.take_updates(replies);
            self.update(&mut turns);
            self.link = self.present_link();
        }
        turns
    }

    fn present_link(&self) -> Link {
        match self.follower.link() {
            Link::Lost(why) => return Link::Lost(why),
            Link::Starting => return self.link.clone(),
            Link::Up => {}
        }
        let is_ready =
            self.membership.is_current && (self.link == Link::Up || self.members.values().all(Member::is_judged));
        if !is_ready {
            return self.link.clone();
        }
        match self.membership.unread.first() {
            Some((_, why)) => Link::Lost(why.to_string()),
            None => Link::Up,
        }
    }

    fn update(&mut self, turns: &mut Vec<VerdictChange>) {
        let now = Instant::now();
        self.next_wake_up = self.started + Duration::from_secs(now.duration_since(self.started).as_secs()) + TICK;
        if self.follower.link() != Link::Up {
            for member in self.members.values_mut() {
                member.ask_again(now);
            }
        } else if self.membership.is_current || self.find_members(now, turns) {
            self.judge(now, turns);
            self.tidy();
        }
        turns.extend(self.members.values_mut().filter_map(|member| member.expire(now)));
    }

    /// Marks the members that must be judged again.
    ///
    /// Only a change that a watch brings makes a polled member ask Flink again. If a changed answer did that too, the
    /// asking would never end.
    fn take_updates(&mut self, replies: Vec<Reply>) {
        let now = Instant::now();
        if let Some(touches) = self.follower.take_changes() {
            for member in self.members.values_mut() {
                if touches(&member.trace) {
                    member.touch(now);
                }
            }
            self.membership.is_current &= !touches(&self.membership.trace);
        }
        for reply in replies {
            self.follower.record(reply);
        }
        if let Some(touches) = self.follower.take_changes() {
            for member in self.members.values_mut() {
                if member.relies_on_touch() && touches(&member.trace) {
                    member.touch(now);
                }
            }
            self.membership.is_current &= !touches(&self.membership.trace);
        }
    }

    /// Finds the subjects that belong to the fleet. Returns false if a read that this takes has yet to be answered.
    fn find_members(&mut self, now: Instant, turns: &mut Vec<VerdictChange>) -> bool {
        let ((survey, is_provisional), trace) = self.follower.attempt(|view| {
            let survey = self.controller.survey(view, &self.scope);
            view.quote_nothing();
            (survey, view.is_provisional())
        });
        let mut outdated = Vec::new();
        for need in &trace.needs {
            if let Need::List(listing) = need {
                self.follower.watch([listing.clone()]);
            } else if self.follower.is_outdated(need, now) {
                outdated.push(need);
            }
        }
        for need in outdated {
            self.requests.ask([need], Priority::Urgent);
        }
        if is_provisional {
            return false;
        }
        // A subject that can no longer be listed may still exist, so it stays a member.
        let is_hidden = |id: &ObjectRef| survey.unread.iter().any(|(kind, why)| *kind == id.kind && why.is_failure());
        let gone = self.members.extract_if(.., |id, _| !survey.subjects.contains(id) && !is_hidden(id));
        turns.extend(gone.filter_map(|(_, member)| member.leave()));
        for id in survey.subjects.into_iter().filter(self.is_wanted) {
            self.members.entry(id).or_insert_with_key(|id| Member::new(id.clone(), now));
        }
        self.membership = Membership { is_current: true, trace, unread: survey.unread };
        true
    }

    fn judge(&mut self, now: Instant, turns: &mut Vec<VerdictChange>) {
        let heard = self.follower.heard().unwrap_or(now);
        let mut queue = Vec::new();
        for member in self.members.values_mut() {
            member.confirm(heard, now);
            if let Some(place) = member.place_in_queue(now) {
                queue.push((place, member));
            }
        }
        queue.sort_by_key(|(place, _)| *place);
        let mut context = JudgingContext {
            follower: &mut self.follower,
            requests: &mut self.requests,
            controller: self.controller,
            started: self.started,
            has_unlisted_kinds: self.membership.unread.iter().any(|(_, why)| why.is_failure()),
        };
        let mut spent = Duration::ZERO;
        for (_, member) in queue {
            if spent >= MAX_JUDGING_TIME {
                self.next_wake_up = Instant::now() + JUDGING_BREAK;
                return;
            }
            if member.has_answers_or_asks(&mut context) {
                let begun = Instant::now();
                turns.extend(member.judge(&mut context));
                spent += begun.elapsed();
            }
        }
    }

    fn tidy(&mut self) {
        if self.last_tidied.elapsed() >= TIDY_INTERVAL {
            self.follower.keep_only(self.members.values().map(|member| &member.trace).chain([&self.membership.trace]));
            self.last_tidied = Instant::now();
        }
    }
}
