//! The JSON types that several commands share. They mirror no internal type, so a rename cannot break a script.

use serde::Serialize;

use super::Audience;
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
        let convert = |finding: &finding::Finding| Finding {
            id: finding.cause.id,
            severity: finding.severity.into(),
            confidence: finding.confidence.into(),
            object: finding.object.to_string(),
            summary: finding.summary.clone(),
            evidence: finding.evidence.iter().map(|fact| fact.text(self.secrets).to_owned()).collect(),
            because: self.json_findings(&finding.because),
            remedy: self.json_remedy(&finding.remedy),
            repairable: finding.is_repairable(),
        };
        findings.iter().map(convert).collect()
    }

    pub(super) fn json_remedy(&self, advice: &[Advice]) -> Remedy {
        Remedy {
            remedy: Lines(advice.iter().map(|advice| (advice.text.clone(), self.json_command(advice))).collect()),
            commands: advice.iter().filter_map(|advice| self.json_command(advice)).collect(),
        }
    }

    pub(super) fn json_todo(&self, advice: &[Advice]) -> Vec<Todo> {
        let convert = |(number, advice): (usize, &Advice)| Todo {
            text: advice.text.clone(),
            command: self.json_command(advice),
            fill_in: advice.command.as_ref().and_then(|command| command.blank),
            alternative: number > 0 && advice.purpose == Purpose::Otherwise,
        };
        advice.iter().enumerate().map(convert).collect()
    }

    fn json_command(&self, advice: &Advice) -> Option<CommandLine> {
        advice.command.as_ref().map(|command| CommandLine(command.line(&self.cluster_flags)))
    }
}

pub fn not_checked(gaps: &[crate::snapshot::NotChecked]) -> Vec<NotChecked> {
    gaps.iter().map(|gap| NotChecked { what: gap.what.clone(), why: gap.why.clone() }).collect()
}
