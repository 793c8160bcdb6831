//! Finding fields that writers keep taking back from each other.

use std::collections::VecDeque;

use serde_json::Value;

use super::outline::{Change, Digest, FieldId, Named};
use super::tally::Tally;
use super::{ReplicaId, WriterId};
use crate::base::time::Timestamp;
use crate::compare::FieldPath;

/// One or two reverts are a mistake and its correction.
const MIN_REVERTS: u32 = 3;
// What is remembered of one object is bounded, however long the log.
const MAX_TRACES: usize = 48;
const MAX_CHANGES_PER_WRITE: usize = MAX_TRACES / 2;
const MAX_CONTESTS: usize = 8;
const MAX_SIDES: usize = 4;

#[derive(Default)]
pub(super) struct Fights {
    /// The fields that changed most recently, newest last.
    traces: VecDeque<Trace>,
    contests: Vec<Contest>,
}

struct Trace {
    field: FieldId,
    author: Side,
    /// The values before the current one, newest first.
    earlier: [Option<Digest>; 3],
    /// The replicas that wrote those, where that is known.
    earlier_replicas: [Option<ReplicaId>; 3],
}

/// A writer, or in a fight among its own replicas one of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Side {
    pub(super) writer: WriterId,
    pub(super) replica: Option<ReplicaId>,
}

/// A field that has been reverted.
#[derive(Clone, Debug)]
pub(super) struct Contest {
    field: FieldId,
    /// Unknown until a body holds the field.
    pub(super) path: Option<FieldPath>,
    pub(super) reverts: Tally,
    pub(super) sides: Vec<(Side, Stance)>,
}

/// What a writer last made of a contested field.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stance {
    Sets(Value),
    /// Sets a value that was too long to keep, or that we did not see.
    SetsOther,
    Removes,
}

impl Fights {
    /// Notes a write's changes, and returns whether it touched a contested field. `name` finds fields in its body.
    pub(super) fn note<'c>(
        &mut self,
        author: Side,
        at: Timestamp,
        changes: impl Iterator<Item = &'c Change>,
        name: impl FnOnce(&[FieldId]) -> Vec<Named>,
    ) -> bool {
        let mut contested = Vec::new();
        for change in changes.take(MAX_CHANGES_PER_WRITE) {
            if let Some(loser) = self.trace(author, change)
                && let Some(contest) = self.open(change.field, at)
            {
                contest.reverts.hit(at);
                contest.side(loser);
            }
            if self.contests.iter().any(|contest| contest.field == change.field) {
                contested.push(change.field);
            }
        }
        let mut named = name(&contested);
        for contest in self.contests.iter_mut().filter(|contest| contested.contains(&contest.field)) {
            let found = named.iter().position(|named| named.field == contest.field).map(|at| named.swap_remove(at));
            let stance = found.map_or(Stance::Removes, |Named { path, value, .. }| {
                contest.path = Some(path);
                value.map_or(Stance::SetsOther, Stance::Sets)
            });
            let is_among_replicas =
                contest.sides.iter().any(|(it, _)| it.writer == author.writer && it.replica.is_some());
            if let Some(side) = contest.side(if is_among_replicas { author } else { author.as_a_whole() }) {
                *side = stance;
            }
        }
        !contested.is_empty()
    }

    pub(super) fn proven(&self) -> Vec<Contest> {
        self.contests.iter().filter(|contest| contest.reverts.led_by(MIN_REVERTS)).cloned().collect()
    }

    /// Remembers a change, and returns the other side whose change it takes back, if it does.
    fn trace(&mut self, author: Side, change: &Change) -> Option<Side> {
        let known = self.traces.iter().rposition(|trace| trace.field == change.field);
        let previous = known.and_then(|position| self.traces.remove(position));
        let [newer, older, _] = previous.as_ref().map_or([change.old; 3], |trace| trace.earlier);
        let earlier_replicas = previous
            .as_ref()
            .map_or([None; 3], |it| [it.author.replica, it.earlier_replicas[0], it.earlier_replicas[1]]);
        if self.traces.len() == MAX_TRACES {
            self.traces.pop_front();
        }
        self.traces.push_back(Trace {
            field: change.field,
            author,
            earlier: [change.old, newer, older],
            earlier_replicas,
        });

        let previous = previous?;
        if previous.author.writer != author.writer {
            return previous.earlier.contains(&change.new).then(|| previous.author.as_a_whole());
        }
        // The pods of a CronJob also follow each other. Only a replica that puts its own value back is fighting.
        let mut history = previous.earlier.into_iter().zip(previous.earlier_replicas);
        let insists = author.replica.is_some() && history.any(|written| written == (change.new, author.replica));
        (insists && previous.author.replica.is_some() && previous.author != author).then_some(previous.author)
    }

    fn open(&mut self, field: FieldId, at: Timestamp) -> Option<&mut Contest> {
        if !self.contests.iter().any(|contest| contest.field == field) {
            if self.contests.len() == MAX_CONTESTS {
                let is_stale = |Contest { reverts, .. }: &Contest| reverts.last < at && !reverts.led_by(MIN_REVERTS);
                let position = self.contests.iter().position(is_stale)?;
                self.contests.remove(position);
            }
            self.contests.push(Contest { field, path: None, reverts: Tally::default(), sides: Vec::new() });
        }
        self.contests.iter_mut().find(|contest| contest.field == field)
    }
}

impl Side {
    fn as_a_whole(self) -> Self {
        Self { replica: None, ..self }
    }
}

impl Contest {
    fn side(&mut self, side: Side) -> Option<&mut Stance> {
        if self.sides.len() < MAX_SIDES && !self.sides.iter().any(|&(known, _)| known == side) {
            self.sides.push((side, Stance::SetsOther));
        }
        self.sides.iter_mut().find(|(known, _)| *known == side).map(|(_, stance)| stance)
    }
}
