//! What the writes to one object add up to.

use std::collections::VecDeque;

use super::fight::Fights;
use super::outline::{self, Change, Coverage, FieldId, Outline};
use super::tally::Tally;
use super::tree::Node;
use super::{Loop, Proof, WriterId};
use crate::base::time::{SignedDuration, Timestamp};
use crate::compare::FieldPath;

/// By how many a writer's needless writes must outnumber its useful ones, over some stretch, to be a loop.
const MIN_NEEDLESS: u32 = 4;
/// With nothing but a rate to go by, it takes more.
const MIN_UNEXPLAINED: u32 = 8;
const MAX_UNEXPLAINED_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
const MIN_TURNS: u32 = 3;
// What is remembered of one object is bounded, however long the log.
const MAX_HABITS: usize = 8;
const MAX_TIME_FIELDS: usize = 4;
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
    last_spec_writer: Option<WriterId>,
    last_status_writer: Option<WriterId>,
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
    pub(super) to_status: bool,
    pub(super) at: Timestamp,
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
}

/// How one writer treats the object's status, or the rest of it.
#[derive(Default)]
struct Habit {
    writer: WriterId,
    to_status: bool,
    writes: u64,
    no_ops: Tally,
    time_only: Tally,
    time_fields: Vec<(FieldId, FieldPath)>,
    unexplained: Tally,
    /// Unexplained writes that directly followed another writer's.
    turns: Tally,
    /// Whether it was seen to send a newer version than before, so that something was being stored.
    saw_progress: bool,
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
        Some(Delta { changes: outline.advance(next), is_exact })
    }

    /// Counts a logged update or patch.
    pub(super) fn write(&mut self, author: Author, sent_version: Option<&str>, body: Option<&Body>) {
        self.settle_open_update(author, sent_version);
        let stored_version = body.and_then(Body::stored_version);
        let is_no_op = stored_version.is_some() && stored_version == sent_version.or(self.version.as_deref());
        let is_seen = is_no_op && self.outline.is_some() && stored_version == self.version.as_deref();
        self.version.take_if(|_| !is_seen);
        let delta = body.filter(|_| !is_seen).and_then(|body| Some((self.advance(body, author.at)?, body)));
        if let (Some(sent_version), None) = (sent_version, stored_version) {
            self.open_update =
                Some(OpenUpdate { author, sent_version: sent_version.to_owned(), is_latest_write: true });
        }
        match delta {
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
        self.is_inferred |= !body.is_stored;
        let name = |fields: &[FieldId]| outline::name(&body.node, body.coverage, fields);
        let sure = delta.changes.iter().filter(|change| delta.is_exact || change.old.and(change.new).is_some());
        let is_contested = self.fights.note(author.writer, author.at, sure, name);
        let habit = self.habit(author);
        habit.writes += 1;
        habit.unexplained.miss();
        if !is_contested && delta.changes.iter().all(Change::only_moves_a_time) {
            habit.time_only.hit(author.at);
            let fields = delta.changes.iter().map(|change| change.field);
            let unnamed = fields.filter(|field| !habit.time_fields.iter().any(|(known, _)| known == field));
            let unnamed: Vec<_> = unnamed.take(MAX_TIME_FIELDS.saturating_sub(habit.time_fields.len())).collect();
            habit.time_fields.extend(name(&unnamed).into_iter().map(|named| (named.field, named.path)));
        } else {
            habit.time_only.miss();
            habit.no_ops.miss();
        }
    }

    fn unexplained(&mut self, author: Author) {
        let last = if author.to_status { &mut self.last_status_writer } else { &mut self.last_spec_writer };
        let follows_another = last.replace(author.writer).is_some_and(|last| last != author.writer);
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

    fn habit(&mut self, Author { writer, to_status, .. }: Author) -> &mut Habit {
        let known = self.habits.iter().position(|habit| (habit.writer, habit.to_status) == (writer, to_status));
        let position = known.unwrap_or_else(|| {
            if self.habits.len() == MAX_HABITS {
                self.habits.sort_by_key(|habit| std::cmp::Reverse((habit.is_looping(), habit.writes)));
                self.habits.pop();
            }
            self.habits.reserve_exact(1);
            self.habits.push(Habit { writer, to_status, ..Habit::default() });
            self.habits.len() - 1
        });
        &mut self.habits[position]
    }

    pub(super) fn loops(&self) -> Vec<Loop> {
        let proof = if self.is_inferred { Proof::Requests } else { Proof::Stored };
        let contests = self.fights.proven();
        let fighters: Vec<_> = contests.iter().flat_map(|contest| &contest.sides).map(|&(writer, _)| writer).collect();
        let mut loops = if contests.is_empty() { Vec::new() } else { vec![Loop::Fight { contests, proof }] };
        let mut suspects = Vec::new();
        for habit in &self.habits {
            let (writer, total) = (habit.writer, habit.writes);
            let no_ops = habit.no_ops.led_by(MIN_NEEDLESS);
            // Times that were sent and never stored are a no-op, not a second loop.
            let time_only = habit.time_only.led_by(MIN_NEEDLESS) && !(no_ops && self.is_inferred);
            if no_ops {
                let is_side_effect = time_only || fighters.contains(&writer);
                loops.push(Loop::NoOps { writer, total, tally: habit.no_ops.clone(), is_side_effect });
            }
            if time_only {
                let fields = habit.time_fields.iter().map(|(_, path)| path.clone()).collect();
                loops.push(Loop::Timestamps { writer, total, tally: habit.time_only.clone(), fields, proof });
            }
            if !no_ops && !time_only && fighters.is_empty() && habit.unexplained.interval() <= MAX_UNEXPLAINED_INTERVAL
            {
                suspects.push(habit);
            }
        }
        for to_status in [false, true] {
            let here = suspects.iter().filter(|habit| habit.to_status == to_status);
            let rivals = here.clone().filter(|habit| habit.turns.led_by(MIN_TURNS));
            let rivals: Vec<_> = rivals.map(|habit| (habit.writer, habit.unexplained.clone())).collect();
            if rivals.len() > 1 {
                loops.push(Loop::Alternation { rivals });
                continue;
            }
            loops.extend(here.filter(|habit| habit.unexplained.led_by(MIN_UNEXPLAINED)).map(|habit| Loop::Busy {
                writer: habit.writer,
                tally: habit.unexplained.clone(),
                stores: habit.saw_progress,
            }));
        }
        loops
    }
}

impl Habit {
    fn is_looping(&self) -> bool {
        self.no_ops.led_by(MIN_NEEDLESS) || self.time_only.led_by(MIN_NEEDLESS)
    }
}

impl Body<'_> {
    fn stored_version(&self) -> Option<&str> {
        self.node.get("metadata")?.text("resourceVersion").filter(|_| self.is_stored)
    }
}
