//! A JobManager that is gone, or is there and does not answer.

use super::{HA_METADATA_MISSING, JOBMANAGER_MISSING, JOBMANAGER_UNRESPONSIVE, any_fault, restore, stuck_if};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::evidence::pod::{Pod, Role};

/// A JobManager answers about 10 seconds after its container starts.
const SILENCE: SignedDuration = SignedDuration::from_mins(3);

pub fn missing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let should_run = matches!(
        resource.lifecycle,
        Lifecycle::Stable | Lifecycle::Deployed | Lifecycle::RolledBack | Lifecycle::Failed
    );
    // The operator removes the JobManager of a job that has ended.
    if resource.job_manager() != Some(JobManager::Missing)
        || !(should_run && resource.was_deployed())
        || resource.job_state().has_ended()
        || resource.awaits_redeploy()
        || HA_METADATA_MISSING.is_in(found)
        || facts.deployment(Role::JobManager).is_some_and(|deployment| !deployment.is_terminating())
    {
        return None;
    }
    let ha_data = facts.has_ha_data();
    let finding = facts
        .finding(
            JOBMANAGER_MISSING,
            stuck_if(ha_data != Some(true), Severity::AtRisk),
            "Its JobManager Deployment is gone.",
        )
        .background(["status.jobManagerDeploymentStatus is MISSING"])
        .evidence_from(facts.event_line(&["Missing", "RecoverDeployment"]))
        .evidence_from(restore::ha_line(ha_data));
    Some(if ha_data == Some(true) {
        finding.advise("The operator deploys it again from the HA data. Do not delete those ConfigMaps.")
    } else {
        finding.advice(restore::redeploy(facts))
    })
}

pub fn unresponsive(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let started = facts.pods(Role::JobManager).filter_map(Pod::running_since).min();
    let is_silent = match resource.job_manager()? {
        JobManager::DeployedNotReady => true,
        JobManager::Deploying | JobManager::Error => started.is_some(),
        JobManager::Ready => {
            resource.job_state() == JobState::Reconciling && facts.error.chain.is_empty() && started.is_some()
        }
        JobManager::Missing => false,
    };
    let since = resource.changed().max(started);
    let is_starting =
        facts.pods(Role::JobManager).next().is_some() && !facts.pods(Role::JobManager).any(Pod::is_running);
    (is_silent && !is_starting && !any_fault(found) && facts.view.is_older(since, SILENCE)).then(|| {
        facts
            .stuck(JOBMANAGER_UNRESPONSIVE, "The JobManager has started, and the operator gets no answer from it.")
            .likely()
            .since(since)
            .evidence_from(resource.job_manager().map(|state| format!("It is {state}{}", facts.lasting(since))))
            .advice([facts.job_manager_log("Check its log:")])
            .advise(format!(
                "Then check that the operator can reach Service {}-rest: a NetworkPolicy or a mesh may be in the way.",
                facts.id().name
            ))
    })
}
