//! A FlinkSessionJob, whose fault may lie with the cluster that it runs on.

use super::causes::{self, SESSION_CLUSTER_UNAVAILABLE};
use super::facts::DeploymentFacts;
use super::{Examination, examine_with, file_at_hand};
use crate::analysis::command::Command;
use crate::analysis::finding::{Confidence, Finding, Severity};
use crate::flink::api::resource::{JobManager, Resource};
use crate::flink::config::{ConfigReview, File};
use crate::snapshot::NotChecked;

pub fn examine(review: &ConfigReview, job: &Resource) -> Examination {
    let (view, id) = (review.view, job.cluster());
    let mut examination =
        if job.is_at_rest() { Examination::default() } else { examine_with(review, job, causes::find) };
    if job.object.is_terminating() || job.spec.session_cluster().is_none() || (job.is_at_rest() && !view.has_read(&id))
    {
        return examination;
    }
    let needs_cluster = !job.is_paused() && job.job_state() != "FINISHED";
    let cluster =
        match view.get(&id).map_err(|why| why.to_string()).and_then(|it| it.as_ref().map(Resource::read).transpose()) {
            Ok(Some(cluster)) => cluster,
            Ok(None) => {
                if needs_cluster && !view.has_gaps() {
                    let finding = unavailable(job, Severity::Stuck, "does not exist");
                    examination.blame(finding.advise("Create it, or correct deploymentName."));
                }
                return examination;
            }
            Err(why) => {
                examination.gaps.push(NotChecked { what: format!("session cluster {}", id.place()), why });
                return examination;
            }
        };
    // The operator does not look at a job while its cluster is down, so the job's own status may still read RUNNING.
    if needs_cluster && cluster.job_manager() != Some(JobManager::Ready) {
        let Examination { findings: because, gaps } =
            super::examine(&ConfigReview { subject: &id, ..*review }, &cluster);
        let severity = because.first().map_or(Severity::Note, |finding| finding.severity);
        let finding = unavailable(job, severity, "is not ready").since(cluster.changed());
        examination
            .blame(Finding { because, ..finding }.run("Put the cluster right:", Command::plugin("diagnose", &id)));
        examination.gaps.extend(gaps);
    }
    let (file, failure) = if job.is_at_rest() {
        (file_at_hand(review, &cluster, &mut examination.gaps), String::new())
    } else {
        let config_map = view.get(&File::location(&id)).ok().flatten();
        let failure = if job.is_up() { String::new() } else { DeploymentFacts::new(review, job).failure_text() };
        (config_map.and_then(|config_map| File::read(&config_map, &cluster)), failure)
    };
    examination.findings.extend(review.session_job(job, &cluster, file.as_ref(), &failure));
    examination
}

fn unavailable(job: &Resource, severity: Severity, fault: &str) -> Finding {
    let summary =
        format!("Its session cluster {} {fault}, so the job is neither submitted nor watched.", job.cluster().name);
    Finding::new(SESSION_CLUSTER_UNAVAILABLE, severity, job.object.id(), summary)
}

impl Examination {
    /// Adds the cluster's fault, in place of the guesses that it explains.
    fn blame(&mut self, finding: Finding) {
        self.findings.retain(|own| own.confidence == Confidence::Certain);
        self.findings.push(finding);
    }
}
