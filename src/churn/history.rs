//! What the writes to one object add up to.

use std::collections::VecDeque;

use super::fight::{Fights, Side};
use super::habit::{Door, Habit, MIN_NEEDLESS, is_relentless};
use super::outline::{self, Change, Coverage, FieldId, Outline};
use super::tree::Node;
use super::{Loop, Proof, ReplicaId, WriterId};
use crate::base::time::{SignedDuration, Timestamp};

const MIN_TURNS: u32 = 3;
/// A GitOps tool looks every three minutes.
const MAX_TURN_INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// For this long after a change, the controller manager's writes to the status only report on it.
const ROLLOUT: SignedDuration = SignedDuration::from_mins(2);
// What is remembered of one object is bounded, however long the log.
const MAX_HABITS: usize = 8;
const MAX_RECENT_REQUESTS: usize = 16;

#[derive(Default)]
pub(super) struct History {
    /// Known only from a body.
    pub(super) kind: Option<String>,
    outline: Option<Outline>,
    /// The version in the latest write's response.
    version: Option<String>,
    /// The latest update, if the log does not say what became of it.
    open_update: Option<OpenUpdate>,
    /// The latest unexplained write to the rest, and to the status.
    last_unexplained: [Option<Author>; 2],
    /// When anything but its status was last written.
    touched: Option<Timestamp>,
    recent_requests: VecDeque<u32>,
    habits: Vec<Habit>,
    fights: Fights,
    /// Whether some change was read from a request, which the server may have altered.
    is_inferred: bool,
}

struct OpenUpdate {
    author: Author,
    sent_version: String,
    is_latest_write: bool,
}

/// Who wrote, where to, and when.
#[derive(Clone, Copy)]
pub(super) struct Author {
    pub(super) writer: WriterId,
    pub(super) replica: Option<ReplicaId>,
    pub(super) door: Door,
    pub(super) at: Timestamp,
    pub(super) is_controller_manager: bool,
    /// Whether the server keeps the status as it is in such a write.
    pub(super) leaves_status: bool,
}

/// An object or a part of one, as it was stored or as it was sent.
pub(super) struct Body<'a> {
    pub(super) node: Node<'a>,
    pub(super) coverage: Coverage,
    pub(super) is_stored: bool,
}

/// What a body changed.
pub(super) struct Delta {
    pub(super) changes: Vec<Change>,
    /// Whether a field that came or went was really added or removed.
    is_exact: bool,
    /// Whether the object holds what it held before, times aside, and at most in another order.
    keeps_content: bool,
}

impl History {
    /// Whether this request was counted already, as it is when two files overlap.
    pub(super) fn repeats(&mut self, request: u32) -> bool {
        let is_known = self.recent_requests.contains(&request);
        if !is_known {
            self.recent_requests.truncate(MAX_RECENT_REQUESTS - 1);
            self.recent_requests.push_front(request);
        }
        is_known
    }

    /// Starts again from `body`, whose differences from what we knew are nobody's doing.
    pub(super) fn restart(&mut self, body: Option<&Body>, at: Timestamp) {
        (self.outline, self.version, self.open_update) = (None, None, None);
        self.touched = Some(at);
        if let Some(body) = body {
            self.advance(body, at);
        }
    }

    /// Takes `body` as the object's new state. `None` if there was none to compare it with.
    pub(super) fn advance(&mut self, body: &Body, at: Timestamp) -> Option<Delta> {
        self.version = body.stored_version().map(str::to_owned);
        if self.kind.is_none() && matches!(body.coverage, Coverage::Whole(_)) {
            self.kind = body.node.text("kind").map(str::to_owned);
        }
        let next = Outline::of(&body.node, body.coverage, at);
        let Some(outline) = &mut self.outline else {
            self.outline = Some(next);
            return None;
        };
        let is_exact = body.is_stored && outline.is_comparable(&next);
        let keeps_content = outline.has_the_content_of(&next);
        Some(Delta { changes: outline.advance(next), is_exact, keeps_content })
    }

    /// Counts a logged update or patch.
    pub(super) fn write(&mut self, author: Author, sent_version: Option<&str>, body: Option<&Body>) {
        self.settle_open_update(author, sent_version);
        let stored_version = body.and_then(Body::stored_version);
        let is_no_op = stored_version.is_some() && stored_version == sent_version.or(self.version.as_deref());
        let is_seen = is_no_op && self.outline.is_some() && stored_version == self.version.as_deref();
        self.version.take_if(|_| !is_seen);
        let mut delta = body.filter(|_| !is_seen).and_then(|body| Some((self.advance(body, author.at)?, body)));
        // Most audit policies leave the controllers out, so their writes show only in the next body.
        if let Some((delta, _)) = delta.as_mut().filter(|_| author.leaves_status) {
            delta.changes.retain(|change| !change.is_in_status());
        }
        if let (Some(sent_version), None) = (sent_version, stored_version) {
            self.open_update =
                Some(OpenUpdate { author, sent_version: sent_version.to_owned(), is_latest_write: true });
        }
        match delta {
            _ if self.only_reports(author) => {
                self.open_update = None;
                self.habit(author).writes += 1;
            }
            _ if is_no_op => {
                let habit = self.habit(author);
                habit.writes += 1;
                habit.no_ops.hit(author.at);
            }
            Some((delta, body)) if !delta.changes.is_empty() => self.change(author, &delta, body),
            // Something was stored, though perhaps only an `observedGeneration`.
            _ if stored_version.is_some() => self.habit(author).writes += 1,
            _ => self.unexplained(author),
        }
    }

    /// Counts a write whose changes are known.
    pub(super) fn change(&mut self, author: Author, delta: &Delta, body: &Body) {
        if self.only_reports(author) {
            self.habit(author).writes += 1;
            return;
        }
        self.is_inferred |= !body.is_stored;
        let name = |fields: &[FieldId]| outline::name(&body.node, body.coverage, fields);
        let sure = delta.changes.iter().filter(|change| delta.is_exact || change.old.and(change.new).is_some());
        let is_contested =
            self.fights.note(Side { writer: author.writer, replica: author.replica }, author.at, sure, name);
        let habit = self.habit(author);
        habit.writes += 1;
        habit.unexplained.miss();
        let others: Vec<_> = delta.changes.iter().filter(|change| !change.only_moves_a_time()).collect();
        if !is_contested && others.is_empty() {
            return habit.time_only.hit(author.at, &delta.changes, name);
        }
        habit.time_only.tally.miss();
        habit.no_ops.miss();
        if !is_contested && delta.keeps_content {
            return habit.order_only.hit(author.at, others, name);
        }
        habit.order_only.tally.miss();
        if !is_contested && others.iter().all(|change| change.renews_a_token()) {
            habit.token_only.hit(author.at, others, name);
        } else {
            habit.token_only.tally.miss();
        }
    }

    /// Notes a write, and says whether it is the controller manager's answer to an earlier one.
    fn only_reports(&mut self, author: Author) -> bool {
        if author.door != Door::Status {
            self.touched = Some(author.at);
            return false;
        }
        author.is_controller_manager && self.touched.is_some_and(|touched| author.at.duration_since(touched) <= ROLLOUT)
    }

    fn unexplained(&mut self, author: Author) {
        let last = self.last_unexplained[usize::from(author.door == Door::Status)].replace(author);
        let follows_another = last
            .is_some_and(|last| last.writer != author.writer && author.at.duration_since(last.at) <= MAX_TURN_INTERVAL);
        let habit = self.habit(author);
        habit.writes += 1;
        habit.unexplained.hit(author.at);
        if follows_another {
            habit.turns.hit(author.at);
        } else {
            habit.turns.miss();
        }
    }

    /// If two successful updates carry one version, the first stored nothing: the second would have been refused.
    fn settle_open_update(&mut self, author: Author, sent_version: Option<&str>) {
        let Some(sent_version) = sent_version else {
            if let Some(open) = &mut self.open_update {
                open.is_latest_write = false;
            }
            return;
        };
        let Some(open) = self.open_update.take() else { return };
        let habit = self.habit(open.author);
        if open.sent_version == sent_version {
            habit.no_ops.hit(open.author.at);
        } else if open.is_latest_write {
            habit.saw_progress = true;
            // After another writer's update, the next version that this writer sends proves nothing either way.
            if open.author.writer == author.writer {
                habit.no_ops.miss();
            }
        }
    }

    fn habit(&mut self, Author { writer, door, .. }: Author) -> &mut Habit {
        let known = self.habits.iter().position(|habit| (habit.writer, habit.door) == (writer, door));
        let position = known.unwrap_or_else(|| {
            if self.habits.len() == MAX_HABITS {
                self.habits.sort_by_key(|habit| std::cmp::Reverse((habit.is_looping(), habit.writes)));
                self.habits.pop();
            }
            self.habits.reserve_exact(1);
            self.habits.push(Habit { writer, door, ..Habit::default() });
            self.habits.len() - 1
        });
        &mut self.habits[position]
    }

    pub(super) fn loops(&self) -> Vec<Loop> {
        let proof = if self.is_inferred { Proof::Requests } else { Proof::Stored };
        let contests = self.fights.proven();
        let fighters: Vec<_> =
            contests.iter().flat_map(|contest| &contest.sides).map(|(side, _)| side.writer).collect();
        let mut loops = if contests.is_empty() { Vec::new() } else { vec![Loop::Fight { contests, proof }] };
        let mut suspects = Vec::new();
        for habit in &self.habits {
            let (writer, total) = (habit.writer, habit.writes);
            let no_ops = habit.no_ops.led_by(MIN_NEEDLESS);
            // Times that were sent and never stored are a no-op, not a second loop.
            let time_only = habit.spins_times() && !(no_ops && self.is_inferred);
            let order_only = habit.order_only.tally.led_by(MIN_NEEDLESS);
            if order_only {
                let (tally, lists) = (habit.order_only.tally.clone(), habit.order_only.lists());
                loops.push(Loop::Reordering { writer, total, tally, lists, proof });
            }
            if no_ops {
                let is_side_effect = time_only || order_only || fighters.contains(&writer);
                loops.push(Loop::NoOps { writer, total, tally: habit.no_ops.clone(), is_side_effect });
            }
            if time_only {
                let (tally, fields) = (habit.time_only.tally.clone(), habit.time_only.paths());
                loops.push(Loop::Timestamps { writer, total, tally, fields, proof });
            }
            if is_relentless(&habit.token_only.tally) {
                let (tally, fields) = (habit.token_only.tally.clone(), habit.token_only.paths());
                loops.push(Loop::Tokens { writer, total, tally, fields, proof });
            }
            if !no_ops && !time_only && fighters.is_empty() {
                suspects.push(habit);
            }
        }
        for to_status in [false, true] {
            let here = suspects.iter().filter(|habit| (habit.door == Door::Status) == to_status);
            let rivals: Vec<_> = here.clone().filter(|habit| habit.turns.led_by(MIN_TURNS)).collect();
            if rivals.len() > 1 {
                let scaler = rivals.iter().find(|habit| habit.door == Door::Scale).map(|habit| habit.writer);
                let rivals = rivals.iter().map(|habit| (habit.writer, habit.unexplained.clone())).collect();
                loops.push(Loop::Alternation { rivals, scaler });
                continue;
            }
            loops.extend(here.filter(|habit| is_relentless(&habit.unexplained)).map(|habit| Loop::Busy {
                writer: habit.writer,
                tally: habit.unexplained.clone(),
                stores: habit.saw_progress,
            }));
        }
        loops
    }

    /// How often each writer has written.
    pub(super) fn writes(&self) -> impl Iterator<Item = (WriterId, u64)> {
        self.habits.iter().map(|habit| (habit.writer, habit.writes))
    }
}

impl Body<'_> {
    fn stored_version(&self) -> Option<&str> {
        self.node.get("metadata")?.text("resourceVersion").filter(|_| self.is_stored)
    }
}
