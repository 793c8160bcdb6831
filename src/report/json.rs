//! The JSON types that several commands share. They are apart from the internal types, so a rename cannot break a
//! script.

use serde::Serialize;

use super::audience::Audience;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding;
use crate::snapshot::ObjectRef;
use crate::terminal::{CommandLine, Lines};

#[derive(Serialize)]
pub struct Identity {
    kind: String,
    namespace: String,
    name: String,
}

impl From<&ObjectRef> for Identity {
    fn from(id: &ObjectRef) -> Self {
        Self { kind: id.kind.name.to_string(), namespace: id.namespace.clone(), name: id.name.clone() }
    }
}

#[derive(Serialize)]
pub struct Finding {
    id: &'static str,
    severity: &'static str,
    confidence: &'static str,
    object: String,
    summary: String,
    evidence: Vec<String>,
    because: Vec<Finding>,
    #[serde(flatten)]
    remedy: Remedy,
    repairable: bool,
}

#[derive(Serialize)]
pub struct Remedy {
    remedy: Lines,
    commands: Vec<CommandLine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Todo {
    text: String,
    command: Option<CommandLine>,
    /// A word in the command that must be replaced first.
    fill_in: Option<&'static str>,
    /// Whether it takes the place of the step before it.
    alternative: bool,
    /// What the command will ask to have accepted, as far as that is known beforehand.
    hazards: Vec<String>,
}

#[derive(Serialize)]
pub struct NotChecked {
    what: String,
    why: String,
}

/// What every report's JSON is wrapped in.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Versioned<T> {
    schema_version: u32,
    #[serde(flatten)]
    body: T,
}

impl<T> Versioned<T> {
    pub fn new(body: T) -> Self {
        Self { schema_version: 1, body }
    }
}

impl Audience {
    pub(super) fn json_findings(&self, findings: &[finding::Finding]) -> Vec<Finding> {
        findings.iter().map(|finding| self.json_finding(finding)).collect()
    }

    fn json_finding(&self, finding: &finding::Finding) -> Finding {
        Finding {
            id: finding.cause.id,
            severity: finding.severity.into(),
            confidence: finding.confidence.into(),
            object: finding.object.to_string(),
            summary: finding.summary.clone(),
            evidence: finding.evidence.iter().map(|fact| fact.text(self.secrets).to_owned()).collect(),
            because: self.json_findings(&finding.because),
            remedy: self.json_remedy(&finding.remedy),
            repairable: finding.is_repairable(),
        }
    }

    pub(super) fn json_remedy(&self, advice: &[Advice]) -> Remedy {
        Remedy {
            remedy: Lines(advice.iter().map(|advice| (advice.text.clone(), self.json_command(advice))).collect()),
            commands: advice.iter().filter_map(|advice| self.json_command(advice)).collect(),
        }
    }

    pub(super) fn json_todo(&self, advice: &[Advice]) -> Vec<Todo> {
        let mut steps = Vec::new();
        for (number, advice) in advice.iter().enumerate() {
            steps.push(Todo {
                text: advice.text.clone(),
                command: self.json_command(advice),
                fill_in: advice.command.as_ref().and_then(|command| command.blank),
                alternative: number > 0 && advice.purpose == Purpose::Otherwise,
                hazards: advice.hazards.iter().map(ToString::to_string).collect(),
            });
        }
        steps
    }

    fn json_command(&self, advice: &Advice) -> Option<CommandLine> {
        advice.command.as_ref().map(|command| CommandLine(command.line(&self.cluster_flags)))
    }
}

pub fn not_checked(gaps: &[crate::snapshot::NotChecked]) -> Vec<NotChecked> {
    gaps.iter().map(|gap| NotChecked { what: gap.what.clone(), why: gap.why.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use crate::analysis::diagnosis::{Activity, Verdict};
    use crate::analysis::diff::DiffVerdict;
    use crate::analysis::finding::{Confidence, Severity};
    use crate::analysis::hazard::HazardKind;
    use crate::analysis::intent::Verb;
    use crate::analysis::plan::Outcome;
    use crate::analysis::preview::{Reaction, Start};
    use crate::analysis::timeline::{Weight, Witness};

    /// Scripts match on these, also on those that no recording leads to. A word may be added, and none may change.
    #[test]
    fn the_words_stay() {
        let words = [
            (Verdict::VARIANTS, "stuck at-risk unknown progressing healthy"),
            (Activity::VARIANTS, "down hung flapping outdated unknown starting updating running suspended finished"),
            (Witness::VARIANTS, "events pods flink snapshots resource journals"),
            (Weight::VARIANTS, "release change trouble routine"),
            (Severity::VARIANTS, "stuck at-risk note"),
            (Confidence::VARIANTS, "certain likely"),
            (DiffVerdict::VARIANTS, "same differs unknown"),
            (
                HazardKind::VARIANTS,
                "state-loss state-unproven abort in-place-restart pending-transition new-fault scheduler-deadlock key-restored \
                 unchecked-path undeployed-change sync-rewinds sync-resumes outage running-work quantity-in-bytes \
                 ephemeral-savepoint",
            ),
            (
                Outcome::VARIANTS,
                "nothing-to-do refused unknown planned dry-run declined applied recovered under-way partial not-helped failed \
                 done missed timed-out",
            ),
            (
                Reaction::VARIANTS,
                "nothing deploy patch-in-place rescale upgrade transition redeploy suspend resume reload restart drop hold fail unknown",
            ),
            (Verb::VARIANTS, "savepoint restore restart suspend resume abort promote rollback move"),
            (Start::VARIANTS, "undisturbed new-savepoint initial-savepoint own-state empty lost"),
        ];
        for (variants, released) in words {
            assert_eq!(variants.join(" "), released);
        }
    }
}
