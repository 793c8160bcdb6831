//! `snapshot`

use std::time::Duration;

use crate::base::error::Result;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::cluster::parse_duration;
use crate::files::snapshot::SnapshotFile;
use crate::report::Encoding;
use crate::snapshot::Saved;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Output format
    #[arg(short, long, value_enum, default_value = "json")]
    output: Encoding,
    /// How long to watch when a suspicion needs a second reading; 0 never waits
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    observe: Duration,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let controllers = context.controllers();
    let mut input = args.selection.open(context, &controllers.kinds()).await?;
    let found = input.subjects(&controllers.all()).await?;
    // Diagnosing is what fetches all that a diagnosis reads.
    input.diagnose(&found.items, args.observe).await?;

    let snapshot = input.source.snapshot();
    let masked = !context.show_secrets || snapshot.is_masked();
    let subjects = found.items.into_iter().map(|subject| subject.id).collect();
    args.output.print_bare(&SnapshotFile::of(snapshot, Saved { masked, subjects, not_checked: found.not_checked }))?;
    if masked {
        terminal::status("Values under secret-looking keys are masked. Read the file before you share it.");
    } else {
        terminal::warn("this snapshot holds secrets in clear");
    }
    Ok(found.exit)
}
