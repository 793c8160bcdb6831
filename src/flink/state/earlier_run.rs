//! Whether the job that is deployed now has run, and so may have written state that nothing in the cluster names.

use crate::base::time::Timestamp;
use crate::flink::api::resource::JobState;
use crate::flink::evidence::events::Event;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{Role, Trouble};

/// What the Events say of the time between the deployment and some later moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunInEvents {
    Ran,
    DidNotRun,
    /// The Events have expired, or were not read.
    Unknown,
}

/// Whether a job of the present id may have run. A deployment from HA data keeps the id, and any other gets a new one.
pub fn may_have_run(job: &JobEvidence) -> bool {
    let resource = job.resource;
    if resource.is_suspended() {
        return false;
    }
    if resource.was_started_from_ha() || was_seen_running(job) || run_in_events(job, Timestamp::MAX) == RunInEvents::Ran
    {
        return true;
    }
    // Until the new job shows, the status has the start time of the one before it.
    let has_started = resource.status.job.started().is_some_and(|started| Some(started) >= job.deployed_at());
    let has_left_no_trace = resource.was_marked_stable() && job.pods(Role::JobManager).next().is_none();
    (has_started || has_left_no_trace) && job.restore_failure().if_present().is_none()
}

/// Whether the operator has marked the spec as stable for having seen it run, and not merely for a redeploy.
pub fn was_seen_running(job: &JobEvidence) -> bool {
    let resource = job.resource;
    let spec = resource.running_spec();
    let is_redeploy = spec.redeploy_nonce().is_some() && spec.initial_savepoint() == resource.restore_point();
    resource.was_marked_stable() && !is_redeploy
}

/// Whether an Event shows that the job reached RUNNING strictly between two moments, to the second.
pub fn was_seen_to_start_between(job: &JobEvidence, from: Timestamp, until: Timestamp) -> bool {
    let runs = job.history.0.iter().filter(|event| event.is_change_to(JobState::Running));
    let mut times = runs.flat_map(|event| [event.first, event.last]).flatten();
    times.any(|time| from.as_second() < time.as_second() && time.as_second() < until.as_second())
}

/// Whether the Events show that the job ran between its deployment and `until`.
pub fn run_in_events(job: &JobEvidence, until: Timestamp) -> RunInEvents {
    // Events have their times to the second.
    let deployed = job.deployed_at().map(Timestamp::as_second);
    let is_since = |time: Option<Timestamp>| time.map(Timestamp::as_second) >= deployed;
    let is_between = |time: Option<Timestamp>| is_since(time) && time.is_some_and(|time| time < until);
    let events = || job.history.0.iter();
    let runs = || events().filter(|event| event.is_change_to(JobState::Running));
    if runs().any(|event| is_between(event.first) || is_between(event.last)) {
        return RunInEvents::Ran;
    }
    // One Event stands for all its repeats, and keeps the times of only the first and the last.
    let spans_it = |event: &Event| event.count > 2 && !is_since(event.first) && event.last >= Some(until);
    if runs().any(spans_it) {
        let had_trouble = events().any(|event| Trouble::named(&event.reason).is_some() && is_since(event.last));
        return if had_trouble { RunInEvents::Unknown } else { RunInEvents::Ran };
    }
    // If the Event of the deployment is still there, that of a later run would be too.
    let reaches_back = job.history.latest(&["Submit"]).is_some();
    if reaches_back { RunInEvents::DidNotRun } else { RunInEvents::Unknown }
}
