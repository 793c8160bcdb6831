//! A job that runs and completes no checkpoint.

use super::CHECKPOINTS_FAILING;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::JobState;
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::evidence::health_record::Unhealthy;
use crate::flink::evidence::rest::{CheckpointStatus, Checkpoints, LiveJob};
use crate::flink::evidence::trace;

/// Covers a restart that is too short for the operator to see.
const SLACK: SignedDuration = SignedDuration::from_mins(1);

pub fn failing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let is_running = facts.resource.job_state() == JobState::Running && facts.job_state() == JobState::Running;
    if !is_running || CHECKPOINTS_FAILING.is_in(found) {
        return None;
    }
    let Some((job, checkpoints)) = facts.live().and_then(|job| Some((job, job.checkpoints()?))) else {
        let complaint = Unhealthy::of(facts.view, facts.resource).filter(|it| !it.is_about_restarts())?;
        return Some(finding(facts, Severity::AtRisk, complaint.last_checkpoint, Some(complaint.line())));
    };
    is_overdue(facts, job, checkpoints).then(|| finding(facts, Severity::AtRisk, job.last_checkpoint(), None))
}

/// For a job whose failure, told by `text`, is that of its checkpoints.
pub fn behind_failure(facts: &DeploymentFacts, text: &str) -> Option<Finding> {
    let last = facts.live().and_then(LiveJob::last_checkpoint);
    let has_recovered = facts.failures().is_some_and(|failures| last > Some(failures.last()));
    (text.contains("checkpoint tolerable failure threshold") && !has_recovered)
        .then(|| finding(facts, Severity::Stuck, last, None))
}

/// Goes by age: a sound job has failed checkpoints too, from before its tasks ran, and one that cannot even be begun
/// leaves no entry.
fn is_overdue(facts: &DeploymentFacts, job: &LiveJob, checkpoints: &Checkpoints) -> bool {
    let Checkpoints { config, latest, history } = checkpoints;
    let completed = latest.completed.as_ref().map(|checkpoint| checkpoint.id);
    let mut attempts = history.iter().filter(|checkpoint| {
        Some(checkpoint.id) > completed && checkpoint.trigger_timestamp >= job.overview.last_modification
    });
    // A slow one has until Flink's own time-out.
    let is_first_try = attempts.next_back().is_some_and(|first| first.status == CheckpointStatus::InProgress);
    let patience = config.interval.saturating_mul(2).saturating_add(config.min_pause).saturating_add(SLACK);
    let since = job.last_checkpoint().max(facts.job_state_since());
    !is_first_try && job.now().zip(since).is_some_and(|(now, since)| now.duration_since(since) > patience)
}

fn finding(facts: &DeploymentFacts, severity: Severity, last: Option<Timestamp>, witness: Option<String>) -> Finding {
    let checkpoints = facts.live().and_then(LiveJob::checkpoints);
    let age = checkpoints.map(|Checkpoints { config, .. }| {
        let newest = last.map_or_else(
            || "None has completed".to_owned(),
            |_| format!("The last completed {}", facts.view.ago(last)),
        );
        format!("{newest}; the interval is {}", time::brief(config.interval))
    });
    let failed = checkpoints.and_then(|it| it.latest.failed.as_ref()).filter(|failed| failed.trigger_timestamp > last);
    let message = failed.and_then(|failed| failed.failure_message.as_deref());
    let logged = facts.log().and_then(|log| trace::logged_after(log, "Failed to trigger"));
    let reason = logged.or(message.map(trace::first_line));
    let fix = if reason.iter().chain([&facts.failure_text()]).any(|text| text.contains("expired before completing")) {
        "Relieve back pressure, use unaligned checkpoints, or raise execution.checkpointing.timeout."
    } else {
        "Check the checkpoint directory and the job's rights to it."
    };
    facts
        .finding(
            CHECKPOINTS_FAILING,
            severity,
            "Its checkpoints do not complete, so a restart loses all progress since the last one.",
        )
        .since(last.or(facts.job_state_since()))
        .evidence_from(witness.or(age))
        .evidence_from(reason)
        .advice(facts.job_manager_log("The JobManager logs why each one fails:"))
        .advise(fix)
}
