//! What several checks need to ask of the findings so far, or to do to them.

use super::ids::{CRASH_LOOP, RESTORE_FAILED};
use crate::analysis::advice::Purpose;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::causes::config;

pub fn any_fault(findings: &[Finding]) -> bool {
    findings.iter().any(Finding::is_fault)
}

pub fn any_stuck(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Stuck)
}

pub fn stuck_if(is_stuck: bool, otherwise: Severity) -> Severity {
    if is_stuck { Severity::Stuck } else { otherwise }
}

/// Drops the remedy of a crash loop if another finding says why the container crashes.
pub fn defer_to_reason_for_crash(findings: &mut [Finding]) {
    if !findings.iter().any(is_reason_for_crash) {
        return;
    }
    for finding in findings {
        if finding.cause == CRASH_LOOP {
            finding.drop_advice(Purpose::Change);
        }
    }
}

fn is_reason_for_crash(finding: &Finding) -> bool {
    finding.severity == Severity::Stuck && (finding.cause == RESTORE_FAILED || config::ALL.contains(&finding.cause))
}
