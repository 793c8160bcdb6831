//! The JSON types that several commands share. They mirror no internal type, so a rename cannot break a script.

use serde::Serialize;

use super::Voice;
use crate::analysis::finding::{self, Advice};
use crate::snapshot::ObjectRef;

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
    remedy: String,
    commands: Vec<String>,
}

#[derive(Serialize)]
pub struct NotChecked {
    what: String,
    why: String,
}

impl Voice {
    pub(super) fn json_findings(&self, findings: &[finding::Finding]) -> Vec<Finding> {
        let convert = |finding: &finding::Finding| Finding {
            id: finding.cause.id,
            severity: finding.severity.into(),
            confidence: finding.confidence.into(),
            object: finding.object.to_string(),
            summary: self.json_text(&finding.summary),
            evidence: finding.evidence.iter().map(|fact| self.json_text(fact)).collect(),
            because: self.json_findings(&finding.because),
            remedy: self.json_remedy(&finding.remedy),
            repairable: finding.repairable,
        };
        findings.iter().map(convert).collect()
    }

    pub(super) fn json_remedy(&self, advice: &[Advice]) -> Remedy {
        let command = |advice: &Advice| advice.command.as_ref().map(|command| command.line(&self.cluster_flags));
        let lines =
            advice.iter().flat_map(|advice| std::iter::once(self.json_text(&advice.text)).chain(command(advice)));
        Remedy { remedy: lines.collect::<Vec<_>>().join("\n"), commands: advice.iter().filter_map(command).collect() }
    }

    pub(super) fn json_gaps(&self, gaps: &[crate::snapshot::NotChecked]) -> Vec<NotChecked> {
        gaps.iter().map(|gap| NotChecked { what: gap.what.clone(), why: self.json_text(&gap.why) }).collect()
    }

    pub(super) fn json_text(&self, text: &str) -> String {
        self.secrets.text(text).into_owned()
    }
}
