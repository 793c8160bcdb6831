//! The reports of `diff` and `preview`, and the lines that show a single difference.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

use super::audience::Audience;
use super::{json, preview, sections};
use crate::analysis::diff::{Change, DiffVerdict, ObjectDiff, Stages};
use crate::analysis::drift::Detail;
use crate::analysis::finding::Finding;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::words::counted;
use crate::compare::{self, Difference};
use crate::secrets::{MASK, Secrets};
use crate::snapshot::NotChecked;
use crate::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

/// After this time, a line diff stops looking for the shortest answer.
const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

/// Of several objects, those with nothing to show are only counted, unless `detail` asks for all.
pub fn page(audience: &Audience, diffs: &[ObjectDiff], detail: Detail, not_checked: &[NotChecked]) -> Page {
    let mut page = Page::default();
    let lists_all = diffs.len() == 1 || detail == Detail::All || audience.wants_details;
    let (shown, unchanged): (Vec<_>, Vec<_>) = diffs.iter().partition(|diff| lists_all || has_news(diff));
    for diff in shown {
        object(page.gap(), audience, diff);
    }
    sections::not_checked(&mut page, not_checked);
    if !unchanged.is_empty() {
        page.gap().line(
            GREEN,
            &format!("{} of {} unchanged; --all lists every one.", unchanged.len(), counted(diffs.len(), "object")),
        );
    }
    page
}

/// Whether the object may differ, or applying it would have an effect or run into a fault.
fn has_news(diff: &ObjectDiff) -> bool {
    let has_effect_or_fault =
        |preview: &Preview| preview.action != Reaction::Nothing || preview.findings.iter().any(Finding::is_fault);
    diff.verdict() != DiffVerdict::Same || diff.preview.as_ref().is_some_and(has_effect_or_fault)
}

fn object(page: &mut Page, audience: &Audience, diff: &ObjectDiff) {
    page.styled(BOLD, &diff.object.place()).text(&format!("  {}  ", diff.object.kind.name));
    match diff.verdict() {
        DiffVerdict::Same => page.line(GREEN, "SAME"),
        DiffVerdict::Differs => page.line(YELLOW, "DIFFERS"),
        DiffVerdict::Unknown => page.line(YELLOW, "UNKNOWN"),
    };
    page.paragraph("", &diff.summary);
    for change in diff.changes.iter().chain(&diff.cosmetic) {
        page.end_line();
        match &change.stages {
            Some(stages) => three_way(page, audience, change, stages),
            None => difference(page, audience, &readable(audience, diff, change), "  "),
        }
        page.paragraph("    effect    ", &change.effect);
    }
    if let Some(reaction) = &diff.preview {
        preview::page(page, audience, &diff.object, reaction);
    }
}

/// A change with embedded text decoded. A Secret's values are hidden, since any of its keys may hold the secret itself.
fn readable(audience: &Audience, diff: &ObjectDiff, Change { difference, .. }: &Change) -> Difference {
    let kind = &diff.object.kind;
    let is_secret = kind.name == "Secret" && kind.group.is_empty();
    let is_payload = difference.path.keys().take(2).any(|key| ["data", "stringData", "annotations"].contains(&key));
    if !(audience.secrets == Secrets::Masked && is_secret && is_payload) {
        return compare::text::decoded(&kind.name, difference);
    }
    let Difference { path, old, new } = difference;
    Difference { path: path.clone(), old: hidden(old, new, "before"), new: hidden(new, old, "after") }
}

/// A mask in place of `value`. If the other side of the change has a value too, it names its side so that they differ.
fn hidden(value: &Value, other: &Value, side: &str) -> Value {
    match (value, other) {
        (Value::Null, _) => Value::Null,
        (_, Value::Null) => MASK.into(),
        _ => format!("{MASK} ({side})").into(),
    }
}

/// Shows a field as the spec has it, as the controller recorded it, and as the job runs with it.
fn three_way(page: &mut Page, audience: &Audience, change: &Change, stages: &Stages) {
    let path = &change.difference.path;
    let masked = |value| inline(&audience.secrets.value(path, value));
    page.text("  ").line(BOLD, &path.to_string());
    let values = [
        ("desired", Some(&stages.desired)),
        ("recorded", Some(&stages.recorded)),
        ("running", stages.running.as_ref()),
    ];
    for (name, value) in values {
        let Some(value) = value else { continue };
        let differs = *value != stages.desired;
        let hidden = if differs && masked(value) == masked(&stages.desired) { " (a different value)" } else { "" };
        page.styled(DIM, &format!("    {name:10}"))
            .line(if differs { RED } else { GREEN }, &format!("{}{hidden}", masked(value)));
    }
}

/// A path with its old and new value. JSON in a string is compared by field, and longer text by line.
pub fn difference(page: &mut Page, audience: &Audience, difference: &Difference, indent: &str) {
    page.text(indent).line(BOLD, &difference.path.to_string());
    let indent = format!("{indent}  ");
    let Difference { path, old, new } = difference;
    let masked = match (embedded_object(old), embedded_object(new)) {
        (Some(old), Some(new)) if old == new => audience.secrets.difference(difference),
        (Some(old), Some(new)) if !audience.secrets.hides(path) => {
            for inner in &compare::differences(&old, &new) {
                self::difference(page, audience, inner, &indent);
            }
            return;
        }
        (old_fields, new_fields) => audience.secrets.difference(&Difference {
            path: path.clone(),
            old: old_fields.unwrap_or_else(|| old.clone()),
            new: new_fields.unwrap_or_else(|| new.clone()),
        }),
    };
    let Difference { old, new, .. } = masked;
    if text_of(&old).contains('\n') || text_of(&new).contains('\n') {
        lines(page, audience, [text_of(&difference.old), text_of(&difference.new)], &indent);
        return;
    }
    for (sign, style, value) in [("- ", RED, &old), ("+ ", GREEN, &new)] {
        if !value.is_null() {
            page.text(&indent).line(style, &format!("{sign}{}", inline(value)));
        }
    }
}

/// The JSON object that a string holds, if it holds one.
fn embedded_object(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok().filter(Value::is_object)
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A line diff with two lines of context.
pub fn lines(page: &mut Page, audience: &Audience, texts: [&str; 2], indent: &str) {
    let [old_text, new_text] = texts;
    let masked_old = audience.secrets.file(old_text);
    let masked_new = audience.secrets.file(new_text);
    let old = split_lines(&masked_old);
    let new = split_lines(&masked_new);
    let plain_old = split_lines(old_text);
    let plain_new = split_lines(new_text);
    // The plain lines are compared, so that a line shows as changed even if only its secret has. That is not possible
    // if a mask has replaced several lines, since the line numbers then differ.
    let has_same_lines = old.len() == plain_old.len() && new.len() == plain_new.len();
    let (compared_old, compared_new) = if has_same_lines { (&plain_old, &plain_new) } else { (&old, &new) };
    let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_slices(compared_old, compared_new);
    let ends_differ =
        !old_text.is_empty() && !new_text.is_empty() && old_text.ends_with('\n') != new_text.ends_with('\n');
    for (number, hunk) in diff.grouped_ops(2).iter().enumerate() {
        if number > 0 {
            page.text(indent).line(DIM, "  ...");
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, style, line) = match (change.old_index(), change.new_index()) {
                (Some(index), None) => ("- ", RED, old[index]),
                (None, Some(index)) => ("+ ", GREEN, new[index]),
                (index, _) => ("  ", PLAIN, index.map_or("", |index| old[index])),
            };
            page.text(indent).styled(style, &format!("{sign}{}", line.trim_end_matches('\n')));
            page.line(DIM, if ends_differ && !line.ends_with('\n') { "  (no newline at the end)" } else { "" });
        }
    }
}

fn split_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// A value on one line. A string is quoted only where it could be taken for something else.
fn inline(value: &Value) -> String {
    match value {
        Value::Null => "(not set)".to_owned(),
        Value::String(text) if is_clearly_text(text) => text.clone(),
        _ => value.to_string(),
    }
}

fn is_clearly_text(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && serde_json::from_str::<Value>(text).is_err()
}

pub fn json(audience: &Audience, diffs: &[ObjectDiff], not_checked: &[NotChecked]) -> impl Serialize {
    ReportJson {
        objects: diffs.iter().map(|diff| ObjectJson::new(audience, diff)).collect(),
        not_checked: json::not_checked(not_checked),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportJson {
    objects: Vec<ObjectJson>,
    not_checked: Vec<json::NotChecked>,
}

#[derive(Serialize)]
struct ObjectJson {
    #[serde(flatten)]
    identity: json::Identity,
    changed: bool,
    result: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'static str>,
    summary: String,
    differences: Vec<ChangeJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    added: Vec<ChangeJson>,
    #[serde(flatten)]
    preview: Option<preview::Json>,
}

#[derive(Serialize)]
struct ChangeJson {
    path: String,
    old: Value,
    new: Value,
    effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manager: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cosmetic: bool,
}

impl ObjectJson {
    fn new(audience: &Audience, diff: &ObjectDiff) -> Self {
        let convert = |change| ChangeJson::new(audience, diff, change);
        let cosmetic = diff.cosmetic.iter().map(|change| ChangeJson { cosmetic: true, ..convert(change) });
        Self {
            identity: (&diff.object).into(),
            changed: diff.is_changed(),
            result: diff.verdict().into(),
            class: diff.class,
            preview: diff.preview.as_ref().map(|reaction| preview::json(audience, reaction)),
            summary: diff.summary.clone(),
            added: diff.changes.iter().filter(|change| change.is_added_by_hand).map(convert).collect(),
            differences: diff.changes.iter().map(convert).chain(cosmetic).collect(),
        }
    }
}

impl ChangeJson {
    fn new(audience: &Audience, diff: &ObjectDiff, change: &Change) -> Self {
        let Difference { path, old, new } = audience.secrets.difference(&readable(audience, diff, change));
        let masked = |value| audience.secrets.value(&path, value);
        let recorded = change.stages.as_ref().map(|stages| masked(&stages.recorded));
        let running = change.stages.as_ref().and_then(|stages| stages.running.as_ref()).map(masked);
        Self {
            path: path.to_string(),
            old,
            new,
            effect: change.effect.clone(),
            recorded,
            running,
            manager: change.manager.clone(),
            cosmetic: false,
        }
    }
}
