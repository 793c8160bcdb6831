//! A diagnosis on one screen: what happened and whether data flows, why, and what to do.

use anstyle::Style;
use serde::Serialize;
use serde_json::Value;

use super::{Audience, json};
use crate::analysis::diagnosis::{Diagnosis, Motion, TreeRow, Verdict};
use crate::analysis::finding::{self, Finding};
use crate::base::time::{self, Timestamp};
use crate::snapshot::{Basis, Clock, NotChecked};
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

const MAX_GAPS_NAMED: usize = 4;

pub struct Report {
    pub clock: Clock,
    /// Worst first.
    pub diagnoses: Vec<Diagnosis>,
    pub not_checked: Vec<NotChecked>,
}

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Adds the controller and the next step to the table.
    pub wide: bool,
    /// Prints the table's rows and nothing else.
    pub rows_only: bool,
}

impl Report {
    pub fn new(clock: Clock, mut diagnoses: Vec<Diagnosis>, mut not_checked: Vec<NotChecked>) -> Self {
        diagnoses.sort_by_cached_key(|diagnosis| (diagnosis.verdict(), diagnosis.subject.place()));
        not_checked.extend(diagnoses.iter().flat_map(|diagnosis| diagnosis.not_checked.iter().cloned()));
        not_checked.sort();
        not_checked.dedup();
        Self { clock, diagnoses, not_checked }
    }

    pub fn page(&self, audience: &Audience, layout: Layout) -> Page {
        let mut page = Page::default();
        match &self.diagnoses[..] {
            _ if layout.rows_only => self.rows_only(&mut page, layout),
            [only] if !layout.wide => {
                audience.diagnosis(&mut page, only, self.clock.now);
                self.limits(&mut page, audience);
            }
            _ => {
                self.troubled(&mut page, audience);
                self.limits(&mut page, audience);
                self.overview(&mut page, audience, layout);
            }
        }
        page
    }

    /// What was not seen, and when this was judged. That files do not hold a thing needs no explaining.
    fn limits(&self, page: &mut Page, audience: &Audience) {
        let is_routine = |gap: &&NotChecked| gap.is_not_in_files && !audience.wants_details;
        let (routine, others): (Vec<_>, Vec<_>) = self.not_checked.iter().partition(is_routine);
        super::not_checked(page, &others.into_iter().cloned().collect::<Vec<_>>());
        let more = (routine.len() > MAX_GAPS_NAMED).then_some("more, which --details lists");
        let lacking: Vec<_> = routine.iter().take(MAX_GAPS_NAMED).map(|gap| &*gap.what).chain(more).collect();
        let lacking =
            (!lacking.is_empty()).then(|| format!("Not checked, as not in the files: {}.", lacking.join("; ")));
        let at = time::instant(self.clock.now);
        let basis = match self.clock.basis {
            Basis::NewestInFiles => Some(format!("Judged at {at}, the newest time in the files; see --at.")),
            Basis::Saved => Some(format!("Judged at {at}, when the snapshot was taken; see --at.")),
            Basis::Given | Basis::Server => None,
        };
        if lacking.is_some() || basis.is_some() {
            page.gap();
        }
        for line in lacking.iter().chain(&basis) {
            page.paragraph("", line);
        }
    }

    pub fn json(&self, audience: &Audience) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a> {
            at: String,
            at_source: &'static str,
            subjects: Vec<Subject<'a>>,
            not_checked: Vec<json::NotChecked>,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Subject<'a> {
            #[serde(flatten)]
            identity: json::Identity,
            context: Option<String>,
            verdict: &'static str,
            since: Option<String>,
            summary: &'a str,
            processing: Option<bool>,
            running_image: Option<&'a str>,
            wanted_image: Option<&'a str>,
            controller: &'a str,
            next: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            step: Option<&'a Value>,
            findings: Vec<json::Finding>,
            todo: Vec<json::Todo>,
        }
        let subjects = self.diagnoses.iter().map(|diagnosis| Subject {
            identity: (&diagnosis.subject).into(),
            context: audience.context.clone(),
            verdict: diagnosis.verdict().into(),
            since: diagnosis.since().map(time::instant),
            summary: diagnosis.headline.as_ref().unwrap_or(&diagnosis.next),
            processing: diagnosis.is_processing,
            running_image: diagnosis.running_image.as_deref(),
            wanted_image: diagnosis.wanted_image.as_deref(),
            controller: &diagnosis.controller,
            next: &diagnosis.next,
            step: diagnosis.step.as_ref(),
            findings: audience.json_findings(&diagnosis.findings),
            todo: audience.json_todo(&finding::todo(&diagnosis.findings)),
        });
        Body {
            at: self.clock.now.to_string(),
            at_source: match self.clock.basis {
                Basis::Given => "given",
                Basis::Server => "server",
                Basis::NewestInFiles => "files",
                Basis::Saved => "snapshot",
            },
            subjects: subjects.collect(),
            not_checked: json::not_checked(&self.not_checked),
        }
    }
}

impl Audience {
    pub fn diagnosis(&self, page: &mut Page, diagnosis: &Diagnosis, now: Timestamp) {
        self.diagnosis_with(page, diagnosis, &diagnosis.findings, now);
    }

    pub(super) fn diagnosis_with(&self, page: &mut Page, diagnosis: &Diagnosis, findings: &[Finding], now: Timestamp) {
        self.heading(page, diagnosis, now);
        page.paragraph("", diagnosis.headline.as_ref().unwrap_or(&diagnosis.next));
        tree(page, &diagnosis.tree);
        if diagnosis.headline.is_some() && (diagnosis.motion != Motion::Settled || self.wants_details) {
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
    let branches = (1..).zip(rows).map(|(number, row)| {
        let twig = if number == rows.len() { "└─" } else { "├─" };
        let cell = |(column, text): (usize, &String)| {
            (PLAIN, if column == 0 { format!("{twig} {text}") } else { text.clone() })
        };
        row.iter().enumerate().map(cell).collect()
    });
    page.table(branches.collect());
}

pub(super) fn age(diagnosis: &Diagnosis, now: Timestamp) -> Option<String> {
    let age = now.duration_since(diagnosis.since()?);
    (age.as_secs() > 0).then(|| time::brief(age))
}

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Stuck => RED,
        Verdict::AtRisk | Verdict::Unknown => YELLOW,
        Verdict::Progressing => CYAN,
        Verdict::Healthy => GREEN,
    }
}
