//! Finding fields that writers keep taking back from each other.

use std::collections::VecDeque;

use serde_json::Value;

use super::WriterId;
use super::outline::{Change, Digest, FieldId, Named};
use super::tally::Tally;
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
    writer: WriterId,
    /// The values before the current one, newest first.
    earlier: [Option<Digest>; 3],
}

/// A field that has been reverted.
#[derive(Clone, Debug)]
pub(super) struct Contest {
    field: FieldId,
    /// Unknown until a body holds the field.
    pub(super) path: Option<FieldPath>,
    pub(super) reverts: Tally,
    pub(super) sides: Vec<(WriterId, Stance)>,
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
        writer: WriterId,
        at: Timestamp,
        changes: impl Iterator<Item = &'c Change>,
        name: impl FnOnce(&[FieldId]) -> Vec<Named>,
    ) -> bool {
        let mut contested = Vec::new();
        for change in changes.take(MAX_CHANGES_PER_WRITE) {
            if let Some(loser) = self.trace(writer, change)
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
            if let Some(side) = contest.side(writer) {
                *side = stance;
            }
        }
        !contested.is_empty()
    }

    pub(super) fn proven(&self) -> Vec<Contest> {
        self.contests.iter().filter(|contest| contest.reverts.led_by(MIN_REVERTS)).cloned().collect()
    }

    /// Remembers a change, and returns the other writer whose change it takes back, if it does.
    fn trace(&mut self, writer: WriterId, change: &Change) -> Option<WriterId> {
        let known = self.traces.iter().rposition(|trace| trace.field == change.field);
        let previous = known.and_then(|position| self.traces.remove(position));
        let [newer, older, _] = previous.as_ref().map_or([change.old; 3], |trace| trace.earlier);
        if self.traces.len() == MAX_TRACES {
            self.traces.pop_front();
        }
        self.traces.push_back(Trace { field: change.field, writer, earlier: [change.old, newer, older] });
        previous.filter(|trace| trace.writer != writer && trace.earlier.contains(&change.new)).map(|trace| trace.writer)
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

impl Contest {
    fn side(&mut self, writer: WriterId) -> Option<&mut Stance> {
        if self.sides.len() < MAX_SIDES && !self.sides.iter().any(|&(known, _)| known == writer) {
            self.sides.push((writer, Stance::SetsOther));
        }
        self.sides.iter_mut().find(|(known, _)| *known == writer).map(|(_, stance)| stance)
    }
}
