//! Works out when the controller's next step fell due, and whether it is overdue.

use super::facts::ParentFacts;
use super::pass::{Pass, Row};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::parent::{Failure, Phase};
use crate::flink::api::timers::Timer;
use crate::flink::api::version::Release;

/// The controller is rate limited and pauses for up to 35 seconds; a step is overdue only well after that.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(90);

impl ParentFacts<'_> {
    /// When the spec last changed, where that can be known.
    pub fn spec_written(&self) -> Option<Timestamp> {
        let meta = self.parent.object.meta();
        if meta.generation == Some(1) { meta.creation_timestamp } else { self.parent.object.spec_written() }
    }

    /// When somebody edited the status, if the controller has not written it since. Such an edit does not wake it.
    pub fn status_edited(&self) -> Option<Timestamp> {
        let writers = self.parent.object.meta().writers.iter();
        let edits = writers
            .filter(|writer| writer.subresource.as_deref() == Some("status") && writer.manager.starts_with("kubectl"));
        let edited = edits.filter_map(|writer| writer.time).max()?;
        let was_written_since =
            self.status.heartbeat.is_some_and(|heartbeat| heartbeat.as_second() > edited.as_second());
        if was_written_since { None } else { Some(edited) }
    }

    /// Since when the controller could have taken its next step. `None` if that step is only to wait.
    pub fn due(&self) -> Option<Timestamp> {
        let pass = self.pass.as_ref()?;
        let due = self.due_by_row(pass)?;
        // The controller polls while it waits for a target. That counts as due only once the polls have stopped.
        if pass.row == Row::AwaitTarget && !self.view.is_older(Some(due), PATIENCE) {
            return None;
        }
        Some(due)
    }

    fn due_by_row(&self, pass: &Pass) -> Option<Timestamp> {
        let parent_changed = self.last_changed();
        if pass.throws {
            return parent_changed;
        }
        let either_changed = parent_changed.max(self.named().and_then(|child| child.changed()));
        let after = |timer, since: Option<Timestamp>| Some(time::after(since?, self.parent.options.or_default(timer)));
        match pass.row {
            Row::AwaitResume if pass.job_state != self.status.job_state => parent_changed,
            Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold | Row::PollSavepoint => None,
            Row::AwaitDelay if self.status.ready_since.time().is_some() => None,
            Row::DeleteOld if self.waits_until_old_colour_is_gone() => None,
            Row::DeleteOld => either_changed.max(after(Timer::Delay, self.status.ready_since.time())),
            Row::AwaitTarget | Row::Abort => after(Timer::Interval, parent_changed),
            Row::Initialize | Row::FirstDeploy | Row::SuspendOrResume | Row::Drop | Row::Repatch => parent_changed,
            _ => either_changed,
        }
    }

    /// When the parent was created, or its spec or status last written.
    fn last_changed(&self) -> Option<Timestamp> {
        let created = self.parent.object.meta().creation_timestamp;
        self.spec_written().max(self.status.heartbeat).max(self.status_edited()).max(created)
    }

    fn waits_until_old_colour_is_gone(&self) -> bool {
        self.release < Release::V1_16 && self.other().is_some_and(|old| old.object.is_terminating())
    }

    pub fn is_overdue(&self) -> bool {
        self.view.is_older(self.due(), PATIENCE)
    }

    /// The id of an old savepoint, which the next transition would take in place of a new one.
    pub fn stale_trigger(&self) -> Option<&str> {
        if !self.is_active() {
            return None;
        }
        let trigger = self.status.trigger.as_deref()?;
        // This is also how the parent looks for an instant after every savepoint.
        let has_just_ended = self.row()? == Row::StartTransition
            && self.spec_written() <= self.status.heartbeat
            && self.status_edited().is_none();
        if has_just_ended && !self.is_overdue() { None } else { Some(trigger) }
    }

    /// Whether the operator failed to trigger the savepoint for the pending change, and is not trying again.
    pub fn gave_up_on_savepoint(&self) -> bool {
        // A new edit wakes the operator, and its next try may succeed if the fault was temporary.
        let is_retrying = !self.status.lacked_savepoint_directory()
            && self.spec_written() > self.status.heartbeat
            && !self.is_overdue();
        self.status.failure() == Some(Failure::SavepointNotTriggered)
            && self.row() == Some(Row::TriggerSavepoint)
            && !is_retrying
    }

    /// Why the operator cannot be looking at this parent, where its own objects show that.
    pub fn operator_outage(&self) -> Option<String> {
        let operator = self.operator.as_ref().ok()?;
        if let Some(outage) = operator.outage() {
            return Some(outage);
        }
        // The other checks cost requests, so they are made only for a parent that seems to be neglected.
        let seems_neglected = self.is_overdue() || self.status.phase == Phase::NoStatus;
        if !seems_neglected {
            return None;
        }
        operator
            .why_it_does_not_see(&self.view, &self.parent.object)
            .or_else(|| operator.expired_leader_lease(&self.view))
    }
}
