//! A job that fails, is lost, or is not running for a reason that nothing shows.

use super::{JOB_FAILING, JOB_NOT_FOUND, NOT_READY, TASKMANAGERS_NOT_RUNNING, any_fault, pods, restore, stuck_if};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::trace;

/// Longer than any one delay of Flink's default restart strategy.
const RESTART_PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// This many recent exceptions are a loop.
const MANY_FAILURES: u64 = 3;
/// The default grace period of a transition.
const START_PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub fn failing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let (resource, state) = (facts.resource, facts.resource.job_state());
    let is_starved = found.iter().any(|it| it.cause == TASKMANAGERS_NOT_RUNNING && it.is_fault());
    if is_starved || matches!(resource.lifecycle, Lifecycle::Upgrading | Lifecycle::Suspended) {
        return None;
    }
    let failures = facts.exceptions().fold(0, |sum: u64, event| sum.saturating_add(event.count));
    let is_lasting = failures >= MANY_FAILURES || facts.view.is_older(resource.changed(), RESTART_PATIENCE);
    let restore_failure = trace::restore_failure(&facts.failure_text());
    let (severity, summary) = match state {
        JobState::Failed => (Severity::Stuck, "The job has failed, and Flink will not restart it."),
        JobState::Restarting | JobState::Failing if is_lasting => {
            (Severity::Stuck, "The job keeps failing and restarting.")
        }
        JobState::Restarting | JobState::Failing if failures > 0 => {
            (Severity::AtRisk, "The job has failed, and is restarting.")
        }
        // Between two failures, a job reads CREATED until every task runs.
        JobState::Created if failures >= MANY_FAILURES => {
            (Severity::Stuck, "The job keeps failing before all its tasks run.")
        }
        _ => return None,
    };
    if let Some(line) = restore_failure {
        return Some(restore::failed(facts, line));
    }
    let finding = facts
        .finding(JOB_FAILING, severity, summary)
        .evidence(format!("The job is {state}{}", facts.lasting(resource.changed())))
        .evidence_from(facts.exceptions().next().map(|event| event.evidence(facts.view.now())))
        .evidence_from(facts.error_line().filter(|_| state == JobState::Failed));
    Some(finding.advice([facts.job_manager_log("Correct what the job fails with. The whole trace is in this log:")]))
}

pub fn not_found(facts: &DeploymentFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    // The operator marks a stateless session job as suspended, and then submits it again.
    let is_lost =
        resource.job_state() == JobState::Reconciling && !resource.is_suspended() && !resource.awaits_redeploy();
    (is_lost && facts.error.mentions("Job Not Found")).then(|| {
        facts
            .stuck(JOB_NOT_FOUND, "The JobManager no longer knows this job, as after a restart without HA.")
            .evidence_from(facts.error_line())
            .evidence_from(resource.status.job.job_id.iter().map(|id| format!("The job's id was {id}")))
            .advice(restore::redeploy(facts))
    })
}

/// The last resort, so that a long wait is never passed off as progress.
pub fn not_ready(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let has_failed = resource.job_manager() == Some(JobManager::Error)
        && pods::trouble_in(&facts.error).is_none()
        && !facts.error.chain.is_empty();
    let is_late = facts.view.is_older(resource.changed().max(resource.object.spec_written()), START_PATIENCE);
    let is_newly_started = facts.pods(Role::JobManager).any(|pod| !facts.view.is_older(pod.born(), START_PATIENCE));
    if any_fault(found) || resource.is_up() || !(has_failed || (is_late && !is_newly_started)) {
        return None;
    }
    let is_restoring = facts.has_job_manager() && facts.pods(Role::TaskManager).any(Pod::is_running);
    let (severity, summary) =
        if is_restoring && [JobState::Created, JobState::Initializing].contains(&resource.job_state()) {
            (Severity::Note, "Its TaskManagers run and no task has failed, so the job may be restoring large state.")
        } else {
            (stuck_if(has_failed, Severity::AtRisk), "It is not running, and nothing that was read says why.")
        };
    let finding = facts
        .finding(NOT_READY, severity, summary)
        .likely()
        .evidence(format!("It is {}{}", resource.condition(), facts.lasting(resource.changed())))
        .evidence_from(facts.error_line());
    Some(finding.run("Look at it:", Command::on("describe", facts.id())).advice([facts.list_pods("And at its pods:")]))
}
