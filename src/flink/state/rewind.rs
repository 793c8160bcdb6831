//! Detects that a job has been rewound. A JobManager that restarts without HA, or finds its HA data gone, submits its
//! job again as it was first told to. The job then goes back to the state of its deployment, and nothing reports an error.

use super::earlier_run::{self, RunInEvents};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::JobState;
use crate::flink::evidence::ha::HaMode;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{Pod, Role};
use crate::snapshot::Depth;

/// After this time a rewind is no longer reported as a finding. Anything that restarts the job still names the loss.
pub const NEWS: SignedDuration = SignedDuration::from_hours(24);
/// The first pod of a deployment exists within this time.
const FIRST_POD: SignedDuration = SignedDuration::from_secs(20);
/// After this time, a first start has long succeeded or been given up.
const FIRST_START: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, Copy)]
pub struct Rewind {
    pub at: Timestamp,
    /// `None` where its settings could not be read.
    pub had_ha: Option<bool>,
    /// Whether the job takes checkpoints again, which will overwrite the earlier run's.
    pub has_gone_on: bool,
    pub certainty: Certainty,
}

/// How sure the rewind is. The JobManager did start the job anew, so the doubt is only whether the job had run before.
/// Its first start may instead have taken several tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    Likely,
    Possible,
}

impl Rewind {
    /// Whether it counts as a loss, and not merely as a doubt.
    pub fn is_probable(&self) -> bool {
        self.certainty != Certainty::Possible
    }

    pub fn of(job: &JobEvidence) -> Option<Self> {
        let resource = job.resource;
        if job.is_session_job() || !resource.spec.is_stateful() || resource.has_stopped_in_order() {
            return None;
        }
        let (pod, started) = restarted_job_manager(job)?;
        let mode = ha_mode(job, started);
        let at = submitted_anew_at(job, mode, started)?;
        let deployed = job.deployed_at()?;
        if at <= deployed {
            return None;
        }
        let is_replacement = is_replacement(job, pod);
        let job_manager_began = if is_replacement { pod.created_at().unwrap_or(started) } else { started };
        let is_this_job_managers_doing = at >= job_manager_began;
        let was_stable = resource.was_marked_stable() || resource.was_started_from_ha();
        let certainty = match earlier_run::run_in_events(job, at) {
            RunInEvents::Ran => Certainty::Certain,
            RunInEvents::Unknown if was_stable && at.duration_since(deployed) > FIRST_START => Certainty::Likely,
            RunInEvents::Unknown if was_stable && is_this_job_managers_doing => {
                // The spec has run, and it does not now. So that was under an earlier JobManager.
                let ran_earlier = is_replacement && job.job_state() != JobState::Running && has_no_checkpoint(job);
                if ran_earlier { Certainty::Likely } else { Certainty::Possible }
            }
            RunInEvents::Unknown | RunInEvents::DidNotRun => return None,
        };
        Some(Self {
            at: if is_this_job_managers_doing { started } else { at },
            had_ha: mode.map(|mode| mode != HaMode::Off),
            has_gone_on: job.may_checkpoint_again(),
            certainty,
        })
    }
}

/// The job's HA mode. Where the cluster does not show it, Flink is asked, unless this is an old restart in a fleet.
fn ha_mode(job: &JobEvidence, started: Timestamp) -> Option<HaMode> {
    if let Ok(mode) = job.ha_mode() {
        return Some(mode);
    }
    let is_worth_a_request = job.view.depth() == Depth::Deep || !job.view.is_older(Some(started), NEWS);
    if is_worth_a_request { HaMode::by_flink(job.view, job.resource) } else { None }
}

/// When the job was last submitted anew, as opposed to recovered. `started` is when its JobManager started.
fn submitted_anew_at(job: &JobEvidence, mode: Option<HaMode>, started: Timestamp) -> Option<Timestamp> {
    // A JobManager that recovers a job finds this ConfigMap. One that has had to create it has submitted the job anew.
    if mode == Some(HaMode::Kubernetes)
        && let Ok(map) = job.ha_config_map().known()
    {
        return map?.meta().creation_timestamp;
    }
    // Where the HA data cannot be read, Flink still says what the job was restored from.
    let was_submitted_anew = if mode == Some(HaMode::Off) { has_submitted(job) } else { is_at_its_first_state(job) };
    if was_submitted_anew { Some(started) } else { None }
}

/// The JobManager's pod and when its process started, if that is not the one that the deployment started.
pub fn restarted_job_manager<'a>(job: &'a JobEvidence) -> Option<(&'a Pod, Timestamp)> {
    let running = job.pods(Role::JobManager).filter_map(|pod| Some((pod, pod.running_since()?)));
    let (pod, started) = running.min_by_key(|(_, started)| *started)?;
    let is_another = is_replacement(job, pod) || pod.main()?.restart_count > 0;
    if is_another && started > job.deployed_at()? { Some((pod, started)) } else { None }
}

/// Whether Flink says that this JobManager has completed no checkpoint of the job.
pub fn has_no_checkpoint(job: &JobEvidence) -> bool {
    job.live().is_some_and(|live| live.last_checkpoint().is_none())
}

fn is_replacement(job: &JobEvidence, pod: &Pod) -> bool {
    let Some((deployed, created)) = job.deployed_at().zip(pod.created_at()) else { return false };
    created > time::after(deployed, FIRST_POD) || earlier_run::was_seen_to_start_between(job, deployed, created)
}

fn has_submitted(job: &JobEvidence) -> bool {
    job.live().is_some() || matches!(job.resource.job_state(), JobState::Running | JobState::Restarting)
}

/// Whether Flink says that it has restored something other than one of the job's checkpoints.
fn is_at_its_first_state(job: &JobEvidence) -> bool {
    let Some(checkpoints) = job.checkpoints() else { return false };
    match checkpoints.restored_path() {
        Some(path) => {
            let restored = RestorePoint::new(path, Source::LastStart, None);
            !restored.is_checkpoint() || job.resource.restore_point().is_some_and(|first| restored.is_at(first))
        }
        // A job that has yet to run may have yet to restore.
        None => job.job_state() == JobState::Running,
    }
}
