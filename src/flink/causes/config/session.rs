//! Checks the configuration of a session job. The operator sends it in its own dialect with the request that submits
//! the job, and it is stored nowhere.

use super::file::LegacyConfigFile;
use super::ids::{OPERATOR_STANDARD_YAML, STANDARD_YAML_IN_SPEC, YAML_DIALECT_LEAK};
use super::leak::{Leak, LeakEffect};
use super::leaked::is_bracketed_url;
use super::options;
use super::review::ConfigReview;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Dialect;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::PARALLELISM_OVERRIDES;
use crate::flink::evidence::trace;

impl ConfigReview<'_> {
    /// `failure` is what the job last failed with, if it is not running. `file` is the session cluster's.
    pub fn session_job(
        &self,
        job: &Resource,
        cluster: &Resource,
        file: Option<&LegacyConfigFile>,
        failure: &str,
    ) -> Vec<Finding> {
        // Older clusters are sent no configuration, and newer ones read YAML.
        if !cluster.spec.flink_version().is_some_and(|version| ((1, 17)..(2, 0)).contains(&version)) {
            return Vec::new();
        }
        let complaint = failure.lines().find(|line| is_about_flow_text(line));
        let is_from_own_spec =
            complaint.is_some_and(|line| Leak::in_spec(&job.spec).iter().any(|leak| line.contains(&leak.text)));
        let mut findings = Vec::new();
        if let Some(mut finding) = self.flow_text_in_spec(&job.spec) {
            if is_from_own_spec && let Some(line) = complaint {
                finding.severity = Severity::Stuck;
                finding.evidence.push(trace::first_line(line).into());
            }
            findings.push(finding);
        }
        findings.extend(self.leaked_request(job, file, if is_from_own_spec { None } else { complaint }));
        if job.spec.is_suspended() || job.job_state() == JobState::Finished {
            for finding in &mut findings {
                finding.severity = Severity::Note;
            }
        }
        findings
    }

    fn leaked_request(
        &self,
        job: &Resource,
        file: Option<&LegacyConfigFile>,
        complaint: Option<&str>,
    ) -> Option<Finding> {
        let lines = file.iter().flat_map(|file| &file.lines);
        let inherited: Vec<_> =
            lines.filter(|line| line.cause != STANDARD_YAML_IN_SPEC).map(|line| &line.leak).collect();
        // If the operator's dialect could not be read, a leak in the cluster's file gives it away.
        let writes_yaml = match self.operator_dialect() {
            Some(dialect) => dialect == Dialect::Standard,
            None => !inherited.is_empty(),
        };
        if !writes_yaml && complaint.is_none() {
            return None;
        }
        let settings = job.settings(self.view);
        let defaults = settings.default_keys();
        let mut keys: Vec<_> =
            defaults.iter().map(String::as_str).filter(|key| options::shape(key).is_some()).collect();
        keys.extend(inherited.iter().filter(|leak| leak.effect != LeakEffect::Harmless).map(|leak| &*leak.key));
        let scaled = job.deployed().map(|spec| Leak::in_spec(&spec)).unwrap_or_default();
        keys.extend(scaled.iter().map(|leak| &*leak.key).filter(|key| *key == PARALLELISM_OVERRIDES));
        let own = job.spec.settings();
        keys.retain(|key| !own.contains_key(*key));
        keys.sort_unstable();
        keys.dedup();

        let is_autoscaled = settings.is_on("job.autoscaler.enabled");
        let (cause, severity, consequence) = if complaint.is_some() {
            (YAML_DIALECT_LEAK, Severity::Stuck, "The job fails on one.")
        } else if !keys.is_empty() {
            (YAML_DIALECT_LEAK, Severity::AtRisk, "Some of its settings are misread.")
        } else if is_autoscaled {
            (OPERATOR_STANDARD_YAML, Severity::AtRisk, "The autoscaler's overrides will fail it.")
        } else {
            (OPERATOR_STANDARD_YAML, Severity::Note, "None is known to reach this job.")
        };
        let summary = format!(
            "The operator submits this job with lists and maps as YAML, which Flink 1.x misreads. {consequence}"
        );
        let mut evidence = Vec::from_iter(complaint.map(trace::first_line));
        if !keys.is_empty() {
            evidence.push(format!("Sent as YAML: {}", keys.join(", ")));
        }
        if let Some(line) = self.operator_line() {
            evidence.push(line);
        } else if let Some(file) = file
            && !inherited.is_empty()
        {
            evidence.push(format!("{} shows the leak", file.config_map.id()));
        }
        let finding = Finding::new(cause, severity, self.subject, summary)
            .evidence_from(evidence)
            .advise("The request is stored nowhere, so nothing can be repaired in place.")
            .advice(self.lasting_fix(cause, &job.spec));
        Some(finding.likely_if(complaint.is_none()))
    }
}

fn is_about_flow_text(line: &str) -> bool {
    key_with_unparsed_flow_text(line).and_then(options::shape).is_some() || is_bracketed_url(line)
}

/// The key in Flink's message `Could not parse value '{a: 1}' for key 'KEY'.`
fn key_with_unparsed_flow_text(line: &str) -> Option<&str> {
    let (_, value) = line.split_once("Could not parse value '")?;
    if !value.starts_with(['[', '{']) {
        return None;
    }
    let (_, key) = value.rsplit_once("' for key '")?;
    key.split('\'').next()
}
