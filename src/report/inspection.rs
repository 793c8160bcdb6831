//! What a restore point holds and whether it is whole, as a page and as JSON.

use std::cmp::Reverse;

use serde::Serialize;

use super::audience::Audience;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::inspection::{InspectedPoint, OperatorNames};
use crate::base::time::{self, Timestamp};
use crate::base::words::{bytes, counted, joined};
use crate::metadata::{Fault, Files, Kind, Metadata, Operator, Presence, SavepointFormat, StateFile};
use crate::snapshot::{Inspection, Soundness};
use crate::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, Row, YELLOW};

/// How many files are listed without `--details`, so that the page fits a screen.
const MAX_FILES: usize = 5;
/// The same for operators.
const MAX_OPERATORS: usize = 10;

pub fn page(audience: &Audience, point: &InspectedPoint, now: Timestamp) -> Page {
    let inspection = &*point.inspection;
    let mut page = Page::default();
    page.line(BOLD, &point.path);
    match &inspection.soundness {
        Soundness::Whole => page.marked((GREEN, "Whole: "), &why_whole(inspection)),
        Soundness::Broken(why) => page.marked((RED, "BROKEN: "), &format!("{why}. Flink cannot restore it.")),
        Soundness::Unknown(why) => page.marked((YELLOW, "Not known to be whole: "), &format!("{why}.")),
    };
    page.paragraph("", &kind_and_origin(inspection, now));
    if let Ok(metadata) = &inspection.metadata {
        add_operators(&mut page, audience, &point.names, &metadata.operators);
        add_files(&mut page, audience, "Missing or too short", &metadata.files, StateFile::is_missing_or_short);
        if inspection.soundness.is_whole() == Some(false) {
            add_unchecked_files(&mut page, &metadata.files);
        }
        let longer = "Longer than when Flink wrote them, so something may have changed them";
        add_files(&mut page, audience, longer, &metadata.files, StateFile::is_longer_than_expected);
        add_other_directories(&mut page, audience, &metadata.files);
    }
    audience.what_to_do(&mut page, &advice(point));
    page
}

fn why_whole(inspection: &Inspection) -> String {
    match inspection.metadata.as_ref().map_or(0, |metadata| metadata.files.count()) {
        0 => "all its state is inside _metadata, which reads to its end.".to_owned(),
        1 => "its one file is there.".to_owned(),
        count => format!("all its {count} files are there."),
    }
}

fn kind_and_origin(inspection: &Inspection, now: Timestamp) -> String {
    let age = time::brief(now.duration_since(inspection.written));
    let Some(header) = inspection.header.filter(|header| header.is_of_known_version()) else {
        return format!("Its _metadata was written {age} ago.");
    };
    let kind = match inspection.metadata.as_ref().ok().and_then(|metadata| metadata.kind) {
        Some(Kind::Checkpoint) => "Checkpoint",
        Some(Kind::Savepoint(Some(SavepointFormat::Canonical))) => "Canonical savepoint",
        Some(Kind::Savepoint(Some(SavepointFormat::Native))) => "Native savepoint",
        Some(Kind::Savepoint(None)) => "Savepoint",
        None => "Savepoint or checkpoint",
    };
    let writer = match header.format_version {
        3 => "1.15 or older",
        4 => "1.16 to 1.20",
        5 => "2.0",
        _ => "2.1 or newer",
    };
    format!("{kind} {}, written {age} ago by Flink {writer} (format {}).", header.checkpoint_id, header.format_version)
}

fn add_operators(page: &mut Page, audience: &Audience, names: &OperatorNames, all: &[Operator]) {
    let mut shown: Vec<_> = all.iter().filter(|operator| operator.has_state || audience.wants_details).collect();
    shown.sort_by_key(|operator| (Reverse(operator.state_bytes), &operator.id));
    if !audience.wants_details {
        shown.truncate(MAX_OPERATORS);
    }
    let total = all.iter().map(|operator| operator.state_bytes).fold(0, u64::saturating_add);
    let stateful = all.iter().filter(|operator| operator.has_state).count();
    let heading = format!("{} of state, in {stateful} of {}", bytes(total), counted(all.len(), "operator"));
    page.gap().line(BOLD, &heading);
    if !shown.is_empty() {
        let headers = ["  ID", "STATE", "PARALLEL", "MAX", "OPERATOR"];
        let mut rows = vec![headers.map(|header| (DIM, header.to_owned())).to_vec()];
        rows.extend(shown.iter().map(|operator| operator_row(names, operator)));
        page.table(rows);
    }
    if shown.len() < stateful {
        page.paragraph("  ", &format!("{} more with state, which --details lists", stateful - shown.len()));
    }
    if shown.iter().any(|operator| names.uid(operator).is_none() && operator.name.is_none()) {
        page.paragraph("  ", "Flink 1 stores no names or uids. --uid NAME shows which operator has a uid.");
    }
}

fn operator_row(names: &OperatorNames, operator: &Operator) -> Row {
    let state = if operator.is_finished {
        "finished".to_owned()
    } else if operator.has_state {
        bytes(operator.state_bytes)
    } else {
        "none".to_owned()
    };
    let label = match (names.name(operator), names.uid(operator)) {
        (Some(name), Some(uid)) => format!("{name} (uid {uid})"),
        (Some(name), None) => name.to_owned(),
        (None, Some(uid)) => format!("uid {uid}"),
        (None, None) if operator.state_names.is_empty() => "-".to_owned(),
        (None, None) => format!("state name: {}", joined(&operator.state_names)),
    };
    let id = format!("  {}", operator.id);
    let cells = [id, state, operator.parallelism.to_string(), operator.max_parallelism.to_string(), label];
    cells.map(|cell| (PLAIN, cell)).to_vec()
}

fn add_files(page: &mut Page, audience: &Audience, heading: &str, files: &Files, is_wanted: fn(&StateFile) -> bool) {
    let lines = files.with_paths(is_wanted).map(|(path, file)| match file.presence {
        Presence::Found(length) => format!("{path} has {length} bytes, not {}", file.bytes),
        Presence::Missing | Presence::NotChecked => path,
    });
    add_list(page, audience, heading, &lines.collect::<Vec<_>>());
}

fn add_unchecked_files(page: &mut Page, files: &Files) {
    let count = files.all().filter(|file| file.presence == Presence::NotChecked).count();
    if count > 0 {
        let text = format!("{} could not be looked for, so more may be missing.", counted(count, "other file"));
        page.gap().paragraph("", &text);
    }
}

/// Whoever copies or cleans up only the folder must know that it is not all there is.
fn add_other_directories(page: &mut Page, audience: &Audience, files: &Files) {
    let others: Vec<_> = files.other_directories().map(str::to_owned).collect();
    add_list(page, audience, "It needs files outside its own folder, in", &others);
}

fn add_list(page: &mut Page, audience: &Audience, heading: &str, lines: &[String]) {
    if lines.is_empty() {
        return;
    }
    let most = if audience.wants_details { lines.len() } else { MAX_FILES };
    page.gap().line(BOLD, heading);
    for line in lines.iter().take(most) {
        page.text("  ").line(PLAIN, line);
    }
    if lines.len() > most {
        page.paragraph("  ", &format!("{} more, which --details lists", lines.len() - most));
    }
}

fn advice(point: &InspectedPoint) -> Vec<Advice> {
    let first = match (&point.inspection.metadata, &point.inspection.soundness) {
        (Err(Fault::NotUnderstood(_)), _) => {
            return vec![Advice::say(
                "Try a newer release of this plugin. The restore point itself may well be sound.",
            )];
        }
        (_, Soundness::Whole | Soundness::Unknown(_)) => return Vec::new(),
        (Err(Fault::Damaged(_)), _) => {
            "If this is a copy, copy it again. If storage keeps versions, put _metadata back."
        }
        (Ok(metadata), _) if points_into_a_claimed_savepoint(metadata) => {
            "This looks like FLINK-39964: a job that has claimed a native savepoint writes checkpoints that look for the \
             savepoint's files in their own folder. Copy the missing files from that savepoint into this folder. If \
             the job still runs, take a savepoint now, as its other checkpoints may have the same fault."
        }
        (Ok(_), _) => "If storage keeps deleted files or you have a copy, put those files back.",
    };
    let other = match &point.subject {
        Some(subject) => {
            let list = Command::plugin("restore-points", subject).with(["--storage"]);
            Advice::run("Or see which other restore points there are:", list)
        }
        None => Advice::say("Or use another restore point. `restore-points JOB --storage` finds the newest whole one."),
    };
    vec![Advice::say(first), other.to(Purpose::Otherwise)]
}

fn points_into_a_claimed_savepoint(metadata: &Metadata) -> bool {
    let is_misplaced = |file: &StateFile| file.is_shared_and_relative && file.presence == Presence::Missing;
    metadata.kind == Some(Kind::Checkpoint) && metadata.files.all().any(is_misplaced)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InspectionJson<'a> {
    path: &'a str,
    kind: Option<&'static str>,
    savepoint_format: Option<&'static str>,
    format_version: Option<u32>,
    checkpoint_id: Option<u64>,
    written: String,
    whole: Option<bool>,
    problem: Option<&'a str>,
    operators: Option<Vec<OperatorJson<'a>>>,
    files: Option<Vec<FileJson>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OperatorJson<'a> {
    id: &'a str,
    uid: Option<&'a str>,
    name: Option<&'a str>,
    parallelism: i32,
    max_parallelism: i32,
    state_bytes: u64,
    has_state: bool,
    finished: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FileJson {
    path: String,
    bytes: u64,
    present: Option<bool>,
    bytes_found: Option<u64>,
}

pub fn json(point: &InspectedPoint) -> impl Serialize {
    let Inspection { written, header, metadata, soundness } = &*point.inspection;
    let metadata = metadata.as_ref().ok();
    let (kind, savepoint_format) = match metadata.and_then(|metadata| metadata.kind) {
        Some(Kind::Checkpoint) => (Some("checkpoint"), None),
        Some(Kind::Savepoint(Some(SavepointFormat::Canonical))) => (Some("savepoint"), Some("canonical")),
        Some(Kind::Savepoint(Some(SavepointFormat::Native))) => (Some("savepoint"), Some("native")),
        Some(Kind::Savepoint(None)) => (Some("savepoint"), None),
        None => (None, None),
    };
    InspectionJson {
        path: &point.path,
        kind,
        savepoint_format,
        format_version: header.map(|header| header.format_version),
        checkpoint_id: header.filter(|header| header.is_of_known_version()).map(|header| header.checkpoint_id),
        written: time::instant(*written),
        whole: soundness.is_whole(),
        problem: soundness.reason(),
        operators: metadata
            .map(|metadata| metadata.operators.iter().map(|operator| operator_json(&point.names, operator)).collect()),
        files: metadata
            .map(|metadata| metadata.files.with_paths(|_| true).map(|(path, file)| file_json(path, file)).collect()),
    }
}

fn operator_json<'a>(names: &'a OperatorNames, operator: &'a Operator) -> OperatorJson<'a> {
    OperatorJson {
        id: &operator.id,
        uid: names.uid(operator),
        name: names.name(operator),
        parallelism: operator.parallelism,
        max_parallelism: operator.max_parallelism,
        state_bytes: operator.state_bytes,
        has_state: operator.has_state,
        finished: operator.is_finished,
    }
}

fn file_json(path: String, file: &StateFile) -> FileJson {
    let (present, bytes_found) = match file.presence {
        Presence::NotChecked => (None, None),
        Presence::Missing => (Some(false), None),
        Presence::Found(length) => (Some(true), Some(length)),
    };
    FileJson { path, bytes: file.bytes, present, bytes_found }
}
