//! Finds a job that keeps failing, has ended, or is no longer known to its JobManager.

use super::exit::Exit;
use super::facts::{JOB_NOT_FOUND_MESSAGES, JobFacts};
use super::findings::stuck_if;
use super::ids::{CRASH_LOOP, JOB_FAILING, JOB_NOT_FOUND, RESTORE_FAILED, TASKMANAGERS_NOT_RUNNING};
use super::{checkpoints, known_failures, memory, redeploy, restore};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobState, Lifecycle};
use crate::flink::evidence::failures::Failures;
use crate::flink::evidence::health_record::Unhealthy;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::trace;
use crate::flink::model::job::{Origin, Step, after_write};
use crate::snapshot::Read;

const KEEPS_FAILING: &str = "The job keeps failing and restarting.";
/// This is longer than any one delay of Flink's default restart strategy.
pub const RESTART_PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// An application's `main` has submitted its job within this time.
const SUBMITTED_BY: SignedDuration = SignedDuration::from_mins(3);

pub fn failing(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let state = facts.job_state();
    let is_starved = state != JobState::Running
        && found.iter().any(|finding| finding.cause == TASKMANAGERS_NOT_RUNNING && finding.is_fault());
    if is_starved || matches!(resource.lifecycle, Lifecycle::Upgrading | Lifecycle::Suspended) {
        return None;
    }
    let failures = facts.failures();
    let period = failures.as_ref().and_then(Failures::loop_period);
    let complaint = Unhealthy::of(facts.view, resource).filter(Unhealthy::is_about_restarts);
    let is_restarting = matches!(state, JobState::Restarting | JobState::Failing);
    let (severity, summary) = if state == JobState::Failed {
        (Severity::Stuck, "The job has failed, and Flink will not restart it.")
    } else if state.has_ended() {
        return cancelled(facts);
    } else if let Some(period) = period {
        (stuck_if(period < RESTART_PATIENCE, Severity::AtRisk), KEEPS_FAILING)
    } else if is_restarting && facts.view.is_older(facts.job_state_since(), RESTART_PATIENCE) {
        (Severity::Stuck, KEEPS_FAILING)
    } else if complaint.is_some() {
        (Severity::AtRisk, KEEPS_FAILING)
    } else if is_restarting && failures.is_some() {
        (Severity::Note, "The job has failed, and is restarting.")
    } else {
        return failed_lately(facts, &failures?);
    };
    let text = facts.failure_text();
    let failure_loop = if period.is_some() { failures.as_ref() } else { None };
    let since = match failure_loop {
        Some(failures) => Some(failures.first()),
        None => facts.job_state_since(),
    };
    // A failure to restore that may pass by itself is not reported before it has lasted or repeated.
    if let Some(failure) = trace::restore_failure(&text)
        && (severity != Severity::Note || !failure.may_pass())
    {
        return Some(restore::failed(facts, failure).since(since));
    }
    let history = match failure_loop {
        Some(failures) => failures.line(),
        None => format!("The job is {state}{}", facts.lasting(since)),
    };
    let logged = if severity == Severity::Note { None } else { reason_in_log(facts, &text) };
    let given_up = exhausted_strategy(&text);
    let text = format!("{text}\n{}", logged.as_deref().unwrap_or_default());
    let mut finding = facts
        .finding(JOB_FAILING, severity, summary)
        .since(since)
        .evidence(history)
        .evidence_from(exception(facts))
        .evidence_from(logged)
        .evidence_from(complaint.map(|complaint| complaint.line()));
    if finding.is_fault() {
        let deeper = checkpoints::behind_failure(facts, &text).or_else(|| memory::behind_failure(facts, &text, since));
        finding.because.extend(deeper);
    }
    if !finding.because.is_empty() {
        return Some(Finding { severity: Severity::Stuck, ..finding });
    }
    let fix = known_failures::fix(&text).unwrap_or("Correct what the job fails with.");
    let finding = finding.advice(facts.job_manager_log("Read the whole trace:")).advise(fix);
    if state != JobState::Failed {
        return Some(finding);
    }
    let Some(strategy) = given_up else { return Some(finding.advice(start_again(facts))) };
    let summary = format!("The job has failed, and has used up the restarts that {strategy} allows.");
    let lasting_fix = "So that it outlasts the next such outage by itself, use the restart strategy exponential-delay, with no limit on attempts.";
    Some(Finding { summary, ..finding }.advice(start_again(facts)).advise(lasting_fix))
}

/// What the job last failed with, according to Flink, or else according to the operator.
fn exception(facts: &JobFacts) -> Vec<String> {
    if let Some(trace) = facts.trace() {
        return trace::telling_lines(trace);
    }
    if facts.job_state() == JobState::Failed
        && let Some(line) = facts.error_line()
    {
        return vec![line];
    }
    Vec::from_iter(facts.exceptions().next().map(|event| event.evidence(facts.view.now())))
}

/// Some exceptions say only that another process has ended, and leave the reason to the JobManager's log.
fn reason_in_log(facts: &JobFacts, failure: &str) -> Option<String> {
    if trace::is_from_python(failure) {
        return trace::python_error(facts.log()?).map(|error| format!("Python ended with {error}"));
    }
    facts.end_of_worker(facts.trace().unwrap_or(failure))
}

/// The restart strategy that has allowed some restarts, and allows no more.
fn exhausted_strategy(failure: &str) -> Option<&'static str> {
    let named = failure.split_once("Recovery is suppressed by ")?.1;
    let strategies = [
        ("FixedDelay", "its fixed-delay strategy"),
        ("FailureRate", "its failure-rate strategy"),
        ("ExponentialDelay", "its attempts-before-reset-backoff"),
    ];
    strategies.into_iter().find(|(class, _)| named.starts_with(class)).map(|(_, words)| words)
}

/// A single failover is only worth a note, in case it is the first of many.
fn failed_lately(facts: &JobFacts, failures: &Failures) -> Option<Finding> {
    if facts.job_state() != JobState::Running || !failures.are_recent() {
        return None;
    }
    let note = facts.finding(JOB_FAILING, Severity::Note, format!("{}, and runs again.", failures.line()));
    Some(note.since(Some(failures.first())).evidence_from(facts.trace().map(trace::top_and_root)))
}

fn cancelled(facts: &JobFacts) -> Option<Finding> {
    let resource = facts.resource;
    let is_unasked = resource.job_state() == JobState::Canceled
        && !resource.has_pending_change(facts.view)
        && facts.view.is_older(resource.changed(), SUBMITTED_BY);
    if !is_unasked {
        return None;
    }
    let summary = "The job was cancelled in Flink, though its spec says running.";
    Some(facts.stuck(JOB_FAILING, summary).advice(start_again(facts)))
}

/// How to start a job that has ended. The operator leaves such a job alone until its spec changes.
fn start_again(facts: &JobFacts) -> Vec<Advice> {
    let resource = facts.resource;
    let review = facts.review;
    if matches!(facts.pass().step, Step::RestartFailed(_)) || review.subject != facts.id() {
        return Vec::new();
    }
    let nonce = resource.spec.restart_nonce().unwrap_or_default().wrapping_add(1);
    let restarted = resource.spec.edited(|spec| spec["restartNonce"] = nonce.into());
    let had_state = resource.spec.is_stateful() && resource.last_stable().is_some();
    let state = match after_write(review.given, facts.view, resource, restarted).outcome().origin() {
        Some(Origin::Empty(_)) if had_state => {
            let warning =
                "Change the spec only together with a restore point: by itself, a change starts the job with no state.";
            let mut advice = vec![Advice::say(warning).to(Purpose::Hold)];
            advice.extend(redeploy::advice(facts));
            return advice;
        }
        Some(Origin::Empty(_)) => "with no state".to_owned(),
        Some(Origin::Lost) | None => return redeploy::advice(facts),
        Some(origin) => format!("from {}", origin.path().unwrap_or("its last checkpoint")),
    };
    vec![redeploy::restart(facts, &format!("A change of spec starts it again, {state}. If the fix needs none:"))]
}

pub fn not_found(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    // On a stable FlinkDeployment the operator clears the error at once, and only the Event is left.
    let event = facts
        .since_deployed(&facts.events)
        .find(|event| event.reason == "Missing" && JOB_NOT_FOUND_MESSAGES.contains(&&*event.message));
    let is_lost = match (&facts.live, resource.job_state()) {
        (Read::Absent, JobState::Running | JobState::Reconciling) => true,
        (Read::Unread(_), JobState::Reconciling) => facts.is_said_to_be_missing() || event.is_some(),
        _ => false,
    };
    // The operator marks a stateless session job as suspended, and then submits it again.
    let is_handled =
        resource.is_suspended() || resource.is_upgrading() || resource.awaits_redeploy() || !facts.has_job_manager();
    let is_unnoticed = resource.job_state() == JobState::Running && !resource.spec.is_stateful();
    if !is_lost || is_handled || is_unnoticed || RESTORE_FAILED.is_in(found) || is_yet_to_submit(facts, found) {
        return None;
    }
    let restarted = facts.pods(Role::JobManager).filter_map(Pod::running_since).max();
    let mut finding = facts
        .stuck(JOB_NOT_FOUND, "The JobManager no longer knows this job, as after a restart without HA.")
        .since(event.and_then(|event| event.first).max(restarted).max(resource.changed()))
        .evidence_from(facts.error_line().or_else(|| event.map(|event| event.evidence(facts.view.now()))))
        .background(resource.status.job.job_id.iter().map(|id| format!("The job's id was {id}")));
    if let Some(exit) = Exit::of_job_manager(facts) {
        finding = exit.quoted_in(finding);
    }
    Some(finding.advice(redeploy::advice(facts)))
}

/// A new JobManager has no job either, until the application's `main` has run.
fn is_yet_to_submit(facts: &JobFacts, found: &[Finding]) -> bool {
    let resource = facts.resource;
    let started = facts.pods(Role::JobManager).filter_map(Pod::running_since).max().max(resource.reconciled());
    if facts.is_session_job() {
        return facts.live.is_absent() && !facts.is_said_to_be_missing() && !facts.view.is_older(started, SUBMITTED_BY);
    }
    resource.lifecycle == Lifecycle::Deployed || CRASH_LOOP.is_in(found) || !facts.view.is_older(started, SUBMITTED_BY)
}
