//! Whether a job's checkpoints come as often as they should, by the JobManager's own clock.

use super::rest::{Checkpoint, CheckpointStatus, Checkpoints, LiveJob};
use super::settings::Settings;
use crate::base::time::SignedDuration;
use crate::flink::api::duration;
use crate::flink::api::resource::JobState;

pub const INTERVAL: &str = "execution.checkpointing.interval";
/// Added to each limit, to cover a restart that is too short for the operator to see.
pub const RESTART_ALLOWANCE: SignedDuration = SignedDuration::from_mins(1);
/// A checkpoint that takes less than this is not slow, however short the interval is.
const QUICK: SignedDuration = SignedDuration::from_secs(5);
/// A checkpoint that takes more than this fraction of the interval is slow.
const SLOW_FRACTION: f64 = 0.9;

impl Checkpoint {
    pub fn has_ended(&self) -> bool {
        self.status != CheckpointStatus::InProgress
    }

    /// How long it took, if it has completed.
    pub fn duration(&self) -> Option<SignedDuration> {
        if self.status != CheckpointStatus::Completed {
            return None;
        }
        Some(self.latest_ack_timestamp?.duration_since(self.trigger_timestamp?))
    }
}

impl Checkpoints {
    /// As Flink reports it, or else the usual gap between two of the latest checkpoints.
    pub fn interval(&self) -> Option<SignedDuration> {
        if let Some(config) = &self.config {
            return Some(config.interval);
        }
        let begun: Vec<_> = self.periodic().filter_map(|checkpoint| checkpoint.trigger_timestamp).collect();
        let mut gaps: Vec<_> = begun.windows(2).map(|pair| pair[0].duration_since(pair[1])).collect();
        gaps.sort_unstable();
        let median = gaps.len().checked_sub(1)? / 2;
        Some(gaps[median])
    }

    /// The history without its savepoints, newest first.
    pub fn periodic(&self) -> impl Iterator<Item = &Checkpoint> {
        self.history.iter().filter(|checkpoint| !checkpoint.is_savepoint)
    }

    /// The newest checkpoint that has completed or failed.
    pub fn last_ended(&self) -> Option<&Checkpoint> {
        self.periodic().find(|checkpoint| checkpoint.has_ended())
    }

    /// How long the last completed checkpoint took.
    pub fn last_duration(&self) -> Option<SignedDuration> {
        self.latest.completed.as_ref()?.duration()
    }

    /// The longest that one of the latest checkpoints took to complete.
    pub fn longest(&self) -> Option<SignedDuration> {
        self.periodic().filter_map(Checkpoint::duration).max()
    }
}

impl LiveJob {
    /// How long it has run without completing a checkpoint.
    pub fn time_without_checkpoint(&self) -> Option<SignedDuration> {
        let since = self.last_checkpoint().max(self.overview.last_modification)?;
        Some(self.now()?.duration_since(since))
    }

    /// How long the checkpoint under way has taken so far.
    pub fn open_checkpoint_age(&self) -> Option<SignedDuration> {
        let oldest_open = self.checkpoints()?.periodic().filter(|checkpoint| !checkpoint.has_ended()).last()?;
        Some(self.now()?.duration_since(oldest_open.trigger_timestamp?))
    }

    /// Whether the checkpoint under way has taken far longer than any before it, as when a task is blocked.
    pub fn is_checkpoint_held_up(&self) -> bool {
        let usual = self.checkpoints().and_then(Checkpoints::longest).unwrap_or_default();
        self.open_checkpoint_age() > Some(usual.saturating_mul(3).saturating_add(RESTART_ALLOWANCE))
    }

    /// Whether the last checkpoint that ended timed out, and none has completed for a minute.
    pub fn has_checkpoint_expired(&self) -> bool {
        let last = self.checkpoints().and_then(Checkpoints::last_ended);
        let message = last.and_then(|checkpoint| checkpoint.failure_message.as_deref());
        message.is_some_and(|message| message.contains("expired"))
            && self.time_without_checkpoint() > Some(RESTART_ALLOWANCE)
    }

    /// Whether checkpoints may be overdue. If so, it is worth asking Flink for their settings, which tell for sure.
    pub fn checkpoints_seem_late(&self, settings: &Settings) -> bool {
        if self.state() != JobState::Running {
            return false;
        }
        let Some(checkpoints) = self.checkpoints() else { return false };
        let declared = || duration::parse(&settings.get(INTERVAL).if_present()?);
        let interval = checkpoints.interval().or_else(declared).unwrap_or_default();
        self.checkpoints_are_slow()
            || self.time_without_checkpoint() > Some(interval.saturating_mul(2).saturating_add(RESTART_ALLOWANCE))
    }

    /// Whether the latest checkpoint takes nearly the whole interval. That is a sign of back pressure, because its
    /// barrier queues behind the records.
    pub fn checkpoints_are_slow(&self) -> bool {
        let Some(checkpoints) = self.checkpoints() else { return false };
        let took = self.open_checkpoint_age().max(checkpoints.last_duration());
        // The interval may be estimated from the gap between checkpoints. Slow ones fill that gap but never exceed it.
        let limit =
            checkpoints.interval().map_or(RESTART_ALLOWANCE, |interval| QUICK.max(interval.mul_f64(SLOW_FRACTION)));
        self.is_checkpoint_held_up() || took > Some(limit)
    }
}
