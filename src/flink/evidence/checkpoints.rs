//! How a job's checkpoints are going, and what becomes of them.

use super::checkpoint_timing::{INTERVAL, RESTART_ALLOWANCE};
use super::health_record::Unhealthy;
use super::job::JobEvidence;
use super::liveness::Phase;
use super::options::RETAINED_CHECKPOINTS;
use super::rest::{Checkpoint, CheckpointStatus, Checkpoints, LiveJob};
use super::tasks::Tasks;
use super::trace::{self, RestoreFailureKind};
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::api::duration;
use crate::flink::api::resource::JobState;
use crate::flink::api::spec::UpgradeMode;
use crate::snapshot::Read;

/// A failing job that has completed a checkpoint within this time may well complete another.
const RECENT: SignedDuration = SignedDuration::from_mins(10);
/// A burst of records holds a checkpoint up for less than this.
const LONGEST_BURST: SignedDuration = SignedDuration::from_mins(5);
const RETENTION: &str = "execution.checkpointing.externalized-checkpoint-retention";

/// A job that runs, and whose next checkpoint is long overdue.
pub struct Overdue {
    pub last_completed: Option<Timestamp>,
    /// What the operator's health check says. It is set only where Flink could not be asked.
    pub complaint: Option<String>,
}

impl JobEvidence<'_> {
    pub fn checkpoints(&self) -> Option<&Checkpoints> {
        self.live()?.checkpoints()
    }

    /// Whether it takes checkpoints at an interval. Flink knows best, since the job's code can set one too.
    pub fn takes_checkpoints(&self) -> Read<()> {
        match self.live().map(|job| &job.checkpoints) {
            Some(Read::Present(_)) => return Read::Present(()),
            Some(Read::Absent) if self.liveness().phase == Phase::Running => return Read::Absent,
            _ => {}
        }
        // The operator supplies an interval for this mode.
        if self.resource.spec.upgrade_mode() == UpgradeMode::LastState {
            return Read::Present(());
        }
        match self.running_settings.get(INTERVAL) {
            Read::Present(_) => Read::Present(()),
            Read::Absent => Read::Absent,
            Read::Unread(why) => Read::Unread(why),
        }
    }

    pub fn overdue_checkpoint(&self) -> Option<Overdue> {
        if self.resource.job_state() != JobState::Running || self.job_state() != JobState::Running {
            return None;
        }
        if let (Some(job), Some(checkpoints)) = (self.live(), self.checkpoints()) {
            if !self.is_overdue(job, checkpoints) {
                return None;
            }
            return Some(Overdue { last_completed: job.last_checkpoint(), complaint: None });
        }
        let complaint = Unhealthy::of(self.view, self.resource)?;
        if complaint.is_about_restarts() {
            return None;
        }
        Some(Overdue { last_completed: complaint.last_checkpoint, complaint: Some(complaint.line()) })
    }

    /// Whether a savepoint would wait behind a task. A checkpoint that has just got through shows that none is blocked.
    pub fn would_hold_up_a_savepoint(&self) -> bool {
        let Some(job) = self.live() else { return false };
        if job.time_without_checkpoint() <= Some(RESTART_ALLOWANCE) {
            return false;
        }
        if job.last_checkpoint().is_some() && job.is_checkpoint_held_up() {
            return true;
        }
        Tasks::of(self.view, self.resource, job).is_some_and(|tasks| tasks.blocked(job).is_some())
    }

    /// Whether Flink may complete another checkpoint of it, which would replace the one that is newest now.
    pub fn may_checkpoint_again(&self) -> bool {
        if self.job_state() == JobState::Cancelling {
            return false;
        }
        let phase = self.liveness().phase;
        let Some(job) = self.live() else {
            return phase == Phase::Running || (phase == Phase::Starting && self.job_state() == JobState::Restarting);
        };
        let is_recent = job.last_checkpoint().is_some() && !self.view.is_older(job.last_checkpoint(), RECENT);
        match phase {
            Phase::Running => is_recent || (self.is_sound() && self.overdue_checkpoint().is_none()),
            Phase::Starting if Self::lacks_a_file_to_restore(job) => false,
            Phase::Starting => is_recent || self.is_waiting_for_slots_to_go_on(),
            Phase::Ended | Phase::Gone | Phase::Unknown => false,
        }
    }

    /// Whether the job has failed since its last checkpoint, because a file of that checkpoint is gone.
    fn lacks_a_file_to_restore(job: &LiveJob) -> bool {
        let Some(latest) = job.exceptions.first() else { return false };
        let failure = trace::restore_failure(&latest.stacktrace);
        latest.timestamp > job.last_checkpoint()
            && failure.is_some_and(|failure| failure.misfit == RestoreFailureKind::FileMissing)
    }

    /// Whether its last checkpoint stays on storage when the job is cancelled. The operator makes that the default, but
    /// the job's settings or code can change it.
    pub fn retains_checkpoints_on_cancel(&self) -> bool {
        let config = self.checkpoints().and_then(|checkpoints| checkpoints.config.as_ref());
        if let Some(externalization) = config.and_then(|config| config.externalization.as_ref()) {
            return externalization.enabled && !externalization.delete_on_cancellation;
        }
        let retention = self.running_settings.get(RETENTION).if_present();
        retention.is_none_or(|retention| retention.eq_ignore_ascii_case("RETAIN_ON_CANCELLATION"))
    }

    /// A redeploy begins by cancelling the job, unless that has ended already.
    pub fn loses_checkpoints_to_a_redeploy(&self) -> bool {
        matches!(self.liveness().phase, Phase::Running | Phase::Starting) && !self.retains_checkpoints_on_cancel()
    }

    /// How many completed checkpoints Flink keeps while the job runs.
    pub fn retained_checkpoints(&self) -> u32 {
        let count = self.running_settings.option(&RETAINED_CHECKPOINTS).if_present();
        count.and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// The adaptive scheduler answers with empty statistics while it waits for resources, whatever the job has done before.
    fn is_waiting_for_slots_to_go_on(&self) -> bool {
        let is_blank = self
            .checkpoints()
            .is_none_or(|checkpoints| checkpoints.history.is_empty() && checkpoints.latest.restored.is_none());
        is_blank && self.resource.was_marked_stable() && self.running_settings.is("jobmanager.scheduler", "adaptive")
    }

    /// This goes by the age of the last checkpoint, and not by the number of failed ones. A healthy job has failed
    /// checkpoints from before its tasks ran, and a checkpoint that cannot be triggered leaves no entry at all.
    fn is_overdue(&self, job: &LiveJob, Checkpoints { config, latest, history }: &Checkpoints) -> bool {
        let Some(config) = config else { return false };
        let completed = latest.completed.as_ref().map(|checkpoint| checkpoint.id);
        let is_later_attempt = |checkpoint: &&Checkpoint| {
            Some(checkpoint.id) > completed && checkpoint.trigger_timestamp >= job.overview.last_modification
        };
        let interval = match history.iter().rfind(is_later_attempt) {
            // The first attempt may be slow for good reason, so the job's very first gets until Flink's own timeout.
            Some(first) if first.status == CheckpointStatus::InProgress => {
                return completed.is_some()
                    && job.is_checkpoint_held_up()
                    && job.open_checkpoint_age() > Some(LONGEST_BURST);
            }
            Some(_) => config.interval,
            None => config.interval.max(self.interval_during_backlog()),
        };
        let patience = interval.saturating_mul(2).saturating_add(config.min_pause).saturating_add(RESTART_ALLOWANCE);
        let since = job.last_checkpoint().max(self.job_state_since());
        let (Some(now), Some(since)) = (job.now(), since) else { return false };
        now.duration_since(since) > patience
    }

    /// While a source catches up, this takes the place of the interval that Flink reports. Zero stops
    /// checkpoints altogether.
    pub fn interval_during_backlog(&self) -> SignedDuration {
        let written = self.running_settings.get("execution.checkpointing.interval-during-backlog").if_present();
        match written.and_then(|text| duration::parse(&text)) {
            Some(interval) if interval.is_zero() => SignedDuration::MAX,
            interval => interval.unwrap_or_default(),
        }
    }
}
