//! When the controller's next step fell due.

use super::facts::ParentFacts;
use super::pass::Row;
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
        self.status.heartbeat.is_none_or(|heartbeat| edited.as_second() >= heartbeat.as_second()).then_some(edited)
    }

    /// Since when the next step has been there for the taking; `None` if it is only to wait.
    pub fn due(&self) -> Option<Timestamp> {
        let pass = self.pass.as_ref()?;
        let options = &self.parent.options;
        let stirred = self
            .spec_written()
            .max(self.status.heartbeat)
            .max(self.status_edited())
            .max(self.parent.object.meta().creation_timestamp);
        let with_child = stirred.max(self.named().and_then(|child| child.changed()));
        let due = match pass.row {
            _ if pass.throws => stirred,
            Row::AwaitResume if pass.job_state != self.status.job_state => stirred,
            Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold | Row::PollSavepoint => None,
            Row::AwaitDelay if self.status.ready_since.time().is_some() => None,
            Row::DeleteOld
                if self.release < Release::V1_16 && self.other().is_some_and(|old| old.object.is_terminating()) =>
            {
                None
            }
            Row::DeleteOld => with_child
                .max(self.status.ready_since.time().map(|since| time::after(since, options.or_default(Timer::Delay)))),
            Row::AwaitTarget | Row::Abort => stirred.map(|last| time::after(last, options.or_default(Timer::Interval))),
            Row::Initialize | Row::FirstDeploy | Row::SuspendOrResume | Row::Drop | Row::Repatch => stirred,
            _ => with_child,
        };
        due.filter(|due| pass.row != Row::AwaitTarget || self.view.is_older(Some(*due), PATIENCE))
    }

    pub fn is_overdue(&self) -> bool {
        self.view.is_older(self.due(), PATIENCE)
    }

    /// The id of an old savepoint, which the next transition would take in place of a new one.
    pub fn stale_trigger(&self) -> Option<&str> {
        let trigger = self.status.trigger.as_deref().filter(|_| self.is_active())?;
        // This is also how the parent looks for an instant after every savepoint.
        let has_just_ended = self.row()? == Row::StartTransition
            && self.spec_written() <= self.status.heartbeat
            && self.status_edited().is_none();
        (!has_just_ended || self.is_overdue()).then_some(trigger)
    }

    /// Whether the operator failed to trigger the savepoint for the pending change, and is not trying again.
    pub fn gave_up_on_savepoint(&self) -> bool {
        // A new edit wakes the operator, which may get past a passing fault.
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
        let is_suspect = self.is_overdue() || self.status.phase == Phase::NoStatus;
        operator.outage().or_else(|| {
            is_suspect.then(|| {
                operator.blind_spot(&self.view, &self.parent.object).or_else(|| operator.leaderless(&self.view))
            })?
        })
    }
}
