//! `diagnose`

use std::time::Duration;

use crate::analysis::diagnosis::{Diagnosis, Verdict};
use crate::analysis::finding::Severity;
use crate::base::error::Result;
use crate::cli::args::output::Output;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::cluster::parse_duration;
use crate::report::diagnosis::{Layout, Report};
use crate::snapshot::{Depth, NotChecked};
use crate::terminal::{PLAIN, Page};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Format>,
    /// Print only the rows of the table
    #[arg(long)]
    no_headers: bool,
    /// The mildest verdict that exits 1
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "stuck")]
    fail_on: FailOn,
    /// Ask Flink about every job. A job that is named is always asked about
    #[arg(long)]
    deep: bool,
    /// Look into the state directories for restore points, with your own credentials
    #[arg(long)]
    storage: bool,
    /// How long to watch where one reading cannot tell; 0 never waits
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    observe: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Name,
    Wide,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    Stuck,
    AtRisk,
    Never,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let controllers = context.controllers();
    let mut input = args.selection.open(context, &controllers.kinds()).await?;
    input.examine(args.deep);
    input.source.allow_storage(args.storage);
    let found = input.subjects(&controllers.all()).await?;
    let diagnoses = input.diagnose(&found.items, args.observe).await?;
    let mut not_checked = found.not_checked;
    let is_shallow = input.source.cluster().is_some() && input.source.snapshot().depth < Depth::Deep;
    if is_shallow && diagnoses.iter().any(|diagnosis| diagnosis.is_processing == Some(true)) {
        not_checked.push(NotChecked::new("checkpoints and exceptions in Flink", "name a job, or add --deep"));
    }
    let report = Report::new(input.source.snapshot().clock, diagnoses, not_checked);

    let audience = context.audience(input.source.cluster().as_deref());
    match args.output {
        Some(Format::Json) => context.print(Output::Json, &report.json(&audience))?,
        Some(Format::Yaml) => context.print(Output::Yaml, &report.json(&audience))?,
        Some(Format::Name) => {
            let mut page = Page::default();
            for diagnosis in &report.diagnoses {
                page.line(PLAIN, &diagnosis.subject.full_name());
            }
            context.printer.page(&page)?;
        }
        _ if report.diagnoses.is_empty() => {}
        format => {
            let layout = Layout { wide: format == Some(Format::Wide), rows_only: args.no_headers };
            context.printer.page(&report.page(&audience, layout))?;
        }
    }
    Ok(match args.fail_on {
        FailOn::Never => Exit::Fine,
        FailOn::Stuck => worst(&report.diagnoses, Severity::Stuck).max(found.exit),
        FailOn::AtRisk => worst(&report.diagnoses, Severity::AtRisk).max(found.exit),
    })
}

fn worst(diagnoses: &[Diagnosis], line: Severity) -> Exit {
    let exit = |diagnosis: &Diagnosis| match diagnosis.verdict() {
        _ if diagnosis.faults().any(|finding| finding.severity <= line) => Exit::Found,
        Verdict::Unknown => Exit::Failed,
        _ => Exit::Fine,
    };
    diagnoses.iter().map(exit).max().unwrap_or(Exit::Fine)
}
