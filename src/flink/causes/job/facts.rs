//! A job under examination: its evidence, and what the checks need to word a finding and its advice.

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::intent::Intent;
use crate::base::time::{self, Timestamp};
use crate::flink::api::PARENT;
use crate::flink::api::resource::{JobManager, Resource};
use crate::flink::causes::config::ConfigReview;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{MAIN_CONTAINER, Role};
use crate::flink::evidence::trace;
use crate::flink::model::job::{Pass, next_pass};
use crate::snapshot::Kind;

/// The operator's words for a job that Flink does not know. Operators before 1.10 use the second for a session job.
pub const JOB_NOT_FOUND_MESSAGES: [&str; 2] = ["Job Not Found", "Missing Session Job"];

pub struct JobFacts<'a> {
    pub review: &'a ConfigReview<'a>,
    evidence: JobEvidence<'a>,
}

impl<'a> std::ops::Deref for JobFacts<'a> {
    type Target = JobEvidence<'a>;

    fn deref(&self) -> &JobEvidence<'a> {
        &self.evidence
    }
}

impl<'a> JobFacts<'a> {
    pub fn new(review: &'a ConfigReview<'a>, resource: &'a Resource) -> Self {
        Self { review, evidence: JobEvidence::gather(review.view, resource) }
    }

    /// What the operator does next.
    pub fn pass(&self) -> Pass {
        next_pass(self.review.given, self.view, self.resource)
    }

    /// Whether the error in the status says that Flink does not know the job.
    pub fn is_said_to_be_missing(&self) -> bool {
        JOB_NOT_FOUND_MESSAGES.iter().any(|words| self.error.mentions(words))
    }

    /// Such as ` for 5m`, or nothing.
    pub fn lasting(&self, since: Option<Timestamp>) -> String {
        since.map(|since| format!(" for {}", time::brief(self.view.now().duration_since(since)))).unwrap_or_default()
    }

    /// One of the plugin's actions on this job, through its parent if it has one.
    pub fn action(&self, intent: Intent) -> Command {
        Command::action(if self.review.subject.kind == PARENT { self.review.subject } else { self.id() }, intent)
    }

    pub fn finding(&self, cause: Cause, severity: Severity, summary: impl Into<String>) -> Finding {
        Finding::new(cause, severity, self.id(), summary).since(self.resource.changed())
    }

    pub fn stuck(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        self.finding(cause, Severity::Stuck, summary)
    }

    pub fn error_line(&self) -> Option<String> {
        trace::of_chain(&self.error.chain).map(|line| format!("status.error: {line}"))
    }

    pub fn event_line(&self, reasons: &[&str]) -> Option<String> {
        self.events.latest(reasons).map(|event| event.evidence(self.view.now()))
    }

    /// Advice to read the JobManager's log. There is none if the JobManager is gone, and its log with it.
    pub fn job_manager_log(&self, text: &str) -> Option<Advice> {
        let cluster = self.resource.cluster();
        let source = match self.pods(Role::JobManager).max_by_key(|pod| pod.is_running()) {
            Some(pod) => pod.object.id().clone(),
            None if self.knows_pods() || self.resource.job_manager() == Some(JobManager::Missing) => return None,
            None => Kind::DEPLOYMENT.named(&cluster.namespace, &cluster.name),
        };
        Some(Advice::run(text, Command::on("logs", &source).with(["-c", MAIN_CONTAINER, "--tail=200"])))
    }

    pub fn list_pods(&self, text: &str) -> Advice {
        let cluster = self.resource.cluster();
        let command = Command::kubectl(["describe", "pods", "-l", &format!("app={}", cluster.name)]);
        Advice::run(text, command.in_namespace(&cluster.namespace))
    }
}
