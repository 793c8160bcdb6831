//! What a controller will make of a manifest, under the differences that cause it.

use serde::Serialize;

use super::{Voice, diagnosis, json};
use crate::analysis::preview::{Preview, Reaction, Start};
use crate::terminal::{BOLD, DIM, Page, RED};

pub fn page(page: &mut Page, voice: &Voice, forecast: &Preview) {
    let goes_wrong = matches!(forecast.action, Reaction::Drop | Reaction::Hold | Reaction::Fail | Reaction::Unknown);
    page.end_line().styled(DIM, "Action  ").styled(if goes_wrong { RED.bold() } else { BOLD }, forecast.action.into());
    page.line(
        DIM,
        &if forecast.controller.is_empty() { String::new() } else { format!("  ({})", forecast.controller) },
    );
    voice.prose(page, "Next    ", &forecast.next);
    for finding in &forecast.findings {
        page.end_line();
        diagnosis::finding(page, voice, finding, "");
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Json {
    action: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    controller: String,
    next: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    starts_from: Option<StartsFrom>,
    findings: Vec<json::Finding>,
}

#[derive(Serialize)]
struct StartsFrom {
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

pub fn json(voice: &Voice, forecast: &Preview) -> Json {
    let start = &forecast.start;
    Json {
        action: forecast.action.into(),
        controller: forecast.controller.clone(),
        next: voice.json_text(&forecast.next),
        starts_from: (*start != Start::Undisturbed)
            .then(|| StartsFrom { source: start.into(), path: start.path().map(|path| voice.json_text(path)) }),
        findings: voice.json_findings(&forecast.findings),
    }
}
