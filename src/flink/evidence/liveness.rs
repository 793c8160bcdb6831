//! Decides whether a job runs. Flink's answer counts most, then the job's pods, and last its status, which may be stale.

use super::events::{Event, Events};
use super::operator::Operator;
use super::pod::{Pod, Role};
use super::rest::LiveJob;
use crate::base::time::Timestamp;
use crate::flink::api::resource::{JobState, Resource};
use crate::snapshot::{Depth, Read, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Liveness {
    pub phase: Phase,
    pub witness: Witness,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Every task runs.
    Running,
    /// A JobManager has the job, and is starting or restarting its tasks.
    Starting,
    /// It has failed, finished or been cancelled.
    Ended,
    /// No JobManager has the job.
    Gone,
    Unknown,
}

/// Where the knowledge of a job's phase comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    Flink,
    Pods,
    Status,
}

impl Liveness {
    pub fn of(view: &View, resource: &Resource) -> Self {
        Self::given(view, resource, &LiveJob::of(&view.tentative(), resource))
    }

    /// The same, for a caller that has Flink's answer already.
    pub fn given(view: &View, resource: &Resource, live: &Read<LiveJob>) -> Self {
        match live {
            Read::Present(job) => Self { phase: Phase::of(job.state()), witness: Witness::Flink },
            Read::Absent => Self { phase: Phase::Gone, witness: Witness::Flink },
            Read::Unread(_) if has_lost_job_manager(view, resource) => {
                Self { phase: Phase::Gone, witness: Witness::Pods }
            }
            Read::Unread(_) => Self { phase: Phase::claimed_by(resource), witness: Witness::Status },
        }
    }

    /// Whether data is being processed, if anything but the status tells.
    pub fn is_seen_processing(self) -> Option<bool> {
        match self.witness {
            Witness::Flink | Witness::Pods => Some(self.phase == Phase::Running),
            Witness::Status => None,
        }
    }
}

impl Phase {
    fn of(state: JobState) -> Self {
        match state {
            JobState::Running => Self::Running,
            state if state.has_ended() => Self::Ended,
            _ => Self::Starting,
        }
    }

    fn claimed_by(resource: &Resource) -> Self {
        let state = resource.job_state();
        let is_known_to_flink = resource.is_served() && !matches!(state, JobState::Unset | JobState::Reconciling);
        match resource.is_processing() {
            Some(true) => Self::Running,
            None => Self::Unknown,
            Some(false) if state.has_ended() => Self::Ended,
            Some(false) if is_known_to_flink => Self::Starting,
            Some(false) => Self::Gone,
        }
    }
}

/// Whether its status says that it runs, while Flink or its pods show that it does not.
pub fn is_interrupted(view: &View, resource: &Resource) -> bool {
    resource.job_state() == JobState::Running && Liveness::of(view, resource).is_seen_processing() == Some(false)
}

fn has_lost_job_manager(view: &View, resource: &Resource) -> bool {
    if view.depth() == Depth::Status || resource.job_state() != JobState::Running {
        return false;
    }
    let view = view.tentative();
    let Ok(pods) = Pod::of(&view.frugal(), &resource.cluster()) else { return false };
    let job_managers: Vec<_> = pods.iter().filter(|pod| pod.role == Role::JobManager).collect();
    if job_managers.is_empty() {
        return was_stopped(&view, resource);
    }
    !job_managers.into_iter().any(Pod::is_running)
}

/// Whether a cluster that has no pod is surely gone. Its Service must be gone too. In addition, either its pods were
/// seen to stop, or the operator is down and so cannot correct the status.
fn was_stopped(view: &View, resource: &Resource) -> bool {
    if !LiveJob::lacks_service(view, resource) {
        return false;
    }
    Operator::find(view, resource.object.namespace()).is_ok_and(|operator| operator.outage().is_some())
        || last_pod_stop(view, resource).is_some()
}

/// When the kubelet last stopped a pod of its cluster.
pub fn last_pod_stop(view: &View, resource: &Resource) -> Option<Timestamp> {
    let cluster = resource.cluster();
    let is_own = |stop: &&Event| stop.about.strip_prefix(&*cluster.name).is_some_and(|rest| rest.starts_with('-'));
    let stops = Events::pod_stops(view, &cluster.namespace).ok()?;
    stops.0.iter().find(is_own)?.last
}
