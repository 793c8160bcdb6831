//! What `wait` asks of a job beyond its status: that it stays up, has the savepoint that was asked for, and has a chance.

use super::job;
use crate::analysis::finding::{self, Cause, Finding, Severity};
use crate::analysis::progress::{Gate, Progress, Stage};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::job::JobFacts;
use crate::flink::causes::job::{
    self as causes, CHECKPOINTS_FAILING, JOB_FAILING, STATE_SKIPPED, SUSPENDED_JOB_RUNNING,
};
use crate::flink::diagnosis::job::findings;
use crate::flink::evidence::failures::{Failures, RECOVERY};
use crate::flink::evidence::liveness::is_interrupted;
use crate::flink::evidence::{start_log, trace};
use crate::flink::state::release;
use crate::snapshot::Read;

/// What keeps a deployed spec from running until somebody steps in.
const AFTER_DEPLOYMENT: [Cause; 9] = [
    causes::IMAGE_PULL,
    causes::POD_CONFIG_ERROR,
    causes::POD_REFUSED,
    causes::CRASH_LOOP,
    causes::RESTORE_FAILED,
    causes::JOB_FAILING,
    causes::JOB_NOT_FOUND,
    causes::JOBMANAGER_MISSING,
    causes::UNSUPPORTED_FLINK_VERSION,
];
/// What keeps a spec from being deployed.
const BEFORE_DEPLOYMENT: [Cause; 6] = [
    causes::UPGRADE_SAVEPOINT_FAILED,
    causes::HA_METADATA_MISSING,
    causes::CHECKPOINT_NOT_ADDRESSABLE,
    causes::REDEPLOY_LOOP,
    causes::STUCK_UPGRADING,
    causes::OPERATOR_ERROR,
];
/// Time for a Secret to be synced, an image to be pushed, or the operator to try a new spec.
const GRACE: SignedDuration = SignedDuration::from_mins(1);

/// `name` is what the steps call it.
pub fn judge(review: &ConfigReview, resource: &Resource, name: &str, gate: &Gate) -> Progress {
    let by_status = job::judge(review.given, review.view, resource, name);
    if by_status.stage == Stage::Failed {
        return by_status;
    }
    let (facts, (found, _)) = (JobFacts::new(review, resource), findings(review, resource));
    let failed = |finding: &Finding| Progress::failed(format!("Waiting for {name} will not help: {}", finding.summary));
    if by_status.stage != Stage::Done {
        let hopeless = finding::deepest_first(&found).into_iter().find(|finding| is_hopeless(&facts, finding));
        return hopeless.map_or(by_status, failed);
    }
    let is_fatal = |it: &&Finding| {
        it.is_fault()
            && !gate.accepted.contains(&it.cause)
            && ([JOB_FAILING, STATE_SKIPPED, SUSPENDED_JOB_RUNNING].contains(&it.cause)
                || is_hopeless(&facts, it)
                || (it.cause == CHECKPOINTS_FAILING && gate.stable_for.is_some()))
    };
    if let Some(finding) = found.iter().find(is_fatal) {
        return failed(finding.deepest());
    }
    if resource.job_state() != JobState::Running || resource.is_paused() {
        return by_status;
    }
    if let Err(why) = start_log::skipped_operators(&facts)
        && !gate.accepted.contains(&STATE_SKIPPED)
    {
        let step = format!("allowNonRestoredState is on, and only the JobManager's log shows skipped state: {why}");
        return Progress::new(Stage::Unknown, step);
    }
    let waiting = unsteady(&facts, name, gate).or_else(|| awaited_savepoint(&facts, name));
    waiting.unwrap_or_else(|| Progress { release: Some(release::deployed(&facts)), ..by_status })
}

fn is_hopeless(facts: &JobFacts, finding: &Finding) -> bool {
    let resource = facts.resource;
    let is_about_this_spec = BEFORE_DEPLOYMENT.contains(&finding.cause)
        || (AFTER_DEPLOYMENT.contains(&finding.cause)
            && !resource.is_upgrading()
            && !resource.has_pending_change(facts.view));
    finding.severity == Severity::Stuck
        && is_about_this_spec
        && facts.view.is_older(finding.since.max(resource.object.spec_written()), GRACE)
}

fn unsteady(facts: &JobFacts, name: &str, gate: &Gate) -> Option<Progress> {
    let failures = facts.failures();
    let last_failure = failures.as_ref().map(Failures::last);
    if gate.stable_for.is_some() && last_failure > Some(gate.since) {
        let reason = facts.trace().map(|trace| format!(": {}", trace::top_and_root(trace))).unwrap_or_default();
        return Some(Progress::failed(format!("The spec was deployed, and {name} has failed and restarted{reason}.")));
    }
    if facts.job_state() != JobState::Running || is_interrupted(facts.view, facts.resource) {
        return Some(Progress::under_way(format!("Waiting for {name} to run again.")));
    }
    if failures.is_some_and(|failures| failures.quiet() < RECOVERY) {
        return Some(Progress::under_way(format!("Waiting to see whether {name} stays up after a failure.")));
    }
    let span = gate.stable_for?;
    let unknown =
        |why| Progress::new(Stage::Unknown, format!("--stable-for needs Flink's answer, which was not read: {why}"));
    let job = match &facts.live {
        Read::Present(job) => job,
        Read::Absent => return None,
        Read::Unread(why) => return Some(unknown(why)),
    };
    let running_since = facts.job_state_since().max(last_failure);
    if !facts.view.is_older(running_since, span) {
        let step = format!("Waiting for {name} to run for {} without a restart.", time::brief(span));
        return Some(Progress::under_way(step).until("done", running_since.map(|since| time::after(since, span))));
    }
    match &job.checkpoints {
        Read::Unread(why) => Some(unknown(why)),
        Read::Present(_) if job.last_checkpoint() <= job.overview.last_modification => {
            Some(Progress::under_way(format!("Waiting for {name} to complete a checkpoint.")))
        }
        Read::Present(_) | Read::Absent => None,
    }
}

fn awaited_savepoint(facts: &JobFacts, name: &str) -> Option<Progress> {
    let (resource, info) = (facts.resource, &facts.resource.status.job.savepoints);
    let nonce = resource.spec.savepoint_nonce()?;
    let waiting = || {
        Progress::under_way(format!("Waiting for the savepoint of {name} that savepointTriggerNonce {nonce} asks for."))
    };
    let failed = |why: String| Progress::failed(format!("The savepoint of {name} has failed: {why}."));
    let written = resource.object.spec_written();
    let error = facts.events.0.iter().find(|event| {
        event.is_triggered_savepoint_error() && event.last >= written && event.message.ends_with(&format!(": {nonce}"))
    });
    let is_taken = info.last_savepoint.as_ref().is_some_and(|last| last.trigger_nonce == Some(nonce));
    let is_open = resource.deployed()?.savepoint_nonce() != Some(nonce) || (info.is_pending() && info.is_manual());
    if let Some(event) = error.filter(|event| !is_taken && (event.count > 1 || !is_open)) {
        return Some(failed(event.message.clone()));
    }
    if is_open {
        return Some(waiting());
    }
    // One that has been taken by hand since then does as well.
    let mut since = facts.snapshots().into_iter().filter(|it| it.is_savepoint && it.created() >= written);
    let decisive = since.find(|it| it.is_for_nonce() || (it.is_manual() && it.is_completed()))?;
    (!decisive.is_completed()).then(|| decisive.failure().map_or_else(waiting, failed))
}
