//! Counts the writes of one writer to one object, by what they achieved.

use super::outline::{Change, FieldId, NamedField};
use super::tally::Tally;
use super::writer::WriterId;
use crate::base::time::{SignedDuration, Timestamp};
use crate::compare::{FieldPath, Segment};

/// It is a loop once a writer's needless writes outnumber its useful ones by this many, over some stretch of time.
pub(super) const MIN_NEEDLESS: u32 = 4;
/// Where only the rate of the writes is known, it takes this many.
const MIN_UNEXPLAINED: u32 = 8;
const MAX_UNEXPLAINED_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
const MAX_NAMED_FIELDS: usize = 4;

/// The subresource that a write goes through.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Subresource {
    #[default]
    Main,
    Scale,
    Status,
}

/// How one writer treats an object through one subresource.
#[derive(Default)]
pub(super) struct WritePattern {
    pub(super) writer: WriterId,
    pub(super) subresource: Subresource,
    pub(super) writes: u64,
    pub(super) no_ops: Tally,
    pub(super) time_only: NeedlessWrites,
    pub(super) token_only: NeedlessWrites,
    pub(super) order_only: NeedlessWrites,
    /// Writes of which the log does not say what they changed.
    pub(super) unexplained: Tally,
    /// Unexplained writes that directly followed another writer's.
    pub(super) turns: Tally,
    /// Whether it was seen to send a newer version than before, so that something was being stored.
    pub(super) saw_progress: bool,
}

/// Writes that only give some fields new values which mean nothing, and the first few of those fields.
#[derive(Default)]
pub(super) struct NeedlessWrites {
    pub(super) tally: Tally,
    fields: Vec<(FieldId, FieldPath)>,
}

impl WritePattern {
    pub(super) fn is_looping(&self) -> bool {
        self.no_ops.led_by(MIN_NEEDLESS)
            || self.order_only.tally.led_by(MIN_NEEDLESS)
            || self.is_in_timestamp_loop()
            || is_relentless(&self.token_only.tally)
    }

    /// Whether it keeps writing only to move a time. That takes more proof for `restartedAt`, because people do run
    /// `kubectl rollout restart` several times.
    pub(super) fn is_in_timestamp_loop(&self) -> bool {
        let NeedlessWrites { tally, fields } = &self.time_only;
        let is_restart = fields.iter().any(|(_, path)| path.keys().any(|key| key.ends_with("/restartedAt")));
        if is_restart { is_relentless(tally) } else { tally.led_by(MIN_NEEDLESS) }
    }
}

impl NeedlessWrites {
    pub(super) fn hit<'c>(
        &mut self,
        at: Timestamp,
        changes: impl IntoIterator<Item = &'c Change>,
        find_fields: impl Fn(&[FieldId]) -> Vec<NamedField>,
    ) {
        self.tally.hit(at);
        let fields = changes.into_iter().map(|change| change.field);
        let unnamed = fields.filter(|field| !self.fields.iter().any(|(known, _)| known == field));
        let unnamed: Vec<_> = unnamed.take(MAX_NAMED_FIELDS.saturating_sub(self.fields.len())).collect();
        self.fields.extend(find_fields(&unnamed).into_iter().map(|named| (named.field, named.path)));
    }

    /// The lists whose order has changed. If a list's items have no names, a new order shows as changes inside the
    /// items, so each path is cut at its first index.
    pub(super) fn lists(&self) -> Vec<FieldPath> {
        let mut lists = Vec::new();
        for (_, path) in &self.fields {
            let up_to_index = path.segments().iter().take_while(|segment| !matches!(segment, Segment::Index(_)));
            let list = up_to_index.cloned().collect();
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

impl Subresource {
    pub(super) fn named(subresource: &str) -> Self {
        match subresource {
            "status" => Self::Status,
            "scale" => Self::Scale,
            _ => Self::Main,
        }
    }
}
