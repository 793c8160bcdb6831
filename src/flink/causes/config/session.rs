//! A session job's configuration travels in the submit request, in the operator's dialect, and is stored nowhere.

use super::leak::{Effect, Leak};
use super::{ConfigReview, File, OPERATOR_STANDARD_YAML, STANDARD_YAML_IN_SPEC, YAML_DIALECT_LEAK, options};
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Dialect;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::PARALLELISM_OVERRIDES;
use crate::flink::evidence::trace;

impl ConfigReview<'_> {
    /// `failure` is what the job last failed with, if it is not running. `file` is the session cluster's.
    pub fn session_job(&self, job: &Resource, cluster: &Resource, file: Option<&File>, failure: &str) -> Vec<Finding> {
        // Older clusters are sent no configuration, and newer ones read YAML.
        if !cluster.spec.flink_version().is_some_and(|version| ((1, 17)..(2, 0)).contains(&version)) {
            return Vec::new();
        }
        let complaint = failure.lines().find(|line| is_about_flow_text(line));
        let mut own = self.flow_text_in_spec(&job.spec);
        let is_own = |line: &str| Leak::in_spec(&job.spec).iter().any(|leak| line.contains(&leak.text));
        if let (Some(finding), Some(line)) = (&mut own, complaint.filter(|line| is_own(line))) {
            finding.severity = Severity::Stuck;
            finding.evidence.push(trace::first_line(line).into());
        }
        let mut findings = Vec::from_iter(own);
        findings.extend(self.leaked_request(job, file, complaint.filter(|line| !is_own(line))));
        if job.spec.is_suspended() || job.job_state() == JobState::Finished {
            for finding in &mut findings {
                finding.severity = Severity::Note;
            }
        }
        findings
    }

    fn leaked_request(&self, job: &Resource, file: Option<&File>, complaint: Option<&str>) -> Option<Finding> {
        let lines = file.iter().flat_map(|file| &file.lines);
        let inherited: Vec<_> =
            lines.filter(|line| line.cause != STANDARD_YAML_IN_SPEC).map(|line| &line.leak).collect();
        let dialect = self.operator_dialect().or((!inherited.is_empty()).then_some(Dialect::Standard));
        if dialect != Some(Dialect::Standard) && complaint.is_none() {
            return None;
        }
        let settings = job.settings(self.view);
        let defaults = settings.default_keys();
        let mut keys: Vec<_> =
            defaults.iter().map(String::as_str).filter(|key| options::shape(key).is_some()).collect();
        keys.extend(inherited.iter().filter(|leak| leak.effect != Effect::Harmless).map(|leak| &*leak.key));
        let scaled = job.deployed().map(|spec| Leak::in_spec(&spec)).unwrap_or_default();
        keys.extend(scaled.iter().map(|leak| &*leak.key).filter(|key| *key == PARALLELISM_OVERRIDES));
        let own = job.spec.settings();
        keys.retain(|key| !own.contains_key(*key));
        keys.sort_unstable();
        keys.dedup();

        let is_autoscaled = settings.is_on("job.autoscaler.enabled");
        let (cause, severity, consequence) = match complaint {
            Some(_) => (YAML_DIALECT_LEAK, Severity::Stuck, "The job fails on one."),
            None if !keys.is_empty() => (YAML_DIALECT_LEAK, Severity::AtRisk, "Some of its settings are misread."),
            None if is_autoscaled => {
                (OPERATOR_STANDARD_YAML, Severity::AtRisk, "The autoscaler's overrides will fail it.")
            }
            None => (OPERATOR_STANDARD_YAML, Severity::Note, "None is known to reach this job."),
        };
        let summary = format!(
            "The operator submits this job with lists and maps as YAML, which Flink 1.x misreads. {consequence}"
        );
        let fingerprint =
            file.filter(|_| !inherited.is_empty()).map(|file| format!("{} shows the leak", file.config_map.id()));
        let finding = Finding::new(cause, severity, self.subject, summary)
            .evidence_from(complaint.map(trace::first_line))
            .evidence_from((!keys.is_empty()).then(|| format!("Sent as YAML: {}", keys.join(", "))))
            .evidence_from(self.operator_line().or(fingerprint))
            .advise("The request is stored nowhere, so nothing can be repaired in place.")
            .advice(self.lasting_fix(cause, &job.spec));
        Some(finding.likely_if(complaint.is_none()))
    }
}

/// Flink's words are `Could not parse value '{a: 1}' for key 'KEY'.`
fn is_about_flow_text(line: &str) -> bool {
    let value = line.split_once("Could not parse value '").map(|(_, value)| value);
    let key = value.filter(|value| value.starts_with(['[', '{'])).and_then(|value| value.rsplit_once("' for key '"));
    key.and_then(|(_, key)| options::shape(key.split('\'').next()?)).is_some() || super::leaked::is_bracketed_url(line)
}
