//! Finds a JobManager that is gone, or that is there and does not answer.

use super::facts::JobFacts;
use super::findings::{any_fault, stuck_if};
use super::ids::{HA_METADATA_MISSING, JOBMANAGER_MISSING, JOBMANAGER_UNRESPONSIVE};
use super::{redeploy, restore};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle};
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::model::job::{Down, Step};

/// A JobManager answers about 10 seconds after its container starts, so this leaves a wide margin.
const ANSWERS_BY: SignedDuration = SignedDuration::from_mins(3);
const DEFAULT_SHUTDOWN_TTL: SignedDuration = SignedDuration::from_hours(24);
const RECOVERY: &str = "kubernetes.operator.jm-deployment-recovery.enabled";

pub fn missing(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let should_run = matches!(
        resource.lifecycle,
        Lifecycle::Stable | Lifecycle::Deployed | Lifecycle::RolledBack | Lifecycle::Failed
    );
    if resource.job_manager() != Some(JobManager::Missing)
        || !(should_run && resource.was_deployed())
        || (resource.job_state().has_ended() && !is_only_removed(facts))
        || resource.awaits_redeploy()
        || HA_METADATA_MISSING.is_in(found)
        || facts.deployment(Role::JobManager).if_present().is_some_and(|deployment| !deployment.is_terminating())
    {
        return None;
    }
    let ha_data = facts.has_ha_data();
    let step = facts.pass().step;
    let is_recovery_off = step == Step::LeaveDown(Down::RecoveryOff);
    let is_recovered = ha_data == Some(true) && !matches!(step, Step::Rest | Step::LeaveDown(_) | Step::Fail(_));
    let summary = if resource.job_state().has_ended() {
        "The job reads FINISHED only because the operator removed its cluster, and did not get it up again."
    } else {
        "Its JobManager Deployment is gone."
    };
    let lost = facts.events.latest(&["Missing"]).and_then(|event| event.last);
    let since = lost.max(resource.changed());
    let is_on_its_way = is_recovered && !facts.view.is_older(since, ANSWERS_BY);
    let mut finding = facts
        .finding(JOBMANAGER_MISSING, stuck_if(!is_on_its_way, Severity::Note), summary)
        .likely_if(resource.job_state().has_ended())
        .since(since)
        .background(["status.jobManagerDeploymentStatus is MISSING"])
        .evidence_from(facts.error_line())
        .evidence_from(facts.event_line(&["Missing", "RecoverDeployment", "RestartUnhealthyJob"]))
        .evidence_from(restore::ha_line(ha_data));
    if is_recovery_off {
        finding = finding.evidence(format!("{RECOVERY} is false"));
    }
    Some(if is_recovered {
        finding.advise("The operator deploys it again from the HA data. Do not delete those ConfigMaps.")
    } else if ha_data == Some(true) && is_recovery_off {
        finding.advice([redeploy::restart(facts, "Have the operator deploy it again, from the HA data:")])
    } else {
        finding.advice(redeploy::advice(facts))
    })
}

/// Whether the job reads FINISHED only because its cluster was deleted. The operator writes FINISHED whenever it
/// deletes a cluster, but keeps the cluster of a job that really finished for a day.
fn is_only_removed(facts: &JobFacts) -> bool {
    let resource = facts.resource;
    if resource.job_state() != JobState::Finished || resource.has_pending_change(facts.view) {
        return false;
    }
    let is_seen_to_finish = facts.since_deployed(&facts.history).any(|event| event.is_change_to(JobState::Finished));
    let is_restarted = facts.since_deployed(&facts.history).any(|event| event.reason == "RestartUnhealthyJob");
    !is_seen_to_finish && (is_restarted || !facts.error.chain.is_empty() || is_within_shutdown_ttl(facts))
}

fn is_within_shutdown_ttl(facts: &JobFacts) -> bool {
    let ttl = facts.settings.duration("kubernetes.operator.jm-deployment.shutdown-ttl", DEFAULT_SHUTDOWN_TTL);
    let updated = facts.resource.status.job.updated();
    updated.is_some() && ttl.is_ok_and(|ttl| !facts.view.is_older(updated, ttl))
}

pub fn unresponsive(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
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
    if !is_silent || is_starting || any_fault(found) || !facts.view.is_older(since, ANSWERS_BY) {
        return None;
    }
    let finding = facts
        .stuck(JOBMANAGER_UNRESPONSIVE, "The JobManager has started, and the operator gets no answer from it.")
        .likely()
        .since(since)
        .evidence_from(resource.job_manager().map(|state| format!("It is {state}{}", facts.lasting(since))))
        .advice(facts.job_manager_log("Check its log:"))
        .advise(format!(
            "Then check that the operator can reach Service {}-rest: a NetworkPolicy or a mesh may be in the way.",
            facts.id().name
        ));
    Some(finding)
}
