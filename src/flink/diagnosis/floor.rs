//! The rules that hold for a verdict whatever its causes are, and for all three kinds. A job that is down is more than
//! at risk, and a change does not count as on its way for ever.

use super::situation::Situation;
use crate::analysis::command::Command;
use crate::analysis::diagnosis::{Activity, ControllerActivity, Diagnosis, Verdict};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::causes::job::{NOT_READY, OPERATOR_NOT_RECONCILING, RESTART_PATIENCE, UPGRADE_WAITING};
use crate::flink::evidence::failures::Failures;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::rest::LiveJob;
use crate::flink::evidence::settings::DEFAULT_CHECKPOINT_TIMEOUT;
use crate::snapshot::{Read, Unread, View};

/// What a change may take beyond the time that Flink gives its savepoint.
const CHANGE_PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// By then the operator has looked again, and a task that was blocked from its start shows in the metrics.
const JUST_STARTED: SignedDuration = SignedDuration::from_secs(90);

pub fn apply(view: &View, situation: &Situation, activity: Activity, diagnosis: &mut Diagnosis) {
    if activity == Activity::Down && diagnosis.verdict() == Verdict::AtRisk {
        blame_outage(situation, diagnosis);
    } else if diagnosis.verdict() != Verdict::Stuck
        && let Some(finding) = overdue_change(view, situation, diagnosis)
    {
        diagnosis.findings.insert(0, finding);
    } else {
        return;
    }
    diagnosis.motion = ControllerActivity::Settled;
}

/// Why it is too early to call a job healthy that reads RUNNING, if it is.
pub fn too_early(view: &View, job: &Resource, live: &Read<LiveJob>) -> Option<&'static str> {
    let view = view.tentative();
    let Read::Present(live) = live else {
        let replaced = job_manager_started(&view, job).filter(|started| Some(*started) > job.changed());
        let is_new = replaced.is_some() && !view.is_older(replaced, JUST_STARTED);
        return if is_new {
            Some("Its JobManager has just started, and has yet to show that it runs the job.")
        } else {
            None
        };
    };
    let has_yet_to_recover =
        |failures: Failures| failures.are_recent() && live.last_checkpoint() < Some(failures.last());
    if live.checkpoints().is_some() && Failures::in_flink(live).is_some_and(has_yet_to_recover) {
        return Some("It has restarted, and has yet to complete a checkpoint.");
    }
    let is_young = !view.is_older(live.overview.last_modification, JUST_STARTED);
    if is_young && live.open_checkpoint_age().is_some() && live.checkpoints_are_slow() {
        return Some("It has just started, and has yet to get its checkpoint through.");
    }
    None
}

fn job_manager_started(view: &View, job: &Resource) -> Option<Timestamp> {
    let pods = Pod::of(&view.frugal(), &job.cluster()).unwrap_or_default();
    let job_managers = pods.iter().filter(|pod| pod.role == Role::JobManager);
    // The oldest one counts. A new JobManager means nothing while a standby has been there all along.
    job_managers.filter_map(Pod::last_start).min()
}

/// Whether Flink or Kubernetes is bringing the job back, and is still within the time that this normally takes.
pub fn is_failing_over(view: &View, job: &Resource) -> bool {
    let view = view.tentative();
    let (state, changed) = match LiveJob::of(&view, job) {
        Read::Present(live) => (live.state(), live.overview.last_modification),
        Read::Absent | Read::Unread(_) => (job.job_state(), job.changed()),
    };
    let replaced = job_manager_started(&view, job);
    let since = if state == JobState::Running { replaced } else { changed.max(replaced) };
    !state.has_ended() && since.is_some() && !view.is_older(since, RESTART_PATIENCE)
}

fn blame_outage(situation: &Situation, diagnosis: &mut Diagnosis) {
    let operator = diagnosis.findings.iter().position(|finding| finding.cause == OPERATOR_NOT_RECONCILING);
    let finding = if let Some(index) = operator {
        let summary = "The operator is not running, so nothing brings the job back.".to_owned();
        let is_frozen = situation.serving.is_some_and(|job| job.job_state() == JobState::Running);
        let mut finding =
            Finding { severity: Severity::Stuck, summary, is_shared: false, ..diagnosis.findings.remove(index) };
        if is_frozen {
            finding = finding.evidence("Its status still reads RUNNING, but no JobManager runs the job");
        }
        finding
    } else {
        let error = situation.serving.and_then(Resource::error_message);
        Finding::new(NOT_READY, Severity::Stuck, &diagnosis.subject, "It is down, and has not come back by itself.")
            .since(situation.serving.filter(|job| !job.is_at_rest()).and_then(Resource::changed))
            .evidence_from(error.map(|error| format!("status.error: {error}")))
    };
    diagnosis.findings.insert(0, finding);
}

fn overdue_change(view: &View, situation: &Situation, diagnosis: &Diagnosis) -> Option<Finding> {
    let written = situation.pending?;
    let job = situation.serving?;
    let Some(since) = written.spec_written() else {
        view.do_without("how long the change has waited", &Unread::NotInFiles("managedFields".to_owned()));
        return None;
    };
    if !view.is_older(Some(since), CHANGE_PATIENCE) {
        return None;
    }
    let savepoint = job.settings(view).checkpoint_timeout().unwrap_or(DEFAULT_CHECKPOINT_TIMEOUT);
    if !view.is_older(Some(since), savepoint.saturating_add(CHANGE_PATIENCE)) {
        return None;
    }
    let subject = &diagnosis.subject;
    let summary = format!("The latest change is not deployed after {}.", time::brief(view.now().duration_since(since)));
    let finding = Finding::new(UPGRADE_WAITING, Severity::Stuck, subject, summary)
        .since(Some(since))
        .evidence_from(job.error_message().map(|error| format!("status.error: {error}")))
        .run("See what is waiting:", Command::plugin("diff", subject))
        .run("See what the operator has done about it:", Command::plugin("history", subject));
    Some(finding)
}
