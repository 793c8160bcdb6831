//! How a `wait` ended, as JSON.

use serde::Serialize;

use super::audience::Audience;
use super::json;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding;
use crate::analysis::progress::{Progress, Stage, StartedFrom};
use crate::snapshot::ObjectRef;

#[derive(Serialize)]
struct WaitJson {
    outcome: &'static str,
    subjects: Vec<SubjectJson>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SubjectJson {
    #[serde(flatten)]
    identity: json::Identity,
    context: Option<String>,
    outcome: &'static str,
    summary: String,
    running_image: Option<String>,
    started_from: Option<StartJson>,
    findings: Vec<json::Finding>,
    todo: Vec<json::Todo>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum StartJson {
    Empty,
    Path { path: String },
    HaData,
}

pub fn json<'a, I>(audience: &Audience, stage: Stage, subjects: I, diagnoses: &[Diagnosis]) -> impl Serialize
where
    I: Iterator<Item = (&'a ObjectRef, &'a Progress)>,
{
    let subjects = subjects.map(|(id, progress)| subject_json(audience, id, progress, diagnoses)).collect();
    WaitJson { outcome: word(stage), subjects }
}

fn subject_json(audience: &Audience, id: &ObjectRef, progress: &Progress, diagnoses: &[Diagnosis]) -> SubjectJson {
    let own = diagnoses.iter().find(|diagnosis| diagnosis.subject == *id);
    let findings = own.map(|diagnosis| diagnosis.findings.as_slice()).unwrap_or_default();
    let release = progress.release.as_ref();
    SubjectJson {
        identity: id.into(),
        context: audience.context.clone(),
        outcome: word(progress.stage),
        summary: progress.step.clone(),
        running_image: release.and_then(|release| release.image.clone()),
        started_from: release.and_then(|release| release.start.clone()).map(|start| match start {
            StartedFrom::Nothing => StartJson::Empty,
            StartedFrom::Path(path) => StartJson::Path { path },
            StartedFrom::HaData => StartJson::HaData,
        }),
        findings: audience.json_findings(findings),
        todo: audience.json_todo(&finding::todo(findings)),
    }
}

fn word(stage: Stage) -> &'static str {
    match stage {
        Stage::Done => "done",
        Stage::Failed => "failed",
        Stage::UnderWay => "under-way",
        Stage::Unknown => "unknown",
    }
}
