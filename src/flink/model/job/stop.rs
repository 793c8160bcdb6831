//! How a job's state gets across a restart: how the old job is stopped, and what the new one starts from.

use super::input::{HaData, PassInput};
use super::pass::{Doubt, Hold, Obstacle, Origin, Step, Stop, WhyEmpty};
use crate::flink::api::resource::{JobManager, JobState, is_restore_point};
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::evidence::options::SAVEPOINT_DIRECTORY;

const LAST_STATE_FALLBACK: &str = "kubernetes.operator.job.upgrade.last-state-fallback.enabled";
const MAX_CHECKPOINT_AGE: &str = "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age";

/// What the job's own state allows.
enum Choice {
    Stop(Stop),
    /// It waits, even if there is HA data.
    Wait(Hold),
    /// It cannot be reached, so only HA data can help.
    Unreachable,
}

impl PassInput<'_> {
    /// The way from the job that runs `record` to one that runs `target`, or the step that is taken for lack of one.
    pub fn stop(&self, target: &Spec, record: &Spec) -> Result<(Stop, Origin), Step> {
        if !target.is_stateful() {
            let has_ended = self.job_state().has_ended() && !self.is_before(10);
            return Ok((if has_ended { Stop::Ended } else { Stop::Discard }, Origin::Empty(WhyEmpty::Stateless)));
        }
        let choice = if self.is_before(10) { self.choose_before_1_10(target) } else { self.choose(target) };
        let stop = match choice {
            Choice::Stop(stop) => stop,
            Choice::Wait(hold) if self.is_before(14) => return Err(Step::Hold(hold)),
            Choice::Wait(hold) => self.without_job_manager(target, record, hold)?,
            Choice::Unreachable if self.can_fall_back_on_ha(target) => Stop::KeepHaData,
            Choice::Unreachable => self.without_job_manager(target, record, Hold::NoSafeState)?,
        };
        let origin = match stop {
            Stop::Savepoint => Origin::NewSavepoint,
            Stop::Cancel => Origin::LastCheckpoint,
            Stop::KeepHaData => self.origin_in_ha(target),
            Stop::Ended | Stop::Discard => self.recorded(),
        };
        if stop == Stop::Ended && origin == Origin::Lost {
            return Err(Step::Fail(Obstacle::UnknownState));
        }
        Ok((stop, origin))
    }

    /// What a job starts from that was stopped in the mode `stopped`.
    pub fn resume(&self, target: &Spec, stopped: UpgradeMode) -> Origin {
        match stopped {
            // The HA data is still there, and Flink takes it even if the spec now says stateless.
            UpgradeMode::LastState => self.origin_in_ha(target),
            _ if !target.is_stateful() => Origin::Empty(WhyEmpty::Stateless),
            UpgradeMode::Stateless => Origin::Empty(WhyEmpty::StoppedStateless),
            UpgradeMode::Savepoint | UpgradeMode::Unknown => self.recorded(),
        }
    }

    pub fn origin_in_ha(&self, target: &Spec) -> Origin {
        match self.ha_data(target) {
            HaData::Absent => Origin::Lost,
            HaData::WithCheckpoint => Origin::HaData,
            HaData::WithoutCheckpoint => match self.recorded() {
                recorded @ Origin::Recorded(_) if self.is_before(10) && target.is_stateful() => recorded,
                _ => Origin::Empty(WhyEmpty::NoCheckpointInHaData),
            },
        }
    }

    /// The path in the status.
    pub fn recorded(&self) -> Origin {
        let job = &self.resource.status.job;
        match job.upgrade_savepoint_path.as_deref().or(job.last_savepoint()) {
            None | Some("") => Origin::Empty(WhyEmpty::NothingRecorded),
            Some(path) if is_restore_point(path) => Origin::Recorded(path.to_owned()),
            Some(_) => Origin::Lost,
        }
    }

    fn choose(&self, target: &Spec) -> Choice {
        let state = self.job_state();
        let is_status_final = || {
            state == JobState::Canceled
                || (self.job_manager() == JobManager::Ready && !self.is_before(15))
                || !self.has_ha_data(self.observed())
        };
        if state.has_ended() && is_status_final() {
            return Choice::Stop(Stop::Ended);
        }
        let is_running = state == JobState::Running;
        let is_savepoint_mode = target.upgrade_mode() != UpgradeMode::LastState;
        match state {
            JobState::Cancelling => Choice::Wait(Hold::Cancelling),
            JobState::Running if is_savepoint_mode => Choice::Stop(Stop::Savepoint),
            // HA data cannot be read by another version of Flink.
            _ if self.changes_flink_version(target) => match self.can_cancel() {
                _ if is_running && self.has_savepoint_directory(target) => Choice::Stop(Stop::Savepoint),
                true => Choice::Stop(Stop::Cancel),
                false => Choice::Wait(Hold::NoSafeState),
            },
            _ if is_savepoint_mode && self.settings(target).is(LAST_STATE_FALLBACK, "false") => {
                Choice::Wait(Hold::NoSafeState)
            }
            JobState::Running => self.last_state(target, if self.cancels() { Stop::Cancel } else { Stop::KeepHaData }),
            _ if self.cancels() => Choice::Stop(Stop::Cancel),
            _ => Choice::Unreachable,
        }
    }

    fn choose_before_1_10(&self, target: &Spec) -> Choice {
        let state = self.job_state();
        if state.has_ended() && !self.has_ha_data(self.observed()) {
            return Choice::Stop(Stop::Ended);
        }
        if state != JobState::Running {
            return Choice::Unreachable;
        }
        let was_ready_for_it = || self.deployed.upgrade_mode() == UpgradeMode::LastState || self.has_ha(&self.deployed);
        if target.upgrade_mode() == UpgradeMode::LastState && !self.changes_flink_version(target) && was_ready_for_it()
        {
            return self.last_state(target, Stop::KeepHaData);
        }
        Choice::Stop(Stop::Savepoint)
    }

    fn last_state(&self, target: &Spec, stop: Stop) -> Choice {
        if self.settings(target).get(MAX_CHECKPOINT_AGE).if_present().is_some() {
            self.doubt(Doubt::CheckpointAge);
        }
        Choice::Stop(stop)
    }

    /// Whether a `last-state` upgrade cancels the job, in place of relying on HA data.
    fn cancels(&self) -> bool {
        self.can_cancel()
            && (self.is_session_job()
                || self.switch("job.upgrade.last-state.job-cancel.enabled", false)
                || !self.has_ha_data(&self.deployed))
    }

    fn can_fall_back_on_ha(&self, target: &Spec) -> bool {
        let is_barred = || {
            self.changes_flink_version(target)
                || (target.upgrade_mode() != UpgradeMode::LastState
                    && self.settings(target).is(LAST_STATE_FALLBACK, "false"))
        };
        if self.is_session_job() || (self.is_before(10) && is_barred()) {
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
        Err(if is_gone && !self.has_ha_data(target) { Step::Fail(Obstacle::UnknownState) } else { Step::Hold(hold) })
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
