//! Where each object of a manifest would be applied, on a cluster or in the files of `--against`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::cli::Context;
use crate::cluster::Catalog;
use crate::files::Contents;
use crate::snapshot::{Answer, Kind, Listing, Need, Object, ObjectRef, Snapshot};
use crate::source::Source;

pub struct Placement {
    /// Where the live objects are read from.
    pub source: Source,
    /// One for each manifest, in their order.
    pub targets: Vec<Result<ObjectRef>>,
}

/// The objects of each kind and name, in whatever namespace.
type Namesakes<'s> = BTreeMap<(&'s Kind, &'s str), Vec<&'s ObjectRef>>;

impl Placement {
    pub async fn on_cluster(context: &Context, manifests: &[Object]) -> Result<Self> {
        let cluster = context.connect().await?;
        let catalog = cluster.discover().await?;
        let targets =
            manifests.iter().map(|manifest| target_on_cluster(manifest.id(), &catalog, cluster.namespace())).collect();
        Ok(Self { source: Source::from_cluster(cluster, None), targets })
    }

    pub fn in_files(context: &Context, files: &[PathBuf], manifests: &[Object]) -> Result<Self> {
        let snapshot = dumped(files, context.cluster.namespace.as_deref().unwrap_or("default"), manifests)?;
        let mut namesakes = Namesakes::new();
        for id in snapshot.objects.current().map(Object::id) {
            namesakes.entry((&id.kind, &id.name)).or_default().push(id);
        }
        let targets = manifests.iter().map(|manifest| target_in_files(manifest.id(), &namesakes)).collect();
        Ok(Self { source: Source::from_files(snapshot, &context.printer), targets })
    }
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

fn target_on_cluster(id: &ObjectRef, catalog: &Catalog, default_namespace: &str) -> Result<ObjectRef> {
    let unknown = || {
        Error::input(format!("{id}: the server has no kind {} in {}", id.kind.name, id.kind.api_version()))
            .hint("is its CRD installed?")
    };
    let kind = catalog.declared(&id.kind).ok_or_else(unknown)?;
    Ok(kind.named(if id.namespace.is_empty() { default_namespace } else { &id.namespace }, &id.name))
}

/// Files have no context to take a namespace from, so a manifest without one means the object of its name.
fn target_in_files(id: &ObjectRef, namesakes: &Namesakes) -> Result<ObjectRef> {
    let mut candidates = namesakes.get(&(&id.kind, &*id.name)).cloned().unwrap_or_default();
    candidates.retain(|live| id.namespace.is_empty() || live.namespace.is_empty() || live.namespace == id.namespace);
    match candidates[..] {
        [] => Ok(id.clone()),
        [only] => Ok(only.clone()),
        _ => Err(Error::input(format!("the files hold {id} in several namespaces; choose one with -n"))),
    }
}
