//! Comparisons, and the lines of a single difference.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

use super::{Audience, json, preview};
use crate::analysis::diff::{Change, DiffVerdict, ObjectDiff, Stages};
use crate::analysis::drift::Detail;
use crate::analysis::finding::Finding;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::words::counted;
use crate::compare::{self, Difference};
use crate::secrets::{MASK, Secrets};
use crate::snapshot::NotChecked;
use crate::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

/// After this, a line diff settles for a longer answer than the shortest.
const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

/// Of several objects, those with nothing to show are only counted, unless `detail` asks for all.
pub fn page(audience: &Audience, diffs: &[ObjectDiff], detail: Detail, not_checked: &[NotChecked]) -> Page {
    let mut page = Page::default();
    let lists_all = diffs.len() == 1 || detail == Detail::All || audience.wants_details;
    let is_worth_showing = |diff: &&ObjectDiff| {
        let has_news =
            |preview: &Preview| preview.action != Reaction::Nothing || preview.findings.iter().any(Finding::is_fault);
        lists_all || diff.verdict() != DiffVerdict::Same || diff.preview.as_ref().is_some_and(has_news)
    };
    let (shown, unchanged): (Vec<_>, Vec<_>) = diffs.iter().partition(is_worth_showing);
    for diff in shown {
        object(page.gap(), audience, diff);
    }
    super::not_checked(&mut page, not_checked);
    if !unchanged.is_empty() {
        page.gap().line(
            GREEN,
            &format!("{} of {} unchanged; --all lists every one.", unchanged.len(), counted(diffs.len(), "object")),
        );
    }
    page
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

/// A change with embedded text decoded, or hidden if it is a Secret's. Any key there may hold the secret itself.
fn readable(audience: &Audience, diff: &ObjectDiff, Change { difference, .. }: &Change) -> Difference {
    let kind = &diff.object.kind;
    let is_payload = difference.path.keys().take(2).any(|key| ["data", "stringData", "annotations"].contains(&key));
    if !(audience.secrets == Secrets::Masked && kind.name == "Secret" && kind.group.is_empty() && is_payload) {
        return compare::text::decoded(&kind.name, difference);
    }
    let Difference { path, old, new } = difference;
    let hidden = |value: &Value, other: &Value, side| match (value, other) {
        (Value::Null, _) => Value::Null,
        (_, Value::Null) => MASK.into(),
        _ => format!("{MASK} ({side})").into(),
    };
    Difference { path: path.clone(), old: hidden(old, new, "before"), new: hidden(new, old, "after") }
}

fn three_way(page: &mut Page, audience: &Audience, change: &Change, stages: &Stages) {
    let path = &change.difference.path;
    let masked = |value| inline(&audience.secrets.value(path, value));
    page.text("  ").line(BOLD, &path.to_string());
    for (name, value) in
        [("desired", Some(&stages.desired)), ("recorded", Some(&stages.recorded)), ("running", stages.running.as_ref())]
    {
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
    let [old_fields, new_fields] =
        [old, new].map(|value| serde_json::from_str(value.as_str()?).ok().filter(Value::is_object));
    let masked = match (old_fields, new_fields) {
        (Some(old), Some(new)) if old == new => audience.secrets.difference(difference),
        (Some(old), Some(new)) if !audience.secrets.hides(path) => {
            return compare::differences(&old, &new)
                .iter()
                .for_each(|inner| self::difference(page, audience, inner, &indent));
        }
        (old_fields, new_fields) => audience.secrets.difference(&Difference {
            path: path.clone(),
            old: old_fields.unwrap_or_else(|| old.clone()),
            new: new_fields.unwrap_or_else(|| new.clone()),
        }),
    };
    let Difference { old, new, .. } = masked;
    if [&old, &new].iter().any(|value| text_of(value).contains('\n')) {
        return lines(page, audience, [&difference.old, &difference.new].map(text_of), &indent);
    }
    for (sign, style, value) in [("- ", RED, &old), ("+ ", GREEN, &new)] {
        if !value.is_null() {
            page.text(&indent).line(style, &format!("{sign}{}", inline(value)));
        }
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A line diff with two lines of context.
pub fn lines(page: &mut Page, audience: &Audience, texts: [&str; 2], indent: &str) {
    let masked = texts.map(|text| audience.secrets.file(text));
    let [old, new] = masked.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let plain = texts.map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    // Comparing the plain lines marks one whose secret alone has changed. A mask over several lines rules that out.
    let compared =
        if [old.len(), new.len()] == [plain[0].len(), plain[1].len()] { plain.each_ref() } else { [&old, &new] };
    let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_slices(compared[0], compared[1]);
    let ends_differ = texts.iter().all(|text| !text.is_empty()) && texts[0].ends_with('\n') != texts[1].ends_with('\n');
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

/// A value on one line. A string is quoted only where it could be taken for something else.
fn inline(value: &Value) -> String {
    match value {
        Value::Null => "(not set)".to_owned(),
        Value::String(text)
            if !text.is_empty() && text.trim() == text && serde_json::from_str::<Value>(text).is_err() =>
        {
            text.clone()
        }
        _ => value.to_string(),
    }
}

pub fn json(audience: &Audience, diffs: &[ObjectDiff], not_checked: &[NotChecked]) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        objects: Vec<Object>,
        not_checked: Vec<json::NotChecked>,
    }
    #[derive(Serialize)]
    struct Object {
        #[serde(flatten)]
        identity: json::Identity,
        changed: bool,
        result: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<&'static str>,
        summary: String,
        differences: Vec<Entry>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        added: Vec<Entry>,
        #[serde(flatten)]
        preview: Option<preview::Json>,
    }
    #[derive(Serialize)]
    struct Entry {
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
    let entry = |diff: &ObjectDiff, change: &Change, cosmetic| {
        let Difference { path, old, new } = audience.secrets.difference(&readable(audience, diff, change));
        let masked = |value| audience.secrets.value(&path, value);
        let recorded = change.stages.as_ref().map(|stages| masked(&stages.recorded));
        let running = change.stages.as_ref().and_then(|stages| stages.running.as_ref()).map(masked);
        Entry {
            path: path.to_string(),
            old,
            new,
            effect: change.effect.clone(),
            recorded,
            running,
            manager: change.manager.clone(),
            cosmetic,
        }
    };
    let objects = diffs.iter().map(|diff| Object {
        identity: (&diff.object).into(),
        changed: diff.is_changed(),
        result: diff.verdict().into(),
        class: diff.class,
        preview: diff.preview.as_ref().map(|reaction| preview::json(audience, reaction)),
        summary: diff.summary.clone(),
        added: diff
            .changes
            .iter()
            .filter(|change| change.is_added_by_hand)
            .map(|change| entry(diff, change, false))
            .collect(),
        differences: (diff.changes.iter().map(|change| entry(diff, change, false)))
            .chain(diff.cosmetic.iter().map(|change| entry(diff, change, true)))
            .collect(),
    });
    Body { objects: objects.collect(), not_checked: json::not_checked(not_checked) }
}
