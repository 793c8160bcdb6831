//! How a job's state gets across a restart: how the old job is stopped, and what the new one starts from.

use super::input::{HaData, JobPassInput};
use super::pass::{Doubt, Hold, Obstacle, Origin, Step, Stop, WhyEmpty};
use crate::flink::api::resource::{JobManager, JobState, is_restore_point};
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::evidence::options::SAVEPOINT_DIRECTORY;

const LAST_STATE_FALLBACK: &str = "kubernetes.operator.job.upgrade.last-state-fallback.enabled";
const MAX_CHECKPOINT_AGE: &str = "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age";

/// How the state of the job lets the operator stop it.
enum StopChoice {
    Stop(Stop),
    /// The operator waits, even if there is HA data.
    Wait(Hold),
    /// The job cannot be reached, so only HA data can help.
    Unreachable,
}

impl JobPassInput<'_> {
    /// How the job that runs `record` is stopped, and what `target` then starts from. If that cannot be done, the error
    /// is the step that the operator takes instead.
    pub fn stop(&self, target: &Spec, record: &Spec) -> Result<(Stop, Origin), Step> {
        if !target.is_stateful() {
            let has_ended = self.job_state().has_ended() && !self.is_before(10);
            let stop = if has_ended { Stop::Ended } else { Stop::Discard };
            return Ok((stop, Origin::Empty(WhyEmpty::Stateless)));
        }
        let choice = if self.is_before(10) { self.choose_stop_before_1_10(target) } else { self.choose_stop(target) };
        let stop = match choice {
            StopChoice::Stop(stop) => stop,
            StopChoice::Wait(hold) if self.is_before(14) => return Err(Step::Hold(hold)),
            StopChoice::Wait(hold) => self.without_job_manager(target, record, hold)?,
            StopChoice::Unreachable if self.can_fall_back_on_ha(target) => Stop::KeepHaData,
            StopChoice::Unreachable => self.without_job_manager(target, record, Hold::NoSafeState)?,
        };
        let origin = match stop {
            Stop::Savepoint => Origin::NewSavepoint,
            Stop::Cancel => Origin::LastCheckpoint,
            Stop::KeepHaData => self.origin_in_ha(target),
            Stop::Ended | Stop::Discard => self.recorded_origin(),
        };
        if stop == Stop::Ended && origin == Origin::Lost {
            return Err(Step::Fail(Obstacle::UnknownState));
        }
        Ok((stop, origin))
    }

    /// What a job starts from that was stopped in the mode `stopped`.
    pub fn resume(&self, target: &Spec, stopped: UpgradeMode) -> Origin {
        // After a last-state stop the HA data is still there, and Flink takes it even if the spec now says stateless.
        if stopped == UpgradeMode::LastState {
            self.origin_in_ha(target)
        } else if !target.is_stateful() {
            Origin::Empty(WhyEmpty::Stateless)
        } else if stopped == UpgradeMode::Stateless {
            Origin::Empty(WhyEmpty::StoppedStateless)
        } else {
            self.recorded_origin()
        }
    }

    pub fn origin_in_ha(&self, target: &Spec) -> Origin {
        match self.ha_data(target) {
            HaData::Absent => Origin::Lost,
            HaData::WithCheckpoint => Origin::HaData,
            HaData::WithoutCheckpoint => match self.recorded_origin() {
                recorded @ Origin::Recorded(_) if self.is_before(10) && target.is_stateful() => recorded,
                _ => Origin::Empty(WhyEmpty::NoCheckpointInHaData),
            },
        }
    }

    /// The origin that the path in the status stands for.
    pub fn recorded_origin(&self) -> Origin {
        let job = &self.resource.status.job;
        match job.upgrade_savepoint_path.as_deref().or(job.last_savepoint()) {
            None | Some("") => Origin::Empty(WhyEmpty::NothingRecorded),
            Some(path) if is_restore_point(path) => Origin::Recorded(path.to_owned()),
            Some(_) => Origin::Lost,
        }
    }

    fn choose_stop(&self, target: &Spec) -> StopChoice {
        let state = self.job_state();
        if state.has_ended() && self.trusts_that_job_has_ended() {
            return StopChoice::Stop(Stop::Ended);
        }
        if state == JobState::Cancelling {
            return StopChoice::Wait(Hold::Cancelling);
        }
        let is_running = state == JobState::Running;
        let is_savepoint_mode = target.upgrade_mode() != UpgradeMode::LastState;
        if is_running && is_savepoint_mode {
            return StopChoice::Stop(Stop::Savepoint);
        }
        if self.changes_flink_version(target) {
            return self.choose_stop_for_other_flink(target);
        }
        if self.forbids_fallback_to_last_state(target) {
            return StopChoice::Wait(Hold::NoSafeState);
        }
        if is_running {
            let stop = if self.cancels_for_last_state() { Stop::Cancel } else { Stop::KeepHaData };
            return self.last_state(target, stop);
        }
        if self.cancels_for_last_state() { StopChoice::Stop(Stop::Cancel) } else { StopChoice::Unreachable }
    }

    /// Whether the operator takes the path in the status of a job that has ended, in place of any HA data.
    fn trusts_that_job_has_ended(&self) -> bool {
        self.job_state() == JobState::Canceled
            || (self.job_manager() == JobManager::Ready && !self.is_before(15))
            || !self.has_ha_data(self.observed_spec())
    }

    /// Another version of Flink cannot read the HA data, so the job has to leave a savepoint or a checkpoint.
    fn choose_stop_for_other_flink(&self, target: &Spec) -> StopChoice {
        if self.job_state() == JobState::Running && self.has_savepoint_directory(target) {
            StopChoice::Stop(Stop::Savepoint)
        } else if self.can_cancel() {
            StopChoice::Stop(Stop::Cancel)
        } else {
            StopChoice::Wait(Hold::NoSafeState)
        }
    }

    fn forbids_fallback_to_last_state(&self, target: &Spec) -> bool {
        target.upgrade_mode() != UpgradeMode::LastState && self.settings(target).is(LAST_STATE_FALLBACK, "false")
    }

    fn choose_stop_before_1_10(&self, target: &Spec) -> StopChoice {
        let state = self.job_state();
        if state.has_ended() && !self.has_ha_data(self.observed_spec()) {
            return StopChoice::Stop(Stop::Ended);
        }
        if state != JobState::Running {
            return StopChoice::Unreachable;
        }
        if target.upgrade_mode() != UpgradeMode::LastState || self.changes_flink_version(target) {
            return StopChoice::Stop(Stop::Savepoint);
        }
        if self.deployed.upgrade_mode() == UpgradeMode::LastState || self.has_ha(&self.deployed) {
            return self.last_state(target, Stop::KeepHaData);
        }
        StopChoice::Stop(Stop::Savepoint)
    }

    fn last_state(&self, target: &Spec, stop: Stop) -> StopChoice {
        if self.settings(target).get(MAX_CHECKPOINT_AGE).if_present().is_some() {
            self.doubt(Doubt::CheckpointAge);
        }
        StopChoice::Stop(stop)
    }

    /// Whether a `last-state` upgrade cancels the job, in place of relying on HA data.
    fn cancels_for_last_state(&self) -> bool {
        self.can_cancel()
            && (self.is_session_job()
                || self.operator_switch("job.upgrade.last-state.job-cancel.enabled", false)
                || !self.has_ha_data(&self.deployed))
    }

    fn can_fall_back_on_ha(&self, target: &Spec) -> bool {
        if self.is_session_job() {
            return false;
        }
        if self.is_before(10) && (self.changes_flink_version(target) || self.forbids_fallback_to_last_state(target)) {
            return false;
        }
        self.has_ha(&self.deployed) && self.has_ha_data(target)
    }

    /// A JobManager that never started has done nothing, so the state that it was given is still the latest.
    fn without_job_manager(&self, target: &Spec, record: &Spec, hold: Hold) -> Result<Stop, Step> {
        let job_manager = self.job_manager();
        let was_given_a_path = record.upgrade_mode() != UpgradeMode::LastState;
        if job_manager != JobManager::Missing && was_given_a_path && self.job_manager_never_started() {
            return Ok(Stop::Ended);
        }
        let is_gone = matches!(job_manager, JobManager::Missing | JobManager::Error);
        if is_gone && !self.has_ha_data(target) {
            return Err(Step::Fail(Obstacle::UnknownState));
        }
        Err(Step::Hold(hold))
    }

    fn changes_flink_version(&self, target: &Spec) -> bool {
        self.deployed.flink_version() != target.flink_version()
    }

    fn has_savepoint_directory(&self, target: &Spec) -> bool {
        [target, &self.deployed]
            .into_iter()
            .any(|spec| !self.settings(spec).under_any(SAVEPOINT_DIRECTORY.names).is_absent())
    }
}
