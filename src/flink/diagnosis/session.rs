//! Examines a FlinkSessionJob, whose fault may lie with the cluster that it runs on.

use super::examine::{examine, examine_at_rest, examine_with, file_at_hand};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Confidence, Finding, Severity};
use crate::base::error::{Error, Result};
use crate::flink::api::resource::{JobManager, JobState, Resource};
use crate::flink::causes::config::{ConfigReview, LegacyConfigFile};
use crate::flink::causes::job::{JobFacts, SESSION_CLUSTER_UNAVAILABLE, find};
use crate::snapshot::{ObjectRef, View};

/// The findings, and the failed read that may hide more. The operator does not look at a job while its cluster is down,
/// so the job's own status says nothing until the cluster has been read.
pub fn findings(review: &ConfigReview, job: &Resource) -> (Vec<Finding>, Option<Error>) {
    let view = review.view;
    let id = job.cluster();
    let mut findings = if job.is_at_rest() { examine_at_rest(review, job) } else { examine_with(review, job, find) };
    if job.object.is_terminating() || job.spec.session_cluster().is_none() {
        return (findings, None);
    }
    let needs_cluster = !job.is_paused() && job.job_state() != JobState::Finished;
    let cluster = match read_cluster(view, &id) {
        Ok(Some(cluster)) => cluster,
        Ok(None) if needs_cluster => {
            let finding = unavailable(job, Severity::Stuck, "does not exist");
            blame(&mut findings, finding.advise("Create it, or correct deploymentName."));
            return (findings, None);
        }
        Ok(None) => return (findings, None),
        Err(why) => {
            view.leave_unchecked(format!("session cluster {}", id.place()), &why);
            if !needs_cluster {
                return (findings, None);
            }
            return (findings, Some(why.about(format!("its session cluster {} was not read", id.name))));
        }
    };
    if needs_cluster && cluster.job_manager() != Some(JobManager::Ready) {
        let because = examine(&ConfigReview { subject: &id, ..*review }, &cluster);
        let severity = because.first().map_or(Severity::Note, |finding| finding.severity);
        let since = because.first().map_or(cluster.changed(), |finding| finding.since);
        let finding = Finding { because, ..unavailable(job, severity, "is not ready").since(since) };
        let look = Advice::run("Find out what is wrong with the cluster:", Command::plugin("diagnose", &id));
        blame(&mut findings, finding.advice([look.to(Purpose::FindCause)]));
    }
    let file = if job.is_at_rest() { file_at_hand(review, &cluster) } else { LegacyConfigFile::of(view, &cluster) };
    let failure =
        if job.is_at_rest() || job.is_up() { String::new() } else { JobFacts::new(review, job).failure_text() };
    findings.extend(review.session_job(job, &cluster, file.as_ref(), &failure));
    (findings, None)
}

fn read_cluster(view: &View, id: &ObjectRef) -> Result<Option<Resource>> {
    match view.tentative().get(id).known()? {
        Some(object) => Resource::read(&object).map(Some),
        None if view.has_gaps() => Err(Error::input("it may be in the part of the input that is malformed")),
        None => Ok(None),
    }
}

fn unavailable(job: &Resource, severity: Severity, fault: &str) -> Finding {
    let summary =
        format!("Its session cluster {} {fault}, so the job is neither submitted nor watched.", job.cluster().name);
    Finding::new(SESSION_CLUSTER_UNAVAILABLE, severity, job.object.id(), summary)
}

/// Adds the cluster's fault, in place of the guesses that it explains.
fn blame(findings: &mut Vec<Finding>, finding: Finding) {
    findings.retain(|own| own.confidence == Confidence::Certain);
    findings.push(finding);
}
