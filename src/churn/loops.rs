//! The kinds of loop that the writes to one object can be in.

use super::fight::ContestedField;
use super::tally::Tally;
use super::writer::WriterId;
use crate::compare::FieldPath;

#[derive(Debug)]
pub(super) enum Loop {
    /// Writes that store nothing.
    NoOps {
        writes: Repetition,
        /// Whether the same writer is in another loop on this object, which explains these writes.
        is_side_effect: bool,
    },
    /// Writes that only move the times in some fields.
    Timestamps { writes: Repetition, fields: Vec<FieldPath>, proof: Proof },
    /// Writes that only give some fields new values which look random.
    Tokens { writes: Repetition, fields: Vec<FieldPath>, proof: Proof },
    /// Writes that only change the order of some lists.
    Reordering { writes: Repetition, lists: Vec<FieldPath>, proof: Proof },
    /// Writers revert each other's changes.
    Fight { contests: Vec<ContestedField>, proof: Proof },
    /// Writers take turns, and the log does not say what they change.
    Alternation {
        rivals: Vec<(WriterId, Tally)>,
        /// The one that goes through `/scale`, and so can only be changing the replicas.
        scaler: Option<WriterId>,
    },
    /// One writer is busy, and the log does not say what it changes.
    Busy {
        writer: WriterId,
        tally: Tally,
        /// Whether the object's version was seen to move.
        stores: bool,
    },
}

/// The needless writes of one writer.
#[derive(Debug)]
pub(super) struct Repetition {
    pub(super) writer: WriterId,
    /// The number of all its writes, needless or not.
    pub(super) total: u64,
    pub(super) tally: Tally,
}

/// Where the changed fields were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    Stored,
    Requests,
}
