//! `inspect`

use std::fs;
use std::path::Path;

use crate::analysis::controller::Controller;
use crate::analysis::inspection::{InspectedPoint, OperatorNames, id_of};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::base::words::some_of;
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::report::inspection;
use crate::snapshot::{Depth, Kind, Soundness};
use crate::storage::Storage;
use crate::terminal::Format;

/// A job that runs may replace its checkpoint while that is being read.
const MAX_ATTEMPTS: usize = 3;
const MOUNT_IT: &str = "a path in a job's pods must be mounted on this machine too";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "files", "selector"]).multiple(true).required(true))]
#[command(mut_arg("targets", |arg| arg.value_name("PATH|TARGET").help(TARGET_HELP)))]
#[command(after_help = "Exit status: 0 whole; 1 damaged or incomplete; 2 unreadable or not understood.")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Name the operator that has this uid, which Flink 1 does not store; may be repeated
    #[arg(long = "uid", value_name = "UID")]
    uids: Vec<String>,
    /// This command always reads storage. The flag is taken because its neighbours take it
    #[arg(long = "storage", hide = true)]
    _storage: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

const TARGET_HELP: &str = "The folder of a savepoint or checkpoint, which needs no cluster. Or a job, for its newest one. \
    Either is read with your own credentials";

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let kinds = context.controllers().flink.kinds();
    let (mut point, now) = match &args.selection.targets[..] {
        [word] if is_path(word, kinds) => (at_path(word).await?, args.selection.at.unwrap_or_else(Timestamp::now)),
        words if words.iter().any(|word| is_path(word, kinds)) => {
            return Err(Error::usage("this command takes one path"));
        }
        _ => of_job(context, &args.selection).await?,
    };
    for uid in &args.uids {
        point.names.try_uid(uid);
        if let Ok(metadata) = &point.inspection.metadata
            && !metadata.operators.iter().any(|operator| operator.id == id_of(uid))
        {
            context.printer.warn(&format!("no operator in it has the uid {uid:?}"));
        }
    }
    match &args.output {
        Some(format) => context.print(format, &inspection::json(&point))?,
        None => context.printer.page(&inspection::page(&context.audience(None), &point, now))?,
    }
    Ok(match point.inspection.soundness {
        Soundness::Whole => Exit::Fine,
        Soundness::Broken(_) => Exit::Found,
        Soundness::Unknown(_) => Exit::Failed,
    })
}

/// A bare word is a job's name even if a folder has it too, as a chart's often does, unless that holds a restore point.
fn is_path(word: &str, kinds: &[Kind]) -> bool {
    if word == "_metadata" || Path::new(word).join("_metadata").exists() {
        return true;
    }
    match word.split_once('/') {
        Some((first, _)) => !kinds.iter().any(|kind| kind.is_spelled(first)),
        None if [".", ".."].contains(&word) => true,
        None => (word.starts_with("chk-") || word.starts_with("savepoint-")) && Path::new(word).exists(),
    }
}

async fn at_path(given: &str) -> Result<InspectedPoint> {
    let path = folder_of(given)?;
    let storage = Storage::default();
    match storage.inspect(&path).await.map_err(|why| Error::from(why).about(&path))? {
        Some(inspection) => Ok(InspectedPoint { path, inspection, names: OperatorNames::default(), subject: None }),
        None => Err(no_restore_point(&storage, &path).await),
    }
}

/// The restore point's folder, with a scheme or as an absolute path.
fn folder_of(given: &str) -> Result<String> {
    let has_scheme = given.starts_with("file:") || given.contains("://");
    if has_scheme {
        return Ok(given.trim_end_matches('/').trim_end_matches("/_metadata").to_owned());
    }
    let mut path = Path::new(given);
    if path.ends_with("_metadata") {
        path = path.parent().unwrap_or(path);
    }
    let folder = fs::canonicalize(Path::new(".").join(path))
        .map_err(|error| Error::input(format!("{given}: {error}")).hint(MOUNT_IT))?;
    if !folder.is_dir() {
        return Err(Error::input(format!("{given}: this is a file, and not a savepoint or checkpoint"))
            .hint("name the folder that holds _metadata"));
    }
    let folder = folder.to_string_lossy();
    // Windows gives `\\?\C:\state`, and storage reads paths as Flink spells them, which is `/C:/state`.
    match folder.strip_prefix(r"\\?\") {
        Some(on_windows) => Ok(format!("/{}", on_windows.replace('\\', "/"))),
        None => Ok(folder.into_owned()),
    }
}

/// Says what is there instead, since the path is often one or two levels too high.
async fn no_restore_point(storage: &Storage, path: &str) -> Error {
    let folders = match storage.folders(path).await {
        Ok(folders) => folders,
        Err(why) => return Error::from(why).about(path),
    };
    let local = path.strip_prefix("file:").map(|inner| format!("/{}", inner.trim_start_matches('/')));
    if local.is_some_and(|local| !Path::new(&local).exists()) {
        return Error::input(format!("{path} does not exist on this machine")).hint(MOUNT_IT);
    }
    let error = Error::input(format!("{path} has no _metadata file, so it is no complete savepoint or checkpoint"));
    let highest = folders.iter().filter_map(|name| name.strip_prefix("chk-")?.parse::<u64>().ok()).max();
    match highest {
        Some(number) => error.hint(format!("it holds checkpoints, of which the highest is {path}/chk-{number}")),
        None if folders.is_empty() => error.hint("`restore-points JOB --storage` lists those of a job"),
        None => error.hint(format!("it holds {}", some_of(&folders))),
    }
}

async fn of_job(context: &Context, selection: &Selection) -> Result<(InspectedPoint, Timestamp)> {
    let flink = context.controllers().flink;
    let (mut input, None) = selection.open_with_manifest(context, flink.kinds()).await? else {
        let how = "`restore-points -f` lists its state; give one of those paths to this command";
        return Err(Error::usage("this is a manifest, which names no restore point").hint(how));
    };
    input.source.set_depth(Depth::Deep);
    input.source.allow_storage(true);
    let found = input.subjects(&[&flink]).await?;
    let subject = found.only_job()?;
    for _ in 0..MAX_ATTEMPTS {
        if let Some(point) = input.source.read(|view| flink.inspect(view, &subject.id)).await?? {
            return Ok((point, input.source.snapshot().clock.now));
        }
        input.source.forget();
    }
    Err(Error::unread("the job replaces its checkpoints faster than they can be read")
        .hint("take a savepoint, and inspect that"))
}
