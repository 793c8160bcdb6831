//! How one writer treats one object.

use super::WriterId;
use super::outline::{Change, FieldId, Named};
use super::tally::Tally;
use crate::base::time::{SignedDuration, Timestamp};
use crate::compare::{FieldPath, Segment};

/// By how many a writer's needless writes must outnumber its useful ones, over some stretch, to be a loop.
pub(super) const MIN_NEEDLESS: u32 = 4;
/// With nothing but a rate to go by, it takes more.
const MIN_UNEXPLAINED: u32 = 8;
const MAX_UNEXPLAINED_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
const MAX_SPUN_FIELDS: usize = 4;

/// The subresource that a write goes through.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Door {
    #[default]
    Main,
    Scale,
    Status,
}

/// How one writer treats the object through one door.
#[derive(Default)]
pub(super) struct Habit {
    pub(super) writer: WriterId,
    pub(super) door: Door,
    pub(super) writes: u64,
    pub(super) no_ops: Tally,
    pub(super) time_only: Spin,
    pub(super) token_only: Spin,
    pub(super) order_only: Spin,
    pub(super) unexplained: Tally,
    /// Unexplained writes that directly followed another writer's.
    pub(super) turns: Tally,
    /// Whether it was seen to send a newer version than before, so that something was being stored.
    pub(super) saw_progress: bool,
}

/// Writes that only give some fields new values which mean nothing.
#[derive(Default)]
pub(super) struct Spin {
    pub(super) tally: Tally,
    fields: Vec<(FieldId, FieldPath)>,
}

impl Habit {
    pub(super) fn is_looping(&self) -> bool {
        self.no_ops.led_by(MIN_NEEDLESS)
            || self.order_only.tally.led_by(MIN_NEEDLESS)
            || self.spins_times()
            || is_relentless(&self.token_only.tally)
    }

    /// `rollout restart` moves a time on purpose, and people do run it several times.
    pub(super) fn spins_times(&self) -> bool {
        let Spin { tally, fields } = &self.time_only;
        let is_restart = fields.iter().any(|(_, path)| path.keys().any(|key| key.ends_with("/restartedAt")));
        if is_restart { is_relentless(tally) } else { tally.led_by(MIN_NEEDLESS) }
    }
}

impl Spin {
    pub(super) fn hit<'c>(
        &mut self,
        at: Timestamp,
        changes: impl IntoIterator<Item = &'c Change>,
        name: impl Fn(&[FieldId]) -> Vec<Named>,
    ) {
        self.tally.hit(at);
        let fields = changes.into_iter().map(|change| change.field);
        let unnamed = fields.filter(|field| !self.fields.iter().any(|(known, _)| known == field));
        let unnamed: Vec<_> = unnamed.take(MAX_SPUN_FIELDS.saturating_sub(self.fields.len())).collect();
        self.fields.extend(name(&unnamed).into_iter().map(|named| (named.field, named.path)));
    }

    /// The lists whose order has changed. Where their items have no names, it shows as changes within those.
    pub(super) fn lists(&self) -> Vec<FieldPath> {
        let mut lists = Vec::new();
        for (_, path) in &self.fields {
            let list = path.segments().iter().take_while(|it| !matches!(it, Segment::Index(_))).cloned().collect();
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
        lists
    }

    pub(super) fn paths(&self) -> Vec<FieldPath> {
        self.fields.iter().map(|(_, path)| path.clone()).collect()
    }
}

/// Whether the rate alone says that no person is behind these writes.
pub(super) fn is_relentless(tally: &Tally) -> bool {
    tally.led_by(MIN_UNEXPLAINED) && tally.interval() <= MAX_UNEXPLAINED_INTERVAL
}

impl Door {
    pub(super) fn named(subresource: &str) -> Self {
        match subresource {
            "status" => Self::Status,
            "scale" => Self::Scale,
            _ => Self::Main,
        }
    }
}
