//! Findings as a person reads them: why, the deepest cause first, and then one list of what to do.

use anstyle::Style;

use super::audience::Audience;
use crate::analysis::advice::Advice;
use crate::analysis::finding::{self, Confidence, Finding, Severity};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, CYAN, DIM, Page, RED, YELLOW};

/// How much of a finding's evidence the short report has room for.
const MAX_FACTS: usize = 4;
const MAX_FACT_CHARS: usize = 450;

impl Audience {
    /// Explains the worst findings, and those that add a step to the advice. The others are only named.
    pub fn why_and_what_to_do(&self, page: &mut Page, subject: &ObjectRef, findings: &[Finding]) {
        let all = finding::deepest_first(findings);
        let todo = finding::todo(findings);
        let Some(worst) = all.iter().map(|finding| finding.severity).min() else { return };
        let matters = |finding: &Finding| {
            self.wants_details || finding.severity == worst || (finding.is_fault() && adds_a_step(finding, &all, &todo))
        };
        // A finding is explained too, however mild it is, if one of its causes matters.
        let (explained, named): (Vec<_>, Vec<_>) = all
            .iter()
            .copied()
            .partition(|finding| matters(finding) || finding::deepest_first(&finding.because).into_iter().any(matters));
        page.gap().line(BOLD, if worst == Severity::Note { "Notes" } else { "Why" });
        for finding in explained {
            self.finding(page, subject, finding, &todo);
        }
        if let Some(severity) = named.iter().map(|finding| finding.severity).min() {
            let mut ids: Vec<_> = named.iter().map(|finding| finding.cause.id).collect();
            ids.dedup();
            page.marked(mark(severity), &format!("Also: {}. --details explains.", ids.join(", ")));
        }
        self.what_to_do(page, &todo);
    }

    /// Explains every finding, since before an apply each is a reason to stop.
    pub(super) fn warnings(&self, page: &mut Page, subject: &ObjectRef, findings: &[Finding]) {
        let todo = finding::todo(findings);
        if !findings.is_empty() {
            page.gap();
        }
        for finding in finding::deepest_first(findings) {
            self.finding(page, subject, finding, &todo);
        }
        self.what_to_do(page, &todo);
    }

    pub(super) fn what_to_do(&self, page: &mut Page, todo: &[Advice]) {
        if !todo.is_empty() {
            self.steps(page.gap().line(BOLD, "What to do"), todo);
        }
    }

    fn finding(&self, page: &mut Page, subject: &ObjectRef, finding: &Finding, todo: &[Advice]) {
        let doubt = if finding.confidence == Confidence::Likely { "likely: " } else { "" };
        let text = format!("{}{} ({doubt}{})", object_prefix(subject, finding), finding.summary, finding.cause.id);
        page.marked(mark(finding.severity), &text);
        if !self.wants_details {
            for fact in finding.evidence.iter().filter(|fact| !fact.is_background).take(MAX_FACTS) {
                page.excerpt((DIM, "  - "), fact.text(self.secrets), MAX_FACT_CHARS);
            }
            return;
        }
        for fact in &finding.evidence {
            page.paragraph("  - ", fact.text(self.secrets));
        }
        // The list of what to do leaves out the advice of a note if there is a fault.
        if !finding.is_fault() {
            for advice in finding.remedy.iter().filter(|advice| !advice.is_in(todo)) {
                self.step(page, "    ", advice);
            }
        }
    }
}

pub(super) fn mark(severity: Severity) -> (Style, &'static str) {
    match severity {
        Severity::Stuck => (RED.bold(), "✗ "),
        Severity::AtRisk => (YELLOW.bold(), "! "),
        Severity::Note => (CYAN.bold(), "· "),
    }
}

/// Whether the list of what to do has a step of this finding that no worse finding asks for.
fn adds_a_step(finding: &Finding, all: &[&Finding], todo: &[Advice]) -> bool {
    let worse = || all.iter().filter(|other| other.severity < finding.severity);
    finding.remedy.iter().any(|step| step.is_in(todo) && worse().all(|other| !step.is_in(&other.remedy)))
}

/// Such as `green: `, for a finding about another object that does not name it.
fn object_prefix(subject: &ObjectRef, Finding { object, summary, .. }: &Finding) -> String {
    let name = object.name.strip_prefix(&format!("{}-", subject.name)).unwrap_or(&object.name);
    if object.name == subject.name || summary.contains(name) { String::new() } else { format!("{name}: ") }
}
