//! `preview`

use std::path::PathBuf;

use super::diff::Presentation;
use super::{Context, Exit};
use crate::cluster::{Catalog, Cluster};
use crate::compare::comparisons::{self, Detail};
use crate::comparison::Comparison;
use crate::error::{Error, Result};
use crate::finding::NotChecked;
use crate::snapshot::files::Contents;
use crate::snapshot::{Object, ObjectRef, Snapshot, View};
use crate::source::Source;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The manifest: a file or folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", required = true)]
    files: Vec<PathBuf>,
    /// Take the live objects from this file or folder instead of a cluster; may be repeated
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    #[command(flatten)]
    presentation: Presentation,
}

/// One object of the manifest, and where it would be applied.
struct Declared {
    manifest: Object,
    target: ObjectRef,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let given = context.cluster.namespace.as_deref();
    let Contents { objects: manifests, skipped: mut failures, .. } =
        Contents::read(&args.files, given.unwrap_or_default())?;
    if let Some(stray) = manifests.iter().find(|manifest| given.is_some_and(|given| manifest.namespace() != given)) {
        return Err(Error::new(format!("{} is in namespace {}, which -n contradicts", stray.id(), stray.namespace())));
    }
    let (mut source, targets): (_, Vec<_>) = if args.against.is_empty() {
        let cluster = Cluster::connect(&context.cluster).await?;
        let catalog = cluster.discover().await?;
        let targets =
            manifests.iter().map(|manifest| on_cluster(manifest.id(), &catalog, cluster.namespace())).collect();
        (Source::from_cluster(cluster, None), targets)
    } else {
        let snapshot = Contents::read(&args.against, given.unwrap_or("default"))?.into_snapshot(None);
        let targets = manifests.iter().map(|manifest| in_files(manifest.id(), &snapshot)).collect();
        (Source::from_files(snapshot), targets)
    };
    failures.extend(source.snapshot().skipped.iter().cloned());
    let mut declared = Vec::new();
    for (manifest, target) in manifests.into_iter().zip(targets) {
        match target {
            Ok(target) => declared.push(Declared { manifest, target }),
            Err(reason) => failures.push(reason),
        }
    }

    let mut previews = Vec::new();
    for preview in
        source.read_each(&declared, |view, declared| preview(view, declared, args.presentation.detail())).await?
    {
        match preview {
            Ok(preview) => previews.push(preview),
            Err(reason) => failures.push(reason),
        }
    }
    if let (Some(reason), []) = (failures.first(), &previews[..]) {
        return Err(Error::new(reason));
    }
    for reason in &failures {
        terminal::warn(reason);
    }
    let exit = if failures.is_empty() { Exit::Fine } else { Exit::Failed };
    let gaps = failures.into_iter().map(|why| NotChecked { what: "part of the input".to_owned(), why });
    Ok(args.presentation.print(context, &previews, gaps.collect())?.max(exit))
}

fn preview(view: &View, Declared { manifest, target }: &Declared, detail: Detail) -> Result<Comparison, String> {
    match view.get(target).map_err(|unread| format!("cannot read {target}: {unread}"))? {
        Some(live) => Ok(comparisons::preview(manifest, &live, detail)),
        None if view.has_gaps() => Err(format!("{target} may be in the part of the files that could not be read")),
        None => Ok(comparisons::creation(target)),
    }
}

fn on_cluster(id: &ObjectRef, catalog: &Catalog, default_namespace: &str) -> Result<ObjectRef, String> {
    let unknown =
        || format!("{id}: the server has no kind {} in {}; is its CRD installed?", id.kind.name, id.kind.api_version());
    let kind = catalog.declared(&id.kind).ok_or_else(unknown)?;
    Ok(kind.named(if id.namespace.is_empty() { default_namespace } else { &id.namespace }, &id.name))
}

/// Files have no context to take a namespace from, so a manifest without one means the object of its name.
fn in_files(id: &ObjectRef, snapshot: &Snapshot) -> Result<ObjectRef, String> {
    let is_meant = |live: &&ObjectRef| {
        let may_be_there = id.namespace.is_empty() || live.namespace.is_empty() || live.namespace == id.namespace;
        live.kind == id.kind && live.name == id.name && may_be_there
    };
    match snapshot.objects().map(Object::id).filter(is_meant).collect::<Vec<_>>()[..] {
        [] => Ok(id.clone()),
        [only] => Ok(only.clone()),
        _ => Err(format!("the files hold {id} in several namespaces; choose one with -n")),
    }
}
