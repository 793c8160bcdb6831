//! Counts a repeated event in a way that tells a loop from chance.

use crate::base::time::{SignedDuration, Timestamp};

/// Events further apart than this are separate incidents, not turns of a loop.
const LULL: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) count: u64,
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    /// How many gaps between events were shorter than a lull.
    gaps: u32,
    /// The length of those gaps together.
    busy: SignedDuration,
    /// By how many the hits now outnumber the misses.
    lead: u32,
    /// The highest that `lead` has been.
    best_lead: u32,
}

impl Tally {
    /// Counts an event that speaks for a loop.
    pub(super) fn hit(&mut self, at: Timestamp) {
        let gap = at.duration_since(self.last);
        if self.count == 0 || gap > LULL {
            self.lead = 0;
        } else {
            self.gaps = self.gaps.saturating_add(1);
            self.busy += gap.max(SignedDuration::ZERO);
        }
        self.first = if self.count == 0 { at } else { self.first.min(at) };
        self.last = self.last.max(at);
        self.count += 1;
        self.lead = self.lead.saturating_add(1);
        self.best_lead = self.best_lead.max(self.lead);
    }

    /// Counts an event that speaks against a loop.
    pub(super) fn miss(&mut self) {
        self.lead = self.lead.saturating_sub(1);
    }

    /// Whether the hits have ever outnumbered the misses by `margin`.
    pub(super) fn led_by(&self, margin: u32) -> bool {
        self.best_lead >= margin
    }

    /// The mean time between events, lulls left out.
    pub(super) fn interval(&self) -> SignedDuration {
        self.busy.checked_div(i32::try_from(self.gaps).unwrap_or(i32::MAX)).unwrap_or_default()
    }
}
