//! `repair`

use crate::analysis::controller::RepairOptions;
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::selection::Selection;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit, attempts};
use crate::report;
use crate::report::plan::Attempt;
use crate::terminal::Format;
use crate::write::Repair;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "files", "selector"]).multiple(true).required(true))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Repair only this cause; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Also run again the spec that failed, or give up on a pending savepoint
    #[arg(long)]
    retry: bool,
    /// Vouch that the operator has restarted since the fault, where its pods cannot be read
    #[arg(long)]
    operator_restarted: bool,
    /// Look into the state directories, with your own credentials
    #[arg(long)]
    storage: bool,
    /// Output format; manifests needs -f
    #[arg(short, long, requires_if("manifests", "files"))]
    output: Option<Output<OwnFormat>>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OwnFormat {
    /// The objects that would change, as they would become
    Manifests,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut controllers = context.controllers();
    controllers.flink.given.operator_was_restarted = args.operator_restarted;
    let only = args.only.iter().map(|id| controllers.cause(id)).collect::<Result<_>>()?;
    if args.selection.at.is_some() && args.selection.files.is_empty() {
        return Err(Error::usage("--at needs -f: a repair on a cluster goes by the server's clock"));
    }
    let mut input = args.selection.open(context, &controllers.kinds()).await?;
    input.source.allow_storage(args.storage);
    let found = input.subjects(&controllers.all()).await?;
    if found.exit == Exit::Failed {
        return Err(Error::usage("not every target could be read, so none was repaired"));
    }
    let mut options = RepairOptions { only, retry: args.retry, started: input.source.snapshot().clock.now };

    let engine = args.writing.engine(context, &input.source, args.output.is_some());
    let mut attempts = Vec::new();
    for subject in &found.items {
        options.started = input.source.snapshot().clock.now;
        let repair = Repair {
            plan: &|view| subject.controller.plan(view, &subject.id, &options),
            // "Recovered" needs Flink's own word, and the log that tells of skipped state.
            diagnose: &|view| subject.controller.diagnose(&view.thorough(), &subject.id),
            watches: subject.controller.watches(&subject.id),
            undoes: None,
        };
        attempts.push(engine.run(&mut input.source, &repair).await?);
        if attempts.last().is_some_and(Attempt::stops_the_rest) {
            break;
        }
    }
    let untouched: Vec<_> = found.items[attempts.len()..].iter().map(|subject| subject.id.place()).collect();
    attempts::tell_of_untouched(context, &untouched);

    if args.output == Some(Output::Own(OwnFormat::Manifests)) {
        let manifests = report::plan::manifests(attempts.iter().map(|attempt| &attempt.plan));
        context.printer.document(&Format::Yaml, &manifests)?;
    }
    attempts::finish(context, &engine, &attempts, args.output.as_ref().and_then(Output::document))
}
