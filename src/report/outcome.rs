//! How a `wait` ended, as JSON.

use serde::Serialize;

use super::{Audience, json};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding;
use crate::analysis::progress::{Progress, Stage, StartedFrom};
use crate::snapshot::ObjectRef;

#[derive(Serialize)]
struct Body {
    outcome: &'static str,
    subjects: Vec<Subject>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Subject {
    #[serde(flatten)]
    identity: json::Identity,
    context: Option<String>,
    outcome: &'static str,
    summary: String,
    running_image: Option<String>,
    started_from: Option<Start>,
    findings: Vec<json::Finding>,
    todo: Vec<json::Todo>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Start {
    Empty,
    Path { path: String },
    HaData,
}

pub fn json<'a, I>(audience: &Audience, stage: Stage, subjects: I, diagnoses: &[Diagnosis]) -> impl Serialize
where
    I: Iterator<Item = (&'a ObjectRef, &'a Progress)>,
{
    let subject = |(id, progress): (&ObjectRef, &Progress)| {
        let findings = diagnoses.iter().find(|it| it.subject == *id).map_or(&[][..], |it| &it.findings);
        let release = progress.release.as_ref();
        Subject {
            identity: id.into(),
            context: audience.context.clone(),
            outcome: word(progress.stage),
            summary: progress.step.clone(),
            running_image: release.and_then(|release| release.image.clone()),
            started_from: release.and_then(|release| release.start.clone()).map(|start| match start {
                StartedFrom::Nothing => Start::Empty,
                StartedFrom::Path(path) => Start::Path { path },
                StartedFrom::HaData => Start::HaData,
            }),
            findings: audience.json_findings(findings),
            todo: audience.json_todo(&finding::todo(findings)),
        }
    };
    Body { outcome: word(stage), subjects: subjects.map(subject).collect() }
}

fn word(stage: Stage) -> &'static str {
    match stage {
        Stage::Done => "done",
        Stage::Failed => "failed",
        Stage::UnderWay => "under-way",
        Stage::Unknown => "unknown",
    }
}
