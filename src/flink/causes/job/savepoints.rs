//! Finds savepoints that fail or never end while the job runs, whether they are manual or periodic.

use super::facts::JobFacts;
use super::ids::{SAVEPOINTS_FAILING, UPGRADE_SAVEPOINT_FAILED, UPGRADE_WAITING};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::JobState;
use crate::flink::evidence::savepoints::{FailedSavepoint, last_failure, since_last_success};
use crate::flink::evidence::settings::DEFAULT_CHECKPOINT_TIMEOUT;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};

/// The time that the operator needs to trigger a savepoint, and to learn how it ended.
const PATIENCE: SignedDuration = SignedDuration::from_mins(3);

pub fn failing(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    if facts.resource.job_state() != JobState::Running || UPGRADE_SAVEPOINT_FAILED.is_in(found) {
        return None;
    }
    if let Some(finding) = failed(facts) {
        return Some(finding);
    }
    let finding = overdue(facts)?;
    // If a change waits for the savepoint, its finding says already how long that has taken.
    if UPGRADE_WAITING.is_in(found) { None } else { Some(finding) }
}

fn failed(facts: &JobFacts) -> Option<Finding> {
    let FailedSavepoint { evidence, since } = last_failure(facts)?;
    let summary = "Its latest savepoint failed. An upgrade or a suspension that needs one is likely to fail too.";
    let finding = facts
        .finding(SAVEPOINTS_FAILING, Severity::AtRisk, summary)
        .since(since)
        .evidence(evidence)
        .advice(facts.job_manager_log("The JobManager logs why:"))
        .advise("Check the savepoint directory and the job's rights to it. Then take a savepoint, to be sure.");
    Some(finding)
}

/// Finds a savepoint that is still awaited after the time when Flink would have given it up.
fn overdue(facts: &JobFacts) -> Option<Finding> {
    let (awaited, asked) = awaited(facts, &since_last_success(facts))?;
    let limit = passed_limit(facts, asked)?;
    let summary = "A savepoint that was asked for has not ended in time. Do not count on it.";
    let finding = facts
        .finding(SAVEPOINTS_FAILING, Severity::AtRisk, summary)
        .likely()
        .since(asked)
        .evidence(format!("{awaited} was asked for {}. {limit}", facts.view.ago(asked)))
        .advice(facts.job_manager_log("The JobManager logs how far it got:"))
        .advise("If it has ended there, find out why the operator has not seen that. Then take a savepoint.");
    Some(finding)
}

/// Says how much time Flink gives a savepoint, if one that was `asked` for at that moment has run out of it.
pub fn passed_limit(facts: &JobFacts, asked: Option<Timestamp>) -> Option<String> {
    let configured = facts.settings.checkpoint_timeout();
    let doubt = if configured.is_ok() { "" } else { ", unless the operator's defaults allow more" };
    let timeout = configured.unwrap_or(DEFAULT_CHECKPOINT_TIMEOUT);
    if !facts.view.is_older(asked, timeout.saturating_add(PATIENCE)) {
        return None;
    }
    Some(format!("Flink gives a savepoint {}{doubt}", time::brief(timeout)))
}

/// The savepoint that has been awaited longest, and since when.
fn awaited(facts: &JobFacts, tried: &[StateSnapshot]) -> Option<(String, Option<Timestamp>)> {
    let info = &facts.resource.status.job.savepoints;
    if info.is_pending() {
        return Some(("The savepoint in its status".to_owned(), info.triggered()));
    }
    let oldest = tried.iter().rfind(|snapshot| matches!(snapshot.outcome, Outcome::Pending))?;
    Some((oldest.object.id().to_string(), oldest.created()))
}
