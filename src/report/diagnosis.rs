//! Diagnoses: a fleet table, then a tree and findings for each subject that needs attention.

use anstyle::Style;
use serde::Serialize;
use serde_json::Value;

use super::{Voice, json};
use crate::analysis::finding::{Confidence, Diagnosis, Finding, Severity, Verdict};
use crate::base::time::{self, Timestamp};
use crate::snapshot::{Basis, Clock, NotChecked};
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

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

    pub fn page(&self, voice: &Voice, layout: Layout) -> Page {
        let mut page = Page::default();
        let is_fleet = self.diagnoses.len() > 1 || layout.wide || layout.rows_only;
        if is_fleet {
            self.table(&mut page, voice, layout);
        }
        if layout.rows_only {
            return page;
        }
        for diagnosis in self.diagnoses.iter().filter(|diagnosis| !is_fleet || diagnosis.verdict() <= Verdict::Unknown)
        {
            if is_fleet {
                page.end_line();
            }
            detail(&mut page, voice, diagnosis, self.clock.now);
        }
        voice.not_checked(&mut page, &self.not_checked);
        let basis = match self.clock.basis {
            Basis::NewestInFiles => "the newest time in the files",
            Basis::Saved => "when the snapshot was taken",
            Basis::Given | Basis::Server => return page,
        };
        let at = time::instant(self.clock.now);
        page.end_line().paragraph("", &format!("Judged at {at}, {basis}; --at now uses the present."));
        page
    }

    fn table(&self, page: &mut Page, voice: &Voice, layout: Layout) {
        let headers = ["NAMESPACE", "NAME", "KIND", "VERDICT", "FOR", "CAUSE", "CONTROLLER", "NEXT"];
        let header = headers.map(|name| (BOLD, name.to_owned())).to_vec();
        let rows = self.diagnoses.iter().map(|diagnosis| {
            let (subject, verdict) = (&diagnosis.subject, diagnosis.verdict());
            vec![
                (PLAIN, subject.namespace.clone()),
                (PLAIN, subject.name.clone()),
                (PLAIN, subject.kind.name.to_string()),
                (verdict_style(verdict), <&str>::from(verdict).to_owned()),
                (PLAIN, age(diagnosis, self.clock.now).unwrap_or_else(|| "-".to_owned())),
                (PLAIN, diagnosis.faults().next().map_or("-", |finding| finding.cause.id).to_owned()),
                (PLAIN, diagnosis.controller.clone()),
                (PLAIN, if layout.wide { voice.json_text(&diagnosis.next) } else { String::new() }),
            ]
        });
        let mut rows: Vec<_> = (!layout.rows_only).then_some(header).into_iter().chain(rows).collect();
        if !layout.wide {
            for row in &mut rows {
                row.truncate(headers.len() - 2);
            }
        }
        page.table(&rows);
    }

    pub fn json(&self, voice: &Voice) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a> {
            at: String,
            at_source: &'static str,
            subjects: Vec<Subject<'a>>,
            not_checked: Vec<json::NotChecked>,
        }
        #[derive(Serialize)]
        struct Subject<'a> {
            #[serde(flatten)]
            identity: json::Identity,
            verdict: &'static str,
            controller: &'a str,
            next: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            step: Option<&'a Value>,
            findings: Vec<json::Finding>,
        }
        let subjects = self.diagnoses.iter().map(|diagnosis| Subject {
            identity: (&diagnosis.subject).into(),
            verdict: diagnosis.verdict().into(),
            controller: &diagnosis.controller,
            next: voice.json_text(&diagnosis.next),
            step: diagnosis.step.as_ref(),
            findings: voice.json_findings(&diagnosis.findings),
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
            not_checked: voice.json_gaps(&self.not_checked),
        }
    }
}

/// One subject: its heading, its tree, what happens next, and its findings.
pub fn detail(page: &mut Page, voice: &Voice, diagnosis: &Diagnosis, now: Timestamp) {
    heading(page, diagnosis, now);
    page.end_line();
    voice.prose(page, "Next  ", &diagnosis.next);
    for finding in &diagnosis.findings {
        page.end_line();
        self::finding(page, voice, finding, "");
    }
}

fn heading(page: &mut Page, diagnosis: &Diagnosis, now: Timestamp) {
    let verdict = diagnosis.verdict();
    page.styled(BOLD, &diagnosis.subject.place()).text(&format!("  {}  ", diagnosis.subject.kind.name));
    page.styled(verdict_style(verdict).bold(), &<&str>::from(verdict).to_uppercase());
    if let Some(age) = age(diagnosis, now) {
        page.text(&format!(" for {age}"));
    }
    if !diagnosis.controller.is_empty() {
        page.styled(DIM, &format!("  ({})", diagnosis.controller));
    }
    let branches = diagnosis.tree.iter().enumerate().map(|(number, branch)| {
        let twig = if number + 1 == diagnosis.tree.len() { "└─" } else { "├─" };
        let cell = |(column, text): (usize, &String)| {
            (PLAIN, if column == 0 { format!("{twig} {text}") } else { text.clone() })
        };
        branch.iter().enumerate().map(cell).collect()
    });
    page.end_line().table(&branches.collect::<Vec<_>>());
}

pub fn finding(page: &mut Page, voice: &Voice, finding: &Finding, indent: &str) {
    let (mark, style) = match finding.severity {
        Severity::Stuck => ("✗", RED),
        Severity::AtRisk => ("!", YELLOW),
        Severity::Note => ("·", CYAN),
    };
    page.text(indent).styled(style.bold(), &format!("{mark} {}", finding.cause.id));
    page.line(DIM, if finding.confidence == Confidence::Likely { "  (likely)" } else { "" });
    let label = |name: &str| format!("{indent}  {name:9}");
    voice.prose(page, &format!("{indent}  "), &finding.summary);
    for (number, fact) in finding.evidence.iter().enumerate() {
        voice.prose(page, &label(if number == 0 { "Seen" } else { "" }), fact);
    }
    voice.advice(page, &label("Fix"), &finding.remedy);
    if !finding.because.is_empty() {
        page.line(DIM, label("Because").trim_end());
    }
    for deeper in &finding.because {
        self::finding(page, voice, deeper, &format!("{indent}    "));
    }
}

fn age(diagnosis: &Diagnosis, now: Timestamp) -> Option<String> {
    let age = now.duration_since(diagnosis.faults().next()?.since?);
    (age.as_secs() > 0).then(|| time::brief(age))
}

fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Stuck => RED,
        Verdict::AtRisk | Verdict::Unknown => YELLOW,
        Verdict::Progressing => CYAN,
        Verdict::Healthy => GREEN,
    }
}
