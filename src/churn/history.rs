//! Keeps track of the writes to one object, and finds the loops in them.

use std::collections::VecDeque;

use super::fight::{Fights, Side};
use super::loops::{Loop, Proof, Repetition};
use super::outline::{self, Change, Coverage, FieldId, Outline};
use super::pattern::{MIN_NEEDLESS, Subresource, WritePattern, is_relentless};
use super::tally::Tally;
use super::tree::Node;
use super::writer::{ReplicaId, WriterId};
use crate::base::time::{SignedDuration, Timestamp};

const MIN_TURNS: u32 = 3;
/// Writes this close together count as taking turns. A GitOps tool syncs every three minutes.
const MAX_TURN_INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// For this long after a change, the controller manager's writes to the status only report on the rollout.
const ROLLOUT: SignedDuration = SignedDuration::from_mins(2);
// These limits bound what is remembered of one object, however long the log is.
const MAX_PATTERNS: usize = 8;
const MAX_RECENT_EVENTS: usize = 16;

#[derive(Default)]
pub(super) struct History {
    /// The object's kind, once a body has shown it.
    pub(super) kind: Option<String>,
    outline: Option<Outline>,
    /// The version in the latest write's response.
    version: Option<String>,
    /// The latest update, if the log does not say what became of it.
    open_update: Option<OpenUpdate>,
    /// The latest unexplained write to anything but the status.
    last_unexplained: Option<Author>,
    last_unexplained_to_status: Option<Author>,
    /// When anything but its status was last written.
    last_touched: Option<Timestamp>,
    recent_events: VecDeque<u32>,
    patterns: Vec<WritePattern>,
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
    pub(super) subresource: Subresource,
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
    /// Remembers an audit event, and returns whether it was counted already, as it is when two log files overlap.
    pub(super) fn is_duplicate(&mut self, event_hash: u32) -> bool {
        let is_known = self.recent_events.contains(&event_hash);
        if !is_known {
            self.recent_events.truncate(MAX_RECENT_EVENTS - 1);
            self.recent_events.push_front(event_hash);
        }
        is_known
    }

    /// Starts again from `body`, without counting how it differs from the last known state as anybody's write.
    pub(super) fn restart(&mut self, body: Option<&Body>, at: Timestamp) {
        self.outline = None;
        self.version = None;
        self.open_update = None;
        self.last_touched = Some(at);
        if let Some(body) = body {
            self.advance(body, at);
        }
    }

    /// Takes `body` as the object's new state, and returns what it changed. Returns `None` for the first state.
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
    pub(super) fn record_write(&mut self, author: Author, sent_version: Option<&str>, body: Option<&Body>) {
        self.settle_open_update(author, sent_version);
        let stored_version = body.and_then(Body::stored_version);
        let is_no_op = stored_version.is_some() && stored_version == sent_version.or(self.version.as_deref());
        let is_known_state = is_no_op && self.outline.is_some() && stored_version == self.version.as_deref();
        let delta = if is_known_state { None } else { self.changes_by(author, body) };
        if let (Some(sent_version), None) = (sent_version, stored_version) {
            self.open_update =
                Some(OpenUpdate { author, sent_version: sent_version.to_owned(), is_latest_write: true });
        }
        if self.is_rollout_report(author) {
            self.open_update = None;
            self.pattern(author).writes += 1;
        } else if is_no_op {
            let pattern = self.pattern(author);
            pattern.writes += 1;
            pattern.no_ops.hit(author.at);
        } else if let (Some(delta), Some(body)) = (delta, body)
            && !delta.changes.is_empty()
        {
            self.record_change(author, &delta, body);
        } else if stored_version.is_some() {
            // Something was stored, though perhaps only an `observedGeneration`.
            self.pattern(author).writes += 1;
        } else {
            self.record_unexplained(author);
        }
    }

    /// Moves on to the state after a logged write, and returns the changes that are its author's, if they are known.
    fn changes_by(&mut self, author: Author, body: Option<&Body>) -> Option<Delta> {
        self.version = None;
        let mut delta = self.advance(body?, author.at)?;
        // Most audit policies leave the controllers out, so their writes to the status show only in the next body.
        if author.leaves_status {
            delta.changes.retain(|change| !change.is_in_status());
        }
        Some(delta)
    }

    /// Counts a write whose changes are known.
    pub(super) fn record_change(&mut self, author: Author, delta: &Delta, body: &Body) {
        if self.is_rollout_report(author) {
            self.pattern(author).writes += 1;
            return;
        }
        self.is_inferred |= !body.is_stored;
        let find_fields = |fields: &[FieldId]| outline::find_fields(&body.node, body.coverage, fields);
        let certain =
            delta.changes.iter().filter(|change| delta.is_exact || (change.old.is_some() && change.new.is_some()));
        let side = Side { writer: author.writer, replica: author.replica };
        let is_contested = self.fights.record(side, author.at, certain, find_fields);
        let pattern = self.pattern(author);
        pattern.writes += 1;
        pattern.unexplained.miss();
        let beyond_times: Vec<_> = delta.changes.iter().filter(|change| !change.only_moves_a_time()).collect();
        if !is_contested && beyond_times.is_empty() {
            pattern.time_only.hit(author.at, &delta.changes, find_fields);
            return;
        }
        pattern.time_only.tally.miss();
        pattern.no_ops.miss();
        if !is_contested && delta.keeps_content {
            pattern.order_only.hit(author.at, beyond_times, find_fields);
            return;
        }
        pattern.order_only.tally.miss();
        if !is_contested && beyond_times.iter().all(|change| change.renews_a_token()) {
            pattern.token_only.hit(author.at, beyond_times, find_fields);
        } else {
            pattern.token_only.tally.miss();
        }
    }

    /// Whether a write is the controller manager's report on a recent change. For any write that is not to the status,
    /// it remembers the time.
    fn is_rollout_report(&mut self, author: Author) -> bool {
        if author.subresource != Subresource::Status {
            self.last_touched = Some(author.at);
            return false;
        }
        author.is_controller_manager
            && self.last_touched.is_some_and(|last_touched| author.at.duration_since(last_touched) <= ROLLOUT)
    }

    /// Counts a write of which the log does not say what it changed.
    fn record_unexplained(&mut self, author: Author) {
        let last = if author.subresource == Subresource::Status {
            self.last_unexplained_to_status.replace(author)
        } else {
            self.last_unexplained.replace(author)
        };
        let follows_another = last
            .is_some_and(|last| last.writer != author.writer && author.at.duration_since(last.at) <= MAX_TURN_INTERVAL);
        let pattern = self.pattern(author);
        pattern.writes += 1;
        pattern.unexplained.hit(author.at);
        if follows_another {
            pattern.turns.hit(author.at);
        } else {
            pattern.turns.miss();
        }
    }

    /// Judges the previous update by the version that this write sends. If two successful updates send the same
    /// version, the first stored nothing, because otherwise the second would have been refused.
    fn settle_open_update(&mut self, author: Author, sent_version: Option<&str>) {
        let Some(sent_version) = sent_version else {
            if let Some(open) = &mut self.open_update {
                open.is_latest_write = false;
            }
            return;
        };
        let Some(open) = self.open_update.take() else { return };
        let pattern = self.pattern(open.author);
        if open.sent_version == sent_version {
            pattern.no_ops.hit(open.author.at);
        } else if open.is_latest_write {
            pattern.saw_progress = true;
            // After another writer's update, the next version that this writer sends proves nothing either way.
            if open.author.writer == author.writer {
                pattern.no_ops.miss();
            }
        }
    }

    /// Finds or starts the pattern of a write's author. If the list is full, the least notable pattern makes room.
    fn pattern(&mut self, Author { writer, subresource, .. }: Author) -> &mut WritePattern {
        if let Some(position) =
            self.patterns.iter().position(|pattern| pattern.writer == writer && pattern.subresource == subresource)
        {
            return &mut self.patterns[position];
        }
        if self.patterns.len() == MAX_PATTERNS {
            self.patterns.sort_by_key(|pattern| std::cmp::Reverse((pattern.is_looping(), pattern.writes)));
            self.patterns.pop();
        }
        self.patterns.reserve_exact(1);
        self.patterns.push(WritePattern { writer, subresource, ..WritePattern::default() });
        let last = self.patterns.len() - 1;
        &mut self.patterns[last]
    }

    pub(super) fn loops(&self) -> Vec<Loop> {
        let proof = if self.is_inferred { Proof::Requests } else { Proof::Stored };
        let contests = self.fights.proven();
        let fighters: Vec<_> =
            contests.iter().flat_map(|contest| &contest.sides).map(|(side, _)| side.writer).collect();
        let mut loops = Vec::new();
        if !contests.is_empty() {
            loops.push(Loop::Fight { contests, proof });
        }
        let mut unsettled = Vec::new();
        for pattern in &self.patterns {
            let repetition =
                |tally: &Tally| Repetition { writer: pattern.writer, total: pattern.writes, tally: tally.clone() };
            let no_ops = pattern.no_ops.led_by(MIN_NEEDLESS);
            // Times that were sent and never stored are a no-op, not a second loop.
            let time_only = pattern.is_in_timestamp_loop() && !(no_ops && self.is_inferred);
            let order_only = pattern.order_only.tally.led_by(MIN_NEEDLESS);
            if order_only {
                let writes = repetition(&pattern.order_only.tally);
                loops.push(Loop::Reordering { writes, lists: pattern.order_only.lists(), proof });
            }
            if no_ops {
                let is_side_effect = time_only || order_only || fighters.contains(&pattern.writer);
                loops.push(Loop::NoOps { writes: repetition(&pattern.no_ops), is_side_effect });
            }
            if time_only {
                let writes = repetition(&pattern.time_only.tally);
                loops.push(Loop::Timestamps { writes, fields: pattern.time_only.paths(), proof });
            }
            if is_relentless(&pattern.token_only.tally) {
                let writes = repetition(&pattern.token_only.tally);
                loops.push(Loop::Tokens { writes, fields: pattern.token_only.paths(), proof });
            }
            if !no_ops && !time_only && fighters.is_empty() {
                unsettled.push(pattern);
            }
        }
        let (to_status, to_the_rest): (Vec<_>, Vec<_>) =
            unsettled.into_iter().partition(|pattern| pattern.subresource == Subresource::Status);
        loops.extend(suspected_loops(&to_the_rest));
        loops.extend(suspected_loops(&to_status));
        loops
    }

    /// How often each writer has written.
    pub(super) fn writes(&self) -> impl Iterator<Item = (WriterId, u64)> {
        self.patterns.iter().map(|pattern| (pattern.writer, pattern.writes))
    }
}

/// The loops that only the timing of writes suggests, among writers to the same part of an object.
fn suspected_loops(patterns: &[&WritePattern]) -> Vec<Loop> {
    let rivals: Vec<_> = patterns.iter().filter(|pattern| pattern.turns.led_by(MIN_TURNS)).collect();
    if rivals.len() > 1 {
        let scaler =
            rivals.iter().find(|pattern| pattern.subresource == Subresource::Scale).map(|pattern| pattern.writer);
        let rivals = rivals.iter().map(|pattern| (pattern.writer, pattern.unexplained.clone())).collect();
        return vec![Loop::Alternation { rivals, scaler }];
    }
    let busy = patterns.iter().filter(|pattern| is_relentless(&pattern.unexplained));
    busy.map(|pattern| Loop::Busy {
        writer: pattern.writer,
        tally: pattern.unexplained.clone(),
        stores: pattern.saw_progress,
    })
    .collect()
}

impl Body<'_> {
    fn stored_version(&self) -> Option<&str> {
        if !self.is_stored {
            return None;
        }
        self.node.get("metadata")?.text("resourceVersion")
    }
}
