//! Works out what a job of any kind is doing, and whether data is being processed.

use super::situation::Situation;
use super::{floor, flow, headline, recent_activity};
use crate::analysis::diagnosis::{Activity, ControllerActivity, Diagnosis, Verdict};
use crate::analysis::finding::{self, Cause, Finding, Severity};
use crate::flink::api::resource::{JobState, Lifecycle, Resource};
use crate::flink::causes::job::{
    CRASH_LOOP, IMAGE_PULL, JOB_FAILING, JOBMANAGER_MISSING, NO_PROGRESS, REDEPLOY_LOOP, SUSPENDED_JOB_RUNNING,
    UNSCHEDULABLE,
};
use crate::flink::evidence::liveness::Liveness;
use crate::flink::evidence::rest::LiveJob;
use crate::snapshot::{Read, Unread, View};

impl Situation<'_> {
    /// Completes a diagnosis with the job's activity, its headline and its figures.
    pub fn complete(&self, view: &View, diagnosis: &mut Diagnosis) {
        let running =
            self.serving.filter(|resource| resource.is_processing() != Some(false)).map(Resource::running_spec);
        let running = running.as_deref().filter(|spec| !spec.image().is_empty());
        diagnosis.running_image = running.map(|spec| spec.image().to_owned());
        let wanted_image = self.wanted.image();
        diagnosis.wanted_image = if wanted_image.is_empty() { None } else { Some(wanted_image.to_owned()) };
        if !self.wanted.has_job() {
            return;
        }
        let live = self.serving.map_or(Read::Unread(Unread::NotAsked), |job| LiveJob::of(&view.tentative(), job));
        let seen = self.serving.and_then(|serving| is_seen_processing(view, serving, &live, &diagnosis.findings));
        let claimed =
            if self.doubt.is_some() { None } else { self.serving.map_or(Some(false), Resource::is_processing) };
        diagnosis.is_processing = seen.or(claimed);
        floor::apply(view, self, self.activity(view, diagnosis), diagnosis);
        let activity = self.activity(view, diagnosis);
        if activity == Activity::Running
            && diagnosis.verdict() == Verdict::Healthy
            && let Some(why) = self.serving.and_then(|job| floor::too_early(view, job, &live))
        {
            diagnosis.motion = ControllerActivity::UnderWay;
            why.clone_into(&mut diagnosis.next);
        }
        if let (Some(serving), Read::Present(job)) = (self.serving, &live) {
            diagnosis.flow = flow::of(view, serving, job);
        }
        diagnosis.saved = self.serving.and_then(|serving| recent_activity::saved(view, serving, &live));
        let should_run = !matches!(activity, Activity::Suspended | Activity::Finished);
        diagnosis.is_verified = if should_run { Some(is_heard(live)) } else { None };
        let headline = if diagnosis.is_processing == Some(true) && self.has_fault(diagnosis, SUSPENDED_JOB_RUNNING) {
            "It should be suspended, and it is processing data.".to_owned()
        } else {
            headline::of(self, activity, running, diagnosis)
        };
        diagnosis.headline = Some(headline);
        diagnosis.activity = Some(activity);
        if diagnosis.verdict() == Verdict::Healthy && diagnosis.findings.is_empty() && activity == Activity::Running {
            diagnosis.earlier = self.serving.and_then(|serving| recent_activity::outage(view, serving));
        }
    }

    fn activity(&self, view: &View, diagnosis: &Diagnosis) -> Activity {
        match diagnosis.is_processing {
            Some(true) => self.while_processing(diagnosis),
            Some(false) => self.while_not_processing(view, diagnosis),
            None => Activity::Unknown,
        }
    }

    fn while_processing(&self, diagnosis: &Diagnosis) -> Activity {
        if self.has_fault(diagnosis, JOB_FAILING) {
            Activity::Flapping
        } else if !self.is_outdated || self.has_fault(diagnosis, SUSPENDED_JOB_RUNNING) {
            Activity::Running
        } else if is_moving(diagnosis) {
            Activity::Updating
        } else {
            Activity::Outdated
        }
    }

    fn while_not_processing(&self, view: &View, diagnosis: &Diagnosis) -> Activity {
        let verdict = diagnosis.verdict();
        if self.has_fault(diagnosis, NO_PROGRESS) {
            return Activity::Hung;
        }
        if self.has_fault(diagnosis, JOBMANAGER_MISSING) || self.has_fault(diagnosis, REDEPLOY_LOOP) {
            return Activity::Down;
        }
        if verdict != Verdict::Stuck && self.has_finished(view) {
            return Activity::Finished;
        }
        if verdict == Verdict::AtRisk && self.is_failing_over(view) {
            return Activity::Starting;
        }
        if self.wanted.is_suspended() {
            return Activity::Suspended;
        }
        let mut is_starting = is_moving(diagnosis);
        if let Some(job) = self.serving {
            match job.job_state() {
                JobState::Finished if job.is_up() => return Activity::Finished,
                JobState::Restarting | JobState::Failing | JobState::Failed => return Activity::Down,
                // Its status has yet to show that it stopped.
                JobState::Running if job.is_at_rest() => return Activity::Down,
                _ => {}
            }
            // A parent is at rest while its active child is deployed in place, so only the child shows that.
            is_starting |=
                verdict != Verdict::Stuck && matches!(job.lifecycle, Lifecycle::Upgrading | Lifecycle::Deployed);
        }
        if is_starting { Activity::Starting } else { Activity::Down }
    }

    /// Flink knows this before the status does. A job that is stopped for a change also finishes, and does not count.
    fn has_finished(&self, view: &View) -> bool {
        let live = self.serving.and_then(|job| LiveJob::of(&view.tentative(), job).if_present());
        !self.is_outdated && !self.wanted.is_suspended() && live.is_some_and(|job| job.state() == JobState::Finished)
    }

    fn is_failing_over(&self, view: &View) -> bool {
        !self.wanted.is_suspended() && self.serving.is_some_and(|job| floor::is_failing_over(view, job))
    }

    fn has_fault(&self, diagnosis: &Diagnosis, cause: Cause) -> bool {
        self.serving.is_some_and(|serving| has_fault(&diagnosis.findings, serving, cause))
    }
}

fn is_moving(diagnosis: &Diagnosis) -> bool {
    diagnosis.verdict() != Verdict::Stuck
        && matches!(diagnosis.motion, ControllerActivity::Awaited | ControllerActivity::UnderWay)
}

/// Whether Flink has answered about the job's checkpoints too. Its state alone does not verify a job, because one that
/// fails every checkpoint reads RUNNING.
fn is_heard(live: Read<LiveJob>) -> bool {
    live.known().is_ok_and(|job| job.is_none_or(|job| !matches!(job.checkpoints, Read::Unread(_))))
}

fn is_seen_processing(view: &View, resource: &Resource, live: &Read<LiveJob>, findings: &[Finding]) -> Option<bool> {
    let is_found = |cause| has_fault(findings, resource, cause);
    let seen = Liveness::given(view, resource, live).is_seen_processing();
    if is_found(NO_PROGRESS) {
        Some(false)
    } else if seen.is_some() {
        seen
    } else if is_found(SUSPENDED_JOB_RUNNING) {
        Some(true)
    } else if [CRASH_LOOP, IMAGE_PULL, UNSCHEDULABLE].into_iter().any(is_found) {
        Some(false)
    } else {
        None
    }
}

/// Whether a finding at any depth has this resource stuck for this cause.
fn has_fault(findings: &[Finding], resource: &Resource, cause: Cause) -> bool {
    finding::deepest_first(findings).iter().any(|finding| {
        finding.cause == cause && finding.severity == Severity::Stuck && finding.object == *resource.object.id()
    })
}
