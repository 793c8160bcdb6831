//! Finds two colours that break each other, because both claim something that only one job can have.

use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding::{self, Finding, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::flink::causes::bluegreen::BOTH_RUNNING;
use crate::flink::causes::job::JOB_FAILING;
use crate::secrets::Secrets;

/// Each pair holds words from another system's error, and the thing that the two jobs share when it occurs.
const CLAIMS: [(&str, &str); 4] = [
    ("ProducerFencedException", "Kafka transactional id"),
    ("InvalidProducerEpochException", "Kafka transactional id"),
    ("is active for PID", "PostgreSQL replication slot"),
    ("with the same server_uuid/server_id", "MySQL server id"),
];

/// Puts the conflict first in the diagnosis of a parent whose old colour is still at work beside the new one.
pub fn explain(diagnosis: &mut Diagnosis) {
    let all = finding::deepest_first(&diagnosis.findings);
    let conflict = all.into_iter().find_map(|finding| Some((shared_by(finding)?, finding.since)));
    let Some((shared, since)) = conflict else { return };
    blame_neither(&mut diagnosis.findings);
    let subject = &diagnosis.subject;
    let summary = format!("The two colours break each other: both use the same {shared}.");
    let abort = Advice::run(
        "Stop the new colour, so that the old one runs again:",
        Command::action(subject, Intent::to(Verb::Abort)),
    );
    let finding = Finding::new(BOTH_RUNNING, Severity::Stuck, subject, summary)
        .since(since)
        .advice([abort.to(Purpose::Hold)])
        .advise(format!(
            "Before the next release, give each colour a {shared} of its own, or run this job as a plain FlinkDeployment, \
             whose releases never overlap."
        ));
    diagnosis.findings.insert(0, finding);
}

fn shared_by(finding: &Finding) -> Option<&'static str> {
    if finding.cause != JOB_FAILING || !finding.is_fault() {
        return None;
    }
    let says = |words| finding.evidence.iter().any(|fact| fact.text(Secrets::Shown).contains(words));
    CLAIMS.into_iter().find(|(words, _)| says(*words)).map(|(_, shared)| shared)
}

/// Takes the remedy off each job's failure, because neither job's code is at fault. Both count as stuck, because
/// neither can stand in for the other.
fn blame_neither(findings: &mut [Finding]) {
    for finding in findings {
        if shared_by(finding).is_some() {
            finding.severity = Severity::Stuck;
            finding.remedy.clear();
        }
        blame_neither(&mut finding.because);
    }
}
