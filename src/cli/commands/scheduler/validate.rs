//! `scheduler validate`

use std::rc::Rc;

use serde::Serialize;

use super::input::{Input, Objects, Opened, over_limit};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Exit};
use crate::cluster::Cluster;
use crate::report::{self, json};
use crate::snapshot::NotChecked;
use crate::terminal::{BOLD, DIM, Format, GREEN, Page, RED};
use crate::yunikorn::Version;
use crate::yunikorn::checksum::Rule;
use crate::yunikorn::layers::{Reading, Text};
use crate::yunikorn::live::Validation;
use crate::yunikorn::queues::{self, Problem, WITHOUT_TEXT, Warning};
use crate::yunikorn::rest;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Also ask the running scheduler, through the API server or --scheduler-url
    #[arg(long)]
    server_side: bool,
    /// Exit 1 on the lesser warnings too
    #[arg(long)]
    strict: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

/// The text to validate.
struct Candidate {
    origin: String,
    text: Text,
    version: Version,
    release: String,
    /// Why the scheduler would never get this text.
    not_read: Option<String>,
    /// The cluster and the namespace of the scheduler whose text it is.
    scheduler: Option<(Rc<Cluster>, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    source: String,
    scheduler_version: String,
    /// Whether YuniKorn's loader accepts it.
    valid: bool,
    /// Whether it is valid, and the scheduler can also work with it.
    safe: bool,
    checksum: Option<String>,
    errors: Vec<Problem>,
    warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_read: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server_side: Option<Validation>,
    not_checked: Vec<json::NotChecked>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let candidate = match args.input.open(context).await? {
        Opened::Text(file) => {
            let version = context.scheduler_version.unwrap_or(Version::CURRENT);
            let release =
                format!("YuniKorn {version}{}", if context.scheduler_version.is_some() { "" } else { " assumed" });
            Candidate { origin: file.name(), text: file.text.into(), version, release, not_read: None, scheduler: None }
        }
        Opened::Objects(objects) => stored(*objects).await?,
    };
    let Candidate { origin, text, version, .. } = &candidate;
    let judgement = queues::judge(text, *version).map_err(|limit| over_limit(origin, limit))?;
    let is_unsafe = text.is_empty() || judgement.warnings.iter().any(|warning| warning.effect.is_unsafe());
    let answer = if args.server_side { Some(ask(context, &candidate).await) } else { None };
    let unanswered = answer.iter().filter_map(|answer| answer.as_ref().err());
    let not_checked: Vec<_> = unanswered.map(|why| NotChecked::new("the scheduler's own answer", why)).collect();
    let report = Report {
        source: origin.clone(),
        scheduler_version: version.to_string(),
        valid: judgement.is_valid(),
        safe: judgement.is_valid() && !is_unsafe,
        checksum: judgement.is_valid().then(|| Rule::of(*version).checksum(text)),
        errors: judgement.errors,
        warnings: judgement.warnings,
        not_read: candidate.not_read.clone(),
        not_checked: json::not_checked(&not_checked),
        server_side: answer.and_then(Result::ok),
    };
    match &args.output {
        Some(format) => context.print(format, &report)?,
        None => context.printer.page(&page(&report, &candidate, &not_checked))?,
    }
    let is_rejected =
        !report.safe || report.not_read.is_some() || report.server_side.is_some_and(|answer| !answer.allowed);
    if is_rejected || (args.strict && !report.warnings.is_empty()) {
        return Ok(Exit::Found);
    }
    Ok(if report.not_checked.is_empty() { Exit::Fine } else { Exit::Failed })
}

/// The text of the strongest layer, even if the scheduler does not get at it.
async fn stored(mut objects: Objects) -> Result<Candidate> {
    let scheduler = objects.scheduler().await?;
    let merged = &scheduler.merged;
    let (origin, text, not_read) = match merged.layers.intended() {
        None => ("the built-in config".to_owned(), merged.text().to_vec().into(), scheduler.unread_config_reason()),
        Some(layer) => {
            let fault = merged
                .storage_fault_of(layer)
                .map(|fault| format!("{} {} ({}).", layer.slot, fault.what, fault.cause.id));
            match (&layer.reading, &layer.held) {
                (Reading::Text(text), _) | (_, Ok(text)) => (layer.slot.to_string(), Rc::clone(text), fault),
                (_, Err(damage)) => {
                    return Err(Error::input(format!("{} holds no text to validate: {damage}", layer.slot)));
                }
            }
        }
    };
    Ok(Candidate {
        origin,
        text,
        version: merged.version,
        release: scheduler.describe_release(),
        not_read,
        scheduler: objects.source.cluster().map(|cluster| (cluster, scheduler.subject.namespace().to_owned())),
    })
}

async fn ask(context: &Context, candidate: &Candidate) -> Result<Validation> {
    let (cluster, namespace) = match &candidate.scheduler {
        Some(known) => known.clone(),
        None => locate(context).await?,
    };
    let service = rest::service(&namespace);
    let answer = cluster.validate_queue_config(&service, &candidate.text).await?;
    serde_json::from_str(&answer).map_err(|_| Error::unread("what came back is not YuniKorn's answer"))
}

/// Without the right to read its ConfigMaps, a scheduler in the context's namespace may still be asked.
async fn locate(context: &Context) -> Result<(Rc<Cluster>, String)> {
    let cluster = Cluster::connect_for_service(&context.cluster, &context.printer).await?;
    let is_named = context.cluster.namespace.is_some() || context.cluster.scheduler_url.is_some();
    let found = if is_named { None } else { Objects::on_cluster(context).await.ok() };
    let namespace = found.map_or_else(|| cluster.namespace().to_owned(), |objects| objects.subject.namespace);
    Ok((Rc::new(cluster), namespace))
}

fn page(report: &Report, candidate: &Candidate, not_checked: &[NotChecked]) -> Page {
    let mut page = Page::default();
    page.styled(BOLD, &report.source).text("  ");
    let (style, verdict) = match (report.valid, report.safe) {
        (false, _) => (RED, "INVALID"),
        (true, false) => (RED, "UNSAFE"),
        (true, true) => (GREEN, "VALID"),
    };
    page.styled(style, verdict).line(DIM, &format!("  ({})", candidate.release));
    if candidate.text.is_empty() {
        page.paragraph("", &format!("It is empty, {WITHOUT_TEXT}."));
    } else if report.valid && !report.safe {
        page.paragraph("", "YuniKorn's own check passes it, but the scheduler cannot work with it. Do not apply it.");
    }
    for error in &report.errors {
        page.paragraph("Error     ", &error.to_string());
    }
    for alike in report.warnings.chunk_by(|left, right| left.effect == right.effect) {
        for warning in alike {
            page.paragraph(
                if warning.effect.is_unsafe() { "Unsafe    " } else { "Warning   " },
                &warning.problem.to_string(),
            );
        }
        page.paragraph("          ", alike[0].effect.consequence(candidate.version));
    }
    let server_side = report.server_side.as_ref().map(describe_answer);
    for (label, text) in
        [("Not read  ", &report.not_read), ("Checksum  ", &report.checksum), ("Server    ", &server_side)]
    {
        if let Some(text) = text {
            page.paragraph(label, text);
        }
    }
    report::not_checked(&mut page, not_checked);
    page
}

fn describe_answer(answer: &Validation) -> String {
    let mut parts = vec![if answer.allowed { "allowed".to_owned() } else { format!("rejected: {}", answer.reason) }];
    if let Some(digits) = &answer.checksum {
        parts.push(format!("checksum {digits}"));
    }
    if let Some(is_same) = answer.checksum_match {
        parts.push(format!("checksumMatch {is_same}"));
    }
    parts.join("; ")
}
