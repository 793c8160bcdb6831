//! Finds out why a change of the spec does not get deployed.

use super::facts::JobFacts;
use super::findings::stuck_if;
use super::ids::{
    CHECKPOINT_NOT_ADDRESSABLE, HA_METADATA_MISSING, REDEPLOY_LOOP, ROLLBACK_BLOCKED, ROLLED_BACK, STUCK_UPGRADING,
    UPGRADE_SAVEPOINT_FAILED, UPGRADE_WAITING, VALIDATION_ERROR,
};
use super::{operator_error, redeploy, restore, savepoints};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::resource::{JobState, Lifecycle};
use crate::flink::evidence::pod::Role;
use crate::flink::model::job::{Hold, Step};

/// This is more than two of the operator's default reconcile intervals.
const PATIENCE: SignedDuration = SignedDuration::from_mins(3);
const DEFAULT_READINESS_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

/// Whether an earlier finding already says what stops the change.
fn is_explained(found: &[Finding]) -> bool {
    [
        VALIDATION_ERROR,
        CHECKPOINT_NOT_ADDRESSABLE,
        HA_METADATA_MISSING,
        REDEPLOY_LOOP,
        UPGRADE_SAVEPOINT_FAILED,
        STUCK_UPGRADING,
    ]
    .into_iter()
    .any(|cause| cause.is_in(found))
}

pub fn redeploy_loop(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let repeats = |reason| facts.events.latest(&[reason]).is_some_and(|event| event.count > 1);
    let error = facts.events.0.iter().find(|event| event.is_operator_error());
    let has_failed_to_submit = facts.resource.is_upgrading() || facts.error.mentions("ClusterDeploymentException");
    let is_looping = (repeats("Submit") && error.is_some_and(|event| event.count > 1))
        || (has_failed_to_submit && !facts.error.chain.is_empty());
    if !is_looping || !facts.resource.awaits_redeploy() || is_explained(found) || facts.error.mentions("HA metadata") {
        return None;
    }
    let summary = "The redeploy from a savepoint fails to submit, and the operator starts it over again and again.";
    let finding = facts
        .stuck(REDEPLOY_LOOP, summary)
        .evidence("savepointRedeployNonce differs from the one in lastReconciledSpec")
        .since(error.and_then(|event| event.first).or(facts.resource.object.spec_written()))
        .evidence_from(error.map(|event| event.evidence(facts.view.now())).or_else(|| facts.error_line()))
        .advise("Correct what the submission fails with. The redeploy then goes through by itself.");
    Some(finding)
}

pub fn savepoint_failed(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_in_status =
        ["Savepoint Error", "Timed out stopping the job"].iter().any(|words| facts.error.mentions(words));
    // A periodic savepoint that fails has the same reason, and holds nothing up.
    let event = facts.events.latest(&["SavepointError"]).filter(|event| {
        !event.is_triggered_savepoint_error() && event.last >= resource.object.spec_written().max(resource.reconciled())
    });
    if !(is_in_status || event.is_some()) || !resource.has_pending_change(facts.view) {
        return None;
    }
    let is_repeated = event.is_none_or(|event| event.count > 1 || facts.view.is_older(event.first, PATIENCE));
    let summary = "The savepoint for the upgrade fails, so the new spec is not deployed.";
    let finding = facts
        .finding(UPGRADE_SAVEPOINT_FAILED, stuck_if(is_repeated, Severity::AtRisk), summary)
        .since(event.and_then(|event| event.first).or(resource.object.spec_written()))
        .evidence_from(event.map(|event| event.evidence(facts.view.now())))
        .evidence_from(facts.error_line())
        .advise(
            "Check the savepoint directory and the rights to it, or raise execution.checkpointing.timeout. \
                 With HA, upgradeMode last-state needs no savepoint.",
        );
    Some(finding)
}

pub fn stuck_upgrading(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_deploying =
        matches!(resource.lifecycle, Lifecycle::Upgrading | Lifecycle::RollingBack) || !resource.was_deployed();
    if !is_deploying || is_explained(found) || facts.error.is("ValidationException") {
        return None;
    }
    let event = facts.history.0.iter().find(|event| event.is_operator_error());
    let finding = facts
        .stuck(STUCK_UPGRADING, "Submitting the spec fails, and nothing runs.")
        .since(event.and_then(|event| event.first).max(resource.object.spec_written()).or(resource.reconciled()))
        .evidence(facts.error_line()?);
    if !facts.is_session_job()
        && let Some(old) = facts.deployment(Role::JobManager).if_present()
        && old.is_terminating()
    {
        let evidence = format!("The old {} is terminating{}", old.id(), facts.lasting(old.meta().deletion_timestamp));
        return Some(finding.evidence(evidence).advice([facts.list_pods("Find what keeps its pods from going:")]));
    }
    let finding = finding.advise("Correct what the submission fails with. Do not edit the status.");
    Some(operator_error::with_wake(facts, finding))
}

pub fn waiting(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let state = resource.job_state();
    let noticed = facts.events.spec_changes().next().and_then(|change| change.first_seen);
    let since = resource.object.spec_written().max(noticed).or(resource.changed());
    if resource.has_pending_change(facts.view)
        && !is_explained(found)
        && facts.pass().step == Step::Hold(Hold::PendingSavepoint)
    {
        return Some(waiting_for_savepoint(facts));
    }
    let is_held = state == JobState::Cancelling
        || (resource.spec.is_stateful()
            && !resource.is_suspended()
            && state != JobState::Running
            && resource.has_pending_change(facts.view));
    if !is_held || is_explained(found) || !facts.view.is_older(since, PATIENCE) {
        return None;
    }
    let summary = if state == JobState::Cancelling {
        "The old job does not finish cancelling, and the new spec waits for that."
    } else {
        "The new spec waits: the job is not running, so the operator has no safe state to upgrade from."
    };
    let finding = facts
        .stuck(UPGRADE_WAITING, summary)
        .likely()
        .since(since)
        .evidence(format!(
            "The job is {}, and the change has been pending{}",
            resource.condition(),
            facts.lasting(since)
        ))
        .advise("Get the job running, and the change follows by itself. A redeploy does not wait for that.")
        .advice(redeploy::advice(facts));
    Some(finding)
}

fn waiting_for_savepoint(facts: &JobFacts) -> Finding {
    let triggered = facts.resource.status.job.savepoints.triggered();
    let limit = savepoints::passed_limit(facts, triggered);
    let is_overdue = limit.is_some();
    let first = if is_overdue { "It should have ended by now" } else { "Let it end" };
    facts
        .finding(
            UPGRADE_WAITING,
            stuck_if(is_overdue, Severity::Note),
            "The new spec waits until a savepoint in progress has ended.",
        )
        .evidence(format!("The savepoint was triggered {}", facts.view.ago(triggered)))
        .evidence_from(limit)
        .likely_if(is_overdue && facts.settings.checkpoint_timeout().is_err())
        .since(facts.resource.object.spec_written())
        .advise(format!(
            "{first}. To go ahead without it, set kubernetes.operator.job.upgrade.ignore-pending-savepoint to true."
        ))
}

pub fn rolled_back(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    if resource.lifecycle != Lifecycle::RolledBack {
        return None;
    }
    let tried = resource.record().and_then(Result::ok);
    let is_corrected =
        tried.is_some_and(|tried| resource.is_behind() && !resource.changes_since(facts.view, &tried).is_empty());
    if is_corrected {
        return None;
    }
    let summary = "The applied spec did not become ready, and the operator went back to the last stable one.";
    let fix = "It is not tried again until the spec changes. Correct it; this shows what differs:";
    let finding = facts
        .stuck(ROLLED_BACK, summary)
        .evidence_from(facts.error_line())
        .evidence_from(facts.event_line(&["Rollback"]))
        .run(fix, Command::plugin("diff", facts.id()));
    Some(finding)
}

pub fn rollback_blocked(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let has_a_way_back =
        resource.lifecycle == Lifecycle::Deployed && resource.status.reconciliation.last_stable_spec.is_some();
    if !has_a_way_back
        || !resource.spec.has_job()
        || !facts.settings.is_on("kubernetes.operator.deployment.rollback.enabled")
    {
        return None;
    }
    let timeout =
        facts.settings.duration("kubernetes.operator.deployment.readiness.timeout", DEFAULT_READINESS_TIMEOUT);
    let timeout = timeout.unwrap_or(DEFAULT_READINESS_TIMEOUT);
    let is_overdue = facts.view.is_older(resource.reconciled(), timeout.saturating_add(SignedDuration::from_mins(1)));
    if !is_overdue || facts.has_ha_data() != Some(false) {
        return None;
    }
    let summary = "The new spec is not ready, and without HA data the operator will not roll it back.";
    let deployed_for = facts.lasting(resource.reconciled());
    let finding = facts
        .stuck(ROLLBACK_BLOCKED, summary)
        .likely()
        .evidence(format!("Deployed{deployed_for}; the readiness timeout is {}", time::brief(timeout)))
        .evidence_from(restore::ha_line(Some(false)))
        .advise(format!("Correct {}, and redeploy with it:", facts.review.spec_place))
        .advice(redeploy::advice(facts));
    Some(finding)
}
