//! `preview`

mod comparison;
mod placement;

use std::path::PathBuf;
use std::rc::Rc;

use comparison::{Comparison, Declared, admit, compare};
use futures::{StreamExt, stream};
use placement::Placement;

use crate::analysis::controller::Controller;
use crate::analysis::diff::ObjectDiff;
use crate::analysis::finding::{Cause, Severity};
use crate::analysis::preview::Reaction;
use crate::base::error::Result;
use crate::cli::args::manifest;
use crate::cli::args::presentation::Presentation;
use crate::cli::{Context, Exit};
use crate::snapshot::{NotChecked, View};
use crate::source::Source;
use crate::write::past_actions;

const MAX_CONCURRENT_DRY_RUNS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The manifest: a file or folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", required = true)]
    files: Vec<PathBuf>,
    /// Take the live objects from this file or folder instead of a cluster; may be repeated
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    /// What exits 1
    #[arg(long, value_enum, value_name = "WHAT", default_value = "change")]
    fail_on: FailOn,
    /// A finding that is meant, and so does not fail --fail-on at-risk or stuck; may be repeated. This takes the id of a
    /// cause, unlike the commands that write, which take a hazard
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    /// Also look into the state directories, with your own credentials
    #[arg(long)]
    storage: bool,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// Any change, as with kubectl diff
    Change,
    /// Any warning
    AtRisk,
    /// A warning that the change will not go through
    Stuck,
    Never,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut controllers = context.controllers();
    let accepted = controllers.accepted(&args.accept)?;
    let (manifests, mut failures) = manifest::read_all(context, &args.files)?;
    let Placement { mut source, targets } = if args.against.is_empty() {
        Placement::on_cluster(context, &manifests).await?
    } else {
        Placement::in_files(context, &args.against, &manifests)?
    };
    source.allow_storage(args.storage);
    controllers.flink.given.past_actions = past_actions(&mut source, None).await?;
    let controllers = controllers.all();
    failures.extend(source.snapshot().skipped.iter().cloned());

    let mut declared = Vec::new();
    for (manifest, target) in manifests.into_iter().zip(targets) {
        match target {
            Ok(target) => declared.push(Declared { manifest, target }),
            Err(reason) => failures.push(reason),
        }
    }

    let detail = args.presentation.detail();
    let mut compared = Vec::new();
    for outcome in source.read_each(&declared, |view, declared| compare(view, &controllers, declared, detail)).await? {
        match outcome {
            Ok(comparison) => compared.push(comparison),
            Err(reason) => failures.push(reason),
        }
    }
    let mut diffs = with_previews(&mut source, &controllers, compared).await?;
    mark_accepted(&mut diffs, &accepted);
    if let Some(reason) = failures.first()
        && diffs.is_empty()
    {
        return Err(reason.clone());
    }

    for reason in &failures {
        context.printer.warn(&reason.to_string());
    }
    let exit_for_input = if failures.is_empty() { Exit::Fine } else { Exit::Failed };
    let gaps = failures.into_iter().map(|why| NotChecked::new("part of the input", why));
    let exit_for_changes = args.presentation.print(context, &diffs, gaps.collect())?;
    let exit = match args.fail_on {
        FailOn::Change => exit_for_changes,
        FailOn::AtRisk => gate(&diffs, Severity::AtRisk, &accepted),
        FailOn::Stuck => gate(&diffs, Severity::Stuck, &accepted),
        FailOn::Never => Exit::Fine,
    };
    Ok(exit.max(exit_for_input))
}

/// Adds to each difference what the object's controller would do about it.
async fn with_previews(
    source: &mut Source,
    controllers: &[&dyn Controller],
    compared: Vec<Comparison>,
) -> Result<Vec<ObjectDiff>> {
    let cluster = source.cluster();
    let dry_runs = compared.iter().map(|comparison| admit(cluster.as_deref(), controllers, comparison));
    let stored: Vec<_> = stream::iter(dry_runs).buffered(MAX_CONCURRENT_DRY_RUNS).collect().await;
    let manifest = Rc::new(stored.iter().map(|applied| applied.object.clone()).collect());
    let preview =
        |view: &View, object: &_| controllers.iter().find_map(|controller| controller.preview(view, &manifest, object));
    let previews = source.read_each(&stored, preview).await?;
    let diffs = compared.into_iter().zip(previews).map(|(comparison, preview)| match preview {
        Some(preview) => comparison.diff.with(preview),
        None => comparison.diff,
    });
    Ok(diffs.collect())
}

/// An accepted finding is still shown, but the user has decided what to do about it.
fn mark_accepted(diffs: &mut [ObjectDiff], accepted: &[Cause]) {
    for preview in diffs.iter_mut().filter_map(|diff| diff.preview.as_mut()) {
        for finding in preview.findings.iter_mut().filter(|finding| accepted.contains(&finding.cause)) {
            finding.remedy.clear();
            finding.evidence.push("You have accepted this with --accept".into());
        }
    }
}

/// A change whose effect cannot be foreseen does not pass either.
fn gate(diffs: &[ObjectDiff], threshold: Severity, accepted: &[Cause]) -> Exit {
    let previews: Vec<_> = diffs.iter().filter_map(|diff| diff.preview.as_ref()).collect();
    let mut findings = previews.iter().flat_map(|preview| &preview.findings);
    if findings.any(|finding| finding.severity <= threshold && !accepted.contains(&finding.cause)) {
        return Exit::Found;
    }
    if previews.iter().any(|preview| matches!(preview.action, Reaction::Unknown)) {
        return Exit::Failed;
    }
    Exit::Fine
}
