//! Several diagnoses: those that need attention, and last of all a table with a total, which stays on the screen.

use super::audience::Audience;
use super::findings::mark;
use super::sections::{self, header_row};
use super::subject::{age, verdict_style};
use crate::analysis::diagnosis::{Diagnosis, Verdict};
use crate::analysis::finding::Finding;
use crate::base::time::Timestamp;
use crate::terminal::{BOLD, PLAIN, Page, Row};

const HEADERS: [&str; 8] = ["NAMESPACE", "NAME", "KIND", "VERDICT", "FOR", "CAUSE", "CONTROLLER", "NEXT"];
const VERDICT_COLUMN: usize = 3;
/// The columns to give up, one by one, for a table that is too wide.
const DISPENSABLE_COLUMNS: [&str; 2] = ["KIND", "FOR"];
/// The columns that only `-o wide` shows.
const WIDE_COLUMNS: [&str; 2] = ["CONTROLLER", "NEXT"];
/// In a longer table, the healthy rows would push the others off the screen.
const MAX_ROWS: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Adds the controller and the next step to the table.
    pub wide: bool,
    /// Prints the table's rows and nothing else.
    pub rows_only: bool,
    /// Whether other clusters' reports stand beside it.
    pub is_one_of_several: bool,
}

/// A fault of the controller itself, and how many subjects it affects.
struct Outage<'r> {
    finding: &'r Finding,
    affected: usize,
}

/// Adds the diagnosis of each subject that needs attention. The controller's own faults are left to [`overview`].
pub fn troubled_subjects(page: &mut Page, audience: &Audience, diagnoses: &[Diagnosis], now: Timestamp) {
    for diagnosis in diagnoses.iter().filter(|diagnosis| diagnosis.verdict() <= Verdict::Unknown) {
        if diagnosis.verdict() == Verdict::Unknown || diagnosis.faults().any(|finding| !finding.is_shared) {
            let own: Vec<_> = diagnosis.findings.iter().filter(|finding| !finding.is_shared).cloned().collect();
            audience.diagnosis_with(page.gap(), diagnosis, &own, now);
        }
    }
}

/// Adds the table, the controller's own faults and the total. `diagnoses` are sorted worst first.
pub fn overview(page: &mut Page, audience: &Audience, diagnoses: &[Diagnosis], layout: Layout, now: Timestamp) {
    let hides_healthy =
        !layout.wide && !audience.wants_details && diagnoses.len() > MAX_ROWS && !diagnoses.iter().all(is_healthy);
    let mut rows = vec![header_row(HEADERS)];
    for diagnosis in diagnoses {
        if !(hides_healthy && is_healthy(diagnosis)) {
            rows.push(overview_row(diagnosis, now));
        }
    }
    if layout.wide {
        page.gap().table(rows);
    } else {
        let form = |dropped| without_columns(&rows, &[&WIDE_COLUMNS, &DISPENSABLE_COLUMNS[..dropped]].concat());
        page.gap().fitted_table((0..=DISPENSABLE_COLUMNS.len()).map(form).collect());
    }

    for outage in outages(diagnoses) {
        add_outage(page, audience, &outage);
    }

    let groups = diagnoses.chunk_by(|one, other| one.verdict() == other.verdict());
    let counts: Vec<_> = groups.map(|group| format!("{} {}", group.len(), <&str>::from(group[0].verdict()))).collect();
    let hint = if hides_healthy && diagnoses.last().is_some_and(is_healthy) { " (-o wide lists them)" } else { "" };
    page.gap().line(BOLD, &format!("{} in all: {}{hint}.", diagnoses.len(), counts.join(", ")));
}

/// Adds the table for scripts: every row, always in the same columns.
pub fn rows_only(page: &mut Page, audience: &Audience, diagnoses: &[Diagnosis], layout: Layout, now: Timestamp) {
    let rows: Vec<_> = diagnoses.iter().map(|diagnosis| row(diagnosis, diagnosis.faults().next(), now)).collect();
    let rows = without_columns(&rows, if layout.wide { &[] } else { &WIDE_COLUMNS });
    let context = if layout.is_one_of_several { audience.context.as_deref() } else { None };
    page.table(sections::with_context_column(context, rows));
}

fn is_healthy(diagnosis: &Diagnosis) -> bool {
    diagnosis.verdict() == Verdict::Healthy
}

fn overview_row(diagnosis: &Diagnosis, now: Timestamp) -> Row {
    let own_fault = diagnosis.faults().find(|finding| !finding.is_shared);
    let mut row = row(diagnosis, own_fault, now);
    let (_, verdict) = &mut row[VERDICT_COLUMN];
    if diagnosis.verdict() == Verdict::Stuck && diagnosis.is_processing == Some(false) {
        verdict.push_str(", down");
    } else if is_healthy(diagnosis) && diagnosis.is_verified == Some(false) {
        verdict.push_str(", unverified");
    }
    row
}

/// The row's cause is the deepest one of `fault`.
fn row(diagnosis: &Diagnosis, fault: Option<&Finding>, now: Timestamp) -> Row {
    let subject = &diagnosis.subject;
    let verdict = diagnosis.verdict();
    let cause = fault.map_or("-", |finding| finding.deepest().cause.id);
    vec![
        (PLAIN, subject.namespace.clone()),
        (PLAIN, subject.name.clone()),
        (PLAIN, subject.kind.name.to_string()),
        (verdict_style(verdict), <&str>::from(verdict).to_owned()),
        (PLAIN, age(diagnosis, now).unwrap_or_else(|| "-".to_owned())),
        (PLAIN, cause.to_owned()),
        (PLAIN, diagnosis.controller.clone()),
        (PLAIN, diagnosis.next.clone()),
    ]
}

fn outages(diagnoses: &[Diagnosis]) -> Vec<Outage<'_>> {
    let mut outages: Vec<Outage> = Vec::new();
    for finding in diagnoses.iter().flat_map(Diagnosis::faults).filter(|finding| finding.is_shared) {
        match outages.iter_mut().find(|known| known.finding.evidence == finding.evidence) {
            Some(known) => known.affected += 1,
            None => outages.push(Outage { finding, affected: 1 }),
        }
    }
    outages
}

fn add_outage(page: &mut Page, audience: &Audience, Outage { finding, affected }: &Outage) {
    let facts: Vec<_> = finding.evidence.iter().map(|fact| fact.text(audience.secrets)).collect();
    let text =
        format!("The operator is not reconciling {affected} of these: {}. ({})", facts.join("; "), finding.cause.id);
    page.gap().marked(mark(finding.severity), &text);
    for advice in &finding.remedy {
        audience.step(page, "  ", advice);
    }
}

fn without_columns(rows: &[Row], columns: &[&str]) -> Vec<Row> {
    let kept = |row: &Row| {
        row.iter().zip(HEADERS).filter(|(_, name)| !columns.contains(name)).map(|(cell, _)| cell.clone()).collect()
    };
    rows.iter().map(kept).collect()
}
