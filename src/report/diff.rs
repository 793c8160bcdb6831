//! Comparisons, and the lines of a single difference.

use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{Voice, json};
use crate::compare::{self, Difference};
use crate::comparison::{Change, Comparison, Stages};
use crate::finding::NotChecked;
use crate::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub fn page(voice: &Voice, comparisons: &[Comparison], not_checked: &[NotChecked]) -> Page {
    let mut page = Page::default();
    for (number, comparison) in comparisons.iter().enumerate() {
        if number > 0 {
            page.end_line();
        }
        page.styled(BOLD, &comparison.object.place()).text(&format!("  {}  ", comparison.object.kind.name));
        if comparison.is_changed() {
            page.styled(YELLOW, "DIFFERS")
        } else {
            page.styled(GREEN, "SAME")
        };
        page.line(DIM, &comparison.class.map(|class| format!("  (class {class})")).unwrap_or_default());
        voice.prose(&mut page, "", &comparison.summary);
        for change in &comparison.changes {
            page.end_line();
            match &change.stages {
                Some(stages) => three_way(&mut page, voice, change, stages),
                None => difference(&mut page, voice, &change.difference, "  "),
            }
            voice.prose(&mut page, "    effect    ", &change.effect);
        }
    }
    voice.not_checked(&mut page, not_checked);
    page
}

fn three_way(page: &mut Page, voice: &Voice, change: &Change, stages: &Stages) {
    let path = &change.difference.path;
    let masked = |value| inline(&voice.secrets.value(path, value));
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
pub fn difference(page: &mut Page, voice: &Voice, difference: &Difference, indent: &str) {
    page.text(indent).line(BOLD, &difference.path.to_string());
    let indent = format!("{indent}  ");
    let embedded = |value: &Value| serde_json::from_str(value.as_str()?).ok().filter(Value::is_object);
    if let (Some(old), Some(new)) = (embedded(&difference.old), embedded(&difference.new)) {
        return compare::differences(&old, &new).iter().for_each(|inner| self::difference(page, voice, inner, &indent));
    }
    let [old, new] = [&difference.old, &difference.new].map(|value| embedded(value).unwrap_or_else(|| value.clone()));
    let Difference { old, new, .. } = voice.secrets.difference(&Difference { path: difference.path.clone(), old, new });
    let [old_text, new_text] = [&old, &new].map(|value| value.as_str().unwrap_or_default());
    if old_text.contains('\n') || new_text.contains('\n') {
        return lines(page, old_text, new_text, &indent);
    }
    for (sign, style, value) in [("- ", RED, &old), ("+ ", GREEN, &new)] {
        if !value.is_null() {
            page.text(&indent).line(style, &format!("{sign}{}", inline(value)));
        }
    }
}

/// A line diff with two lines of context.
pub fn lines(page: &mut Page, old: &str, new: &str, indent: &str) {
    let diff = TextDiff::from_lines(old, new);
    for (number, hunk) in diff.grouped_ops(2).iter().enumerate() {
        if number > 0 {
            page.text(indent).line(DIM, "  ...");
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, style) = match change.tag() {
                ChangeTag::Delete => ("- ", RED),
                ChangeTag::Insert => ("+ ", GREEN),
                ChangeTag::Equal => ("  ", PLAIN),
            };
            page.text(indent).line(style, &format!("{sign}{}", change.value().trim_end_matches('\n')));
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

pub fn json(voice: &Voice, comparisons: &[Comparison], not_checked: &[NotChecked]) -> impl Serialize {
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
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<&'static str>,
        summary: String,
        differences: Vec<Entry>,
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
    }
    let entry = |change: &Change| {
        let Difference { path, old, new } = voice.secrets.difference(&change.difference);
        let masked = |value| voice.secrets.value(&path, value);
        let recorded = change.stages.as_ref().map(|stages| masked(&stages.recorded));
        let running = change.stages.as_ref().and_then(|stages| stages.running.as_ref()).map(masked);
        Entry { path: path.to_string(), old, new, effect: change.effect.clone(), recorded, running }
    };
    let objects = comparisons.iter().map(|comparison| Object {
        identity: (&comparison.object).into(),
        changed: comparison.is_changed(),
        class: comparison.class,
        summary: voice.json_text(&comparison.summary),
        differences: comparison.changes.iter().map(entry).collect(),
    });
    Body { objects: objects.collect(), not_checked: voice.json_gaps(not_checked) }
}
