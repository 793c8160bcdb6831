//! `restore-points`

use crate::analysis::controller::Controller;
use crate::base::error::Result;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::report::restore_points;
use crate::snapshot::Depth;
use crate::terminal::Format;
use crate::write::past_actions;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "files", "selector"]).multiple(true).required(true))]
#[command(mut_arg("files", |arg| arg.help("The manifest of a job, which may have been deleted; implies --storage. Or a snapshot to read instead of a cluster")))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also look into the state directories, with your own credentials
    #[arg(long)]
    storage: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut flink = context.controllers().flink;
    let (mut input, manifest) = args.selection.open_with_manifest(context, flink.kinds()).await?;
    input.source.set_depth(Depth::Deep);
    input.source.allow_storage(args.storage || manifest.is_some());
    flink.given.past_actions = past_actions(&mut input.source, None).await?;
    let (inventory, exit) = if let Some(manifest) = manifest {
        let job = manifest.named_job(context, &input)?;
        (input.source.read(|view| flink.restore_points_of_manifest(view, &job)).await??, Exit::Fine)
    } else {
        let found = input.subjects(&[&flink]).await?;
        let subject = found.only_job()?;
        (input.source.read(|view| flink.restore_points(view, &subject.id)).await??, found.exit)
    };
    context.printer.spare_images(inventory.points.iter().filter_map(|point| point.image.as_ref()));
    let audience = context.audience(input.source.cluster().as_deref());
    match &args.output {
        Some(format) => context.print(format, &restore_points::json(&inventory))?,
        None => {
            context.printer.page(&restore_points::page(&audience, &inventory, input.source.snapshot().clock.now))?;
        }
    }
    if inventory.unread_storage().is_some() {
        return Ok(Exit::Failed);
    }
    let has_usable_point = inventory.points.iter().any(|point| point.exists != Some(false) && !point.is_unfit());
    Ok(if has_usable_point { exit } else { Exit::Found })
}
