//! The server's time between its answers.

use std::time::Instant;

use crate::base::time::{self, SignedDuration, Timestamp};

/// A server's clock, kept running on ours between its answers.
#[derive(Clone, Copy)]
pub struct RunningClock {
    shown: Timestamp,
    when: Instant,
}

impl RunningClock {
    pub fn showing(now: Timestamp) -> Self {
        Self { shown: now, when: Instant::now() }
    }

    /// Since it was set.
    pub fn elapsed(self) -> SignedDuration {
        self.when.elapsed().try_into().unwrap_or_default()
    }

    pub fn now(self) -> Timestamp {
        time::after(self.shown, self.elapsed())
    }
}
