//! `repair`

use crate::analysis::controller::RepairOptions;
use crate::analysis::plan::Outcome;
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::selection::Selection;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::report;
use crate::report::plan::Attempt;
use crate::write::{Engine, Repair};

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
    /// Output format; manifests needs -f
    #[arg(short, long, value_enum, requires_if("manifests", "files"))]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
    /// The objects that would change, as they would become
    Manifests,
}

impl From<Output> for Format {
    fn from(output: Output) -> Self {
        match output {
            Output::Json => Self::Json,
            Output::Yaml => Self::Yaml,
        }
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut controllers = context.controllers();
    controllers.flink.given.operator_was_restarted = args.operator_restarted;
    let only = args.only.iter().map(|id| controllers.cause(id)).collect::<Result<_>>()?;
    if args.selection.at.is_some() && args.selection.files.is_empty() {
        return Err(Error::usage("--at needs -f: a repair on a cluster goes by the server's clock"));
    }
    let mut input = args.selection.open(context, &controllers.kinds()).await?;
    let found = input.subjects(&controllers.all()).await?;
    if found.exit == Exit::Failed {
        return Err(Error::usage("not every target could be read, so none was repaired"));
    }
    let mut options = RepairOptions { only, retry: args.retry, started: input.source.snapshot().clock.now };

    let engine = args.writing.engine(context, &input.source, args.output.is_some());
    let mut attempts = Vec::new();
    for (number, subject) in found.items.iter().enumerate() {
        options.started = input.source.snapshot().clock.now;
        let repair = Repair {
            plan: &|view| subject.controller.plan(view, &subject.id, &options),
            // "Recovered" needs Flink's own word, and the log that tells of skipped state.
            diagnose: &|view| subject.controller.diagnose(&view.thorough(), &subject.id),
            watches: subject.controller.watches(&subject.id),
            undoes: None,
        };
        let attempt = engine.run(&mut input.source, &repair).await?;
        let stops = attempt.stops_the_rest();
        attempts.push(attempt);
        if let (true, untouched @ [_, ..]) = (stops, &found.items[number + 1..]) {
            let names: Vec<_> = untouched.iter().map(|subject| subject.id.place()).collect();
            context.printer.status(&format!("Stopped before {}.", names.join(", ")));
            break;
        }
    }
    finish(context, &engine, &attempts, args.output)
}

/// Prints the attempts for programs, if that was asked for, and gives the exit status.
pub fn finish(context: &Context, engine: &Engine, attempts: &[Attempt], format: Option<Format>) -> Result<Exit> {
    match format {
        Some(Format::Json) => context.print(Output::Json, &report::plan::json(&engine.audience, attempts))?,
        Some(Format::Yaml) => context.print(Output::Yaml, &report::plan::json(&engine.audience, attempts))?,
        Some(Format::Manifests) => {
            let manifests = report::plan::manifests(attempts.iter().map(|attempt| &attempt.plan));
            context.printer.document(Output::Yaml.into(), &manifests)?;
        }
        None => {}
    }
    let ended = |outcomes: &[Outcome]| attempts.iter().any(|attempt| outcomes.contains(&attempt.outcome));
    Ok(if ended(&[Outcome::Failed, Outcome::Declined, Outcome::Unknown, Outcome::TimedOut]) {
        Exit::Failed
    } else if ended(&[Outcome::Refused, Outcome::NotHelped, Outcome::Missed]) {
        Exit::Found
    } else {
        Exit::Fine
    })
}
