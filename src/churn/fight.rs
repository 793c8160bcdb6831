//! Finds fields that writers keep changing back after each other.

use std::collections::VecDeque;

use serde_json::Value;

use super::outline::{Change, Digest, FieldId, NamedField};
use super::tally::Tally;
use super::writer::{ReplicaId, WriterId};
use crate::base::time::Timestamp;
use crate::compare::FieldPath;

/// One or two reverts are a mistake and its correction.
const MIN_REVERTS: u32 = 3;
// These limits bound what is remembered of one object, however long the log is.
const MAX_RECENT_CHANGES: usize = 48;
const MAX_CHANGES_PER_WRITE: usize = MAX_RECENT_CHANGES / 2;
const MAX_CONTESTS: usize = 8;
const MAX_SIDES: usize = 4;

#[derive(Default)]
pub(super) struct Fights {
    /// The fields that changed most recently, newest last.
    recent: VecDeque<RecentChange>,
    contests: Vec<ContestedField>,
}

/// The latest change to one field.
struct RecentChange {
    field: FieldId,
    author: Side,
    /// The values before the current one, newest first.
    earlier: [Option<Digest>; 3],
    /// The replicas that wrote those, where that is known.
    earlier_replicas: [Option<ReplicaId>; 3],
}

/// One side of a fight: a writer, or one of its replicas if those fight each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Side {
    pub(super) writer: WriterId,
    pub(super) replica: Option<ReplicaId>,
}

/// A field that has been reverted.
#[derive(Clone, Debug)]
pub(super) struct ContestedField {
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
    /// Records the changes of a write, and returns whether it touched a contested field. `find_fields` looks fields up
    /// in the body of the write.
    pub(super) fn record<'c>(
        &mut self,
        author: Side,
        at: Timestamp,
        changes: impl Iterator<Item = &'c Change>,
        find_fields: impl FnOnce(&[FieldId]) -> Vec<NamedField>,
    ) -> bool {
        let mut contested = Vec::new();
        for change in changes.take(MAX_CHANGES_PER_WRITE) {
            if let Some(reverted) = self.remember(author, change)
                && let Some(contest) = self.contest_for(change.field, at)
            {
                contest.reverts.hit(at);
                contest.add_side(reverted);
            }
            if self.contests.iter().any(|contest| contest.field == change.field) {
                contested.push(change.field);
            }
        }
        let mut in_body = find_fields(&contested);
        for contest in self.contests.iter_mut().filter(|contest| contested.contains(&contest.field)) {
            let position = in_body.iter().position(|named| named.field == contest.field);
            contest.record_stance(author, position.map(|position| in_body.swap_remove(position)));
        }
        !contested.is_empty()
    }

    /// The fields that were reverted often enough to count as a fight.
    pub(super) fn proven(&self) -> Vec<ContestedField> {
        self.contests.iter().filter(|contest| contest.reverts.led_by(MIN_REVERTS)).cloned().collect()
    }

    /// Remembers a change. If it reverts the change of another side, returns that side.
    fn remember(&mut self, author: Side, change: &Change) -> Option<Side> {
        let position = self.recent.iter().rposition(|recent| recent.field == change.field);
        let previous = position.and_then(|position| self.recent.remove(position));
        let mut latest =
            RecentChange { field: change.field, author, earlier: [change.old; 3], earlier_replicas: [None; 3] };
        if let Some(previous) = &previous {
            latest.earlier = [change.old, previous.earlier[0], previous.earlier[1]];
            latest.earlier_replicas =
                [previous.author.replica, previous.earlier_replicas[0], previous.earlier_replicas[1]];
        }
        if self.recent.len() == MAX_RECENT_CHANGES {
            self.recent.pop_front();
        }
        self.recent.push_back(latest);
        previous?.side_reverted_by(author, change)
    }

    /// Finds or starts the contest for a field. Returns `None` if the list is full and none of it is stale.
    fn contest_for(&mut self, field: FieldId, at: Timestamp) -> Option<&mut ContestedField> {
        if !self.contests.iter().any(|contest| contest.field == field) {
            if self.contests.len() == MAX_CONTESTS {
                let is_stale =
                    |ContestedField { reverts, .. }: &ContestedField| reverts.last < at && !reverts.led_by(MIN_REVERTS);
                let position = self.contests.iter().position(is_stale)?;
                self.contests.remove(position);
            }
            self.contests.push(ContestedField { field, path: None, reverts: Tally::default(), sides: Vec::new() });
        }
        self.contests.iter_mut().find(|contest| contest.field == field)
    }
}

impl RecentChange {
    /// The side that made this change, if `author` undoes it with `change`.
    fn side_reverted_by(&self, author: Side, change: &Change) -> Option<Side> {
        if self.author.writer != author.writer {
            return self.earlier.contains(&change.new).then_some(self.author.as_a_whole());
        }
        let is_another_replica = author.replica.is_some() && self.author.replica.is_some() && self.author != author;
        if !is_another_replica {
            return None;
        }
        // The pods of a CronJob also write after each other. A replica is fighting only if it puts its own value back.
        let mut history = self.earlier.into_iter().zip(self.earlier_replicas);
        let restores_own_value = history.any(|written| written == (change.new, author.replica));
        restores_own_value.then_some(self.author)
    }
}

impl Side {
    fn as_a_whole(self) -> Self {
        Self { replica: None, ..self }
    }
}

impl ContestedField {
    /// Records what `author` has made of the field. `written` is the field in its write, unless that removes it.
    fn record_stance(&mut self, author: Side, written: Option<NamedField>) {
        let stance = match written {
            Some(NamedField { path, value, .. }) => {
                self.path = Some(path);
                value.map_or(Stance::SetsOther, Stance::Sets)
            }
            None => Stance::Removes,
        };
        let is_among_replicas =
            self.sides.iter().any(|(side, _)| side.writer == author.writer && side.replica.is_some());
        let side = if is_among_replicas { author } else { author.as_a_whole() };
        if let Some(recorded) = self.add_side(side) {
            *recorded = stance;
        }
    }

    /// Adds a side if it is new and there is room for it, and returns its stance.
    fn add_side(&mut self, side: Side) -> Option<&mut Stance> {
        if self.sides.len() < MAX_SIDES && !self.sides.iter().any(|&(known, _)| known == side) {
            self.sides.push((side, Stance::SetsOther));
        }
        self.sides.iter_mut().find(|(known, _)| *known == side).map(|(_, stance)| stance)
    }
}
