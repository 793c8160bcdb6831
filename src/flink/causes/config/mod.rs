//! Flink's two configuration dialects, and what happens when one is read as the other (FLINK-40055).
//!
//! An operator on `config.yaml` writes lists and maps as YAML, even into the `flink-conf.yaml` of a Flink 1.x. This
//! finds such lines in a generated file, in a spec or still to come, and knows their legacy form.

mod collection;
mod file;
mod image;
mod leak;
mod leaked;
mod options;
mod session;

pub use file::{File, LeakedLine};
pub use leak::Effect;

use crate::analysis::finding::{Finding, Severity, causes};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::api::{Dialect, Given};
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{ObjectRef, View};

causes! {
    FLINK_VERSION_MISMATCH = "flink-version-mismatch",
    YAML_DIALECT_LEAK = "yaml-dialect-leak",
    STANDARD_YAML_IN_SPEC = "standard-yaml-in-spec",
    OPERATOR_STANDARD_YAML = "operator-standard-yaml",
}

/// How a cluster is doing, which decides whether a flaw in its configuration is an outage or a risk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Symptom {
    Running,
    Starting,
    /// The JobManager exits, with this exception if its log was read.
    Crashing(Option<String>),
    JobFails,
    NoTaskManagers,
}

/// The checks, for one subject.
pub struct ConfigReview<'a> {
    pub given: &'a Given,
    pub view: &'a View<'a>,
    pub operator: Option<&'a Operator>,
    /// The object that the user edits and repairs: a child's parent, else the resource itself.
    pub subject: &'a ObjectRef,
    /// Where the user can edit a spec so that the edit takes effect.
    pub spec_place: &'static str,
}

impl<'a> ConfigReview<'a> {
    pub fn new(given: &'a Given, view: &'a View<'a>, operator: Option<&'a Operator>, subject: &'a ObjectRef) -> Self {
        Self { given, view, operator, subject, spec_place: "the spec" }
    }

    pub fn operator_dialect(&self) -> Option<Dialect> {
        self.operator?.dialect(self.view)
    }

    /// What is wrong with the configuration that a cluster was started with.
    pub fn cluster(&self, cluster: &Resource, file: Option<&File>, symptom: &Symptom) -> Vec<Finding> {
        let mut findings = file.map(|file| self.leaked_lines(cluster, file, symptom)).unwrap_or_default();
        if let Some(spec) = (*symptom != Symptom::Running).then(|| cluster.deployed()).flatten() {
            findings.extend(image::mismatch(cluster.object.id(), &spec, symptom));
            findings.extend(file.is_none().then(|| self.presumed_leak(cluster, &spec, symptom)).flatten());
        }
        findings
    }

    /// Adds what would go wrong if `spec` were deployed now, unless `findings` say so already. It reads nothing but
    /// the operator, so it holds for a manifest that has not been applied. `running` may prove an image right.
    pub fn next_deploy(&self, spec: &Spec, running: Option<&Resource>, findings: &mut Vec<Finding>) {
        let is_proven = || {
            let deployed = running.and_then(Resource::deployed);
            deployed.is_some_and(|old| (old.image(), old.flink_version()) == (spec.image(), spec.flink_version()))
        };
        let mut ahead =
            Vec::from_iter(image::mismatch(self.subject, spec, &Symptom::Starting).filter(|_| !is_proven()));
        if Dialect::of(spec) == Some(Dialect::Legacy) {
            ahead.extend(self.flow_text_in_spec(spec));
            ahead.extend(self.operator_will_leak(spec).filter(|_| !YAML_DIALECT_LEAK.is_in(findings)));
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
