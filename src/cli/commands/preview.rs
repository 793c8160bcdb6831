//! `preview`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use futures::{StreamExt, stream};

use crate::analysis::controller::Controller;
use crate::analysis::diff::ObjectDiff;
use crate::analysis::drift::{self, Detail};
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::preview::{Admission, Applied, Preview, Reaction};
use crate::base::error::{Error, Result};
use crate::cli::args::presentation::Presentation;
use crate::cli::{Context, Exit};
use crate::cluster::{Catalog, Cluster};
use crate::compare::applied;
use crate::files::{Contents, GENERATED};
use crate::secrets::is_redacted;
use crate::snapshot::{Answer, Kind, Listing, Need, NotChecked, Object, ObjectRef, Snapshot, Unread, View};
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
    /// This finding is meant, and does not fail --fail-on at-risk or stuck; may be repeated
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

/// One object of the manifest, and where it would be applied.
struct Declared {
    manifest: Object,
    target: ObjectRef,
}

struct Comparison {
    diff: ObjectDiff,
    manifest: Object,
    live: Option<Object>,
    /// The live object with the manifest applied.
    wanted: Object,
}

/// The objects of each kind and name, in whatever namespace.
type Namesakes<'s> = BTreeMap<(&'s Kind, &'s str), Vec<&'s ObjectRef>>;

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut controllers = context.controllers();
    let accepted = controllers.accepted(&args.accept)?;
    let given = context.cluster.namespace.as_deref();
    let (manifests, mut failures) = read_manifests(context, &args.files)?;
    let (mut source, targets): (_, Vec<_>) = if args.against.is_empty() {
        let cluster = context.connect().await?;
        let catalog = cluster.discover().await?;
        let targets =
            manifests.iter().map(|manifest| on_cluster(manifest.id(), &catalog, cluster.namespace())).collect();
        (Source::from_cluster(cluster, None), targets)
    } else {
        let snapshot = dumped(&args.against, given.unwrap_or("default"), &manifests)?;
        let mut namesakes = Namesakes::new();
        for id in snapshot.objects.current().map(Object::id) {
            namesakes.entry((&id.kind, &id.name)).or_default().push(id);
        }
        let targets = manifests.iter().map(|manifest| in_files(manifest.id(), &namesakes)).collect();
        (Source::from_files(snapshot, &context.printer), targets)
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
    let cluster = source.cluster();
    let dry_runs = compared.iter().map(|comparison| admit(cluster.as_deref(), &controllers, comparison));
    let stored: Vec<_> = stream::iter(dry_runs).buffered(MAX_CONCURRENT_DRY_RUNS).collect().await;
    let manifest = Rc::new(stored.iter().map(|applied| applied.object.clone()).collect());
    let preview =
        |view: &View, object: &_| controllers.iter().find_map(|controller| controller.preview(view, &manifest, object));
    let previews = source.read_each(&stored, preview).await?;
    let diffs: Vec<_> = compared
        .into_iter()
        .zip(previews)
        .map(|(comparison, preview)| preview.into_iter().fold(comparison.diff, ObjectDiff::with))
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
        FailOn::AtRisk => gate(previews, Severity::AtRisk, &accepted),
        FailOn::Stuck => gate(previews, Severity::Stuck, &accepted),
        FailOn::Never => Exit::Fine,
    }))
}

/// What is in the cluster, by the files of `--against`. An empty list is taken to be one of the manifests' kinds.
fn dumped(files: &[PathBuf], namespace: &str, manifests: &[Object]) -> Result<Snapshot> {
    let contents = Contents::read_dump(files, namespace)?;
    let absent = if contents.is_an_empty_list() { manifests } else { &[] };
    let mut snapshot = contents.into_snapshot(None);
    for manifest in absent {
        snapshot.record(Need::List(Listing::new(&manifest.id().kind, None)), Ok(Answer::Objects(Vec::new())));
    }
    Ok(snapshot)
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

/// The object as the server would store it, if there is a server and it will say.
async fn admit(cluster: Option<&Cluster>, controllers: &[&dyn Controller], comparison: &Comparison) -> Applied {
    let Comparison { live, wanted, manifest, .. } = comparison;
    let is_wanted = controllers.iter().any(|controller| controller.wants_dry_run(&wanted.id().kind));
    let (admission, object) = match cluster {
        Some(cluster) if is_wanted && !wanted.name().ends_with(GENERATED) => {
            cluster.validate(wanted, live.as_ref()).await
        }
        _ => (Admission::NotAsked(Unread::NotInFiles("dry run".to_owned())), wanted.clone()),
    };
    Applied { object, admission, manifest: manifest.clone() }
}

/// What cannot be foreseen does not pass.
fn gate<'a>(previews: impl Iterator<Item = &'a Preview>, line: Severity, accepted: &[Cause]) -> Exit {
    let fails = |finding: &Finding| finding.severity <= line && !accepted.contains(&finding.cause);
    let exit = |preview: &Preview| match preview.action {
        _ if preview.findings.iter().any(fails) => Exit::Found,
        Reaction::Unknown => Exit::Failed,
        _ => Exit::Fine,
    };
    previews.map(exit).max().unwrap_or(Exit::Fine)
}

fn compare(
    view: &View,
    controllers: &[&dyn Controller],
    Declared { manifest, target }: &Declared,
    detail: Detail,
) -> Result<Comparison> {
    let live = if target.name.ends_with(GENERATED) { Ok(None) } else { view.get(target).known() };
    let Some(live) = live.map_err(|unread| Error::unread(format!("cannot read {target}: {unread}")))? else {
        if view.has_gaps() {
            return Err(Error::input(format!("{target} may be in the part of the files that could not be read")));
        }
        let wanted = applied::stored(manifest, target, None, view.now())?;
        return Ok(Comparison { diff: drift::creation(target), manifest: manifest.clone(), live: None, wanted });
    };
    if [manifest, &live].iter().any(|object| is_redacted(&object.json())) {
        return Err(Error::input(format!("{target} is from a masked snapshot, so each secret would count as changed"))
            .hint("take it with --show-secrets"));
    }
    let is_modelled = controllers.iter().any(|controller| controller.subject_of(view, &live).is_some());
    let as_written = manifest.clone();
    let manifest = if is_modelled { &applied::with_removals(manifest, &live) } else { manifest };
    let wanted = applied::stored(manifest, target, Some(&live), view.now())?;
    Ok(Comparison {
        diff: drift::preview(view, manifest, &live, detail),
        manifest: as_written,
        live: Some(live),
        wanted,
    })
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
