//! What a controller will make of a manifest, under the differences that cause it.

use serde::Serialize;

use super::audience::Audience;
use super::json;
use crate::analysis::finding;
use crate::analysis::preview::{Preview, Reaction, Start};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, DIM, Page, RED};

pub fn page(page: &mut Page, audience: &Audience, object: &ObjectRef, preview: &Preview) {
    let goes_wrong = matches!(preview.action, Reaction::Drop | Reaction::Hold | Reaction::Fail | Reaction::Unknown);
    page.end_line().styled(DIM, "Action  ").styled(if goes_wrong { RED.bold() } else { BOLD }, preview.action.into());
    let controller = if preview.controller.is_empty() { String::new() } else { format!("  ({})", preview.controller) };
    page.line(DIM, &controller);
    page.paragraph("Next    ", &preview.next);
    audience.warnings(page, object, &preview.findings);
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
    todo: Vec<json::Todo>,
}

#[derive(Serialize)]
struct StartsFrom {
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

pub fn json(audience: &Audience, preview: &Preview) -> Json {
    let starts_from = match &preview.start {
        Start::Undisturbed => None,
        start => Some(StartsFrom { source: start.into(), path: start.path().map(str::to_owned) }),
    };
    Json {
        action: preview.action.into(),
        controller: preview.controller.clone(),
        next: preview.next.clone(),
        starts_from,
        findings: audience.json_findings(&preview.findings),
        todo: audience.json_todo(&finding::todo(&preview.findings)),
    }
}
