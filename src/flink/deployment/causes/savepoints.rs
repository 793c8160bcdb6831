//! Savepoints that fail or never end while the job runs, whether asked for by hand or periodic.

use super::{SAVEPOINTS_FAILING, UPGRADE_SAVEPOINT_FAILED, UPGRADE_WAITING};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::{JobState, Savepoint};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::evidence::settings::DEFAULT_CHECKPOINT_TIMEOUT;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};

/// For the operator to trigger a savepoint, and to learn how it ended.
const PATIENCE: SignedDuration = SignedDuration::from_mins(3);

pub fn failing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    if facts.resource.job_state() != JobState::Running || UPGRADE_SAVEPOINT_FAILED.is_in(found) {
        return None;
    }
    let tried = since_last_success(facts);
    // A change that waits for the savepoint says how long that has taken.
    failed(facts, &tried).or_else(|| overdue(facts, &tried).filter(|_| !UPGRADE_WAITING.is_in(found)))
}

fn failed(facts: &DeploymentFacts, tried: &[StateSnapshot]) -> Option<Finding> {
    let (evidence, since) = in_snapshots(tried).or_else(|| in_status(facts))?;
    let summary = "Its latest savepoint failed. An upgrade or a suspension that needs one is likely to fail too.";
    Some(
        facts
            .finding(SAVEPOINTS_FAILING, Severity::AtRisk, summary)
            .since(since)
            .evidence(evidence)
            .advice(facts.job_manager_log("The JobManager logs why:"))
            .advise("Check the savepoint directory and the job's rights to it. Then take a savepoint, to be sure."),
    )
}

/// One that is still awaited when Flink would have given it up.
fn overdue(facts: &DeploymentFacts, tried: &[StateSnapshot]) -> Option<Finding> {
    let (awaited, asked) = awaited(facts, tried)?;
    let limit = passed_limit(facts, asked)?;
    let summary = "A savepoint that was asked for has not ended in time. Do not count on it.";
    Some(
        facts
            .finding(SAVEPOINTS_FAILING, Severity::AtRisk, summary)
            .likely()
            .since(asked)
            .evidence(format!("{awaited} was asked for {}. {limit}", facts.view.ago(asked)))
            .advice(facts.job_manager_log("The JobManager logs how far it got:"))
            .advise("If it has ended there, find out why the operator has not seen that. Then take a savepoint."),
    )
}

/// The time that a savepoint has, in words, if one that was `asked` for then has run out of it.
pub fn passed_limit(facts: &DeploymentFacts, asked: Option<Timestamp>) -> Option<String> {
    let configured = facts.settings.checkpoint_timeout();
    let doubt = if configured.is_ok() { "" } else { ", unless the operator's defaults allow more" };
    let timeout = configured.unwrap_or(DEFAULT_CHECKPOINT_TIMEOUT);
    let is_late = facts.view.is_older(asked, timeout.saturating_add(PATIENCE));
    is_late.then(|| format!("Flink gives a savepoint {}{doubt}", time::brief(timeout)))
}

/// The savepoint that has been awaited longest, and since when.
fn awaited(facts: &DeploymentFacts, tried: &[StateSnapshot]) -> Option<(String, Option<Timestamp>)> {
    let info = &facts.resource.status.job.savepoints;
    if info.is_pending() {
        return Some(("The savepoint in its status".to_owned(), info.triggered()));
    }
    let oldest = tried.iter().rfind(|it| matches!(it.outcome, Outcome::Pending))?;
    Some((oldest.object.id().to_string(), oldest.created()))
}

/// The savepoints that this run of the job has tried since one last completed, newest first.
fn since_last_success(facts: &DeploymentFacts) -> Vec<StateSnapshot> {
    let mut savepoints: Vec<_> = facts.snapshots().into_iter().filter(|snapshot| snapshot.is_savepoint).collect();
    let by_flink = facts.live().and_then(|job| job.checkpoints()?.latest.savepoint.as_ref()?.trigger_timestamp);
    let success = savepoints.iter().filter(|it| it.is_completed()).filter_map(|it| it.tried).max().max(by_flink);
    let started = facts.resource.status.job.started();
    savepoints.retain(|it| it.tried > success && it.created() >= started);
    savepoints
}

fn in_snapshots(tried: &[StateSnapshot]) -> Option<(String, Option<Timestamp>)> {
    let failed: Vec<_> =
        tried.iter().filter(|it| !matches!(it.outcome, Outcome::Pending | Outcome::Abandoned)).collect();
    let (newest, oldest) = (failed.first()?, failed.last()?);
    let error = newest.failure()?;
    let others = if failed.len() > 1 { format!(", like {} before it", failed.len() - 1) } else { String::new() };
    Some((format!("{}{others}: {error}", newest.object.id()), oldest.created()))
}

/// Without snapshot resources, a failure leaves only an Event, or a nonce that counts as done and has no savepoint.
fn in_status(facts: &DeploymentFacts) -> Option<(String, Option<Timestamp>)> {
    let (resource, info) = (facts.resource, &facts.resource.status.job.savepoints);
    let success = info.last_savepoint.as_ref().and_then(Savepoint::taken);
    let mut events = facts.history.0.iter();
    if let Some(event) = events
        .find(|event| event.is_triggered_savepoint_error() && event.last > success.max(resource.status.job.started()))
    {
        return Some((event.evidence(facts.view.now()), event.first.max(success)));
    }
    let (asked, taken) = (resource.spec.savepoint_nonce()?, info.last_savepoint.as_ref()?.trigger_nonce?);
    let is_given_up =
        asked != taken && resource.deployed()?.savepoint_nonce() == Some(asked) && facts.snapshots().is_empty();
    let evidence =
        format!("savepointTriggerNonce {asked} counts as done, and the last savepoint is that of nonce {taken}");
    is_given_up.then_some((evidence, resource.reconciled()))
}
