//! The answer of `rehearse`: what fails first, then what to change, then every state.

use serde::Serialize;
use serde_json::Value;

use super::audience::Audience;
use super::json;
use super::sections::header_row;
use crate::analysis::rehearsal::{Conclusion, Fit, FitReport, Judgement, OperatorFit, StateFit};
use crate::base::words::{bytes, counted, excerpt, some_of};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, CYAN, GREEN, PLAIN, Page, RED, Row, YELLOW};

/// What no rehearsal shows, whatever it finds.
const NOT_PROVEN: [&str; 4] = [
    "that keys and values still mean the same",
    "that the data in the files is intact, or that a migration succeeds",
    "that sources and sinks accept their positions and transactions",
    "that the job has the memory and time to restore, and survives its first record",
];

/// A longer name is cut, since the operators of a SQL job have their whole query as a name.
const MAX_LABEL: usize = 40;

pub fn pod(audience: &Audience, manifest: &Value) -> Page {
    let mut page = Page::default();
    page.lines(&serde_yaml::to_string(&audience.masked(manifest)).unwrap_or_default());
    page
}

pub fn page(audience: &Audience, subject: &ObjectRef, report: &FitReport) -> Page {
    let mut page = Page::default();
    let (style, word) = match report.conclusion() {
        Conclusion::DoesNotFit => (RED, "DOES NOT FIT"),
        Conclusion::LosesState => (RED, "LOSES STATE"),
        Conclusion::CouldNotCheck => (YELLOW, "COULD NOT CHECK"),
        Conclusion::NoMisfitFound => (GREEN, "NO MISFIT FOUND"),
    };
    let flink = report.flink_version.as_ref().map(|version| format!("  (Flink {version})")).unwrap_or_default();
    page.styled(BOLD, &subject.place()).text("  ").styled(style.bold(), word).line(PLAIN, &flink);
    page.paragraph("", &summary(report));

    let faults = faults(report);
    if !faults.is_empty() {
        page.end_line().line(BOLD, "Why");
    }
    for (fit, text) in faults {
        let mark = if fit == Fit::NotChecked { (YELLOW.bold(), "! ") } else { (RED.bold(), "✗ ") };
        page.marked(mark, &text);
    }
    if !report.advice.is_empty() {
        audience.steps(page.end_line().line(BOLD, "What to do"), &report.advice);
    }
    if let Some(path) = &report.path {
        page.end_line().line(PLAIN, &format!("Restore point  {path}"));
    }
    if let Some(files) = report.files.as_ref().filter(|files| files.are_all_there == Some(true)) {
        page.line(PLAIN, &format!("It is whole: _metadata and {}.", counted(files.count, "more file")));
    }
    add_states(&mut page, report);
    if report.conclusion() == Conclusion::NoMisfitFound {
        page.end_line().line(BOLD, "A rehearsal cannot prove");
        for claim in NOT_PROVEN {
            page.paragraph("- ", claim);
        }
    }
    page
}

fn summary(report: &FitReport) -> String {
    match report.conclusion() {
        Conclusion::DoesNotFit => "The release would fail to start from this state.".to_owned(),
        Conclusion::LosesState => "The release would start without some of this state.".to_owned(),
        Conclusion::CouldNotCheck => "It is not known whether the release fits the job's state.".to_owned(),
        Conclusion::NoMisfitFound => {
            let count = |fit| report.states().filter(|state| state.judgement.fit == fit).count();
            format!(
                "Of {}: {} fit, {} will migrate, {} not checked.",
                counted(report.states().count(), "state"),
                count(Fit::Fits),
                count(Fit::Migrates),
                count(Fit::NotChecked)
            )
        }
    }
}

/// Worst first. Operators with the same fault share a line, as a whole chain has one maximum parallelism.
fn faults(report: &FitReport) -> Vec<(Fit, String)> {
    let mut faults: Vec<_> = report.stops.iter().map(|stop| (stop.fit, stop.why.clone())).collect();
    let mut shared: Vec<(&Judgement, Vec<String>)> = Vec::new();
    for operator in &report.operators {
        if let Some(judgement) = &operator.judgement {
            let quoted = format!("\"{}\"", label(operator));
            match shared.iter_mut().find(|(known, _)| *known == judgement) {
                Some((_, labels)) => labels.push(quoted),
                None => shared.push((judgement, vec![quoted])),
            }
            continue;
        }
        for state in operator.states.iter().filter(|state| state.judgement.fit <= Fit::Lost) {
            let text = format!(
                "State \"{}\" of the operator \"{}\". {}",
                state_name(state),
                label(operator),
                state.judgement.why
            );
            faults.push((state.judgement.fit, text));
        }
    }
    for (judgement, labels) in shared {
        faults.push((judgement.fit, format!("Operator {}. {}", some_of(&labels), judgement.why)));
    }
    faults.sort_by_key(|(fit, _)| *fit);
    faults
}

/// Adds the table of all states, worst first. A footnote says why a state was not checked, or will migrate.
fn add_states(page: &mut Page, report: &FitReport) {
    let mut rows: Vec<(Fit, Row)> = Vec::new();
    let mut footnotes: Vec<&str> = Vec::new();
    for operator in report.operators.iter().filter(|operator| operator.has_state) {
        if operator.states.is_empty() {
            let fit = operator.fit().unwrap_or(Fit::NotChecked);
            rows.push((fit, row(operator, "all".to_owned(), bytes(operator.bytes), fit, "")));
        }
        for state in &operator.states {
            let Judgement { fit, why, .. } = &state.judgement;
            let mut reference = String::new();
            if operator.judgement.is_none() && matches!(fit, Fit::NotChecked | Fit::Migrates) {
                reference = format!(" [{}]", footnote_number(&mut footnotes, why));
            }
            let size = format!("{}{}", if state.shares_bytes { "part of " } else { "" }, bytes(state.bytes));
            rows.push((*fit, row(operator, state_name(state), size, *fit, &reference)));
        }
    }
    if rows.is_empty() {
        return;
    }
    rows.sort_by_key(|(fit, _)| *fit);
    let mut table = vec![header_row(["OPERATOR", "STATE", "SIZE", "VERDICT"])];
    table.extend(rows.into_iter().map(|(_, row)| row));
    page.end_line().table(table);
    for (number, footnote) in (1..).zip(footnotes) {
        page.paragraph(&format!("[{number}] "), footnote);
    }
}

/// The number of the footnote with this text, which is added if it is new.
fn footnote_number<'a>(footnotes: &mut Vec<&'a str>, text: &'a str) -> usize {
    if let Some(index) = footnotes.iter().position(|known| *known == text) {
        return index + 1;
    }
    footnotes.push(text);
    footnotes.len()
}

fn row(operator: &OperatorFit, state: String, size: String, fit: Fit, footnote: &str) -> Row {
    let (style, words) = match fit {
        Fit::DoesNotFit => (RED, "does not fit"),
        Fit::Lost => (RED, "would be lost"),
        Fit::NotChecked => (YELLOW, "not checked"),
        Fit::Migrates => (CYAN, "will migrate"),
        Fit::Fits => (GREEN, "fits"),
    };
    vec![(PLAIN, label(operator)), (PLAIN, state), (PLAIN, size), (style, format!("{words}{footnote}"))]
}

fn label(operator: &OperatorFit) -> String {
    excerpt(operator.label(), MAX_LABEL)
}

fn state_name(state: &StateFit) -> String {
    state.name.clone().unwrap_or_else(|| format!("({})", state.kind))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Json<'a> {
    #[serde(flatten)]
    identity: json::Identity,
    context: Option<String>,
    outcome: &'static str,
    summary: Option<String>,
    path: Option<&'a str>,
    flink_version: Option<&'a str>,
    whole: Option<bool>,
    files: Option<u64>,
    missing_files: &'a [String],
    problems: Vec<JsonJudgement<'a>>,
    operators: Vec<JsonOperator<'a>>,
    todo: Vec<json::Todo>,
    not_proven: [&'static str; 4],
    pub pod: Option<Value>,
    pub journal: Option<String>,
}

#[derive(Serialize)]
struct JsonJudgement<'a> {
    fit: Option<&'static str>,
    reason: Option<&'static str>,
    why: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonOperator<'a> {
    id: &'a str,
    uid: Option<&'a str>,
    name: Option<&'a str>,
    state_bytes: u64,
    has_state: bool,
    #[serde(flatten)]
    judgement: JsonJudgement<'a>,
    states: Vec<JsonState<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonState<'a> {
    name: Option<&'a str>,
    kind: &'a str,
    bytes: u64,
    shares_bytes: bool,
    #[serde(flatten)]
    judgement: JsonJudgement<'a>,
}

impl<'a> Json<'a> {
    /// For a dry run, or a plan that was declined.
    pub fn not_run(audience: &Audience, subject: &ObjectRef, outcome: &'static str) -> Self {
        Self {
            identity: subject.into(),
            context: audience.context.clone(),
            outcome,
            summary: None,
            path: None,
            flink_version: None,
            whole: None,
            files: None,
            missing_files: &[],
            problems: Vec::new(),
            operators: Vec::new(),
            todo: Vec::new(),
            not_proven: NOT_PROVEN,
            pod: None,
            journal: None,
        }
    }

    pub fn of(audience: &Audience, subject: &ObjectRef, report: &'a FitReport) -> Self {
        let files = report.files.as_ref();
        Self {
            summary: Some(summary(report)),
            path: report.path.as_deref(),
            flink_version: report.flink_version.as_deref(),
            whole: files.and_then(|files| files.are_all_there),
            files: files.map(|files| files.count),
            missing_files: files.map_or(&[], |files| &files.missing),
            problems: report.stops.iter().map(JsonJudgement::from).collect(),
            operators: report.operators.iter().map(JsonOperator::from).collect(),
            todo: audience.json_todo(&report.advice),
            ..Self::not_run(audience, subject, report.conclusion().into())
        }
    }
}

impl<'a> From<&'a Judgement> for JsonJudgement<'a> {
    fn from(judgement: &'a Judgement) -> Self {
        Self { fit: Some(judgement.fit.into()), reason: Some(judgement.reason), why: Some(&judgement.why) }
    }
}

impl<'a> From<&'a OperatorFit> for JsonOperator<'a> {
    fn from(operator: &'a OperatorFit) -> Self {
        let own = operator.judgement.as_ref();
        let mut fit = operator.fit();
        if fit.is_none() && operator.has_state {
            fit = Some(Fit::NotChecked);
        }
        Self {
            id: &operator.id,
            uid: operator.uid.as_deref(),
            name: operator.name.as_deref(),
            state_bytes: operator.bytes,
            has_state: operator.has_state,
            judgement: JsonJudgement {
                fit: fit.map(Into::into),
                reason: own.map(|judgement| judgement.reason),
                why: own.map(|judgement| judgement.why.as_str()),
            },
            states: operator.states.iter().map(JsonState::from).collect(),
        }
    }
}

impl<'a> From<&'a StateFit> for JsonState<'a> {
    fn from(state: &'a StateFit) -> Self {
        Self {
            name: state.name.as_deref(),
            kind: &state.kind,
            bytes: state.bytes,
            shares_bytes: state.shares_bytes,
            judgement: (&state.judgement).into(),
        }
    }
}
