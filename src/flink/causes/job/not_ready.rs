//! Reports a job that has not come up for a long time with no known cause, so that the wait is not taken for progress.

use super::exit::Exit;
use super::facts::JobFacts;
use super::findings::{any_fault, any_stuck};
use super::ids::NOT_READY;
use super::{lifetime, pods};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState};
use crate::flink::evidence::liveness::{self, Phase, Witness};
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::rest::LiveJob;

/// The default grace period of a transition.
const START_PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// This is more than two of the operator's default reconcile intervals.
const NOTICED_BY: SignedDuration = SignedDuration::from_mins(3);
/// Even terabytes of state are fetched in less time than this.
const RESTORE_PATIENCE: SignedDuration = SignedDuration::from_hours(1);

pub fn find(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_down = !matches!(facts.liveness().phase, Phase::Running | Phase::Unknown);
    let is_status_wrong =
        is_down && resource.job_state() == JobState::Running && facts.job_state() != JobState::Finished;
    // The operator calls a batch job CREATED until its last stage.
    let is_at_work = facts.live().is_some_and(LiveJob::runs_in_stages);
    if any_stuck(found) || resource.is_paused() || is_at_work || (resource.is_up() && !is_status_wrong) {
        return None;
    }
    let has_failed = resource.job_manager() == Some(JobManager::Error)
        && pods::trouble_in(&facts.error).is_none()
        && !facts.error.chain.is_empty();
    let started = facts.pods(Role::JobManager).filter_map(Pod::last_start).max();
    if is_status_wrong && started.is_none() && facts.live().is_none() {
        return unnoticed_loss(facts);
    }
    let since = facts.job_state_since().max(resource.object.spec_written()).max(started);
    if !has_failed && !facts.view.is_older(since, START_PATIENCE) {
        return None;
    }
    let (severity, summary) = if is_restoring(facts) && !facts.view.is_older(since, RESTORE_PATIENCE) {
        (Severity::Note, "Its TaskManagers run and no task has failed, so the job may be restoring large state.")
    } else if is_down || has_failed {
        (Severity::Stuck, "It is not running, and no known cause says why.")
    } else {
        (Severity::AtRisk, "The operator does not see it running, and no known cause says why.")
    };
    if severity != Severity::Stuck && any_fault(found) {
        return None;
    }
    let condition = if is_status_wrong { facts.job_state().to_string() } else { resource.condition() };
    let finding = facts
        .finding(NOT_READY, severity, summary)
        .likely()
        .since(facts.job_state_since())
        .evidence(format!("It is {condition}{}", facts.lasting(facts.job_state_since())))
        .evidence_from(facts.error_line());
    Some(match Exit::of_job_manager(facts) {
        Some(exit) => exit.quoted_in(finding),
        None => finding
            .run("Look at it:", Command::on("describe", facts.id()))
            .advice([facts.list_pods("And at its pods:")]),
    })
}

/// A status that still reads RUNNING does not tell since when the job is down, so this goes by when its pods were
/// stopped.
fn unnoticed_loss(facts: &JobFacts) -> Option<Finding> {
    if facts.liveness().witness != Witness::Pods {
        return None;
    }
    let stopped = liveness::last_pod_stop(facts.view, facts.resource);
    let summary = "Its JobManager's pod and Service are gone, and the operator has not noticed.";
    let finding = facts.stuck(NOT_READY, summary).since(stopped).advice([lifetime::operator_log(facts)]);
    if facts.view.is_older(stopped, NOTICED_BY) { Some(finding) } else { None }
}

fn is_restoring(facts: &JobFacts) -> bool {
    facts.has_job_manager()
        && facts.pods(Role::TaskManager).any(Pod::is_running)
        && [JobState::Created, JobState::Initializing].contains(&facts.job_state())
}
