//! Finds a job that runs, but completes no checkpoints or only some of them.

use super::facts::JobFacts;
use super::ids::{CHECKPOINTS_FAILING, NO_PROGRESS};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, Timestamp};
use crate::flink::api::resource::JobState;
use crate::flink::evidence::lag::SourceThroughput;
use crate::flink::evidence::rest::{Checkpoint, CheckpointStatus, Checkpoints, LiveJob};
use crate::flink::evidence::tasks::Tasks;
use crate::flink::evidence::trace;

const FIX_FOR_SLOW_CHECKPOINTS: &str =
    "Relieve back pressure, use unaligned checkpoints, or raise execution.checkpointing.timeout.";
/// Checkpoints that take more than this share of their time-out are worth a note.
const CLOSE_TO_TIMEOUT: f64 = 0.8;
/// Words by which an error is known to come from the store that checkpoints are written to.
const STORAGE_ERROR_WORDS: [&str; 12] = [
    "java.io.",
    "java.nio.",
    "io-problem",
    "director",
    "filesystem",
    "hadoop",
    "s3",
    "bucket",
    "blob",
    "storage",
    "finaliz",
    "asynchronous",
];

pub fn failing(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    if CHECKPOINTS_FAILING.is_in(found) || NO_PROGRESS.is_in(found) {
        return None;
    }
    let Some(overdue) = facts.overdue_checkpoint() else { return unreliable(facts) };
    if is_only_slow(facts) {
        let summary = "A checkpoint takes far longer than those before it, as it queues behind the records.";
        let note = not_completing(facts, Severity::Note, overdue.last_completed, None);
        return Some(Finding { summary: summary.to_owned(), ..note });
    }
    Some(not_completing(facts, Severity::AtRisk, overdue.last_completed, overdue.complaint))
}

/// Whether no checkpoint has failed yet, and the job is seen to work through a backlog.
fn is_only_slow(facts: &JobFacts) -> bool {
    let Some(job) = facts.live().filter(|job| job.open_checkpoint_age().is_some()) else { return false };
    let last_ended = job.checkpoints().and_then(Checkpoints::last_ended);
    let is_moving = |tasks: Tasks| SourceThroughput::of(facts.view, &tasks, false).records_per_second > Some(0.0);
    last_ended.is_some_and(|last| last.status == CheckpointStatus::Completed)
        && Tasks::of(facts.view, facts.resource, job).is_some_and(is_moving)
}

/// Finds checkpoints that fail now and then, or soon will. Those that a restart cut short do not count.
fn unreliable(facts: &JobFacts) -> Option<Finding> {
    let job = facts.live()?;
    let checkpoints = facts.checkpoints()?;
    if facts.job_state() != JobState::Running {
        return None;
    }
    let is_of_this_run = |checkpoint: &&Checkpoint| {
        checkpoint.has_ended() && checkpoint.trigger_timestamp >= job.overview.last_modification
    };
    let ended: Vec<_> = checkpoints.periodic().filter(is_of_this_run).collect();
    let failed: Vec<_> = ended.iter().filter(|checkpoint| checkpoint.status == CheckpointStatus::Failed).collect();
    let note = |summary| facts.finding(CHECKPOINTS_FAILING, Severity::Note, summary).since(None);
    if let [newest, _, ..] = failed[..] {
        let reason = newest.failure_message.as_deref().map(trace::first_line);
        let fix = fix(reason.as_deref());
        let summary = format!("{} of its last {} checkpoints have failed.", failed.len(), ended.len());
        return Some(note(summary).evidence_from(reason).advise(fix));
    }
    let took = checkpoints.last_duration()?;
    let timeout = checkpoints.config.as_ref()?.timeout;
    if !timeout.is_positive() || took <= timeout.mul_f64(CLOSE_TO_TIMEOUT) {
        return None;
    }
    let summary = format!(
        "Its checkpoints take {}, close to their time-out of {}.",
        time::to_the_second(took),
        time::brief(timeout)
    );
    Some(note(summary).advise(FIX_FOR_SLOW_CHECKPOINTS))
}

fn fix(reason: Option<&str>) -> &'static str {
    if let Some(reason) = reason {
        if reason.contains("expired before completing") {
            return FIX_FOR_SLOW_CHECKPOINTS;
        }
        let reason = reason.to_lowercase();
        if !STORAGE_ERROR_WORDS.iter().any(|words| reason.contains(words)) {
            return "Correct what they fail with. A sink that cannot write out its records declines each checkpoint.";
        }
    }
    "Check the checkpoint directory and the job's rights to it."
}

/// The deeper cause of a failing job, if its `failure` says that too many checkpoints have failed.
pub fn behind_failure(facts: &JobFacts, failure: &str) -> Option<Finding> {
    let last = facts.live().and_then(LiveJob::last_checkpoint);
    let has_recovered = facts.failures().is_some_and(|failures| last > Some(failures.last()));
    if !failure.contains("checkpoint tolerable failure threshold") || has_recovered {
        return None;
    }
    Some(not_completing(facts, Severity::Stuck, last, None))
}

/// `last` is when a checkpoint last completed. `complaint`, if there is one, is shown in place of that age.
fn not_completing(facts: &JobFacts, severity: Severity, last: Option<Timestamp>, complaint: Option<String>) -> Finding {
    let checkpoints = facts.live().and_then(LiveJob::checkpoints);
    let age = checkpoints.and_then(Checkpoints::interval).map(|interval| {
        let interval = time::brief(interval);
        match last {
            Some(_) => format!("The last completed {}; the interval is {interval}", facts.view.ago(last)),
            None => format!("None has completed; the interval is {interval}"),
        }
    });
    let failed = checkpoints.and_then(|checkpoints| checkpoints.latest.failed.as_ref());
    let failed = failed.filter(|failed| failed.trigger_timestamp > last);
    let message = failed.and_then(|failed| failed.failure_message.as_deref());
    let logged = facts.log().and_then(|log| trace::logged_after(log, "Failed to trigger"));
    let reason = logged.or(message.map(trace::first_line));
    let is_open = reason.is_none() && facts.live().is_some_and(|job| job.open_checkpoint_age().is_some());
    let is_slow = is_open || facts.failure_text().contains("expired before completing");
    let fix = if is_slow { FIX_FOR_SLOW_CHECKPOINTS } else { fix(reason.as_deref()) };
    let summary = "Its checkpoints do not complete, so a restart loses all progress since the last one.";
    facts
        .finding(CHECKPOINTS_FAILING, severity, summary)
        .since(last.or(facts.job_state_since()))
        .evidence_from(complaint.or(age))
        .evidence_from(reason)
        .advice(facts.job_manager_log("The JobManager logs why each one fails:"))
        .advise(fix)
}
