//! The report of `diagnose` on one cluster, as a page and as JSON.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::audience::Audience;
pub use super::fleet::Layout;
use super::{fleet, flow, json, sections};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding;
use crate::base::time;
use crate::base::words::joined;
use crate::snapshot::{Basis, Clock, NotChecked};
use crate::terminal::Page;

/// How many of the things that the files lack are named without `--details`.
const MAX_GAPS_NAMED: usize = 4;

pub struct Report {
    pub clock: Clock,
    /// Worst first.
    pub diagnoses: Vec<Diagnosis>,
    pub not_checked: Vec<NotChecked>,
    /// Whether every subject that was asked for was found.
    pub is_whole: bool,
}

impl Report {
    /// `not_checked` is what kept subjects from being found.
    pub fn new(clock: Clock, mut diagnoses: Vec<Diagnosis>, mut not_checked: Vec<NotChecked>) -> Self {
        let is_whole = not_checked.is_empty();
        diagnoses.sort_by_cached_key(|diagnosis| (diagnosis.verdict(), diagnosis.subject.place()));
        not_checked.extend(diagnoses.iter().flat_map(|diagnosis| diagnosis.not_checked.iter().cloned()));
        not_checked.sort();
        not_checked.dedup();
        Self { clock, diagnoses, not_checked, is_whole }
    }

    pub fn page(&self, audience: &Audience, layout: Layout) -> Page {
        let mut page = Page::default();
        self.add_to(&mut page, audience, layout);
        page
    }

    pub fn add_to(&self, page: &mut Page, audience: &Audience, layout: Layout) {
        if layout.is_one_of_several && !layout.rows_only {
            sections::cluster_heading(page, audience.context.as_deref().unwrap_or_default());
        }
        let now = self.clock.now;
        if layout.rows_only {
            fleet::rows_only(page, audience, &self.diagnoses, layout, now);
        } else if let [only] = &self.diagnoses[..]
            && !layout.wide
        {
            audience.diagnosis(page, only, now);
            self.limits(page, audience);
        } else {
            fleet::troubled_subjects(page, audience, &self.diagnoses, now);
            self.limits(page, audience);
            fleet::overview(page, audience, &self.diagnoses, layout, now);
        }
    }

    /// Adds what was not checked, and the time that was judged by. What the files lack is only named, in one line.
    pub fn limits(&self, page: &mut Page, audience: &Audience) {
        let is_routine = |gap: &&NotChecked| gap.is_not_in_files && !audience.wants_details;
        let (routine, others): (Vec<_>, Vec<_>) = self.not_checked.iter().partition(is_routine);
        sections::not_checked(page, &others.into_iter().cloned().collect::<Vec<_>>());

        let mut lines = Vec::new();
        if !routine.is_empty() {
            let mut lacking: Vec<_> = routine.iter().take(MAX_GAPS_NAMED).map(|gap| &*gap.what).collect();
            if routine.len() > MAX_GAPS_NAMED {
                lacking.push("more, which --details lists");
            }
            lines.push(format!("Not checked, as not in the files: {}.", lacking.join("; ")));
        }
        let at = time::instant(self.clock.now);
        match self.clock.basis {
            Basis::NewestInFiles => lines.push(format!("Judged at {at}, the newest time in the files; see --at.")),
            Basis::Saved => lines.push(format!("Judged at {at}, when the snapshot was taken; see --at.")),
            Basis::Given | Basis::Server => {}
        }
        if !lines.is_empty() {
            page.gap();
        }
        for line in &lines {
            page.paragraph("", line);
        }
    }

    /// All that the reports of several clusters leave unchecked. A gap in only some of the clusters names those.
    pub fn gaps(reports: &[(Audience, Self)], unreached: &[NotChecked]) -> Vec<NotChecked> {
        let mut contexts_by_gap: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (audience, report) in reports {
            for gap in &report.not_checked {
                contexts_by_gap.entry(gap).or_default().push(audience.context.as_deref().unwrap_or_default());
            }
        }
        let mut gaps = unreached.to_vec();
        for (gap, contexts) in contexts_by_gap {
            let place =
                if contexts.len() < reports.len() { format!(" on {}", joined(contexts)) } else { String::new() };
            gaps.push(NotChecked::new(format!("{}{place}", gap.what), &gap.why));
        }
        gaps
    }

    /// One document for the reports of any number of clusters. Its time is that of the first.
    pub fn json<'a>(reports: &'a [(Audience, Self)], unreached: &[NotChecked]) -> impl Serialize + use<'a> {
        let mut subjects = Vec::new();
        for (audience, report) in reports {
            subjects.extend(report.diagnoses.iter().map(|diagnosis| SubjectJson::new(audience, diagnosis)));
        }
        let clock = reports.first().map(|(_, report)| report.clock);
        ReportJson {
            at: clock.map(|clock| clock.now.to_string()),
            at_source: match clock.map_or(Basis::Server, |clock| clock.basis) {
                Basis::Given => "given",
                Basis::Server => "server",
                Basis::NewestInFiles => "files",
                Basis::Saved => "snapshot",
            },
            subjects,
            not_checked: json::not_checked(&Self::gaps(reports, unreached)),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportJson<'a> {
    at: Option<String>,
    at_source: &'static str,
    subjects: Vec<SubjectJson<'a>>,
    not_checked: Vec<json::NotChecked>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SubjectJson<'a> {
    #[serde(flatten)]
    identity: json::Identity,
    context: Option<String>,
    labels: &'a BTreeMap<String, String>,
    verdict: &'static str,
    since: Option<String>,
    summary: &'a str,
    processing: Option<bool>,
    verified: Option<bool>,
    state: Option<&'static str>,
    cause: Option<&'static str>,
    saved_at: Option<String>,
    progress: Option<flow::Json<'a>>,
    running_image: Option<&'a str>,
    wanted_image: Option<&'a str>,
    controller: &'a str,
    next: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<&'a Value>,
    findings: Vec<json::Finding>,
    todo: Vec<json::Todo>,
}

impl<'a> SubjectJson<'a> {
    fn new(audience: &Audience, diagnosis: &'a Diagnosis) -> Self {
        Self {
            identity: (&diagnosis.subject).into(),
            context: audience.context.clone(),
            labels: &diagnosis.labels,
            verdict: diagnosis.verdict().into(),
            since: diagnosis.since().map(time::instant),
            summary: diagnosis.headline.as_ref().unwrap_or(&diagnosis.next),
            processing: diagnosis.is_processing,
            verified: diagnosis.is_verified,
            state: diagnosis.activity.map(Into::into),
            cause: diagnosis.cause().map(|cause| cause.id),
            saved_at: diagnosis.saved.map(time::instant),
            progress: flow::json(&diagnosis.flow),
            running_image: diagnosis.running_image.as_deref(),
            wanted_image: diagnosis.wanted_image.as_deref(),
            controller: &diagnosis.controller,
            next: &diagnosis.next,
            step: diagnosis.step.as_ref(),
            findings: audience.json_findings(&diagnosis.findings),
            todo: audience.json_todo(&finding::todo(&diagnosis.findings)),
        }
    }
}
