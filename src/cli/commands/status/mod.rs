//! `status`

mod args;
mod watch;

use std::time::Duration;

pub use args::Args;
use args::OwnFormat;

use crate::analysis::summary::{ClusterSummary, JobSummary};
use crate::base::error::Result;
use crate::cli::args::input::Remedies;
use crate::cli::args::output::Output;
use crate::cli::round::{DiagnosisRequest, Round};
use crate::cli::{Context, Exit};
use crate::report::diagnosis::Report;
use crate::report::status::{self, Layout};
use crate::report::{self, metrics};
use crate::source::ObservationLimits;

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    if args.watch {
        watch::run(context, &args).await?;
        return Ok(Exit::Fine);
    }
    let flink = context.controllers().flink;
    let is_document = matches!(args.output, Some(Output::Document(_)));
    let request = DiagnosisRequest {
        selection: &args.selection,
        clusters: &args.clusters,
        controllers: &[&flink],
        reach: args.reach,
        storage: false,
        patience: ObservationLimits { watching: Duration::ZERO, for_trends: is_document || args.layout().wide },
        remedies: if is_document { Remedies::Shown } else { Remedies::Hidden },
    };
    let mut round = request.run(context).await?;
    let summaries = summaries(&round);
    let exit = round.exit(args.fail_on);
    if args.problems {
        for (_, report) in &mut round.reports {
            report.diagnoses.retain(|diagnosis| status::is_notable(&diagnosis.into()));
        }
    }
    match &args.output {
        Some(Output::Document(format)) => context.print(format, &Report::json(&round.reports, &round.gaps()))?,
        Some(Output::Own(OwnFormat::Name)) => context.printer.page(&round.names())?,
        Some(Output::Own(OwnFormat::Prometheus)) => context.printer.own_text(&metrics::encode(summaries.clone()))?,
        Some(Output::Own(OwnFormat::Wide)) | None => print_table(context, &round, &summaries, args.layout())?,
    }
    args.require_jobs(&summaries)?;
    Ok(exit)
}

fn summaries(round: &Round) -> Vec<ClusterSummary> {
    let read = round.reports.iter().map(|(audience, report)| ClusterSummary {
        context: audience.context.clone().unwrap_or_default(),
        is_up: report.is_whole,
        jobs: report.diagnoses.iter().map(JobSummary::from).collect(),
    });
    let unreached =
        round.unreached.iter().map(|(name, _)| ClusterSummary { context: name.clone(), is_up: false, jobs: [].into() });
    read.chain(unreached).collect()
}

fn print_table(context: &Context, round: &Round, summaries: &[ClusterSummary], layout: Layout) -> Result<()> {
    let Some(now) = round.reports.iter().map(|(_, report)| report.clock.now).max() else { return Ok(()) };
    let mut page = status::tables(summaries, layout, now);
    if !layout.rows_only && summaries.iter().any(|cluster| !cluster.jobs.is_empty()) {
        match &round.reports[..] {
            [(audience, report)] if !round.has_several() => report.limits(&mut page, audience),
            reports => report::not_checked(&mut page, &Report::gaps(reports, &round.gaps())),
        }
        status::total(&mut page, summaries);
    }
    context.printer.page(&page)
}
