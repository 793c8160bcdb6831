//! `preview`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::analysis::controller::Controller;
use crate::analysis::diff::ObjectDiff;
use crate::analysis::drift::{self, Detail};
use crate::analysis::finding::Severity;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::error::{Error, Result};
use crate::cli::args::presentation::Presentation;
use crate::cli::{Context, Exit};
use crate::cluster::Catalog;
use crate::compare::applied;
use crate::files::{Contents, GENERATED};
use crate::secrets::is_redacted;
use crate::snapshot::{Kind, NotChecked, Object, ObjectRef, View};
use crate::source::Source;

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

/// One object of the manifest, and where it would be applied.
struct Declared {
    manifest: Object,
    target: ObjectRef,
}

/// The objects of each kind and name, in whatever namespace.
type Namesakes<'s> = BTreeMap<(&'s Kind, &'s str), Vec<&'s ObjectRef>>;

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let given = context.cluster.namespace.as_deref();
    let (manifests, mut failures) = read_manifests(context, &args.files)?;
    let (mut source, targets): (_, Vec<_>) = if args.against.is_empty() {
        let cluster = context.connect().await?;
        let catalog = cluster.discover().await?;
        let targets =
            manifests.iter().map(|manifest| on_cluster(manifest.id(), &catalog, cluster.namespace())).collect();
        (Source::from_cluster(cluster, None), targets)
    } else {
        let snapshot = Contents::read(&args.against, given.unwrap_or("default"))?.into_snapshot(None);
        let mut namesakes = Namesakes::new();
        for id in snapshot.objects.current().map(Object::id) {
            namesakes.entry((&id.kind, &id.name)).or_default().push(id);
        }
        let targets = manifests.iter().map(|manifest| in_files(manifest.id(), &namesakes)).collect();
        (Source::from_files(snapshot, &context.printer), targets)
    };
    failures.extend(source.snapshot().skipped.iter().cloned());
    let mut declared = Vec::new();
    for (manifest, target) in manifests.into_iter().zip(targets) {
        match target {
            Ok(target) => declared.push(Declared { manifest, target }),
            Err(reason) => failures.push(reason),
        }
    }

    let (controllers, detail) = (context.controllers(), args.presentation.detail());
    let controllers = controllers.all();
    let (mut diffs, mut stored) = (Vec::new(), Vec::new());
    for outcome in source.read_each(&declared, |view, declared| compare(view, &controllers, declared, detail)).await? {
        match outcome {
            Ok((diff, object)) => {
                diffs.push(diff);
                stored.push(object);
            }
            Err(reason) => failures.push(reason),
        }
    }
    let manifest = Rc::new(stored.iter().cloned().collect());
    let preview =
        |view: &View, object: &_| controllers.iter().find_map(|controller| controller.preview(view, &manifest, object));
    let previews = source.read_each(&stored, preview).await?;
    let diffs: Vec<_> = diffs
        .into_iter()
        .zip(previews)
        .map(|(diff, preview)| preview.into_iter().fold(diff, ObjectDiff::with))
        .collect();
    if let (Some(reason), []) = (failures.first(), &diffs[..]) {
        return Err(reason.clone());
    }
    for reason in &failures {
        context.printer.warn(&reason.to_string());
    }
    let exit = if failures.is_empty() { Exit::Fine } else { Exit::Failed };
    let gaps = failures.into_iter().map(|why| NotChecked::new("part of the input", why));
    let changed = args.presentation.print(context, &diffs, gaps.collect())?;
    let previews = diffs.iter().filter_map(|diff| diff.preview.as_ref());
    Ok(exit.max(match args.fail_on {
        FailOn::Change => changed,
        FailOn::AtRisk => gate(previews, Severity::AtRisk),
        FailOn::Stuck => gate(previews, Severity::Stuck),
        FailOn::Never => Exit::Fine,
    }))
}

/// The objects in `files`, and why each part that was skipped could not be read.
pub fn read_manifests(context: &Context, files: &[PathBuf]) -> Result<(Vec<Object>, Vec<Error>)> {
    let given = context.cluster.namespace.as_deref();
    let Contents { objects, skipped, .. } = Contents::read(files, given.unwrap_or_default())?;
    context.printer.learn(objects.iter().cloned());
    if let Some(stray) = objects.iter().find(|manifest| given.is_some_and(|given| manifest.namespace() != given)) {
        return Err(Error::usage(format!(
            "{} is in namespace {}, which -n contradicts",
            stray.id(),
            stray.namespace()
        )));
    }
    Ok((objects, skipped))
}

/// What cannot be foreseen does not pass.
fn gate<'a>(previews: impl Iterator<Item = &'a Preview>, line: Severity) -> Exit {
    let exit = |preview: &Preview| match preview.action {
        _ if preview.findings.iter().any(|finding| finding.severity <= line) => Exit::Found,
        Reaction::Unknown => Exit::Failed,
        _ => Exit::Fine,
    };
    previews.map(exit).max().unwrap_or(Exit::Fine)
}

/// What changes, and the object that would then be stored.
fn compare(
    view: &View,
    controllers: &[&dyn Controller],
    Declared { manifest, target }: &Declared,
    detail: Detail,
) -> Result<(ObjectDiff, Object)> {
    let live = if target.name.ends_with(GENERATED) { Ok(None) } else { view.get(target).known() };
    let Some(live) = live.map_err(|unread| Error::unread(format!("cannot read {target}: {unread}")))? else {
        if view.has_gaps() {
            return Err(Error::input(format!("{target} may be in the part of the files that could not be read")));
        }
        return Ok((drift::creation(target), applied::stored(manifest, target, None, view.now())?));
    };
    if [manifest, &live].iter().any(|object| is_redacted(&object.json())) {
        return Err(Error::input(format!("{target} is from a masked snapshot, so each secret would count as changed"))
            .hint("take it with --show-secrets"));
    }
    let is_modelled = controllers.iter().any(|controller| controller.subject_of(view, &live).is_some());
    let manifest = if is_modelled { &applied::with_removals(manifest, &live) } else { manifest };
    Ok((drift::preview(manifest, &live, detail), applied::stored(manifest, target, Some(&live), view.now())?))
}

fn on_cluster(id: &ObjectRef, catalog: &Catalog, default_namespace: &str) -> Result<ObjectRef> {
    let unknown = || {
        Error::input(format!("{id}: the server has no kind {} in {}", id.kind.name, id.kind.api_version()))
            .hint("is its CRD installed?")
    };
    let kind = catalog.declared(&id.kind).ok_or_else(unknown)?;
    Ok(kind.named(if id.namespace.is_empty() { default_namespace } else { &id.namespace }, &id.name))
}

/// Files have no context to take a namespace from, so a manifest without one means the object of its name.
fn in_files(id: &ObjectRef, namesakes: &Namesakes) -> Result<ObjectRef> {
    let is_meant =
        |live: &&ObjectRef| id.namespace.is_empty() || live.namespace.is_empty() || live.namespace == id.namespace;
    match namesakes.get(&(&id.kind, &*id.name)).into_iter().flatten().copied().filter(is_meant).collect::<Vec<_>>()[..]
    {
        [] => Ok(id.clone()),
        [only] => Ok(only.clone()),
        _ => Err(Error::input(format!("the files hold {id} in several namespaces; choose one with -n"))),
    }
}
