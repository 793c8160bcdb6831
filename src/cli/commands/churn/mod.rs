//! `churn`

mod logs;
mod observed;
mod watch;

use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::diagnosis::Diagnosis;
use crate::base::error::Result;
use crate::base::words::counted;
use crate::churn::BusyWriter;
use crate::cli::{Context, Exit};
use crate::report::diagnosis::Report;
use crate::report::json::Identity;
use crate::report::{self, Audience};
use crate::terminal::{Format, Page};

/// A busy cluster has hundreds of writers that are merely quick.
const MAX_NOTES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    watch: watch::WatchArgs,
    /// Read these audit logs of the API server, plain or gzip, or - for standard input, instead of watching
    #[arg(long = "audit-log", value_name = "FILE", num_args = 1.., conflicts_with_all = ["target", "duration", "selector"])]
    logs: Vec<PathBuf>,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let is_watch = args.logs.is_empty();
    let observed =
        if is_watch { watch::observe(context, &args.watch).await? } else { logs::observe(context, &args.logs)? };
    let mut diagnoses = observed.churn.diagnoses();
    // A watch sees only its own namespace anyway, but a log holds them all.
    let namespace = if is_watch || args.watch.all_namespaces { None } else { context.cluster.namespace.as_deref() };
    diagnoses.retain(|diagnosis| namespace.is_none_or(|namespace| diagnosis.subject.namespace == namespace));
    let busiest = observed.churn.busiest(namespace);
    let extent = match namespace {
        Some(namespace) => format!("namespace {namespace}, of {}", observed.extent),
        None => observed.extent,
    };
    let report = Report::new(observed.clock, diagnoses, observed.not_checked);
    let audience = context.audience(None);
    let has_loop = report.diagnoses.iter().any(is_looping);
    match &args.output {
        Some(format) => context.print(format, &json(Report::json(&[(audience, report)], &[]), &busiest))?,
        None => context.printer.page(&page(&report, &audience, &extent, &busiest))?,
    }
    Ok(if has_loop { Exit::Found } else { observed.exit })
}

fn page(report: &Report, audience: &Audience, extent: &str, busiest: &[BusyWriter]) -> Page {
    let mut page = Page::default();
    let looping = report.diagnoses.iter().filter(|diagnosis| is_looping(diagnosis)).count();
    for diagnosis in report.diagnoses.iter().take(looping + MAX_NOTES_SHOWN) {
        audience.diagnosis(&mut page, diagnosis, report.clock.now);
        page.end_line();
    }
    if !busiest.is_empty() {
        page.titled_table(["BUSIEST WRITERS", "WRITES", "MOST OFTEN"], busiest.iter().map(row)).end_line();
    }
    let verdict = match looping {
        0 => format!("No loop proven in {extent}."),
        count => format!("Loops on {} in {extent}.", counted(count, "object")),
    };
    let hidden = report.diagnoses.len().saturating_sub(looping + MAX_NOTES_SHOWN);
    let more =
        if hidden > 0 { format!(" -o json has notes on {}.", counted(hidden, "more object")) } else { String::new() };
    page.paragraph("", &(verdict + &more));
    report::not_checked(&mut page, &report.not_checked);
    page
}

fn row(BusyWriter { writer, writes, favourite }: &BusyWriter) -> [String; 3] {
    let most_often = match favourite {
        Some((object, writes)) => format!("{} {} ({writes})", object.kind.name, object.place()),
        None => String::new(),
    };
    [writer.clone(), writes.to_string(), most_often]
}

fn json(report: impl Serialize, busiest: &[BusyWriter]) -> impl Serialize {
    #[derive(Serialize)]
    struct Body<R, W> {
        #[serde(flatten)]
        report: R,
        writers: Vec<W>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Writer<'a> {
        name: &'a str,
        writes: u64,
        most_often: Option<Identity>,
    }
    let writers = busiest.iter().map(|BusyWriter { writer, writes, favourite }| Writer {
        name: writer,
        writes: *writes,
        most_often: favourite.as_ref().map(|(object, _)| object.into()),
    });
    Body { report, writers: writers.collect() }
}

fn is_looping(diagnosis: &Diagnosis) -> bool {
    diagnosis.faults().next().is_some()
}
