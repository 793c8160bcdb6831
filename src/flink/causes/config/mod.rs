//! Flink's two configuration dialects, and what happens when one is read as the other (FLINK-40055).
//!
//! An operator on `config.yaml` writes lists and maps as YAML, even into the `flink-conf.yaml` of a Flink 1.x. This
//! finds such lines in a generated file, in a spec or still to come, and knows their legacy form.

mod collection;
mod file;
mod ids;
mod image;
mod leak;
mod leaked;
mod options;
mod review;
mod session;

pub use file::{LeakedLine, LegacyConfigFile};
pub use ids::*;
pub use leak::LeakEffect;
pub use review::{ConfigReview, Symptom};

use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Dialect;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;

impl ConfigReview<'_> {
    /// What is wrong with the configuration that a cluster was started with.
    pub fn cluster(&self, cluster: &Resource, file: Option<&LegacyConfigFile>, symptom: &Symptom) -> Vec<Finding> {
        let mut findings = file.map(|file| self.leaked_lines(cluster, file, symptom)).unwrap_or_default();
        if *symptom != Symptom::Running
            && let Some(spec) = cluster.deployed()
        {
            findings.extend(image::mismatch(cluster.object.id(), &spec, symptom));
            if file.is_none() {
                findings.extend(self.presumed_leak(cluster, &spec, symptom));
            }
        }
        findings
    }

    /// Adds what would go wrong if `spec` were deployed now, unless `findings` say so already. It reads nothing but
    /// the operator, so it also works for a manifest that has not been applied. `running` is the job that runs now.
    pub fn next_deploy(&self, spec: &Spec, running: Option<&Resource>, findings: &mut Vec<Finding>) {
        let mut ahead = Vec::new();
        if let Some(mismatch) = image::mismatch(self.subject, spec, &Symptom::Starting)
            && !running.is_some_and(|running| runs_same_flink(running, spec))
        {
            ahead.push(mismatch);
        }
        if Dialect::of(spec) == Some(Dialect::Legacy) {
            ahead.extend(self.flow_text_in_spec(spec));
            if let Some(leak) = self.operator_will_leak(spec)
                && !YAML_DIALECT_LEAK.is_in(findings)
            {
                ahead.push(leak);
            }
        }
        ahead.retain(|finding| !finding.cause.is_in(findings));
        if spec.is_suspended() || running.is_some_and(|resource| resource.job_state() == JobState::Finished) {
            for finding in &mut ahead {
                finding.severity = Severity::Note;
            }
        }
        findings.extend(ahead);
    }
}

/// A job that runs with the same image and `flinkVersion` proves that they fit, whatever the image's tag suggests.
fn runs_same_flink(running: &Resource, spec: &Spec) -> bool {
    running.deployed().is_some_and(|old| old.image() == spec.image() && old.flink_version() == spec.flink_version())
}
