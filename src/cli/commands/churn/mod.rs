//! `churn`

mod logs;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::analysis::diagnosis::Diagnosis;
use crate::base::error::Result;
use crate::base::words::counted;
use crate::churn::{Busy, Churn};
use crate::cli::args::output::Output;
use crate::cli::{Context, Exit};
use crate::cluster::parse_duration;
use crate::report::diagnosis::Report;
use crate::report::json::Identity;
use crate::report::{self, Audience};
use crate::snapshot::{Clock, NotChecked};
use crate::terminal::{BOLD, PLAIN, Page};

/// A busy cluster has hundreds of writers that are merely quick.
const MAX_NOTES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// What to watch: TYPE[,TYPE...], TYPE/NAME or TYPE NAME
    #[arg(value_name = "TARGET", num_args = 1..=2, required_unless_present = "logs")]
    target: Vec<String>,
    /// How long to watch; 0 watches until Ctrl-C
    #[arg(long = "for", value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    duration: Duration,
    /// Watch every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Read these audit logs of the API server, plain or gzip, or - for standard input, instead of watching
    #[arg(long = "audit-log", value_name = "FILE", num_args = 1.., conflicts_with_all = ["target", "duration", "selector"])]
    logs: Vec<PathBuf>,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Output>,
}

/// What a watch or a set of logs showed.
struct Observed {
    churn: Churn,
    clock: Clock,
    /// What was looked at, to follow "in".
    extent: String,
    not_checked: Vec<NotChecked>,
    /// `Failed` if the observation ended early.
    exit: Exit,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let observed =
        if args.logs.is_empty() { watch::observe(context, &args).await? } else { logs::observe(context, &args.logs)? };
    let mut diagnoses = observed.churn.diagnoses();
    let namespace = context.cluster.namespace.as_deref().filter(|_| !args.logs.is_empty() && !args.all_namespaces);
    diagnoses.retain(|diagnosis| namespace.is_none_or(|namespace| diagnosis.subject.namespace == namespace));
    let busiest = observed.churn.busiest(namespace);
    let report = Report::new(observed.clock, diagnoses, observed.not_checked);
    let audience = context.audience(None);
    let has_loop = report.diagnoses.iter().any(is_looping);
    match args.output {
        Some(output) => context.print(output, &json(Report::json(&[(audience, report)], &[]), &busiest))?,
        None => context.printer.page(&page(&report, &audience, &observed.extent, &busiest))?,
    }
    Ok(if has_loop { Exit::Found } else { observed.exit })
}

fn page(report: &Report, audience: &Audience, extent: &str, busiest: &[Busy]) -> Page {
    let mut page = Page::default();
    let looping = report.diagnoses.iter().filter(|diagnosis| is_looping(diagnosis)).count();
    for diagnosis in report.diagnoses.iter().take(looping + MAX_NOTES_SHOWN) {
        audience.diagnosis(&mut page, diagnosis, report.clock.now);
        page.end_line();
    }
    if !busiest.is_empty() {
        let head = ["BUSIEST WRITERS", "WRITES", "MOST OFTEN"].map(|title| (BOLD, title.to_owned())).to_vec();
        let row = |Busy { writer, writes, favourite }: &Busy| {
            let favourite = favourite
                .as_ref()
                .map(|(object, writes)| format!("{} {} ({writes})", object.kind.name, object.place()));
            [writer.clone(), writes.to_string(), favourite.unwrap_or_default()].map(|cell| (PLAIN, cell)).to_vec()
        };
        page.table([head].into_iter().chain(busiest.iter().map(row)).collect()).end_line();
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

fn json(report: impl Serialize, busiest: &[Busy]) -> impl Serialize {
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
    let writers = busiest.iter().map(|Busy { writer, writes, favourite }| Writer {
        name: writer,
        writes: *writes,
        most_often: favourite.as_ref().map(|(object, _)| object.into()),
    });
    Body { report, writers: writers.collect() }
}

fn is_looping(diagnosis: &Diagnosis) -> bool {
    diagnosis.faults().next().is_some()
}
