//! Checks what `wait` asks of a job beyond its status: that it stays up, completes checkpoints, and has the savepoint
//! that was asked for. It also ends a wait that cannot succeed.

use super::job;
use crate::analysis::finding::{self, Cause, Finding, Severity};
use crate::analysis::progress::{Gate, Progress, Stage};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::job::{self as causes, CHECKPOINTS_FAILING, JobFacts, STATE_NOT_CARRIED, STATE_SKIPPED};
use crate::flink::diagnosis::job::findings;
use crate::flink::evidence::failures::{Failures, RECOVERY};
use crate::flink::evidence::liveness::is_interrupted;
use crate::flink::evidence::rest::{self, CheckpointStatus};
use crate::flink::evidence::{start_log, trace};
use crate::flink::state::release;
use crate::snapshot::{Read, Unread};

/// The causes that keep a deployed spec from running until somebody steps in.
const AFTER_DEPLOYMENT: [Cause; 10] = [
    causes::IMAGE_PULL,
    causes::POD_CONFIG_ERROR,
    causes::POD_REFUSED,
    causes::CRASH_LOOP,
    causes::RESTORE_FAILED,
    causes::JOB_FAILING,
    causes::JOB_NOT_FOUND,
    causes::JOBMANAGER_MISSING,
    causes::UNSUPPORTED_FLINK_VERSION,
    causes::NOT_READY,
];
/// The causes that keep a spec from being deployed.
const BEFORE_DEPLOYMENT: [Cause; 6] = [
    causes::UPGRADE_SAVEPOINT_FAILED,
    causes::HA_METADATA_MISSING,
    causes::CHECKPOINT_NOT_ADDRESSABLE,
    causes::REDEPLOY_LOOP,
    causes::STUCK_UPGRADING,
    causes::OPERATOR_ERROR,
];
/// The causes that a job can have while its status says that all is well.
const DESPITE_THE_STATUS: [Cause; 8] = [
    causes::JOB_FAILING,
    causes::NO_PROGRESS,
    causes::CHECKPOINTS_FAILING,
    causes::SAVEPOINT_IGNORED,
    causes::STATE_NOT_CARRIED,
    causes::STATE_REWOUND,
    causes::STATE_SKIPPED,
    causes::SUSPENDED_JOB_RUNNING,
];
/// A first checkpoint that is due later than this is awaited only with `--stable-for`.
const SOON: SignedDuration = SignedDuration::from_mins(2);
/// Time for a Secret to be synced, an image to be pushed, or the operator to try a new spec.
const GRACE: SignedDuration = SignedDuration::from_mins(1);

/// `name` is what the steps call it.
pub fn judge(review: &ConfigReview, resource: &Resource, name: &str, gate: &Gate) -> Progress {
    let by_status = job::judge(review.given, review.view, resource, name);
    if by_status.stage == Stage::Failed {
        return by_status;
    }
    let facts = JobFacts::new(review, resource);
    let (mut found, _) = findings(review, resource);
    let failed = |finding: &Finding| Progress::failed(format!("The wait for {name} has failed. {}", finding.summary));
    if by_status.stage != Stage::Done {
        let hopeless = finding::deepest_first(&found).into_iter().find(|finding| is_hopeless(&facts, finding));
        return hopeless.map_or(by_status, failed);
    }
    found.extend(causes::savepoint_ignored(resource, facts.id(), "It"));
    // An empty start may be meant, so `diagnose` only notes it. A gate needs to be told that it is.
    found.retain(|finding| finding.is_fault() || finding.cause == STATE_NOT_CARRIED);
    found.retain(|finding| !gate.accepted.contains(&finding.cause));
    let is_decisive = |finding: &&Finding| DESPITE_THE_STATUS.contains(&finding.cause) || is_hopeless(&facts, finding);
    if let Some(finding) = found.iter().find(is_decisive) {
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
    let waiting = unsteady(&facts, name, gate).or_else(|| awaited_checkpoint(&facts, name, gate));
    if let Some(waiting) = waiting.or_else(|| awaited_savepoint(&facts, name)) {
        return waiting;
    }
    let step = match unheard(&facts) {
        Some(why) if gate.needs_flink => {
            let step =
                format!("Its status reads RUNNING, and Flink was not heard (--shallow goes by the status): {why}");
            return Progress::new(if is_shut_out(why) { Stage::Unknown } else { Stage::UnderWay }, step);
        }
        Some(_) => format!("{} That is unverified, as Flink was not heard.", by_status.step),
        None => by_status.step.clone(),
    };
    Progress { step, release: Some(release::deployed(&facts)), ..by_status }
}

/// Why Flink's word on the job is missing, in whole or in part.
fn unheard<'f>(facts: &'f JobFacts) -> Option<&'f Unread> {
    match &facts.live {
        Read::Present(job) => job.unread.as_ref(),
        Read::Absent => None,
        Read::Unread(why) => Some(why),
    }
}

/// Whether asking Flink again is of no use. After a time-out or during a leader election, it may well help.
fn is_shut_out(why: &Unread) -> bool {
    matches!(why, Unread::Forbidden(_)) || *why == rest::behind_mutual_tls()
}

/// A job whose checkpoints all fail looks healthy until one is overdue. So the first checkpoint is awaited if it is due
/// soon, and the next one if the last has failed or is held up.
fn awaited_checkpoint(facts: &JobFacts, name: &str, gate: &Gate) -> Option<Progress> {
    let job = facts.live()?;
    let checkpoints = facts.checkpoints()?;
    let running_since = job.overview.last_modification;
    let last_of_this_run = checkpoints.last_ended().filter(|checkpoint| checkpoint.trigger_timestamp >= running_since);
    let is_awaited = if job.is_checkpoint_held_up() {
        true
    } else if let Some(checkpoint) = last_of_this_run {
        checkpoint.status == CheckpointStatus::Failed
    } else {
        job.last_checkpoint().is_none()
            && checkpoints.interval().is_some_and(|interval| interval.max(facts.interval_during_backlog()) <= SOON)
    };
    if !is_awaited || gate.accepted.contains(&CHECKPOINTS_FAILING) {
        return None;
    }
    Some(Progress::under_way(format!("Waiting for {name} to complete a checkpoint.")))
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

/// The progress of a job that has not yet shown that it stays up, or `None` if it has.
fn unsteady(facts: &JobFacts, name: &str, gate: &Gate) -> Option<Progress> {
    let failures = facts.failures();
    let last_failure = failures.as_ref().map(Failures::last);
    if gate.stable_for.is_some() && last_failure > Some(gate.since) {
        let reason = facts.trace().map(|trace| format!(": {}", trace::top_and_root(trace))).unwrap_or_default();
        return Some(Progress::failed(format!(
            "The spec was deployed, and {name} has failed and restarted{reason}. If the release is to blame, \
             `kubectl bluegreen rollback` takes it back."
        )));
    }
    if facts.job_state() != JobState::Running || is_interrupted(facts.view, facts.resource) {
        return Some(Progress::under_way(format!("Waiting for {name} to run.")));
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
    let resource = facts.resource;
    let info = &resource.status.job.savepoints;
    let nonce = resource.spec.savepoint_nonce()?;
    let failed = |why: &str| Progress::failed(format!("The savepoint of {name} has failed: {why}."));
    let written = resource.object.spec_written();
    let error = facts.events.0.iter().find(|event| {
        event.is_triggered_savepoint_error() && event.last >= written && event.message.ends_with(&format!(": {nonce}"))
    });
    let is_taken = info.last_savepoint.as_ref().is_some_and(|last| last.trigger_nonce == Some(nonce));
    let is_open = resource.deployed()?.savepoint_nonce() != Some(nonce) || (info.is_pending() && info.is_manual());
    if let Some(event) = error
        && !is_taken
        && (event.count > 1 || !is_open)
    {
        return Some(failed(&event.message));
    }
    if !is_open {
        // A savepoint that has been taken by hand since the edit does as well as the one for the nonce.
        let snapshots = facts.snapshots().into_iter();
        let mut since_edit = snapshots.filter(|snapshot| snapshot.is_savepoint && snapshot.created() >= written);
        let decisive =
            since_edit.find(|snapshot| snapshot.is_for_nonce() || (snapshot.is_manual() && snapshot.is_completed()))?;
        if decisive.is_completed() {
            return None;
        }
        if let Some(why) = decisive.failure() {
            return Some(failed(&why));
        }
    }
    let step = format!("Waiting for the savepoint of {name} that savepointTriggerNonce {nonce} asks for.");
    Some(Progress::under_way(step))
}
