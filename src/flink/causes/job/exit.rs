//! What a container said before it exited.

use k8s_openapi::api::core::v1::ContainerStatus;

use super::facts::JobFacts;
use super::{JOB_FAILING, any_stuck, known_failures, restore};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::Finding;
use crate::base::time::Timestamp;
use crate::base::words::counted;
use crate::flink::api::resource::Lifecycle;
use crate::flink::evidence::liveness::Phase;
use crate::flink::evidence::pod::{self, Pod, Role};
use crate::flink::evidence::trace;
use crate::snapshot::LogPart;

pub struct Exit<'a> {
    pod: &'a Pod,
    container: &'a ContainerStatus,
    /// The end of its log, or else the kubelet's message. It is empty for one that was killed, which had no say.
    pub last_words: &'a str,
    pub is_killed_for_memory: bool,
    at: Option<Timestamp>,
}

impl<'a> Exit<'a> {
    pub fn of(facts: &JobFacts<'a>, pod: &'a Pod, container: &'a ContainerStatus) -> Self {
        let exit = pod::last_exit(container);
        let part = if has_restarted(container) { LogPart::PreviousEnd } else { LogPart::End };
        let log = facts.log_of_container(pod, &container.name, part).if_present();
        // The kubelet answers so, with a success, once the runtime has dropped the container.
        let log = log.filter(|log| !log.starts_with("unable to retrieve container logs") && !log.trim().is_empty());
        let is_killed_for_memory = exit.is_some_and(pod::is_killed_for_memory);
        let said = log.or(exit.and_then(|exit| exit.message.as_deref())).filter(|_| !is_killed_for_memory);
        let at = exit.and_then(|exit| exit.finished_at.as_ref()).map(|time| time.0);
        Self { pod, container, last_words: said.unwrap_or_default(), is_killed_for_memory, at }
    }

    /// The JobManager's last exit, if that was for an error and it has not run the job since.
    pub fn of_job_manager(facts: &'a JobFacts<'a>) -> Option<Self> {
        if facts.is_session_job() || facts.liveness().phase == Phase::Running {
            return None;
        }
        facts.pods(Role::JobManager).find_map(|pod| {
            let exit = pod::last_exit(pod.main()?).filter(|exit| exit.exit_code != 0)?;
            let at = exit.finished_at.as_ref().map(|time| time.0);
            let has_run_since = facts.live().is_some_and(|job| job.last_checkpoint() > at);
            (!has_run_since).then_some(Self::of(facts, pod, pod.main()?))
        })
    }

    pub fn error(&self) -> Option<String> {
        trace::root(self.last_words)
    }

    /// Such as `pod/a, container b: 2 restarts; last exit 1 (Error)`, with `state` before the count.
    pub fn line(&self, state: Option<&str>) -> String {
        let ending = pod::last_exit(self.container)
            .map(|exit| format!("; last exit {} ({})", exit.exit_code, exit.reason.as_deref().unwrap_or("Error")));
        format!(
            "{}, container {}: {}{}{}",
            self.pod.object.id(),
            self.container.name,
            state.map(|state| format!("{state}, ")).unwrap_or_default(),
            counted(self.container.restart_count, "restart"),
            ending.unwrap_or_default()
        )
    }

    pub fn read_log(&self) -> Advice {
        let logs = Command::on("logs", self.pod.object.id()).with(["-c", &self.container.name]);
        Advice::run("Read the whole log:", logs.with(has_restarted(self.container).then_some("--previous")))
    }

    /// `finding`, with this as its evidence.
    pub fn quoted_in(&self, finding: Finding) -> Finding {
        let ending = self.error().map(|error| format!("It ended with {error}"));
        finding.evidence(self.line(None)).evidence_from(ending).advice([self.read_log()])
    }
}

fn has_restarted(container: &ContainerStatus) -> bool {
    container.state.as_ref().is_none_or(|state| state.terminated.is_none())
}

/// A JobManager with HA exits only once over an error in the job's start. The next one counts the job as done and stays
/// up, so that no pod shows any trouble.
pub fn before_the_job_ran(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let is_untried = facts.resource.lifecycle == Lifecycle::Deployed && facts.resource.spec.has_job();
    if !is_untried || facts.live().is_some() || any_stuck(found) {
        return None;
    }
    let exit = Exit::of_job_manager(facts).filter(|exit| !exit.is_killed_for_memory)?;
    if let Some(failure) = exit.error().as_deref().and_then(trace::restore_failure) {
        return Some(restore::failed(facts, failure).since(exit.at));
    }
    let fix = exit.error().as_deref().and_then(known_failures::fix).unwrap_or("Correct what it exits with.");
    let finding = facts.stuck(JOB_FAILING, "The JobManager exited with an error, and has not started the job since.");
    Some(exit.quoted_in(finding.since(exit.at)).advise(fix))
}
