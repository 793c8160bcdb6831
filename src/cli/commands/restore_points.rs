//! `restore-points`

use crate::analysis::controller::Controller;
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::report::restore_points;
use crate::snapshot::Depth;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "files", "selector"]).multiple(true).required(true))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also look into the state directories, with your own credentials
    #[arg(long)]
    storage: bool,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Output>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let flink = context.controllers().flink;
    let mut input = args.selection.open(context, flink.kinds()).await?;
    input.source.set_depth(Depth::Deep);
    input.source.allow_storage(args.storage);
    let found = input.subjects(&[&flink]).await?;
    let [subject] = &found.items[..] else { return Err(Error::usage("this command takes one job").hint("name it")) };
    let inventory = input.source.read(|view| flink.restore_points(view, &subject.id)).await??;
    context.printer.spare_images(inventory.points.iter().filter_map(|point| point.image.as_ref()));
    let audience = context.audience(input.source.cluster().as_deref());
    match args.output {
        Some(output) => context.print(output, &restore_points::json(&inventory))?,
        None => {
            context.printer.page(&restore_points::page(&audience, &inventory, input.source.snapshot().clock.now))?;
        }
    }
    Ok(match inventory.points.iter().find(|point| point.exists != Some(false) && !point.is_unfit()) {
        _ if inventory.unread_storage().is_some() => Exit::Failed,
        Some(_) => found.exit,
        None => Exit::Found,
    })
}
