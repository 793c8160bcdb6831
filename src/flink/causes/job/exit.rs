//! Reads what a container said before it exited.

use k8s_openapi::api::core::v1::ContainerStatus;

use super::facts::JobFacts;
use super::findings::any_stuck;
use super::ids::JOB_FAILING;
use super::{known_failures, restore};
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
    /// The end of its log, or else the kubelet's message. It is empty if the container was killed for its memory.
    pub last_words: &'a str,
    pub is_killed_for_memory: bool,
    at: Option<Timestamp>,
}

impl<'a> Exit<'a> {
    pub fn of(facts: &JobFacts<'a>, pod: &'a Pod, container: &'a ContainerStatus) -> Self {
        let exit = pod::last_exit(container);
        let part = if has_restarted(container) { LogPart::PreviousEnd } else { LogPart::End };
        let log = facts.log_of_container(pod, &container.name, part).if_present();
        // Once the runtime has dropped the container, the kubelet answers with these words and a status of success.
        let log = log.filter(|log| !log.starts_with("unable to retrieve container logs") && !log.trim().is_empty());
        let is_killed_for_memory = exit.is_some_and(pod::is_killed_for_memory);
        let last_words = if is_killed_for_memory {
            ""
        } else {
            log.or(exit.and_then(|exit| exit.message.as_deref())).unwrap_or_default()
        };
        let at = exit.and_then(|exit| exit.finished_at.as_ref()).map(|time| time.0);
        Self { pod, container, last_words, is_killed_for_memory, at }
    }

    /// The JobManager's last exit, if that was for an error and it has not run the job since.
    pub fn of_job_manager(facts: &'a JobFacts<'a>) -> Option<Self> {
        if facts.is_session_job() || facts.liveness().phase == Phase::Running {
            return None;
        }
        for pod in facts.pods(Role::JobManager) {
            let Some(container) = pod.main() else { continue };
            if pod::last_exit(container).is_none_or(|exit| exit.exit_code == 0) {
                continue;
            }
            let exit = Self::of(facts, pod, container);
            let has_run_since = facts.live().is_some_and(|job| job.last_checkpoint() > exit.at);
            if !has_run_since {
                return Some(exit);
            }
        }
        None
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
        let mut logs = Command::on("logs", self.pod.object.id()).with(["-c", &self.container.name]);
        if has_restarted(self.container) {
            logs = logs.with(["--previous"]);
        }
        Advice::run("Read the whole log:", logs)
    }

    /// Adds this exit to a finding's evidence, with the command that shows the whole log.
    pub fn quoted_in(&self, finding: Finding) -> Finding {
        let ending = self.error().map(|error| format!("It ended with {error}"));
        finding.evidence(self.line(None)).evidence_from(ending).advice([self.read_log()])
    }
}

fn has_restarted(container: &ContainerStatus) -> bool {
    container.state.as_ref().is_none_or(|state| state.terminated.is_none())
}

/// Finds a JobManager that exited with an error while it started the job. With HA, that happens only once. The next
/// JobManager counts the job as done and stays up, so no pod shows any trouble.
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
