//! `diagnose`

use crate::base::error::Result;
use crate::cli::args::clusters::Clusters;
use crate::cli::args::input::Remedies;
use crate::cli::args::observe::Observe;
use crate::cli::args::output::Output;
use crate::cli::args::reach::Reach;
use crate::cli::args::selection::Selection;
use crate::cli::round::{DiagnosisRequest, FailOn, Round};
use crate::cli::{Context, Exit};
use crate::report;
use crate::report::diagnosis::{Layout, Report};
use crate::source::ObservationLimits;
use crate::terminal::Page;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    clusters: Clusters,
    /// Output format
    #[arg(short, long)]
    output: Option<Output<OwnFormat>>,
    /// Print only the rows of the table
    #[arg(long)]
    no_headers: bool,
    /// The mildest verdict that exits 1
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "stuck")]
    fail_on: FailOn,
    #[command(flatten)]
    reach: Reach,
    /// Look into the state directories for restore points, with your own credentials
    #[arg(long)]
    storage: bool,
    #[command(flatten)]
    observe: Observe,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OwnFormat {
    Name,
    Wide,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let controllers = context.controllers();
    let request = DiagnosisRequest {
        selection: &args.selection,
        clusters: &args.clusters,
        controllers: &controllers.all(),
        reach: args.reach,
        storage: args.storage,
        patience: ObservationLimits::of(args.observe.limit),
        remedies: Remedies::Shown,
    };
    let round = request.run(context).await?;
    match &args.output {
        Some(Output::Document(format)) => context.print(format, &Report::json(&round.reports, &round.gaps()))?,
        Some(Output::Own(OwnFormat::Name)) => context.printer.page(&round.names())?,
        Some(Output::Own(OwnFormat::Wide)) | None => context.printer.page(&page(&round, &args))?,
    }
    Ok(round.exit(args.fail_on))
}

fn page(round: &Round, args: &Args) -> Page {
    let layout = Layout {
        wide: args.output == Some(Output::Own(OwnFormat::Wide)),
        rows_only: args.no_headers,
        is_one_of_several: round.has_several(),
    };
    let mut page = Page::default();
    for (audience, report) in round.reports.iter().filter(|(_, report)| !report.diagnoses.is_empty()) {
        report.add_to(&mut page, audience, layout);
    }
    if !layout.rows_only {
        report::not_checked(&mut page, &round.gaps());
    }
    page
}
