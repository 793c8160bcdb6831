//! Finds the two facts of a job's recent past that a short report has room for: its newest saved state, and its last
//! outage. When a whole fleet is examined, neither causes a request of its own.

use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::evidence::events::Events;
use crate::flink::evidence::failures::Failures;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::rest::LiveJob;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::snapshot::{Depth, Read, View};

const RECENT: SignedDuration = SignedDuration::from_hours(24);

/// When its newest savepoint or checkpoint was taken.
pub fn saved(view: &View, job: &Resource, live: &Read<LiveJob>) -> Option<Timestamp> {
    if view.depth() == Depth::Status {
        return None;
    }
    let view = view.tentative().frugal();
    let mut newest = None;
    for snapshot in StateSnapshot::of(&view, job).unwrap_or_default() {
        if let Outcome::Completed { at, .. } = snapshot.outcome {
            newest = newest.max(at);
        }
    }
    let info = &job.status.job.savepoints;
    for savepoint in info.savepoint_history.iter().chain(&info.last_savepoint) {
        newest = newest.max(savepoint.taken());
    }
    if let Read::Present(live) = live {
        newest = newest.max(live.last_checkpoint());
    }
    newest
}

/// The latest interruption of a job that runs, since it was deployed.
pub fn outage(view: &View, job: &Resource) -> Option<String> {
    if view.depth() < Depth::Deep {
        return None;
    }
    let view = view.tentative();
    let by_events = outage_in_events(&view, job);
    if let Some(live) = LiveJob::of(&view, job).if_present()
        && let Some(failures) = Failures::in_flink(&live)
        && is_recent(&view, job, failures.last())
        && (failures.count() > 1 || by_events.is_none())
    {
        return Some(failures.line());
    }
    by_events.or_else(|| job_manager_restart(&view, job))
}

fn outage_in_events(view: &View, job: &Resource) -> Option<String> {
    let Events(events) = Events::of(view, &job.object).unwrap_or_default();
    let stopped = events.iter().find(|event| event.is_change_from(JobState::Running))?.last?;
    let resumed = events.iter().find(|event| event.is_change_to(JobState::Running))?.last?;
    if !is_recent(view, job, stopped) || resumed < stopped {
        return None;
    }
    Some(format!("It was down for {}, until {}", time::brief(resumed.duration_since(stopped)), view.ago(Some(resumed))))
}

fn job_manager_restart(view: &View, job: &Resource) -> Option<String> {
    let pods = Pod::of(view, &job.cluster()).unwrap_or_default();
    let restarted = pods.iter().filter(|pod| pod.role == Role::JobManager && pod.restarts() > 0);
    let at = restarted.filter_map(Pod::running_since).max()?;
    if !is_recent(view, job, at) {
        return None;
    }
    Some(format!("Its JobManager restarted {}", view.ago(Some(at))))
}

fn is_recent(view: &View, job: &Resource, at: Timestamp) -> bool {
    Some(at) > job.reconciled() && !view.is_older(Some(at), RECENT)
}
