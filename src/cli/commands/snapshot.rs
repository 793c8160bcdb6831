//! `snapshot`

use crate::analysis::controller::Controller;
use crate::base::error::Result;
use crate::cli::args::input::Remedies;
use crate::cli::args::observe::Observe;
use crate::cli::args::reach::Reach;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::files::snapshot::SnapshotFile;
use crate::flink::Flink;
use crate::secrets::Secrets;
use crate::snapshot::Saved;
use crate::source::ObservationLimits;
use crate::terminal::Format;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Output format
    #[arg(short, long, default_value = "json")]
    output: Format,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    observe: Observe,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let controllers = context.controllers();
    let mut input = args.selection.open(context, &controllers.kinds()).await?;
    input.set_reach(args.reach);
    let found = input.subjects(&controllers.all()).await?;
    // Diagnosing is what fetches all that a diagnosis reads.
    input
        .diagnose(&found.items, ObservationLimits { watching: args.observe.limit, for_trends: false }, Remedies::Shown)
        .await?;
    if !input.is_fleet() {
        let jobs: Vec<_> = found.items.iter().filter(|it| controllers.flink.kinds().contains(&it.id.kind)).collect();
        input.source.read_each(&jobs, |view, job| drop(Flink::history(view, &job.id))).await?;
    }

    let snapshot = input.source.snapshot();
    let masked = context.printer.secrets() == Secrets::Masked || snapshot.is_masked();
    let subjects = found.items.into_iter().map(|subject| subject.id).collect();
    context.printer.snapshot(
        &args.output,
        &SnapshotFile::of(snapshot, &Saved { masked, subjects, not_checked: found.not_checked }),
    )?;
    if masked {
        context.printer.status("Values under secret-looking keys are masked. Read the file before you share it.");
    } else {
        context.printer.warn("this snapshot holds secrets in clear");
    }
    Ok(found.exit)
}
