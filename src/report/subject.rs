//! The diagnosis of one subject on one screen: what happened and whether data flows, why, and what to do.

use anstyle::Style;

use super::audience::Audience;
use super::flow;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis, TreeRow, Verdict};
use crate::analysis::finding::Finding;
use crate::base::time::{self, Timestamp};
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, Row, YELLOW};

impl Audience {
    pub fn diagnosis(&self, page: &mut Page, diagnosis: &Diagnosis, now: Timestamp) {
        self.diagnosis_with(page, diagnosis, &diagnosis.findings, now);
    }

    /// Like [`Self::diagnosis`], with `findings` in place of the diagnosis's own.
    pub(super) fn diagnosis_with(&self, page: &mut Page, diagnosis: &Diagnosis, findings: &[Finding], now: Timestamp) {
        self.heading(page, diagnosis, now);
        page.paragraph("", diagnosis.headline.as_ref().unwrap_or(&diagnosis.next));
        tree(page, &diagnosis.tree);
        flow::add_lines(page, &diagnosis.flow, now);
        if let Some(earlier) = &diagnosis.earlier {
            page.paragraph("Earlier: ", &format!("{earlier}; `history` has more."));
        }
        if diagnosis.headline.is_some() && (diagnosis.motion != ControllerActivity::Settled || self.wants_details) {
            page.paragraph("Next: ", &diagnosis.next);
        }
        self.why_and_what_to_do(page, &diagnosis.subject, findings);
    }

    fn heading(&self, page: &mut Page, diagnosis: &Diagnosis, now: Timestamp) {
        let verdict = diagnosis.verdict();
        page.styled(BOLD, &diagnosis.subject.place()).text("  ");
        page.styled(verdict_style(verdict).bold(), &<&str>::from(verdict).to_uppercase());
        if let Some(age) = age(diagnosis, now) {
            page.text(&format!(" for {age}"));
        }
        let context = self.context.as_ref().map(|context| format!(" on {context}")).unwrap_or_default();
        let comma = if diagnosis.controller.is_empty() { "" } else { ", " };
        page.line(DIM, &format!("  ({}{context}{comma}{})", diagnosis.kind_title, diagnosis.controller));
    }
}

fn tree(page: &mut Page, rows: &[TreeRow]) {
    let mut table = Vec::new();
    for (number, row) in (1..).zip(rows) {
        let mut cells: Row = row.iter().map(|text| (PLAIN, text.clone())).collect();
        if let Some((_, first)) = cells.first_mut() {
            first.insert_str(0, if number == rows.len() { "└─ " } else { "├─ " });
        }
        table.push(cells);
    }
    page.table(table);
}

/// How long the worst fault has lasted, if that is known and at least a second.
pub(super) fn age(diagnosis: &Diagnosis, now: Timestamp) -> Option<String> {
    let age = now.duration_since(diagnosis.since()?);
    if age.as_secs() > 0 { Some(time::brief(age)) } else { None }
}

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Stuck => RED,
        Verdict::AtRisk | Verdict::Unknown => YELLOW,
        Verdict::Progressing => CYAN,
        Verdict::Healthy => GREEN,
    }
}
